"""List cases, or search for the worst. A search learns from each case, so they run in turn."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.trial import Case, Evaluate, Trial

MAX_CASES = 100_000
_LEAST_POINTS = 4  # of a search, for each listed case


def list_cases(cases: Any) -> list[Case]:
    """Return the cases as a list; None is one empty case."""
    if isinstance(cases, Mapping):
        lists = [_few(f"cases[{name!r}]", values) for name, values in cases.items()]
        arguments.whole("the number of cases", math.prod(map(len, lists)), most=MAX_CASES)
        return [dict(zip(cases, values, strict=True)) for values in itertools.product(*lists)]
    listed = [{}] if cases is None else _few("cases", cases)
    for case in listed:
        if not isinstance(case, Mapping):
            raise InputTypeError(f"each case must map parameters to values, got {case!r:.80}")
    return listed


def _few(name: str, values: Any) -> list[Any]:
    """Return a list, without first exhausting a huge or endless iterable."""
    if isinstance(values, str | Mapping) or not np.iterable(values):
        raise InputTypeError(f"{name} must be a list, got {values!r:.80}")
    listed = list(itertools.islice(values, MAX_CASES + 1))
    if not 0 < len(listed) <= MAX_CASES:
        count = f"over {MAX_CASES:,} entries; search a range instead" if listed else "no entries"
        raise InputError(f"{name} has {count}")
    return listed


@dataclass(frozen=True)
class Search:
    """The listed cases, crossed with ranges of further parameters. There may be no ranges."""

    listed: list[Case]
    ranges: Mapping[str, Interval | range]
    budget: int

    @classmethod
    def of(cls, cases: Any, search: Any, *, budget: int) -> "Search":
        """Check these arguments of `check_bound`."""
        if cases is None and not search:
            raise InputError("give cases to check, or ranges to search")
        if not isinstance(search, Mapping | None):
            raise InputTypeError(f"search must map names to ranges, got {search!r:.80}")
        listed = list_cases(cases)
        ranges = dict(search or {})
        for name, values in ranges.items():
            if not isinstance(values, range):
                ranges[name] = arguments.interval(f"search[{name!r}]", values)
            elif not values:
                raise InputError(f"search[{name!r}] is an empty range")
            elif values.step < 0:
                ranges[name] = values[::-1]
            if any(name in case for case in listed):
                raise InputError(f"{name!r} is both listed in cases and searched; drop one")
        return cls(listed, ranges, arguments.whole("budget", budget, least=4, most=MAX_CASES))

    @property
    def ends(self) -> dict[str, Interval]:
        """The lowest and highest value of each searched parameter."""
        return {name: (float(r[0]), float(r[-1])) for name, r in self.ranges.items()}

    @property
    def names(self) -> list[str]:
        """All the parameters that some case has."""
        return list(dict.fromkeys(itertools.chain(*self.listed, self.ranges)))

    @property
    def _explored(self) -> int:
        """The number of cases that are drawn at random, before the search closes in."""
        return max(math.ceil(self.budget / 2), _LEAST_POINTS * len(self.listed))

    @property
    def _combinations(self) -> float:
        counts = (
            (r[-1] - r[0]) // r.step + 1 if isinstance(r, range) else math.inf
            for r in self.ranges.values()
        )
        return len(self.listed) * math.prod(counts)

    @property
    def count(self) -> int:
        """The number of cases that it tries."""
        return int(min(self._combinations, self._explored + self.budget // 2))

    def run(self, evaluate: Evaluate, *, seed: int) -> list[Trial]:
        """Try the cases, and return the trials of those that meet the hypotheses, worst first."""
        if self._combinations <= self.count:
            return _worst_first(map(evaluate, self._every_case()))
        return _worst_first(self._search(evaluate, np.random.default_rng(seed)))

    def _every_case(self) -> Iterator[Case]:
        points = list(itertools.product(*self.ranges.values()))
        for base, point in itertools.product(self.listed, points):
            yield {**base, **dict(zip(self.ranges, point, strict=True))}

    def _search(self, evaluate: Evaluate, rng: np.random.Generator) -> Iterator[Trial | None]:
        """Try each listed case at random points; then take ever smaller steps from the worst."""
        # In the order of their ranges, so that renaming or reordering them changes nothing.
        names = sorted(self.ranges, key=self.ends.__getitem__)
        explored = self._explored
        refined = self.count - explored
        worst_ratio = -math.inf
        worst_base = self.listed[0]
        worst_u = np.full(len(names), 0.5)
        for k in range(self.count):
            base = self.listed[k % len(self.listed)]
            u = rng.uniform(-0.05, 1.05, len(names))  # so that the ends are tried too
            if k >= explored:
                step = 0.3 * 1e-3 ** (rng.random() * (k - explored) / refined)
                base = worst_base
                u = worst_u + step * rng.standard_normal(len(names))
            u = u.clip(0, 1)
            trial = evaluate({**base, **self._point(names, u)})
            yield trial
            if trial and trial.ratio > worst_ratio:
                worst_ratio = trial.ratio
                worst_base = base
                worst_u = u

    def _point(self, names: list[str], u: Floats) -> dict[str, float]:
        """Map a point of the unit cube to the ranges; a wide positive one on a log scale."""
        point = {}
        for name, share in zip(names, u.tolist(), strict=True):
            values = self.ranges[name]
            low, high = values[0], values[-1]
            wide = high > 10 * low > 0
            x = low * (high / low) ** share if wide else low + (high - low) * share
            if isinstance(values, range):
                x = low + values.step * round((x - low) / values.step)
            point[name] = min(max(x, low), high)
        return {name: point[name] for name in self.ranges}


def _worst_first(trials: Iterator[Trial | None]) -> list[Trial]:
    return sorted(filter(None, trials), key=lambda trial: -trial.ratio)
