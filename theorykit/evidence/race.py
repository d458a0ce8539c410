"""Say from the ratio of two errors which falls faster, and whether that will last."""

import math
from enum import Enum, auto
from typing import NamedTuple

from theorykit.evidence.asymptote import LocalSlopes
from theorykit.evidence.curve import Cause, Curve, Slope
from theorykit.evidence.extrapolation import Extrapolation

#: Noisy slopes that differ by less than this are equal.
MARGIN = 0.02

_SLACK = 0.005  # the same for noise-free ones
_PASSING = 0.08  # a difference of slopes that ordinary lower-order terms can make
_QUICK_GAP = 0.5  # powers of n by which a lower-order term may be smaller
_SLOW_GAP = 0.25
_SLOWEST_GAP = 0.1  # how a slow term acts on the logarithm, while it is as large as the leading one
_HINT = 0.6  # the confidence at which a slope seems to be moving
_LOGARITHMIC = 0.04  # as in `Approach.logarithmic`


class Lead(Enum):
    """How the first error's rate stands to the second's."""

    FASTER = auto()
    SLOWER = auto()
    EQUAL = auto()
    PASSING = auto()  # what the slope shows may be the work of a lower-order term
    OPEN = auto()


class Race(NamedTuple):
    """The ratio's slope against growing sizes, and what it shows."""

    slope: Slope
    lead: Lead


def race(ratio: Curve, level: float, *, least_width: float) -> Race:
    """Judge a ratio, whose slope's half-width is known to be at least ``least_width``."""
    followed = None if ratio.noisy else _by_limit(ratio)
    if followed:
        return followed
    slope = ratio.slope(level)
    if least_width > min(slope.high - slope.value, slope.value - slope.low):
        low = min(slope.low, slope.value - least_width)
        high = max(slope.high, slope.value + least_width)
        slope = Slope(slope.value, low, high, Cause.TRUTHS)
    if slope.high < -_SLACK:
        lasting = _stays_beyond(ratio, slope, level, side=-1)
        return Race(slope, Lead.FASTER if lasting else Lead.PASSING)
    if slope.low > _SLACK and _stays_beyond(ratio, slope, level, side=1):
        return Race(slope, Lead.SLOWER)
    if slope.low > -MARGIN and slope.high < MARGIN:
        slow = Extrapolation.of(ratio, gap=_SLOW_GAP, level=level)
        turning = slow.value + slow.doubt < 0
        return Race(slope, Lead.PASSING if turning else Lead.EQUAL)
    return Race(slope, Lead.PASSING if slope.low > _SLACK else Lead.OPEN)


def _stays_beyond(ratio: Curve, slope: Slope, level: float, *, side: int) -> bool:
    """Say whether a slope stays on its ``side`` of 0, ±1, once a lower-order term has died away."""
    one_sided = max(2 * level - 1, 0.5)

    def survives(gap: float, *, by: float) -> bool:
        extrapolated = Extrapolation.of(ratio, gap=gap, level=one_sided)
        return extrapolated.falls_short(0, towards=-side, by=by)

    hint = Extrapolation.of(ratio, gap=_SLOW_GAP, level=_HINT)
    if side * (slope.value - hint.value) > hint.shift_doubt:  # it seems to be fading
        return survives(_SLOWEST_GAP, by=_SLACK)
    large = min(side * slope.low, side * slope.high) > _PASSING
    return survives(_SLOW_GAP, by=_SLACK) or (large and survives(_QUICK_GAP, by=MARGIN))


def _by_limit(ratio: Curve) -> Race | None:
    """Judge a noise-free ratio by where its local slopes lead; None if there may be noise."""
    local = LocalSlopes.of(*ratio.logs)
    limit = local.asymptote()
    if limit is None:
        return None
    slope = Slope(limit.value, limit.low, limit.high, Cause.EXTRAPOLATION)
    approach = local.approach(0)
    if approach and approach.logarithmic(_LOGARITHMIC):
        last = float(local.slopes[-1])
        slope = Slope(last, min(last, 0), max(last, 0), Cause.EXTRAPOLATION)
        return Race(slope, Lead.FASTER if approach.log_power < 0 else Lead.SLOWER)
    if not math.isfinite(limit.high - limit.low):
        return None
    if limit.highest < -_SLACK:
        return Race(slope, Lead.FASTER)
    if limit.lowest > _SLACK:
        return Race(slope, Lead.SLOWER)
    arrived = abs(local.slopes[-1]) <= _SLACK or bool(approach and approach.integrable)
    if arrived and max(-limit.low, limit.high) <= _SLACK:
        return Race(slope, Lead.EQUAL)
    return Race(slope, Lead.OPEN)
