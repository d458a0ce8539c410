"""Compare estimators on simulated spatial data, beside the least error that any could have."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import Estimator, seeded
from theorykit.core.files import File
from theorykit.fields.kernels import as_kernel
from theorykit.fields.matern import Matern
from theorykit.fields.simulation import sampler
from theorykit.fields.sites import Grid
from theorykit.running.fingerprint import fingerprint
from theorykit.running.progress import progress_bar
from theorykit.running.workers import dispatch, using
from theorykit.studies.plan import MAX_REPLICATES

MAX_SITES = 5000


class Sample(NamedTuple):
    """One data set. The first ``n`` rows are for training, and the rest for testing."""

    n: int
    sites: Floats
    X: Floats
    truth: Floats
    y: Floats

    def predictions(self, estimator: Any, seed: int) -> Floats:
        """Fit a copy of the estimator, and predict the test rows.

        One with a ``site_columns`` parameter gets the sites before the covariates.
        """
        model, X = seeded(estimator, seed), self.X
        if "site_columns" in model.get_params():
            model.set_params(site_columns=list(range(self.sites.shape[1])))
            X = np.column_stack([self.sites, X])
        fitted = model.fit(X[: self.n], self.y[: self.n]).predict(X[self.n :])
        return arguments.vector("the predictions", fitted, len(X) - self.n)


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
        new = side * rng.random((n // 10, len(self.grid.shape))) if new is None else new
        sites = np.vstack([self.grid.points, new])
        X, truth = self.mean(sites / side, rng)
        X = arguments.points("the covariates", X)
        truth = arguments.vector("the mean", truth, len(sites))
        errors = sampler(self.kernel, sites)(rng) + self.noise * rng.standard_normal(len(sites))
        return Sample(n, sites, X, truth, truth + errors)

    @cached_property
    def floors(self) -> tuple[float, float]:
        """The least MSPE of any predictor, and of one that sees only the covariates."""
        return self.floors_on(self.grid.points)

    def floors_on(self, sites: Floats, known: bool = False) -> tuple[float, float]:
        """Return them for other training sites; and if ``known``, test sites told in advance."""
        kernel, dim = as_kernel(self.kernel), sites.shape[1]
        new = self.grid.side * qmc.Sobol(dim, seed=0).random(4096)
        L = np.linalg.cholesky(kernel(cdist(sites, sites)) + self.noise**2 * np.eye(len(sites)))
        T = linalg.solve_triangular(L, kernel(cdist(sites, new)), lower=True)
        local, overall = (T**2).sum(axis=0).mean(), (T.mean(axis=1) ** 2).sum()
        overall += known * (local - overall) / (len(sites) // 10)
        total = float(kernel(0)) + self.noise**2
        return total - local, total - (local if self.tied else overall)


class _Replicate(NamedTuple):
    design: SpatialDesign
    estimators: list[Any]
    key: tuple[int, int, int]

    def __call__(self) -> tuple[int, list[list[float]]]:
        """Return its number, and each estimator's MSEE and MSPE."""
        generator = np.random.default_rng(self.key)
        data, state = self.design.draw(generator), int(generator.integers(2**31))
        fits = np.array([data.predictions(estimator, state) for estimator in self.estimators])
        return self.key[2], [
            ((fits - z[data.n :]) ** 2).mean(axis=1).tolist() for z in (data.truth, data.y)
        ]


def compare(
    designs: SpatialDesign | Sequence[SpatialDesign],
    estimators: Mapping[str, Any],
    replicates: int = 100,
    *,
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    rng: arguments.Seed = 0,
) -> pd.DataFrame:
    """Fit every estimator to the same data sets, and tabulate their errors at the test sites.

    MSEE is against the true mean and MSPE against the response. Each comes with its standard
    deviation over replicates and its Monte Carlo error. ``floor`` is the least MSPE possible for
    what the estimator sees. The keyword arguments are as in `check_rate`.

    Examples
    --------
    >>> import theorykit as tk
    >>> design = SpatialDesign(lambda u, rng: (u, np.sin(6 * u[:, 0])), tk.Grid(100, side=10))
    >>> table = compare(design, {"smoother": tk.NadarayaWatson()}, replicates=20)
    >>> table[["method", "floor"]].round(2)
         method  floor
    0  smoother   1.22
    """
    designs = [designs] if isinstance(designs, SpatialDesign) else list(designs)
    if not (isinstance(estimators, Mapping) and estimators):
        raise InputTypeError(f"estimators must map names to regressors, got {estimators!r:.60}")
    replicates = arguments.whole("replicates", replicates, least=2, most=MAX_REPLICATES)
    seed, rows = arguments.seed(rng), []
    ours = all(isinstance(estimator, Estimator) for estimator in estimators.values())
    label, work = "Comparing" if progress else None, replicates * sum(len(d.grid) for d in designs)
    with using(store, executor, n_jobs) as (saved, pool), progress_bar(label, work) as advance:
        for k, design in enumerate(designs):
            key = fingerprint(replace(design), [*estimators.values()], seed, k) if saved else ""
            found = {
                r: saved and saved.get(key, str(r), itemgetter("errors")) for r in range(replicates)
            }
            jobs: list[Any] = [
                partial(_Replicate, design, [*estimators.values()], (seed, k, r))
                for r, errors in found.items()
                if errors is None
            ]
            advance(len(design.grid) * (replicates - len(jobs)))
            finished: Iterator[tuple[int, Any]] = dispatch(jobs, pool, ours)
            for r, errors in finished:
                found[r] = errors
                if saved:
                    saved.put(key, str(r), {"errors": errors})
                advance(len(design.grid))
            results = np.array(list(found.values()), float)
            for (name, estimator), cell in zip(
                estimators.items(), np.transpose(results), strict=True
            ):
                row = {**design.labels, "n": len(design.grid), "method": name}
                for measure, values in zip(("MSEE", "MSPE"), cell, strict=True):
                    row[measure], row[f"{measure}_sd"] = values.mean(), values.std(ddof=1)
                    row[f"{measure}_se"] = values.std(ddof=1) / math.sqrt(replicates)
                blind = "site_columns" not in estimator.get_params()
                rows.append(row | {"floor": design.floors[blind]})
    return pd.DataFrame(rows)
