"""One case of an inequality, with the values of its two sides."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from theorykit.evidence.mean import Mean

#: The values of some parameters, by name.
Case: TypeAlias = Mapping[str, Any]

PRECISION = 1e-9  # of a result in double precision, such as a solver's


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
    def gap(self) -> float:
        """The left side less the right."""
        return self.mean.value - self.bound

    @property
    def size(self) -> float:
        """The larger of the two sides, in absolute value."""
        return max(abs(self.mean.value), abs(self.bound))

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


#: Tries a case; it returns None if that fails one of the bound's hypotheses.
Evaluate: TypeAlias = Callable[[Case], Trial | None]


def shown(case: Case) -> dict[str, Any]:
    """Keep the entries of a case that fit in a table."""
    entries: dict[str, Any] = {}
    for name, value in case.items():
        if isinstance(value, str | numbers.Integral):
            entries[name] = value
        elif isinstance(value, numbers.Real):
            entries[name] = float(value)
    return entries
