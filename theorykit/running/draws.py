"""Simulate the left side of an inequality, with as many draws as each case needs."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.mean import Mean, Sampling, dependent
from theorykit.evidence.sequential import error_rate_at
from theorykit.evidence.trial import Case, Trial, shown

_LEAST_CALLS = 4  # of a function that returns many draws, to see whether they are independent
_BATCH_CALLS = 40  # if they are not, so that each call counts as one draw

# What may be spent beyond the replicates, over all the cases.
_MORE_CALLS = 250_000
_MORE_DRAWS = 50_000_000
_MORE_SECONDS = 60.0  # far more than those take, unless each draw is slow

_MOST_DRAWS = 2**24  # of one case
_MOST_HEAVY = 2**19  # of one with a heavy tail, which gains little from more


class RandomSides(Protocol):
    """An inequality whose left side is the mean of some draws."""

    def limit(self, case: Case) -> float | None:
        """Return the right side, or None if the case fails one of its hypotheses."""

    def value(self, case: Case, rng: np.random.Generator) -> Callable[[], Any]:
        """Return a function that makes one or more draws."""


class Simulator:
    """Draws the left side, and more of it where events are rare or a tail is heavy.

    Look k at a case may err with probability 2α/(k(k + 1)). Only one of its two limits can give a
    wrong verdict, so all the looks at all the cases keep the confidence level.

    Attributes
    ----------
    batched
        The number of cases in which the draws of one call were not independent.
    hurried
        The number that were given no more draws, for lack of time.
    """

    def __init__(
        self, sides: RandomSides, *, replicates: int, cases: int, level: float, seed: int
    ) -> None:
        self.batched = 0
        self.hurried = 0
        self._sides = sides
        self._replicates = replicates
        self._seed = seed
        self._alpha = (1 - level) / 2 / cases
        self._more_calls = _MORE_CALLS / cases
        self._more_draws = _MORE_DRAWS / cases
        self._seconds_left = _MORE_SECONDS
        self._tried = 0
        self._refuted = False  # once it is, no other case is worth more draws

    def __call__(self, case: Case) -> Trial | None:
        """Return the trial, or None if the case fails one of the bound's hypotheses."""
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[self._tried]))
        self._tried += 1
        bound = self._sides.limit(case)
        if bound is None:
            return None
        unused = rng.bit_generator.state
        draws = _Draws(self._sides.value(case, rng), case, self._replicates)
        if draws.batched:
            self.batched += 1
        fixed = draws.repeated and rng.bit_generator.state == unused  # a ready-made sample
        if fixed and len(draws.first) == 1:
            return Trial(case, Mean.exact(float(draws.first[0])), bound)

        def at_look(look: int, values: Floats) -> Trial:
            return Trial(case, Mean.of(values, error_rate_at(look, 2 * self._alpha)), bound)

        look = 1
        trial = at_look(look, draws.first if fixed else draws.values)
        while not fixed and self._wants_more(trial, draws) and self._draw_more(trial, draws, look):
            look += 1
            trial = at_look(look, draws.values)
        self._refuted |= trial.violated
        return trial

    def _wants_more(self, trial: Trial, draws: "_Draws") -> bool:
        if self._refuted or trial.mean.sampling == Sampling.REGULAR:
            return False
        unknown_size = trial.mean.sampling == Sampling.SCANT and not draws.boolean
        return unknown_size or not (trial.violated or trial.holds)

    def _draw_more(self, trial: Trial, draws: "_Draws", look: int) -> bool:
        """Draw up to three times as many again, if that is cheap; and say whether it was."""
        heavy = trial.mean.sampling == Sampling.HEAVY
        so_far = draws.calls
        per_call = draws.made / so_far
        most_draws = min(self._more_draws, _MOST_HEAVY if heavy else _MOST_DRAWS)
        room = min(self._more_calls, most_draws / per_call) - so_far
        calls = int(min(3 * so_far, room))
        worthwhile = calls >= so_far / 2
        in_time = calls * draws.seconds / so_far <= self._seconds_left
        if not (worthwhile and in_time):
            if look == 1 and heavy and draws.made < 1000:  # so few often look heavy by chance
                calls = 3 * so_far
            else:
                if worthwhile:
                    self.hurried += 1
                return False
        before = draws.seconds
        draws.add(calls)
        self._seconds_left -= draws.seconds - before
        return True


class _Draws:
    """The draws of one case.

    Attributes
    ----------
    calls, made, seconds
        How often the function was called, how many draws it gave, and how long that took.
    first
        What the first call gave.
    boolean
        Whether the draws are truth values.
    repeated
        Whether every call gave the same, other than zeros or ones, which may do so by chance.
    batched
        Whether the draws of one call are dependent, so that its mean counts as one draw.
    """

    def __init__(self, draw: Callable[[], Any], case: Case, replicates: int) -> None:
        self.calls = 0
        self.made = 0
        self.seconds = 0.0
        self.boolean = False
        self.batched = False
        self._draw = draw
        self._name = f"value, for {shown(case)},"
        self._scalar = False
        self._batches: list[Floats] = []

        self.add(1)
        self.first = self._batches[0]
        while self.made < replicates or self.calls < min(_LEAST_CALLS, replicates):
            self.add(max((replicates - self.made) * self.calls // self.made, 1))
        values = self.values
        one_digit = np.ptp(values) == 0 and values[0] in (0, 1)
        self.repeated = not one_digit and np.array_equal(values, np.tile(self.first, self.calls))
        if len(self.first) > 1 and not self.repeated and dependent(self._batches):
            self.batched = True
            self._batches = [np.array([batch.mean() for batch in self._batches])]
            self.add(max(_BATCH_CALLS - self.calls, 0))

    @property
    def values(self) -> Floats:
        return np.concatenate(self._batches)

    def add(self, calls: int) -> None:
        started = time.perf_counter()
        if self._scalar:  # converted all at once, which is far quicker
            self._keep([self._draw() for _ in range(calls)])
        else:
            for _ in range(calls):
                self._keep(self._draw())
        self.calls += calls
        self.seconds += time.perf_counter() - started

    def _keep(self, result: Any) -> None:
        batch = arguments.floats(self._name, result).flatten()
        if not len(batch) or not np.isfinite(batch).all():
            raise InputError(f"{self._name} must give one or more draws, and all finite")
        if not self.made:
            self._scalar = np.ndim(result) == 0
            self.boolean = np.asarray(result).dtype == bool
        self.made += len(batch)
        self._batches.append(batch.mean(keepdims=True) if self.batched else batch)
