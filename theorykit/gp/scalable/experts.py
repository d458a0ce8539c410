"""Distributed Gaussian processes: exact experts on parts of the data."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.estimator import RandomState
from theorykit.core.labels import Columns
from theorykit.fields.matern import Matern
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.estimate import Estimate, Report
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.solver import LatticeSolver, Solver
from theorykit.gp.scalable.block_diagonal import AveragedExperts, ExpertsModel, LocalExperts

_SITES_AN_EXPERT = 500  # by default


class _Experts(GaussianProcess):
    shares_work = True
    n_experts: int | None

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**12

    def _checked_n_experts(self) -> int | None:
        return None if self.n_experts is None else arguments.whole("n_experts", self.n_experts)


@with_shared_sections
class ProductOfExperts(_Experts):
    """Split the sites at random, and average draws from the experts' posteriors.

    Scales learned from the likelihoods of k experts suit n/k rows, so they need not adapt to the
    truth as the exact GP's do.

    Parameters
    ----------
    $parameters
    n_experts
        By default one for each 500 sites.
    rescale
        Whether each of k experts takes k times the prior covariance. Without that the prior counts
        k times over, and the rate is lost.
    random_state
        Seed of the split.

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> ProductOfExperts(n_experts=4).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        n_experts: int | None = None,
        *,
        rescale: bool = True,
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        super().__init__(
            kernel=kernel,
            noise_variance=noise_variance,
            mean=mean,
            tune=tune,
            site_columns=site_columns,
            beta=beta,
            tol=tol,
        )
        self.n_experts = n_experts
        self.rescale = rescale
        self.random_state = random_state

    def _solver(self) -> Solver:
        return RandomSplitSolver(
            n_experts=self._checked_n_experts(),
            rescale=arguments.flag("rescale", self.rescale),
            random_state=self.random_state,
        )


@with_shared_sections
class MixtureOfExperts(_Experts):
    """Split space into blocks of equally many sites, and glue the experts' posteriors together.

    Parameters
    ----------
    $parameters
    n_experts
        By default one for each 500 sites. The rate is kept with up to about n^(d/(2β + d)).

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> MixtureOfExperts(n_experts=3).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        n_experts: int | None = None,
        *,
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
    ) -> None:
        super().__init__(
            kernel=kernel,
            noise_variance=noise_variance,
            mean=mean,
            tune=tune,
            site_columns=site_columns,
            beta=beta,
            tol=tol,
        )
        self.n_experts = n_experts

    def _solver(self) -> Solver:
        return SpatialSplitSolver(n_experts=self._checked_n_experts())


@dataclass(frozen=True, kw_only=True)
class _SplitSolver(LatticeSolver):
    n_experts: int | None

    def _count(self, n_sites: int) -> int:
        return min(self.n_experts or math.ceil(n_sites / _SITES_AN_EXPERT), n_sites)

    def report(self, estimate: Estimate) -> Report:
        """See `Solver.report`."""
        assert isinstance(estimate.model, ExpertsModel)
        return Report({"experts": len(estimate.model.experts)})


@dataclass(frozen=True, kw_only=True)
class RandomSplitSolver(_SplitSolver):
    """Deal the sites to the experts at random."""

    rescale: bool
    random_state: RandomState

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        first, site = distinct_rows(sites)
        count = self._count(len(first))
        order = check_random_state(self.random_state).permutation(len(first))
        parts = np.array_split(order, count)
        return AveragedExperts(sites[first], site, parts, inflation=count if self.rescale else 1)


class SpatialSplitSolver(_SplitSolver):
    """Give each expert a block of space."""

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        first, site = distinct_rows(sites)
        parts = _blocks(sites[first] * stretch, np.arange(len(first)), self._count(len(first)))
        return LocalExperts(sites[first], site, parts)


def _blocks(points: Floats, rows: Ints, count: int) -> list[Ints]:
    """Split some rows into equal blocks, by cutting across the longest side again and again."""
    if count == 1:
        return [rows]
    axis = np.ptp(points[rows], axis=0).argmax()
    rows = rows[points[rows, axis].argsort(kind="stable")]
    half = count // 2
    cut = len(rows) * half // count
    return _blocks(points, rows[:cut], half) + _blocks(points, rows[cut:], count - half)
