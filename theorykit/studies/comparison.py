"""Compare estimators on simulated spatial data, beside the least error that any could have."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import Estimator
from theorykit.core.files import File
from theorykit.evidence.replicates import Key, Replicate, Replicates, counted_events
from theorykit.running.isolation import Code
from theorykit.running.runner import running
from theorykit.running.source import MAX_REPLICATES, Address, Source
from theorykit.running.tasks import Task
from theorykit.running.workers import Placement
from theorykit.studies.losses import GivenLoss, Loss, NamedLoss, read_loss
from theorykit.studies.methods import blown_up, is_ours
from theorykit.studies.spatial_design import Sample, SpatialDesign

_SQUARED_MEASURES = "MSEE", "MSPE"


def compare(
    designs: SpatialDesign | Sequence[SpatialDesign],
    estimators: Mapping[str, Any],
    replicates: int = 100,
    *,
    loss: str | Callable[[Floats, Floats], float] = "squared",
    noise: Any = None,
    design: Any = None,
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    rng: arguments.Seed = 0,
) -> pd.DataFrame:
    """Fit every estimator to the same data sets, and tabulate their errors at the test sites.

    MSEE is against the true mean and MSPE against the response. Each comes with its standard
    deviation over replicates and its Monte Carlo error. ``floor`` is the least MSPE possible for
    what the estimator sees; it is NaN unless the noise is Gaussian and the sites are the grid.

    ``failed`` counts the data sets on which a method failed. Its errors are then those of the
    others, and so may flatter it; they are infinite if any of its predictions were. The table's
    ``attrs["notes"]`` gives each failure and warning, with its count.

    Parameters
    ----------
    designs
        How the data arise: one `SpatialDesign`, or a list.
    estimators
        scikit-learn regressors, by name.
    replicates
        Data sets for each design.
    loss
        As in `check_rate`. Any but ``"squared"``, which MSEE is, adds the column ``loss``: its
        value against the true mean.
    noise, design
        As in `check_rate`. If given, they replace each design's ``noise`` and ``sites``.
    store, executor, n_jobs, progress, rng
        As in `check_rate`.

    Examples
    --------
    >>> import theorykit as tk
    >>> design = SpatialDesign(lambda u, rng: (u, np.sin(6 * u[:, 0])), tk.Grid(100, side=10))
    >>> table = compare(design, {"smoother": tk.NadarayaWatson()}, replicates=20)
    >>> table[["method", "floor"]].round(2)
         method  floor
    0  smoother   1.22
    """
    comparison = _Comparison(
        designs=_read_designs(designs, noise=noise, sites=design),
        loss=read_loss(loss),
        estimators=_read_estimators(estimators),
        replicates=arguments.whole("replicates", replicates, least=2, most=MAX_REPLICATES),
        seed=arguments.seed(rng),
    )
    comparison.try_functions()
    label = "Comparing" if progress else None
    with running(comparison, store=store, executor=executor, n_jobs=n_jobs, label=label) as runner:
        errors = runner.run()
    return _summary(errors, comparison.designs, estimators)


def _read_designs(
    designs: SpatialDesign | Sequence[SpatialDesign], **options: Any
) -> list[SpatialDesign]:
    """Check the designs, and give each of them those options that are not None."""
    listed = [designs] if isinstance(designs, SpatialDesign) else list(designs)
    for design in listed:
        if not isinstance(design, SpatialDesign):
            raise InputTypeError(f"designs must be SpatialDesign objects, got {design!r:.60}")
    changes = {name: value for name, value in options.items() if value is not None}
    return [replace(design, **changes) for design in listed] if changes else listed


def _read_estimators(estimators: Mapping[str, Any]) -> list[Any]:
    if not (isinstance(estimators, Mapping) and estimators):
        raise InputTypeError(f"estimators must map names to regressors, got {estimators!r:.60}")
    for name, estimator in estimators.items():
        if not all(hasattr(estimator, needed) for needed in ("fit", "predict", "get_params")):
            raise InputTypeError(f"{name} must be a scikit-learn regressor, got {estimator!r:.60}")
        if isinstance(estimator, Estimator):
            estimator.check_parameters()
    return list(estimators.values())


class _Comparison(Source):
    """Every estimator's fit to each data set of each design."""

    key_names = ("design", "replicate", "estimator")

    def __init__(
        self,
        *,
        designs: list[SpatialDesign],
        estimators: list[Any],
        loss: Loss,
        replicates: int,
        seed: int,
    ) -> None:
        self.value_names = _measures(loss)
        self._loss = loss
        self.designs = designs
        self._bare = [replace(design) for design in designs]  # copies, without the cached floors
        self._estimators = estimators
        self._replicates = replicates
        self._seed = seed
        self._identities = [(design, seed, k, loss.identity) for k, design in enumerate(self._bare)]
        ours = all(map(is_ours, estimators))
        self._code = Code.of(self._bare, estimators, loss.identity, vouched=ours)
        self.placement = Placement.THREADS if self._code.trusted else Placement.PROCESSES

    def try_functions(self) -> None:
        """Raise if a function for the sites, the noise or the loss is plainly wrong."""
        for design in self._bare:
            if any(map(callable, (design.sites, design.noise, self._loss.identity))):
                with self._code.seeded(self._seed):
                    truth = design.try_functions(np.random.default_rng(self._seed))
                if isinstance(self._loss, GivenLoss):
                    self._loss.try_on(truth)

    def planned(self) -> list[Key]:
        return list(np.ndindex(len(self.designs), self._replicates, len(self._estimators)))

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Group the fits to one data set, so that it is drawn once."""
        return (list(group) for _, group in itertools.groupby(keys, lambda key: key[:2]))

    def task(self, keys: list[Key]) -> Task:
        design = self._bare[keys[0][0]]
        work = _DataSet(
            design, self._estimators, loss=self._loss, keys=keys, code=self._code, seed=self._seed
        )
        return Task(keys, work, self._code)

    def address(self, key: Key) -> Address:
        design, replicate, estimator = key
        return Address(self._estimators[estimator], self._identities[design], str(replicate))

    def weight(self, key: Key) -> int:
        return len(self.designs[key[0]].grid)

    def method(self, key: Key) -> int:
        return key[2]


@dataclass(frozen=True)
class _DataSet:
    """One data set to draw, and the estimators to fit to it."""

    design: SpatialDesign
    estimators: list[Any]
    loss: Loss
    keys: list[Key]
    code: Code
    seed: int

    def __call__(self) -> list[Replicate]:
        design, replicate, _ = self.keys[0]
        entropy = [self.seed, design, replicate]
        generator = np.random.default_rng(entropy)
        # The design's own code may draw from generators other than the one that it is given.
        with self.code.seeded(int(np.random.default_rng([*entropy, 1]).integers(2**31))):
            data = self.design.draw(generator)
        seed = int(generator.integers(2**31))
        return [
            self.code.attempt(partial(self._fit, data, key, seed), [key], seed=seed)[0]
            for key in self.keys
        ]

    def _fit(self, data: Sample, key: Key, seed: int) -> list[Replicate]:
        fitted = data.raw_predictions(self.estimators[key[2]], seed)
        if blown_up(fitted):
            return [Replicate.infinite(key, _measures(self.loss))]
        fitted = arguments.vector("the predictions", fitted, len(data.X) - data.n)
        truth = data.truth[data.n :]
        errors = {
            "MSEE": NamedLoss.SQUARED(fitted, truth),
            "MSPE": NamedLoss.SQUARED(fitted, data.y[data.n :]),
        }
        if self.loss != NamedLoss.SQUARED:
            errors["loss"] = self.loss(fitted, truth)
        return [Replicate(key, errors)]


def _measures(loss: Loss) -> tuple[str, ...]:
    return _SQUARED_MEASURES if loss == NamedLoss.SQUARED else (*_SQUARED_MEASURES, "loss")


def _summary(
    errors: Replicates, designs: list[SpatialDesign], estimators: Mapping[str, Any]
) -> pd.DataFrame:
    """Tabulate each estimator on each design, and note what befell the fits."""
    names = list(estimators)
    table = pd.DataFrame(
        _row(designs[k], names[j], estimators[names[j]], cell, measures=errors.value_names)
        for (k, j), cell in errors.by("design", "estimator").items()
    )

    def whose(keys: list[Key]) -> str:
        return f"of {names[keys[0][2]]}"

    notes = []
    for fits in errors.by("estimator").values():
        notes += counted_events(fits, whose)
    table.attrs["notes"] = [*notes, *errors.notes]
    return table


def _row(
    design: SpatialDesign,
    name: str,
    estimator: Any,
    cell: list[Replicate],
    *,
    measures: tuple[str, ...],
) -> dict[str, Any]:
    row = {**design.labels, "n": len(design.grid), "method": name}
    for measure in measures:
        values = pd.Series([fit.values.get(measure, math.nan) for fit in cell]).dropna()
        spread = values.std() if np.isfinite(values).all() else math.nan
        row[measure] = values.mean()
        row[f"{measure}_sd"] = spread
        row[f"{measure}_se"] = spread / math.sqrt(max(len(values), 1))
    anyone, from_covariates = design.floors
    uses_sites = "site_columns" in estimator.get_params()
    uses_sites &= getattr(estimator, "predicts_from_sites", True)
    row["floor"] = anyone if uses_sites else from_covariates
    row["failed"] = sum(not fit.finished for fit in cell)
    return row
