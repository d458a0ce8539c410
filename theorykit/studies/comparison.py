"""Compare estimators on simulated spatial data, beside the least error that any could have."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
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
from theorykit.running.isolation import Code
from theorykit.running.results import Key, Result, counted_notes
from theorykit.running.runner import Runner, Source
from theorykit.running.tasks import Task
from theorykit.running.workers import using
from theorykit.studies.learners import BLOWN_UP, blown_up
from theorykit.studies.plan import MAX_REPLICATES

MAX_SITES = 5000
_MEASURES = "MSEE", "MSPE"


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
        model, X = seeded(estimator, seed), self.X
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


@dataclass(frozen=True)
class _Replicate:
    """One data set, and the estimators to fit to it. A key is (design, replicate, estimator)."""

    design: SpatialDesign
    estimators: list[Any]
    code: Code
    keys: list[Key]
    seed: int

    def __call__(self) -> list[Result]:
        entropy = self.seed, *self.keys[0][:2]
        generator = np.random.default_rng(entropy)
        with self.code.seeded(int(np.random.default_rng([*entropy, 1]).integers(2**31))):
            data = self.design.draw(generator)
        state = int(generator.integers(2**31))
        return [
            self.code.attempt(partial(self._fit, data, key, state), [key], state)[0]
            for key in self.keys
        ]

    def _fit(self, data: Sample, key: Key, state: int) -> list[Result]:
        fitted = data.raw_predictions(self.estimators[key[2]], state)
        if blown_up(fitted):
            return [Result(key, dict.fromkeys(_MEASURES, math.inf), failure=BLOWN_UP)]
        fitted = arguments.vector("the predictions", fitted, len(data.X) - data.n)
        targets = zip(_MEASURES, (data.truth, data.y), strict=True)
        errors = {name: float(np.mean((fitted - z[data.n :]) ** 2)) for name, z in targets}
        return [Result(key, errors)]


class _Comparison(Source):
    def __init__(
        self,
        designs: list[SpatialDesign],
        estimators: list[Any],
        seed: int,
        digest: Callable[..., str] | None,
    ) -> None:
        self._designs = [replace(design) for design in designs]  # without their cached floors
        self._estimators, self._seed = estimators, seed
        ours = all(isinstance(estimator, Estimator) for estimator in estimators)
        self._code = Code.of(self._designs, estimators, vouched=ours)
        self.trusted = self._code.trusted
        if digest:
            self._data = [digest(design, seed, k) for k, design in enumerate(self._designs)]
            self._methods = [digest(estimator) for estimator in estimators]

    def task(self, keys: list[Key]) -> Task:
        design = self._designs[keys[0][0]]
        work = _Replicate(design, self._estimators, self._code, keys, self._seed)
        return Task(keys, work, self._code)

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        return (list(group) for _, group in itertools.groupby(keys, lambda key: key[:2]))

    def address(self, key: Key) -> tuple[str, str]:
        design, replicate, estimator = key
        return f"{self._methods[estimator][:16]}-{self._data[design][:16]}", str(replicate)

    def weight(self, key: Key) -> int:
        return len(self._designs[key[0]].grid)

    def method(self, key: Key) -> int:
        return key[2]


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

    ``failed`` counts the data sets on which a method failed. Its errors are then those of the
    others, and so may flatter it; they are infinite if any of its predictions were. The table's
    ``attrs["notes"]`` gives each failure and warning, with its count.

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
    for design in designs:
        if not isinstance(design, SpatialDesign):
            raise InputTypeError(f"designs must be SpatialDesign objects, got {design!r:.60}")
    for name, estimator in estimators.items():
        if not all(hasattr(estimator, needed) for needed in ("fit", "predict", "get_params")):
            raise InputTypeError(f"{name} must be a scikit-learn regressor, got {estimator!r:.60}")
        if isinstance(estimator, Estimator):
            estimator.check_parameters()
    names, methods, seed = list(estimators), list(estimators.values()), arguments.seed(rng)
    keys: list[Key] = list(np.ndindex(len(designs), replicates, len(methods)))
    with using(store, executor, n_jobs) as resources, ExitStack() as stack:
        digest = stack.enter_context(resources.store.keys()) if resources.store else None
        source = _Comparison(designs, methods, seed, digest)
        runner = stack.enter_context(Runner(source, resources, "Comparing" if progress else None))
        results = runner.run(keys)

    cells: dict[tuple[int, int], list[Result]] = defaultdict(list)
    for result in results:
        cells[result.key[0], result.key[2]].append(result)
    table = pd.DataFrame(
        _row(designs[k], names[j], methods[j], cell) for (k, j), cell in cells.items()
    )
    notes = []
    for j in range(len(names)):
        own = [result for result in results if result.key[2] == j]
        notes += counted_notes(own, lambda keys: f"of {names[next(iter(keys))[2]]}")
    table.attrs["notes"] = [*notes, *runner.notes]
    return table


def _row(design: SpatialDesign, name: str, estimator: Any, cell: list[Result]) -> dict[str, Any]:
    """Summarise one method on one design."""
    row = {**design.labels, "n": len(design.grid), "method": name}
    for measure in _MEASURES:
        values = pd.Series([result.values.get(measure, math.nan) for result in cell]).dropna()
        spread = values.std() if np.isfinite(values).all() else math.nan
        row[measure], row[f"{measure}_sd"] = values.mean(), spread
        row[f"{measure}_se"] = spread / math.sqrt(max(len(values), 1))
    anyone, from_covariates = design.floors
    uses_sites = "site_columns" in estimator.get_params()
    uses_sites &= getattr(estimator, "predicts_from_sites", True)
    row["floor"] = anyone if uses_sites else from_covariates
    row["failed"] = sum(bool(result.failure) for result in cell)
    return row
