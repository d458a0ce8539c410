"""The cases of an inequality: listing them, evaluating both sides, and searching for the worst."""

import inspect
import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.classes import Interval, interval

MAX_CASES = 100_000


class Trial(NamedTuple):
    """The two sides in one case."""

    case: Mapping[str, Any]
    value: float
    se: float
    freedom: int
    bound: float

    @property
    def ratio(self) -> float:
        """The left side over the right; for a bound that is not positive, what stands for that."""
        if self.bound > 0:
            return self.value / self.bound
        gap = self.value - self.bound
        return 1 + (gap / -self.bound if self.bound else math.copysign(math.inf, gap) if gap else 0)

    def margin(self, level: float) -> float:
        """Return the one-sided Monte Carlo error at this level."""
        return float(stdtrit(self.freedom, level)) * self.se if self.se else 0.0


def list_cases(cases: Any, search: Any) -> list[Mapping[str, Any]]:
    """Return the cases as a list; a search with none has one empty case."""
    if cases is None and not search:
        raise InputError("give cases to check, or ranges to search")
    if isinstance(cases, Mapping):
        names = list(cases)
        lists = [arguments.listed(f"cases[{name!r}]", cases[name]) for name in names]
        cases = (dict(zip(names, values, strict=True)) for values in itertools.product(*lists))
    listed = [{}] if cases is None else list(itertools.islice(cases, MAX_CASES + 1))
    arguments.whole("the number of cases", len(listed), most=MAX_CASES)
    if not all(isinstance(case, Mapping) for case in listed):
        raise InputTypeError(f"each case must map parameters to values, got {listed[0]!r:.80}")
    return listed


def shown(case: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the entries of a case that fit in a table."""
    simple = {k: v for k, v in case.items() if isinstance(v, numbers.Real | str)}
    return {k: v if isinstance(v, str | numbers.Integral) else float(v) for k, v in simple.items()}


class Sides:
    """Evaluates both sides of a case."""

    def __init__(self, value: Any, bound: Any, replicates: int, seed: int) -> None:
        if not (callable(value) and callable(bound)):
            raise InputTypeError(
                f"value and bound must be functions of a case, got {value!r:.40} and {bound!r:.40}"
            )
        self.value, self.bound, self.replicates, self.seed = value, bound, replicates, seed
        self.parameters = {f: inspect.signature(f).parameters for f in (value, bound)}
        self.simulated = "rng" in self.parameters[value]
        self.skipped: dict[str, int] = {}
        self._count = itertools.count()

    def _call(self, function: Any, case: Mapping[str, Any], **extra: Any) -> Any:
        parameters = self.parameters[function]
        everything = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        return function(**{k: v for k, v in case.items() if everything or k in parameters}, **extra)

    def __call__(self, case: Mapping[str, Any]) -> Trial | None:
        """Return the trial, or None if the case fails one of the bound's hypotheses."""
        rng = np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=[next(self._count)])
        )
        bound = self._call(self.bound, case)
        if isinstance(bound, Bound):
            if not bound.explicit:
                raise InputError(
                    f"{bound.name} has a hidden constant, so no single case can violate it; check "
                    "the growth of the ratio with check_slope(n, ratio, 0, bound=True)"
                )
            if unmet := [why for why in bound.unmet if "not printed" not in why]:
                self.skipped[unmet[0]] = self.skipped.get(unmet[0], 0) + 1
                return None
        draws: list[float] = []
        while len(draws) < (self.replicates if self.simulated else 1):
            new = np.ravel(self._call(self.value, case, **({"rng": rng} if self.simulated else {})))
            if not len(new) or (len(new) > 1 and not self.simulated):
                raise InputError(f"value must give one number for {shown(case)}, got {len(new)}")
            draws += new.astype(float).tolist()
        if not np.isfinite(draws).all() or math.isnan(bound := float(bound)):
            raise InputError(f"value or bound is not a finite number for {shown(case)}")
        se = np.std(draws, ddof=1) / math.sqrt(len(draws)) if self.simulated else 0.0
        return Trial(case, float(np.mean(draws)), float(se), len(draws) - 1, bound)


def search_ends(ranges: Mapping[str, Any]) -> dict[str, Interval]:
    """Return the lowest and highest value of each searched parameter."""
    return {
        name: interval(f"search[{name!r}]", (r.start, r.stop - 1) if isinstance(r, range) else r)
        for name, r in ranges.items()
    }


def search_worst(
    sides: Sides,
    listed: list[Mapping[str, Any]],
    ranges: Mapping[str, tuple[float, float] | range],
    budget: int,
    rng: np.random.Generator,
) -> list[Trial]:
    """Spend half the budget at random, and half in ever smaller steps from the worst so far."""
    ends = search_ends(ranges)

    def parameter(name: str, u: float) -> float:
        low, high = ends[name]
        x = low * (high / low) ** u if high > 10 * low > 0 else low + (high - low) * u
        x = min(max(x, low), high)
        return round(x) if isinstance(ranges[name], range) else x

    trials, worst = [], (-math.inf, listed[0], np.full(len(ends), 0.5))
    for k in range(budget):
        base, u = listed[k % len(listed)], rng.uniform(-0.05, 1.05, len(ends))
        if k >= budget / 2:
            step = 0.3 * 1e-3 ** (rng.random() * (2 * k / budget - 1))
            base, u = worst[1], worst[2] + step * rng.standard_normal(len(ends))
        u = u.clip(0, 1)
        if trial := sides(
            {**base, **{name: parameter(name, x) for name, x in zip(ends, u.tolist(), strict=True)}}
        ):
            trials.append(trial)
            worst = (trial.ratio, base, u) if trial.ratio > worst[0] else worst
    return trials
