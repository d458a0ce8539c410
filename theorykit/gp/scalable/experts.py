"""Distributed Gaussian processes: exact experts on parts of the data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.labels import Columns
from theorykit.core.threads import thread_map
from theorykit.fields.matern import Matern
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess
from theorykit.gp.exact import DenseModel
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.vecchia import neighbours

_USUAL = 500  # sites an expert


class ExpertsModel(Model):
    """Independent exact processes on some ``parts`` of the distinct sites.

    If ``local``, a new site goes to the expert of its nearest one. Otherwise the experts' draws are
    averaged, each under ``inflation`` times the prior covariance.
    """

    on_lattice = True

    def __init__(
        self, points: Floats, site: Ints, parts: list[Ints], local: bool, inflation: float = 1
    ) -> None:
        self.local, self.inflation, self.points = local, inflation, points[np.concatenate(parts)]
        self.site = np.argsort(np.concatenate(parts))[site]
        self.counts = np.bincount(self.site).astype(float)
        self.ends = np.cumsum(list(map(len, parts)))
        pieces = zip(self.split(self.points), self.split(self.counts), strict=True)
        self.experts = [DenseModel(*piece) for piece in pieces]
        self.cost = sum(expert.cost for expert in self.experts)

    def split(self, Z: Floats) -> list[Floats]:
        """Return each expert's rows."""
        return np.split(Z, self.ends[:-1])

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`. This is the sum of the experts' own likelihoods, with no inflation."""
        parts = [e.forms(shape, z, p) for e, z in zip(self.experts, self.split(Z), strict=True)]
        return sum(logdet for logdet, _ in parts), np.sum([x for _, x in parts], axis=0)

    def resolving(self, sites: Floats) -> Floats:
        """See `Model.resolving`. After a random split, each expert's sites lie further apart."""
        return sites if self.local else self.experts[0].sites

    def inflated(self, shape: Shape) -> Shape:
        """Return the shape that the experts condition under."""
        return shape._replace(g=shape.g / self.inflation)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return each expert's in turn."""
        pairs = list(zip(self.experts, self.split(Z), strict=True))
        solved = thread_map(lambda pair: pair[0].coefficients(self.inflated(shape), pair[1]), pairs)
        return np.concatenate(list(solved))

    def predictor(self, X: Floats) -> "ExpertsPredictor":
        """See `Model.predictor`."""
        return ExpertsPredictor(self, X)


class ExpertsPredictor:
    """Sums the experts' shares of each prediction."""

    def __init__(self, model: ExpertsModel, X: Floats) -> None:
        self.model, self.X, count = model, X, len(model.experts)
        self.rows, self.share = [np.arange(len(X))] * count, 1 / count
        if model.local:
            nearest = neighbours.nearest(neighbours.plant(model.points), X, 1)[:, 0]
            owner = np.searchsorted(model.ends, nearest, "right")
            self.rows = np.split(owner.argsort(), np.bincount(owner, minlength=count).cumsum()[:-1])
            self.share = 1

    def _each(self, ask: Any) -> Iterator[tuple[Ints, Floats]]:
        def work(k: int) -> tuple[Ints, Floats]:
            return self.rows[k], ask(k, self.model.experts[k].predictor(self.X[self.rows[k]]))

        return thread_map(work, range(len(self.rows)))

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        total = np.zeros((len(self.X), coefficients.shape[1]))
        parts = self.model.split(coefficients)
        for rows, means in self._each(lambda k, expert: expert.mean(shape, parts[k])):
            total[rows] += self.share * means
        return total

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        total, inflated = np.zeros(len(self.X)), self.model.inflated(shape)
        for rows, variances in self._each(lambda _, expert: expert.variance(inflated)):
            total[rows] += self.share**2 * self.model.inflation * variances
        return total


class _Experts(GaussianProcess):
    shares_work = True
    has_gradients = False
    n_experts: int | None

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**12

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        if self.n_experts is not None:
            arguments.whole("n_experts", self.n_experts)

    def _count(self, sites: int) -> int:
        return min(int(self.n_experts or math.ceil(sites / _USUAL)), sites)

    def _facts(self, model: Model, shape: Shape) -> dict[str, Any]:
        assert isinstance(model, ExpertsModel)
        return {"experts": len(model.experts)}


class ProductOfExperts(_Experts):
    """Split the sites at random, and average draws from the experts' posteriors.

    Takes the parameters of `GaussianProcess`, and these. Scales learned from the experts' own
    likelihoods suit n/k rows, so they need not adapt to the truth as the exact GP's do.

    Parameters
    ----------
    n_experts
        By default one for each 500 sites.
    rescale
        Whether each of k experts takes k times the prior covariance. Without that the prior counts
        k times over, and the rate is lost.
    random_state
        Seed of the split.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> ProductOfExperts(n_experts=4).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, n_experts: int | None = None, *,
        rescale: bool = True, site_columns: Columns | None = None,
        beta: float | None = None, tol: float | None = None, random_state: Any = 0,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, site_columns=site_columns, beta=beta, tol=tol
        )
        self.n_experts = n_experts
        self.rescale = rescale
        self.random_state = random_state

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        first, site = distinct_rows(sites)
        k = self._count(len(first))
        order = check_random_state(self.random_state).permutation(len(first))
        inflation = k if arguments.flag("rescale", self.rescale) else 1
        return ExpertsModel(sites[first], site, np.array_split(order, k), False, inflation)


class MixtureOfExperts(_Experts):
    """Split space into blocks of equally many sites, and glue the experts' posteriors together.

    Takes the parameters of `GaussianProcess`, and ``n_experts``: by default one for each 500 sites.
    The rate is kept with up to about n^(d/(2β + d)) of them.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> MixtureOfExperts(n_experts=3).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, n_experts: int | None = None, *,
        site_columns: Columns | None = None, beta: float | None = None,
        tol: float | None = None,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, site_columns=site_columns, beta=beta, tol=tol
        )
        self.n_experts = n_experts

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        first, site = distinct_rows(sites)
        points = sites[first] * stretch

        def blocks(rows: Ints, k: int) -> list[Ints]:
            if k == 1:
                return [rows]
            rows = rows[points[rows, np.ptp(points[rows], axis=0).argmax()].argsort(kind="stable")]
            cut = len(rows) * (k // 2) // k
            return blocks(rows[:cut], k // 2) + blocks(rows[cut:], k - k // 2)

        parts = blocks(np.arange(len(first)), self._count(len(first)))
        return ExpertsModel(sites[first], site, parts, True)
