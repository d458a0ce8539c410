"""Evaluate the two sides of an inequality: exactly, or from as many draws as a case needs."""

import difflib
import inspect
import math
import numbers
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.mean import Mean, Sampling, dependent
from theorykit.studies.cases import Case, shown

PRECISION = 1e-9  # of a result in double precision, such as a solver's
_LEAST_CALLS = 4  # of a function that returns many draws, to see whether they are independent
_BATCH_CALLS = 40  # if they are not, so that each call counts as one draw
_MORE_CALLS, _MORE_DRAWS = 250_000, 50_000_000  # beyond the replicates, over all the cases
_MOST_DRAWS, _MOST_HEAVY = 2**24, 2**19  # of one case; a heavy tail gains little from more
_MORE_SECONDS = 10.0


class Trial(NamedTuple):
    """The two sides in one case. A relative gap of ``precision`` is put down to their digits."""

    case: Case
    mean: Mean
    bound: float
    precision: float = PRECISION

    @property
    def allowance(self) -> float:
        """The largest gap that counts as none."""
        return self.precision * abs(self.mean.value)

    @property
    def ratio(self) -> float:
        """The left side over the right."""
        return self.ratio_at(self.mean.value)

    def ratio_at(self, value: float) -> float:
        """Return a value over the bound; for a bound that is not positive, what stands for that."""
        if self.bound > 0:
            return value / self.bound if math.isfinite(self.bound) else 0.0
        gap = value - self.bound
        if self.bound == 0 or math.isinf(self.bound):
            return math.copysign(math.inf, gap) if gap else 1.0
        return 1 + gap / -self.bound

    @property
    def violated(self) -> bool:
        """Whether the value exceeds the bound, beyond Monte Carlo error."""
        return self.mean.low - self.bound > self.allowance

    @property
    def holds(self) -> bool:
        """Whether the value is within the bound, Monte Carlo error and all."""
        return self.mean.high - self.bound <= self.allowance


class Sides:
    """The two functions of a case.

    Attributes
    ----------
    skipped
        How many cases failed each of the bound's hypotheses.
    """

    def __init__(self, value: Any, bound: Any) -> None:
        if not (callable(value) and callable(bound)):
            raise InputTypeError(
                f"value and bound must be functions of a case, got {value!r:.40} and {bound!r:.40}"
            )
        self._value, self._bound = _Side(value), _Side(bound)
        if "rng" in self._bound.names:
            raise InputError("bound takes rng, but must be exact; move what is random into value")
        self.takes_rng = "rng" in self._value.names
        self.skipped = Counter[str]()

    def check_names(self, names: Iterable[str], labels: Iterable[str]) -> None:
        """Refuse a key that neither side takes: its parameter would silently keep a default."""
        if self._value.takes_anything or self._bound.takes_anything:
            return
        known = sorted((self._value.names | self._bound.names) - {"rng"})
        for name in names:
            if name not in (*known, *labels):
                near = difflib.get_close_matches(str(name), known, n=1, cutoff=0.5)
                guess = f"did you mean {near[0]!r}?" if near else f"they take {known}."
                raise InputError(
                    f"neither side takes {name!r}; {guess} If it only describes the case, "
                    f"say so with labels=[{name!r}]"
                )

    def bound(self, case: Case) -> Any:
        """Return the right side, or None if the case fails one of its hypotheses."""
        bound = self._bound.at(case)()
        if not isinstance(bound, Bound):
            return bound
        if not bound.explicit:
            raise InputError(
                f"{bound.name} has a hidden constant, so no single case can violate it; check "
                "the growth of the ratio with check_slope(n, ratio, 0, bound=True)"
            )
        unmet = [why for why in bound.unmet if "not printed" not in why]
        self.skipped.update(unmet[:1])
        return None if unmet else float(bound)

    def exact(self, case: Case) -> Trial | None:
        """Evaluate both sides once."""
        bound = self.bound(case)
        if bound is None:
            return None
        value = self.value(case)()
        left, right = _number("value", value, case), _number("bound", bound, case)
        precision = _precision(value, bound)
        if not precision and left == right and value > bound:  # whole numbers beyond 2⁵³
            left = math.nextafter(left, math.inf)
        return Trial(case, Mean.exact(left), right, precision)

    def value(self, case: Case, rng: np.random.Generator | None = None) -> Callable[[], Any]:
        """Return the left side, ready to call."""
        return partial(self._value.at(case), rng=rng) if self.takes_rng else self._value.at(case)


class _Side:
    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = inspect.signature(function).parameters.values()
        self.function = function
        self.names = {parameter.name for parameter in parameters}
        self.takes_anything = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self.required = [
            p.name
            for p in parameters
            if p.default is p.empty and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        ]

    def at(self, case: Case) -> Callable[..., Any]:
        for name in self.required:
            if name not in case and name != "rng":
                raise InputTypeError(f"the case {shown(case)} lacks {name!r}, which a side needs")
        own = {k: v for k, v in case.items() if self.takes_anything or k in self.names}
        return partial(self.function, **own)


def _number(name: str, value: Any, case: Case) -> float:
    if not isinstance(value, float):
        values = arguments.floats(f"{name}, for {shown(case)},", value)
        if values.size != 1:
            raise InputError(
                f"{name} must give one number for {shown(case)}, got {values.size}; a value that "
                "returns draws takes a parameter rng"
            )
        value = values.item()
    if math.isnan(value) or (math.isinf(value) and name == "value"):
        raise InputError(f"{name} is not a finite number for {shown(case)}, but {value}")
    return float(value)


def _precision(*values: Any) -> float:
    """Return the relative gap between some numbers that is put down to their last digits."""
    if all(isinstance(number, numbers.Rational) for number in values):
        return 0.0
    types = (getattr(number, "dtype", None) for number in values)
    return max([PRECISION, *(8 * float(np.finfo(t).eps) for t in types if t and t.kind == "f")])


class Simulator:
    """Draws the left side, and more of it where events are rare or a tail is heavy.

    Look k at a case may err with probability 2α/(k(k + 1)). Only one of its two limits can give a
    wrong verdict, so all the looks at all the cases keep the confidence level.

    Attributes
    ----------
    batched
        The number of cases in which the draws of one call were not independent.
    """

    def __init__(self, sides: Sides, replicates: int, cases: int, level: float, seed: int) -> None:
        self._sides, self._replicates, self._seed = sides, replicates, seed
        self._alpha = (1 - level) / 2 / cases
        self._more_calls, self._more_draws = _MORE_CALLS / cases, _MORE_DRAWS / cases
        self._seconds_left, self._cases, self._settled = _MORE_SECONDS, 0, False
        self.batched = 0

    def __call__(self, case: Case) -> Trial | None:
        """Return the trial, or None if the case fails one of the bound's hypotheses."""
        rng = np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=[self._cases]))
        self._cases += 1
        bound = self._sides.bound(case)
        if bound is None:
            return None
        bound, unused = _number("bound", bound, case), rng.bit_generator.state
        draws = _Draws(self._sides.value(case, rng), case, self._replicates)
        self.batched += draws.batched
        fixed = draws.repeated and rng.bit_generator.state == unused
        if fixed and len(draws.first) == 1:
            return Trial(case, Mean.exact(float(draws.first[0])), bound)
        look = 1
        while True:
            values = draws.first if fixed else draws.values
            mean = Mean.of(values, 2 * self._alpha / (look * (look + 1)))
            trial = Trial(case, mean, bound)
            if (
                fixed
                or not self._wants_more(trial, draws)
                or not self._draw_more(trial, draws, look)
            ):
                self._settled |= trial.violated
                return trial
            look += 1

    def _wants_more(self, trial: Trial, draws: "_Draws") -> bool:
        if self._settled or trial.mean.sampling == Sampling.REGULAR:
            return False
        unknown_size = trial.mean.sampling == Sampling.SCANT and not draws.boolean
        return unknown_size or not (trial.violated or trial.holds)

    def _draw_more(self, trial: Trial, draws: "_Draws", look: int) -> bool:
        """Draw up to three times as many again, if that is cheap."""
        per_call, count = draws.made / draws.calls, draws.calls
        most = _MOST_HEAVY if trial.mean.sampling == Sampling.HEAVY else _MOST_DRAWS
        room = min(self._more_calls, min(self._more_draws, most) / per_call) - count
        calls = int(min(3 * count, room))
        cheap = calls >= count / 2 and calls * draws.seconds / count <= self._seconds_left
        if look == 1 and trial.mean.sampling == Sampling.HEAVY and not cheap:
            calls, cheap = 3 * count, draws.made < 1000  # so few often look heavy by chance
        if cheap:
            before = draws.seconds
            draws.add(calls)
            self._seconds_left -= draws.seconds - before
        return cheap


class _Draws:
    """The draws of one case. If those of one call are dependent, its mean counts as one draw."""

    def __init__(self, draw: Callable[[], Any], case: Case, replicates: int) -> None:
        self._draw, self._case = draw, case
        self._batches: list[Floats] = []
        self.calls, self.made, self.seconds, self.batched, self.boolean = 0, 0, 0.0, False, False
        self._scalar = False
        self.add(1)
        self.first = self._batches[0]
        while self.made < replicates or self.calls < min(_LEAST_CALLS, replicates):
            self.add(max((replicates - self.made) * self.calls // self.made, 1))
        values = self.values
        #: Whether every call gave the same. Zeros and ones may well do so by chance.
        self.repeated = np.array_equal(values, np.tile(self.first, self.calls))
        self.repeated &= not (np.ptp(values) == 0 and values[0] in (0, 1))
        if len(self.first) > 1 and not self.repeated and dependent(self._batches):
            self.batched, self._batches = True, [np.array([b.mean() for b in self._batches])]
            self.add(max(_BATCH_CALLS - self.calls, 0))

    @property
    def values(self) -> Floats:
        return np.concatenate(self._batches)

    def add(self, calls: int) -> None:
        started, name = time.perf_counter(), f"value, for {shown(self._case)},"
        results = (self._draw() for _ in range(calls))
        for result in [list(results)] if self._scalar else results:
            batch = arguments.floats(name, result).flatten()
            if not len(batch) or not np.isfinite(batch).all():
                raise InputError(f"{name} must give one or more draws, and all finite")
            if not self.made:
                self._scalar, self.boolean = np.ndim(result) == 0, np.asarray(result).dtype == bool
            self.made += len(batch)
            self._batches.append(batch.mean(keepdims=True) if self.batched else batch)
        self.calls += calls
        self.seconds += time.perf_counter() - started
