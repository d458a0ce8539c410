"""Confidence limits for the mean of independent draws, without assuming that they are tame."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, chdtrc, stdtrit

from theorykit.core.arguments import Floats
from theorykit.evidence.tails import FEWEST, Tail, tail_count

_ENOUGH_EVENTS = 30


class Sampling(Enum):
    """What kind of draws they are, and so how the limits were found."""

    REGULAR = auto()  # Student's t, widened for skewness; or binomial, with many events
    RARE = auto()  # two values, one of them rare: exact binomial limits
    SCANT = auto()  # too few events to know their size, which is taken from those seen
    HEAVY = auto()  # a tail that may have no variance, extrapolated as a power law


class Mean(NamedTuple):
    """A mean with its standard error and its limits, from so many draws."""

    value: float
    se: float
    low: float
    high: float
    draws: int
    sampling: Sampling = Sampling.REGULAR

    @classmethod
    def exact(cls, value: float) -> "Mean":
        """Return a value that has no sampling error."""
        return cls(value, se=0.0, low=value, high=value, draws=0)

    @classmethod
    def of(cls, draws: Floats, error_rate: float) -> "Mean":
        """Estimate the mean. Each limit is wrong with probability ``error_rate``.

        Examples
        --------
        No events in 1000 draws is not certainty:

        >>> round(Mean.of(np.zeros(1000), error_rate=0.05).high, 4)
        0.003
        """
        first = np.sort(draws[:10_000])
        usual = float(first[len(first) // 2])
        events = draws[draws != usual] - usual
        binary = len(events) == 0 or np.ptp(events) == 0
        rare = len(events) < min(_ENOUGH_EVENTS, len(draws) / 2)
        if binary or rare:
            low, high = _binomial_limits(usual, events, len(draws), error_rate)
            indicator = usual in (0, 1) and (events == 1 - 2 * usual).all()
            known_size = binary and (len(events) > 2 or (indicator and len(events) > 0))
            if not rare:
                sampling = Sampling.REGULAR
            elif known_size:
                sampling = Sampling.RARE
            else:
                sampling = Sampling.SCANT
        else:
            upper, lower = _heavy_tail(events, len(draws)), _heavy_tail(-events, len(draws))
            high = usual + _upper_limit(draws - usual, upper, lower, error_rate)
            low = usual - _upper_limit(usual - draws, lower, upper, error_rate)
            sampling = Sampling.HEAVY if upper or lower else Sampling.REGULAR
        return cls(
            float(draws.mean()),
            se=_standard_error(draws),
            low=low,
            high=high,
            draws=len(draws),
            sampling=sampling,
        )


def _standard_error(draws: Floats) -> float:
    scale = float(np.abs(draws).max()) or 1.0  # lest squares overflow, or vanish
    return scale * float(np.std(draws / scale, ddof=1)) / math.sqrt(len(draws))


def _share_limits(events: int, draws: int, error_rate: float) -> tuple[float, float]:
    """Return Clopper and Pearson's limits for a probability."""
    low = betaincinv(events, draws - events + 1, error_rate) if events else 0.0
    return float(low), float(betaincinv(events + 1, draws - events, 1 - error_rate))


def _binomial_limits(
    usual: float, events: Floats, draws: int, error_rate: float
) -> tuple[float, float]:
    """Bound the mean by the chance of a departure from the usual value, times the sizes seen."""
    if not len(events):  # an indicator would flip; any other value might vanish, or double
        sizes = [1 - 2 * usual] if usual in (0, 1) else [-usual, usual]
        chance = _share_limits(0, draws, error_rate)[1]
        return usual + chance * min(0, *sizes), usual + chance * max(0, *sizes)
    low = high = usual
    for side in (events[events > 0], events[events < 0]):
        if len(side):
            parts = np.outer(_share_limits(len(side), draws, error_rate), [side.min(), side.max()])
            low, high = low + float(parts.min()), high + float(parts.max())
    return low, high


def _heavy_tail(events: Floats, draws: int) -> Tail | None:
    """Return the upper tail, if it may have no variance."""
    above = events[events > 0]
    count = min(tail_count(draws), len(above) // 3)
    if count < FEWEST:
        return None
    tail = Tail.of(above, count)
    return tail if tail.index > 0.5 else None


def _upper_limit(draws: Floats, upper: Tail | None, lower: Tail | None, error_rate: float) -> float:
    """Bound the mean of draws whose heavy tails, if any, are given.

    Cutting off the lower tail only raises the mean. What is cut off the upper one is added back, as
    the heaviest power law that it might follow.
    """
    body = draws.clip(-lower.threshold if lower else None, upper.threshold if upper else math.inf)
    se = _standard_error(body)
    t = float(stdtrit(len(body) - 1, 1 - error_rate))
    # Cornish and Fisher's term: a sample that misses the long tail is too low, and too sure.
    standard = (body - body.mean()) / (se * math.sqrt(len(body)) or 1)
    skewness = max(float(np.mean(standard * standard * standard)), 0)
    limit = float(body.mean()) + se * (t + skewness * (2 * t**2 + 1) / (6 * math.sqrt(len(body))))
    if upper is None:
        return limit
    index = upper.largest_index(error_rate / 20)
    if index >= 0.95:
        return math.inf
    return limit + upper.count / len(draws) * upper.threshold * index / (1 - index)


def dependent(batches: list[Floats]) -> bool:
    """Say whether draws resemble their neighbours, or the others of their batch, beyond chance."""
    draws = np.concatenate(batches)
    sizes = np.array([len(batch) for batch in batches])
    median = np.median(draws)
    above = draws > median if (draws > median).any() else draws == median
    share = float(above.mean())
    if min(share, 1 - share) * len(draws) < _ENOUGH_EVENTS:
        return False
    z = (above - share) / math.sqrt(share * (1 - share))
    between = (np.add.reduceat(z, np.cumsum(sizes) - sizes) ** 2 / sizes).sum()
    like_neighbours = z[1:] @ z[:-1] > 3 * math.sqrt(len(z))
    return bool(like_neighbours or chdtrc(len(sizes) - 1, between) < 0.005)
