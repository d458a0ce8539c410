"""Simulated spatial data on a grid, and the least error with which they can be predicted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import seeded
from theorykit.fields.kernels import as_kernel
from theorykit.fields.matern import Matern
from theorykit.fields.simulation import sampler
from theorykit.fields.sites import Grid

MAX_SITES = 5000


class Sample(NamedTuple):
    """One data set. The first ``n`` rows are for training, and the rest for testing."""

    n: int
    sites: Floats
    X: Floats
    truth: Floats
    y: Floats

    def predictions(self, estimator: Any, seed: int) -> Floats:
        """Return the `raw_predictions`, which must be finite."""
        fitted = self.raw_predictions(estimator, seed)
        return arguments.vector("the predictions", fitted, len(self.X) - self.n)

    def raw_predictions(self, estimator: Any, seed: int) -> Any:
        """Fit a copy of the estimator, and predict the test rows.

        One with a ``site_columns`` parameter gets the sites before the covariates.
        """
        model = seeded(estimator, seed)
        X = self.X
        if "site_columns" in model.get_params():
            model.set_params(site_columns=list(range(self.sites.shape[1])))
            X = np.column_stack([self.sites, X])
        model.fit(X[: self.n].copy(), self.y[: self.n].copy())
        return model.predict(X[self.n :].copy())


@dataclass(frozen=True)
class SpatialDesign:
    """y = f(x) + field + noise on a grid, tested at a tenth as many uniform sites in that field.

    Parameters
    ----------
    mean
        A function of the sites (rescaled to the unit cube) and a generator. It returns the
        covariates and the true mean at each.
    grid
        The training sites, at most 5000.
    kernel, noise
        The field's covariance, and the noise's standard deviation.
    tied
        Whether the covariates may reveal the site. If not, they cannot predict the field there.
    labels
        Columns that name this design in the table.
    """

    mean: Callable[[Floats, np.random.Generator], tuple[Floats, Floats]]
    grid: Grid
    kernel: Any = field(default_factory=lambda: Matern(0.5))
    noise: float = 1.0
    tied: bool = True
    labels: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.grid, Grid):
            raise InputTypeError(f"grid must be a theorykit.Grid, got {self.grid!r:.60}")
        arguments.whole("the number of sites", len(self.grid), least=10, most=MAX_SITES)
        arguments.positive("noise", self.noise)

    def draw(self, rng: np.random.Generator, new: Floats | None = None) -> Sample:
        """Simulate one data set; with test sites ``new``, if those are given."""
        n, side = len(self.grid), self.grid.side
        if new is None:
            new = side * rng.random((n // 10, len(self.grid.shape)))
        sites = np.vstack([self.grid.points, new])
        X, truth = self.mean(sites / side, rng)
        X = arguments.points("the covariates", X)
        truth = arguments.vector("the mean", truth, len(sites))
        errors = sampler(self.kernel, sites)(rng) + self.noise * rng.standard_normal(len(sites))
        return Sample(n, sites, X, truth=truth, y=truth + errors)

    @cached_property
    def floors(self) -> tuple[float, float]:
        """The least MSPE of any predictor, and of one that sees only the covariates."""
        return self.floors_on(self.grid.points)

    def floors_on(self, sites: Floats, known: bool = False) -> tuple[float, float]:
        """Return the `floors` for other training sites.

        If ``known``, a predictor may be told in advance where the test sites will be.
        """
        kernel = as_kernel(self.kernel)
        new = self.grid.side * qmc.Sobol(sites.shape[1], seed=0).random(4096)
        L = np.linalg.cholesky(kernel(cdist(sites, sites)) + self.noise**2 * np.eye(len(sites)))
        T = linalg.solve_triangular(L, kernel(cdist(sites, new)), lower=True)
        local = (T**2).sum(axis=0).mean()  # the variance that kriging at each site explains
        overall = (T.mean(axis=1) ** 2).sum()  # and that one constant for all of them does
        if known:
            overall += (local - overall) / (len(sites) // 10)
        total = float(kernel(0)) + self.noise**2
        from_covariates = local if self.tied else overall
        return total - local, total - from_covariates
