"""A problem and an estimator, as tasks: draw the data, fit, and measure the risk."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.evidence import risk
from theorykit.evidence.replicates import Key, Replicate, Replicates
from theorykit.running.budget import Counts, GrowingSource
from theorykit.running.source import MAX_REPLICATES, Address
from theorykit.running.tasks import Task
from theorykit.running.workers import Placement
from theorykit.studies.designs import MAX_SIZE, Design
from theorykit.studies.losses import Loss, NamedLoss
from theorykit.studies.methods import Fitted, Method, blown_up
from theorykit.studies.problem import Data, Problem, Stream

MAX_SIZES = 200

_FIRST_LOOK = 8  # replicates of a size, under a budget
_BATCH_VALUES = 2**23  # responses in one batch, times n
_KEPT_POINTS = 4096  # the most whose errors estimate the bias
_KEPT_REPLICATES = 1000  # likewise


class Fits(GrowingSource):
    """An estimator's fits to a problem. The options are those of `check_rate`.

    Attributes
    ----------
    asked
        The sizes that were asked for, before any rounding to whole grids.
    counts
        The replicates of each truth, at each size that is used.
    first
        The method at the smallest size.
    """

    key_names = risk.KEY_NAMES
    value_names = risk.VALUE_NAMES

    def __init__(
        self,
        problem: Problem,
        estimator: Any,
        *,
        sizes: Sequence[int] | None,
        replicates: int | None,
        budget: float | None,
    ) -> None:
        self.problem = problem
        self.estimator = estimator
        self.budget = budget
        self._methods: dict[int, Method] = {}
        self._identities: dict[int, Any] = {}
        self.asked = self._read_sizes(sizes)
        used = problem.design.rounded(self.asked, dim=problem.truths.dim)
        if problem.field:
            problem.field.check_size(used[-1])
        self._prepare(used)
        problem.try_functions(used[0])
        self.first = self._methods[used[0]]
        self.replicates = self._read_replicates(replicates)
        self.counts = dict.fromkeys(used, self.replicates)

    def task(self, keys: list[Key]) -> Task:
        """Draw the data of some replicates, which share a size and a design."""
        return self.task_on(self.problem.draw(keys), keys)

    def task_on(self, data: Data, keys: list[Key]) -> Task:
        """Pair the data of some replicates with the estimator."""
        n = keys[0][0]
        # Replicates that are fitted together share the estimator's seed. It is then keyed by the
        # size alone, so that it is the same however they are split into batches.
        seed_key = (n,) if self.placement == Placement.ALL_CORES else keys[0]
        batch = _Batch(
            method=self._methods[n],
            keys=keys,
            data=data,
            seed=int(self.problem.generator(Stream.ESTIMATOR, *seed_key).integers(2**31)),
            loss=self.problem.loss,
            keep_errors=self.problem.shares_points and self.problem.loss == NamedLoss.SQUARED,
            posterior=self.problem.posterior,
        )
        return Task(keys, batch, batch.method.code)

    def keys(self, counts: Counts) -> list[Key]:
        """List so many replicates of each truth, by size."""
        self._prepare([n for n in counts if n not in self._methods])
        truths = range(len(self.problem.truths.members))
        return [(n, j, r) for n, count in counts.items() for j in truths for r in range(count)]

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Group the replicates of a size if they share work; but give each worker one truth."""
        if self.placement != Placement.ALL_CORES:
            yield from super().batches(keys, remote=remote)
            return
        for _, group in itertools.groupby(keys, lambda key: key[:2] if remote else key[:1]):
            together = list(group)
            step = max(_BATCH_VALUES // together[0][0], 1)
            for start in range(0, len(together), step):
                yield together[start : start + step]

    def address(self, key: Key) -> Address:
        """Say what a replicate depends on."""
        n, truth, replicate = key
        if truth not in self._identities:
            self._identities[truth] = self.problem.identity(truth)
        return Address(self._methods[n].subject, self._identities[truth], f"{n}-{replicate}")

    def weight(self, key: Key) -> int:
        """Take a replicate's cost to be its size."""
        return key[0]

    def size_after(self, n: int) -> int | None:
        """Return a size about twice ``n``, or None if that is too large."""
        larger = self.problem.design.size_after(n, dim=self.problem.truths.dim)
        return larger if larger <= self.problem.largest else None

    def scope(self, risks: Replicates) -> str | None:
        """Return what the estimator says that these fits are no evidence about."""
        return self.first.scope([row.details for row in risks.rows if row.finished])

    def _prepare(self, sizes: list[int]) -> None:
        """Make the method for each of these sizes, and settle where all the fits may run."""
        loss = self.problem.loss.identity
        self._methods.update({n: Method.at(self.estimator, n, scored_by=loss) for n in sizes})
        methods = self._methods.values()
        if not all(method.code.trusted for method in methods):
            self.placement = Placement.PROCESSES
        elif self.problem.design == Design.GRID and all(method.shares_work for method in methods):
            self.placement = Placement.ALL_CORES
        else:
            self.placement = Placement.THREADS

    def _read_sizes(self, sizes: Sequence[int] | None) -> list[int]:
        design, dim = self.problem.design, self.problem.truths.dim
        if sizes is None:
            low, high = Method.at(self.estimator, n=2**7).default_range(dim, design.value)
            return design.sizes_between(low, high, dim=dim)
        sizes = arguments.listed("sizes", sizes)
        arguments.whole("the number of sizes", len(sizes), most=MAX_SIZES)
        return sorted({arguments.whole("each size", n, least=2, most=MAX_SIZE) for n in sizes})

    def _read_replicates(self, replicates: int | None) -> int:
        if replicates is not None:
            return arguments.whole("replicates", replicates, most=MAX_REPLICATES)
        truths = self.problem.truths  # which share out the replicates
        if self.budget is not None:
            return max(_FIRST_LOOK // len(truths.members), 2)
        return max(math.ceil(self.first.default_replicates(truths.dim) / len(truths.members)), 2)


@dataclass(frozen=True, kw_only=True)
class _Batch:
    """Replicates with their data, ready to run in any thread or process."""

    method: Method
    keys: list[Key]
    data: Data
    seed: int
    loss: Loss
    keep_errors: bool
    posterior: bool

    def __call__(self) -> list[Replicate]:
        """Fit all the replicates at once; if that fails, each alone, to find which."""
        attempt = partial(self.method.code.attempt, seed=self.seed)
        if len(self.keys) > 1:
            replicates = attempt(self._together, self.keys)
            if all(replicate.finished for replicate in replicates):
                return replicates
        return [attempt(partial(self._alone, j), [key])[0] for j, key in enumerate(self.keys)]

    def _together(self) -> list[Replicate]:
        fitted = self._fit(np.column_stack(self.data.responses))
        return [self._score(j, column) for j, column in enumerate(fitted.columns())]

    def _alone(self, j: int) -> list[Replicate]:
        return [self._score(j, self._fit(self.data.responses[j].copy()))]

    def _fit(self, y: Floats) -> Fitted:
        X, X_new = self.data.X, self.data.X_new
        return self.method.fit(X, y, X_new, seed=self.seed, with_sd=self.posterior)

    def _score(self, j: int, fitted: Fitted) -> Replicate:
        """Measure the risk of the j-th replicate."""
        key, target = self.keys[j], self.data.targets[j]
        mean = fitted.predictions[0] if self.posterior else fitted.predictions
        if blown_up(mean):
            return Replicate.infinite(key, risk.VALUE_NAMES)
        estimate = arguments.vector("the predictions", mean, len(target))
        errors = estimate - target
        spread = 0.0
        bands = {}
        if self.posterior:
            if blown_up(fitted.predictions[1]):
                return Replicate.infinite(key, risk.VALUE_NAMES)
            sd = arguments.vector("the standard deviations", fitted.predictions[1], len(target))
            spread = float(np.mean(sd**2))
            bands = {"spread": spread, "coverage": float(np.mean(abs(errors) <= 1.96 * sd))}
        report = fitted.report()
        return Replicate(
            key,
            values={"risk": self.loss(estimate, target) + spread},
            details=bands | report.tuning,
            array=self._kept(errors, replicate=key[2]),
            repair=report.repair,
            mixed=report.mixed,
        )

    def _kept(self, errors: Floats, *, replicate: int) -> Floats | None:
        """Return the errors from which the bias will be estimated."""
        if not self.keep_errors or replicate >= _KEPT_REPLICATES:
            return None
        return errors if len(errors) <= _KEPT_POINTS else errors[_some_points(len(errors))]


@lru_cache(64)
def _some_points(n: int) -> Ints:
    return np.random.default_rng(0).choice(n, _KEPT_POINTS, replace=False)
