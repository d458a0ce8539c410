"""Titsias's variational approximation, with inducing points or spectral features."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.labels import Columns
from theorykit.core.threads import thread_map
from theorykit.fields.matern import Matern
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.vecchia import neighbours

MAX_FEATURES = 5000
_BLOCK = 1024  # sites at a time
_OVERSAMPLE = 4  # inducing points for each spectral feature


class _Features(NamedTuple):
    """φ(x) = k(x, points)·map, with ΦΦ′ ≤ C; orthogonal on the data, with these squared norms."""

    points: Floats
    map: Floats
    sizes: Floats

    def over(self, shape: Shape, X: Floats, use: Callable[[Floats, slice], Any]) -> Iterator[Any]:
        """Yield ``use`` of each block's correlations with the points, and of its rows."""
        blocks = [slice(k, k + _BLOCK) for k in range(0, len(X), _BLOCK)]
        return thread_map(lambda rows: use(correlations(shape, X[rows], self.points), rows), blocks)


class VariationalModel(Model):
    """The likelihood is the evidence lower bound, which charges for the variance left out."""

    on_lattice = True

    def __init__(self, sites: Floats, stretch: Floats | float, count: int, spectral: bool) -> None:
        first, self.site = distinct_rows(sites)
        self.sites = sites[first]
        self.counts = np.bincount(self.site).astype(float)
        self.count = count
        order = neighbours.maximin(self.sites * stretch)[0]
        self.points = self.sites[order[: count * (_OVERSAMPLE if spectral else 1)]]
        self.cost = 1e-9 * len(first) * len(self.points)
        self._features: dict[tuple[float, ...], _Features] = {}

    def features(self, shape: Shape) -> _Features:
        """Return the leading eigenfunctions of the Nyström approximation."""
        if (found := self._features.get(key := (shape.nu, *shape.tau))) is None:
            L, order, rank, _ = lapack.dpstrf(
                correlations(shape, self.points, self.points), 1e-12, 1
            )
            whiten = lapack.dtrtri(np.tril(L[:rank, :rank]), lower=True)[0].T
            found = _Features(self.points[order[:rank] - 1], whiten, np.empty(0))

            def gram(C: Floats, rows: slice) -> Floats:
                return np.asarray((F := C @ whiten * np.sqrt(self.counts[rows, None])).T @ F)

            sizes, axes = np.linalg.eigh(sum(found.over(shape, self.sites, gram)))
            found = found._replace(
                map=whiten @ axes[:, -self.count :], sizes=sizes[-self.count :].clip(0)
            )
            self._features = dict([*self._features.items()][-7:]) | {key: found}
        return found

    def _project(self, shape: Shape, Z: Floats) -> tuple[_Features, Floats]:
        features, B = self.features(shape), Z * self.counts[:, None]
        return features, features.map.T @ sum(
            features.over(shape, self.sites, lambda C, r: C.T @ B[r])
        )

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        (_, _, sizes), T = self._project(shape, Z)
        T, B = T / np.sqrt(sizes + shape.g)[:, None], Z * np.sqrt(self.counts)[:, None]
        own, explained = (np.vstack([(A**2).sum(axis=0), A[:, :p].T @ A]) for A in (B, T))
        left_out = max(self.counts.sum() - sizes.sum(), 0) / shape.g
        return float(np.log1p(sizes / shape.g).sum() + left_out), (own - explained) / shape.g

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the weights of the inducing points."""
        features, T = self._project(shape, Z)
        return np.asarray(features.map @ (T / (features.sizes + shape.g)[:, None]))

    def predictor(self, X: Floats) -> "VariationalPredictor":
        """See `Model.predictor`."""
        return VariationalPredictor(self, X)


class VariationalPredictor(NamedTuple):
    """The features' posterior, plus the prior of all that they miss."""

    model: VariationalModel
    X: Floats

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return np.concatenate(
            [*self.model.features(shape).over(shape, self.X, lambda C, _: C @ coefficients)]
        )

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        features = self.model.features(shape)
        learned = features.sizes / (features.sizes + shape.g)
        parts = features.over(shape, self.X, lambda C, _: (C @ features.map) ** 2 @ learned)
        return np.asarray(1 - np.concatenate([*parts])).clip(0)


class VariationalGP(GaussianProcess):
    """The best posterior that sees the data through a few features of the process.

    Takes the parameters of `GaussianProcess`, and these.

    Parameters
    ----------
    n_features
        By default 4√n. The rate needs about n^(d/(2β + d)).
    features
        ``"points"``: its values at the first sites in maximin order. ``"spectral"``: the leading
        eigenvectors of the covariance matrix, found through four times as many such points.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> VariationalGP(n_features=20).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    shares_work = True
    has_gradients = False

    def __init__(
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, n_features: int | None = None, *,
        features: str = "points", site_columns: Columns | None = None,
        beta: float | None = None, tol: float | None = None,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, site_columns=site_columns, beta=beta, tol=tol
        )
        self.n_features = n_features
        self.features = features

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**13

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        arguments.one_of("features", self.features, ("points", "spectral"))
        if self.n_features is not None:
            arguments.whole("n_features", self.n_features, most=MAX_FEATURES)

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        count = int(self.n_features or min(math.ceil(4 * math.sqrt(len(sites))), MAX_FEATURES))
        return VariationalModel(sites, stretch, count, self.features == "spectral")

    def _facts(self, model: Model, shape: Shape) -> dict[str, Any]:
        assert isinstance(model, VariationalModel)
        return {"features": len(model.features(shape).sizes)}
