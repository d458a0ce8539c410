"""Simulate one rung of a ladder: draw data, fit, and measure the risk."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, vector
from theorykit.fields.sites import Grid
from theorykit.studies.learners import Learner
from theorykit.studies.noise import FieldNoise

NEW_POINTS = 4096


class Stream(IntEnum):
    """The independent uses of randomness."""

    NOISE, DESIGN, NEW_POINTS, ESTIMATOR, FIELD = range(5)


class Outcome(NamedTuple):
    """One replicate's result. A failed one has a NaN risk, and says why."""

    n: int
    truth: int
    replicate: int
    risk: float
    errors: Floats | None = None  # at each point, if all replicates share their points
    diagnostics: dict[str, Any] | None = None
    failure: str | None = None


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

    def generator(self, stream: Stream, *key: int) -> np.random.Generator:
        """Return the generator for one purpose."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, *key)))

    def _in_box(self, unit: Floats) -> Floats:
        low, high = self.box.T
        return np.asarray(np.minimum(low + (high - low) * unit, high))

    def sites(self, n: int, truth: int, replicate: int) -> Floats:
        """Return the design."""
        dim = len(self.box)
        if self.design == "grid":
            return self._in_box(Grid([round(n ** (1 / dim))] * dim).points)
        return self._in_box(self.generator(Stream.DESIGN, n, truth, replicate).random((n, dim)))

    def new_points(self, n: int) -> Floats | None:
        """Return where the risk is measured, if not at the design."""
        shape = (NEW_POINTS, len(self.box))
        rng = self.generator(Stream.NEW_POINTS, n)
        return self._in_box(rng.random(shape)) if self.risk == "new" else None

    def truth_at(self, X: Floats, truth: int, shared_as: tuple[str, int] | None = None) -> Floats:
        """Evaluate a truth; only once, at points that are shared under some name and size."""
        if shared_as and (*shared_as, truth) in self._values:
            return self._values[*shared_as, truth]
        values = vector("the truth's values", self.truths[truth](X.copy()), len(X))
        return self._values.setdefault((*shared_as, truth), values) if shared_as else values

    def task(self, learner: Learner, n: int, keys: Sequence[tuple[int, int]]) -> "Task":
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
        seed = int(self.generator(Stream.ESTIMATOR, n, *keys[0]).integers(2**31))
        return Task(
            learner, keys, X, X_new, responses, targets, seed, self.shared_points, self.posterior
        )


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
        kept = errors if self.keep_errors else None
        return Outcome(len(self.X), *self.keys[j], risk, kept, facts)
