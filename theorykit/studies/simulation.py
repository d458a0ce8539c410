"""Simulate replicates of one size: draw data, fit, and measure the risk."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache, partial
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats, Ints, vector
from theorykit.fields.sites import Grid
from theorykit.running.results import Key, Result
from theorykit.running.tasks import Task
from theorykit.studies.learners import BLOWN_UP, Learner, blown_up
from theorykit.studies.noise import FieldNoise

NEW_POINTS = 4096
_KEPT_POINTS, _KEPT_REPLICATES = 4096, 1000  # the most whose errors estimate the bias


class Stream(IntEnum):
    """The independent uses of randomness."""

    NOISE, DESIGN, NEW_POINTS, ESTIMATOR, FIELD = range(5)


def _plain(value: Any) -> Any:
    """Reduce a diagnostic to what a store gives back unchanged."""
    if isinstance(value, numbers.Real | np.bool_):
        return float(value) if math.isfinite(value) else None
    return value and str(value) if isinstance(value, str | None) else str(value)


@dataclass(frozen=True)
class Experiment:
    """How data arise. Every draw is keyed by size, truth and replicate, never by its turn."""

    truths: Sequence[Callable[[Floats], Any]]
    box: Floats
    design: str
    noise: float
    dependent: FieldNoise | None
    risk: str
    seed: int
    posterior: bool = False
    _values: dict[tuple[str, int, int], Floats] = field(default_factory=dict)

    @property
    def shared_points(self) -> bool:
        """Whether all replicates measure their error at the same points."""
        return self.design == "grid" or self.risk == "new"

    @property
    def settings(self) -> tuple[Any, ...]:
        """All that the data depend on, but the truths."""
        field = self.dependent and (self.dependent.settings, self.dependent.field.kernel)
        return self.box, self.design, self.noise, field, self.risk, self.seed, self.posterior

    def generator(self, stream: Stream, *key: int) -> np.random.Generator:
        """Return the generator for one purpose."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, *key)))

    def in_box(self, unit: Floats) -> Floats:
        """Map points of the unit cube to the truths' box."""
        low, high = self.box.T
        return np.asarray(np.minimum(low + (high - low) * unit, high))

    def sites(self, n: int, truth: int, replicate: int) -> Floats:
        """Return the design."""
        dim = len(self.box)
        if self.design == "grid":
            return self.in_box(Grid([round(n ** (1 / dim))] * dim).points)
        return self.in_box(self.generator(Stream.DESIGN, n, truth, replicate).random((n, dim)))

    def new_points(self, n: int) -> Floats | None:
        """Return where the risk is measured, if not at the design."""
        shape = (NEW_POINTS, len(self.box))
        rng = self.generator(Stream.NEW_POINTS, n)
        return self.in_box(rng.random(shape)) if self.risk == "new" else None

    def truth_at(self, X: Floats, truth: int, shared_as: tuple[str, int] | None = None) -> Floats:
        """Evaluate a truth; only once, at points that are shared under some name and size."""
        if shared_as and (*shared_as, truth) in self._values:
            return self._values[*shared_as, truth]
        values = vector("the truth's values", self.truths[truth](X.copy()), len(X))
        return self._values.setdefault((*shared_as, truth), values) if shared_as else values

    def task(self, learner: Learner, keys: list[Key], batched: bool) -> Task:
        """Draw the data for these (n, truth, replicate), which must share a design."""
        n = keys[0][0]
        X, X_new = self.sites(*keys[0]), self.new_points(n)
        responses, targets = [], []
        for _, truth, replicate in keys:
            signal = self.truth_at(X, truth, ("grid", n) if self.design == "grid" else None)
            noise = self.generator(Stream.NOISE, n, truth, replicate).standard_normal(n)
            responses.append(signal + self.noise * noise)
            if self.dependent:
                unit = (X - self.box[:, 0]) / np.ptp(self.box, axis=1)
                rng = self.generator(Stream.FIELD, n, truth, replicate)
                responses[-1] += self.dependent.draw(unit, rng)
            targets.append(signal if X_new is None else self.truth_at(X_new, truth, ("new", n)))
        seed = self.generator(Stream.ESTIMATOR, *(keys[0][:1] if batched else keys[0]))
        fits = Fits(
            learner,
            keys,
            X,
            X_new,
            responses,
            targets,
            seed=int(seed.integers(2**31)),
            keep_errors=self.shared_points,
            posterior=self.posterior,
        )
        return Task(keys, fits, learner.code)


@lru_cache(64)
def _some_points(n: int) -> Ints:
    return np.random.default_rng(0).choice(n, _KEPT_POINTS, replace=False)


@dataclass(frozen=True)
class Fits:
    """Replicates with their data, ready to run in any thread or process."""

    learner: Learner
    keys: list[Key]
    X: Floats
    X_new: Floats | None
    responses: list[Floats]
    targets: list[Floats]
    seed: int
    keep_errors: bool
    posterior: bool

    def __call__(self) -> list[Result]:
        """Fit all the replicates at once; if that fails, each alone, to find which."""
        attempt = partial(self.learner.code.attempt, seed=self.seed)
        if len(self.keys) > 1:
            results = attempt(self._together, self.keys)
            if not any(result.failure for result in results):
                return results
        return [attempt(partial(self._alone, j), [key])[0] for j, key in enumerate(self.keys)]

    def _fit(self, y: Floats) -> tuple[Any, Any]:
        return self.learner.run(self.X, y, self.X_new, self.seed, self.posterior)

    def _together(self) -> list[Result]:
        predictions, facts = self._fit(np.column_stack(self.responses))
        columns = np.moveaxis(np.asarray(predictions), -1, 0)
        return list(map(self._result, range(len(self.keys)), columns, facts))

    def _alone(self, j: int) -> list[Result]:
        return [self._result(j, *self._fit(self.responses[j].copy()))]

    def _result(self, j: int, predictions: Any, facts: Any) -> Result:
        key, n = self.keys[j], len(self.targets[j])
        mean = predictions[0] if self.posterior else predictions
        if blown_up(mean):
            return Result(key, {"risk": math.inf}, failure=BLOWN_UP)
        errors = vector("the predictions", mean, n) - self.targets[j]
        risk, facts = float(np.mean(errors**2)), facts if isinstance(facts, dict) else {}
        if self.posterior:
            if blown_up(predictions[1]):
                return Result(key, {"risk": math.inf}, failure=BLOWN_UP)
            sd = vector("the standard deviations", predictions[1], n)
            spread = float(np.mean(sd**2))
            risk += spread
            facts = {"spread": spread, "coverage": np.mean(abs(errors) <= 1.96 * sd), **facts}
        kept = None
        if self.keep_errors and key[2] < _KEPT_REPLICATES:
            kept = errors if n <= _KEPT_POINTS else errors[_some_points(n)]
        details = {str(name): _plain(value) for name, value in facts.items()}
        return Result(key, {"risk": risk}, details, kept)
