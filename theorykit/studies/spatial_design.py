"""Simulated spatial data on a grid, and the least error with which they can be predicted."""

import math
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
from theorykit.studies.design_laws import DesignLaw, read_design_law
from theorykit.studies.designs import Design
from theorykit.studies.noise_laws import GaussianNoise, GivenResponses, Noise, read_noise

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
    """y = f(x) + field + noise at some sites, tested at a tenth as many new ones in that field.

    Parameters
    ----------
    mean
        A function of the sites (rescaled to the unit cube) and a generator. It returns the
        covariates and the true mean at each.
    grid
        The training sites, at most 5000; or, if ``sites`` are random, their number and domain.
    kernel, noise
        The field's covariance, and the noise: a standard deviation, or any other form that
        `check_rate` takes.
    tied
        Whether the covariates may reveal the site. If not, they cannot predict the field there.
    labels
        Columns that name this design in the table.
    sites
        ``"grid"``, or any other ``design`` that `check_rate` takes, in the unit cube. The test
        sites follow its law; for a grid, or any fixed sites, they are uniform.
    """

    mean: Callable[[Floats, np.random.Generator], tuple[Floats, Floats]]
    grid: Grid
    kernel: Any = field(default_factory=lambda: Matern(0.5))
    noise: Any = 1.0
    tied: bool = True
    labels: Mapping[str, Any] = field(default_factory=dict)
    sites: Any = "grid"

    def __post_init__(self) -> None:
        if not isinstance(self.grid, Grid):
            raise InputTypeError(f"grid must be a theorykit.Grid, got {self.grid!r:.60}")
        arguments.whole("the number of sites", len(self.grid), least=10, most=MAX_SITES)
        if isinstance(self._noise(), GaussianNoise):
            arguments.positive("noise", self.noise)
        if self._site_law() is None:
            arguments.member("design", self.sites, Design)

    def _noise(self) -> Noise:
        return read_noise(self.noise)

    def _site_law(self) -> DesignLaw | None:
        return read_design_law(self.sites, np.tile([0.0, 1.0], (len(self.grid.shape), 1)))

    def _draw_sites(self, rng: np.random.Generator, new: Floats | None = None) -> Floats:
        """Return the training sites, and then the test sites."""
        n, dim, side = len(self.grid), len(self.grid.shape), self.grid.side
        law = self._site_law()
        if law:
            training = side * law.points(n, rng)
        elif self.sites == Design.RANDOM:
            training = side * rng.random((n, dim))
        else:
            training = self.grid.points
        if new is None:
            unit = law.new_points(n // 10, n=n, rng=rng) if law else None
            if unit is None:
                unit = rng.random((n // 10, dim))
            new = side * unit
        return np.vstack([training, new])

    def _draw_mean(self, sites: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the covariates and the true mean at some sites."""
        X, truth = self.mean(sites / self.grid.side, rng)
        X = arguments.points("the covariates", X)
        return X, arguments.vector("the mean", truth, len(sites))

    def try_functions(self, rng: np.random.Generator) -> Floats:
        """Raise if a function for the sites or the noise is plainly wrong; return a true mean."""
        X, truth = self._draw_mean(self._draw_sites(rng), rng)
        noise = self._noise()
        if isinstance(noise, GivenResponses):
            noise.check_centred(truth, X, rng)
        return truth

    def draw(self, rng: np.random.Generator, new: Floats | None = None) -> Sample:
        """Simulate one data set; with test sites ``new``, if those are given."""
        sites = self._draw_sites(rng, new)
        X, truth = self._draw_mean(sites, rng)
        spatial = sampler(self.kernel, sites)(rng)
        noise = self._noise()
        if isinstance(noise, GivenResponses):
            y = noise.respond(truth, X, rng) + spatial
        else:
            y = truth + noise.respond(spatial, X, rng)
        return Sample(len(self.grid), sites, X, truth=truth, y=y)

    @cached_property
    def floors(self) -> tuple[float, float]:
        """The least MSPE of any predictor, and of one that sees only the covariates.

        They are known only for Gaussian noise on the grid, and are otherwise NaN.
        """
        if self.sites != Design.GRID or not isinstance(self._noise(), GaussianNoise):
            return math.nan, math.nan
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
