"""The cases of an inequality: listing them, and searching for the worst."""

import itertools
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.classes import interval

Case: TypeAlias = Mapping[str, Any]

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


def shown(case: Case) -> dict[str, Any]:
    """Keep the entries of a case that fit in a table."""
    simple = {k: v for k, v in case.items() if isinstance(v, numbers.Real | str)}
    return {k: v if isinstance(v, str | numbers.Integral) else float(v) for k, v in simple.items()}


@dataclass(frozen=True)
class Search:
    """The listed cases, crossed with ranges of further parameters. There may be no ranges."""

    listed: list[Case]
    ranges: Mapping[str, Interval | range]
    budget: int

    @classmethod
    def of(cls, cases: Any, search: Any, budget: int) -> "Search":
        """Check these arguments of `check_bound`."""
        if cases is None and not search:
            raise InputError("give cases to check, or ranges to search")
        if not isinstance(search, Mapping | None):
            raise InputTypeError(f"search must map names to ranges, got {search!r:.80}")
        listed, ranges = list_cases(cases), dict(search or {})
        for name, values in ranges.items():
            if not isinstance(values, range):
                ranges[name] = interval(f"search[{name!r}]", values)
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

    def run(self, ratio: Callable[[Case], float], rng: np.random.Generator) -> None:
        """Call ``ratio`` on every case if they are few.

        Otherwise try each listed case at random points, and then take ever smaller steps from the
        largest ratio so far.
        """
        # In the order of their ranges, so that renaming or reordering them changes nothing.
        names = sorted(self.ranges, key=self.ends.__getitem__)
        if self._combinations <= self.count:
            points = list(itertools.product(*self.ranges.values()))
            for base, point in itertools.product(self.listed, points):
                ratio({**base, **dict(zip(self.ranges, point, strict=True))})
            return
        worst, worst_base, worst_u = -math.inf, self.listed[0], np.full(len(names), 0.5)
        refined = self.count - self._explored
        for k in range(self.count):
            base, u = self.listed[k % len(self.listed)], rng.uniform(-0.05, 1.05, len(names))
            if k >= self._explored:
                step = 0.3 * 1e-3 ** (rng.random() * (k - self._explored) / refined)
                base, u = worst_base, worst_u + step * rng.standard_normal(len(names))
            u = u.clip(0, 1)
            found = ratio({**base, **self._point(names, u)})
            if found > worst:
                worst, worst_base, worst_u = found, base, u

    def _point(self, names: list[str], u: Floats) -> dict[str, float]:
        """Map a point of the unit cube to the ranges; a wide positive one on a log scale."""
        point = {}
        for name, share in zip(names, u.tolist(), strict=True):
            values = self.ranges[name]
            low, high = values[0], values[-1]
            x = low * (high / low) ** share if high > 10 * low > 0 else low + (high - low) * share
            if isinstance(values, range):
                x = low + values.step * round((x - low) / values.step)
            point[name] = min(max(x, low), high)
        return {name: point[name] for name in self.ranges}
