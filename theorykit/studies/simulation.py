"""Simulate one rung of a ladder: draw data, fit, and measure the risk."""

import base64
import math
import numbers
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints, vector
from theorykit.fields.sites import Grid
from theorykit.studies.learners import Learner
from theorykit.studies.noise import FieldNoise

NEW_POINTS = 4096
_KEPT = 4096, 1000  # the most points, and replicates of a truth, whose errors estimate the bias


class Stream(IntEnum):
    """The independent uses of randomness."""

    NOISE, DESIGN, NEW_POINTS, ESTIMATOR, FIELD = range(5)


class Outcome(NamedTuple):
    """One replicate's result. A failed one has a NaN risk, and says why."""

    n: int
    truth: int
    replicate: int
    risk: float
    errors: Floats | None = None  # at some points, if all replicates share their points
    diagnostics: dict[str, Any] | None = None
    failure: str | None = None
    seconds: float = 0.0

    def record(self) -> dict[str, Any]:
        """Return it as plain data; the errors as little-endian doubles in base 64."""
        errors = (
            self.errors
            if self.errors is None
            else base64.b64encode(self.errors.astype("<f8").tobytes()).decode()
        )
        return self._asdict() | {"errors": errors}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Outcome":
        """Undo `record`."""
        errors = record["errors"] and np.frombuffer(base64.b64decode(record["errors"]), "<f8")
        return cls(**record)._replace(errors=errors, risk=float(record["risk"]))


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

    def task(
        self, learner: Learner, n: int, keys: Sequence[tuple[int, int]], batched: bool
    ) -> "Task":
        """Draw the data for these (truth, replicate) pairs, which must share a design."""
        X, X_new = self.sites(n, *keys[0]), self.new_points(n)
        responses, targets = [], []
        for truth, replicate in keys:
            signal = self.truth_at(X, truth, ("grid", n) if self.design == "grid" else None)
            noise = self.generator(Stream.NOISE, n, truth, replicate).standard_normal(n)
            responses.append(signal + self.noise * noise)
            if self.dependent:
                unit = (X - self.box[:, 0]) / np.ptp(self.box, axis=1)
                rng = self.generator(Stream.FIELD, n, truth, replicate)
                responses[-1] += self.dependent.draw(unit, rng)
            targets.append(signal if X_new is None else self.truth_at(X_new, truth, ("new", n)))
        seed = int(
            self.generator(Stream.ESTIMATOR, n, *(() if batched else keys[0])).integers(2**31)
        )
        return Task(
            learner, keys, X, X_new, responses, targets, seed, self.shared_points, self.posterior
        )


@lru_cache(64)
def _some_points(n: int) -> Ints:
    return np.random.default_rng(0).choice(n, _KEPT[0], replace=False)


@dataclass(frozen=True)
class Task:
    """Replicates with their data, ready to run in any thread or process."""

    learner: Learner
    keys: Sequence[tuple[int, int]]
    X: Floats
    X_new: Floats | None
    responses: list[Floats]
    targets: list[Floats]
    seed: int
    keep_errors: bool
    posterior: bool

    def __call__(self) -> list[Outcome]:
        """Fit and time the replicates."""
        started = time.perf_counter()
        outcomes = self._together()
        seconds = (time.perf_counter() - started) / len(outcomes)
        return [outcome._replace(seconds=seconds) for outcome in outcomes]

    def _together(self) -> list[Outcome]:
        """Fit all the replicates at once; if that fails, each alone, to find which."""
        if len(self.keys) > 1:
            try:
                Y = np.column_stack(self.responses)
                predictions, facts = self.learner.run(
                    self.X, Y, self.X_new, self.seed, self.posterior
                )
                columns = np.moveaxis(np.asarray(predictions), -1, 0)
                return list(map(self._outcome, range(len(self.keys)), columns, facts))
            except Exception:
                pass
        return list(map(self._alone, range(len(self.keys))))

    def _alone(self, j: int) -> Outcome:
        try:
            y = self.responses[j].copy()
            return self._outcome(
                j, *self.learner.run(self.X, y, self.X_new, self.seed, self.posterior)
            )
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return Outcome(len(self.X), *self.keys[j], math.nan, failure=cause[:300])

    def _outcome(self, j: int, predictions: Any, facts: Any) -> Outcome:
        mean, n = predictions[0] if self.posterior else predictions, len(self.targets[j])
        errors = vector("the predictions", mean, n) - self.targets[j]
        facts = facts if isinstance(facts, dict) else {}
        with np.errstate(over="raise"):
            risk = float(np.mean(errors**2))
        if self.posterior:
            sd = vector("the standard deviations", predictions[1], n)
            risk += (spread := float(np.mean(sd**2)))
            facts = {"spread": spread, "coverage": np.mean(abs(errors) <= 1.96 * sd), **facts}
        kept = None
        if self.keep_errors and self.keys[j][1] < _KEPT[1]:
            kept = errors if n <= _KEPT[0] else errors[_some_points(n)]
        facts = {str(name): _plain(value) for name, value in facts.items()}
        return Outcome(len(self.X), *self.keys[j], risk, kept, facts)
