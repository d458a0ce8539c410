"""The statistics of running until there is a verdict: stricter looks, and a verdict's price.

Looking again and again would find a verdict by chance. So look k is allowed only the share
1/(k(k + 1)) of the error rate, and those shares add up to one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.check import Verdict
from theorykit.evidence.curve import Cause, slope_variance
from theorykit.evidence.judgement import MIN_SIZES, Assessment

_OUT_OF_REACH = 10_000  # times the cost of a run


def error_rate_at(look: int, total: float) -> float:
    """Return the part of a ``total`` error rate that this look may spend; looks count from 1."""
    return total / (look * (look + 1))


def at_look(band: Band, look: int) -> Band:
    """Return the band with the confidence level that this look needs."""
    return replace(band, level=1 - error_rate_at(look, 1 - band.level))


@dataclass(frozen=True)
class Cost:
    """What a verdict would cost, as a multiple of this run; and the larger n that it needs."""

    factor: float
    largest: float | None = None

    def __str__(self) -> str:
        if self.factor > _OUT_OF_REACH:
            return (
                f"A verdict is out of reach: it would cost over {_OUT_OF_REACH:,} times this run."
            )
        text = f"A verdict would likely cost about {math.ceil(self.factor)} times this run"
        if self.largest:
            text += f", with n up to {self.largest:,.0f}"
        return f"{text}."


def price(assessment: Assessment) -> Cost | None:
    """Estimate the cost of an even chance of a verdict, if cost is proportional to n.

    Returns None if there is a verdict already, or too few sizes to tell.
    """
    band = assessment.band
    slope = assessment.judgement.slope
    n = assessment.kept.n
    if assessment.judgement.verdict != Verdict.INCONCLUSIVE or len(n) < MIN_SIZES:
        return None
    width = (slope.high - slope.low) / 2
    likely = slope.value + width / 2 * ndtri(np.linspace(0.01, 0.99, 99))
    room = np.median(abs(likely[:, None] - band.edges).min(axis=1) + 1e-9)
    narrowing = max(width / room, 1.2)
    if slope.cause == Cause.NOISE:
        return Cost(float(narrowing**2))

    def relative_width(sizes: Floats) -> float:
        t = stdtrit(len(sizes) - 2, (1 + band.level) / 2)
        return float(t * math.sqrt(slope_variance(sizes, np.ones(len(sizes)))))

    for doublings in range(1, 21):
        longer = np.append(n, n[-1] * 2.0 ** np.arange(1, doublings + 1))
        if relative_width(n) >= narrowing * relative_width(longer):
            return Cost(float(longer.sum() / n.sum()), largest=longer[-1])
    return Cost(math.inf)


@dataclass(frozen=True, kw_only=True)
class Stop:
    """How a run under a budget ended.

    Attributes
    ----------
    looks
        How often it looked for a verdict.
    spent, budget
        The seconds that it took, and that it was allowed.
    refused
        The added sizes that the estimator could not fit, each with its message.
    """

    looks: int
    spent: float
    budget: float
    refused: dict[int, str]

    def summary(self, band: Band) -> str:
        """Say when it stopped, and how the band's level of confidence is kept."""
        looks = "1 look" if self.looks == 1 else f"{self.looks} looks"
        return (
            f"after {looks} and {self.spent:.1f} s of {self.budget:g}; the interval is widened so "
            f"that all the looks together keep {band.level:.0%} confidence"
        )

    def advice(self, cost: Cost | None) -> str:
        """Turn the cost of a verdict into a budget."""
        if cost is None or not cost.factor <= _OUT_OF_REACH:
            return ""
        seconds = float(f"{cost.factor * self.spent:.1g}")
        return f" That is a budget of about {seconds:g} s."

    @property
    def notes(self) -> list[str]:
        """Why the sizes stopped growing."""
        return [f"The sizes could not grow to n = {n}: {why}" for n, why in self.refused.items()]
