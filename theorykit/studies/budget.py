"""Grow a ladder until it decides, where that narrows the interval most; and price a decision.

Looking again and again would find a verdict by chance. So look k is allowed only the share
1/(k(k + 1)) of the error rate, and those shares add up to one.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.check import Verdict
from theorykit.evidence.judgement import judge, long_enough
from theorykit.evidence.ladder import Ladder, Slope, line
from theorykit.studies.plan import MAX_REPLICATES

#: Replicates of each truth, by size.
Counts = dict[int, int]


def at_look(band: Band, look: int) -> Band:
    """Return the band with the confidence level that this look needs."""
    return replace(band, level=1 - (1 - band.level) / (look * (look + 1)))


def _variance(n: Floats, noise: Floats, wobble: float) -> float:
    """Return the slope's variance, given the rungs' Monte Carlo variances and further scatter."""
    return float(line(np.log(n), np.log(n))[0] ** 2 @ (noise + wobble))


def next_counts(
    ladder: Ladder, slope: Slope, counts: Counts, seconds: Floats, left: float, higher: int | None
) -> Counts | None:
    """Spend about as long again: on more replicates, or on the rung ``higher``.

    ``seconds`` is the cost of one replicate of every truth, at each rung. Returns None if neither
    fits in the time ``left``.
    """
    n, noise, r = ladder.n, ladder.log_variance(), np.array([counts[int(k)] for k in ladder.n])
    weights, scatter = line(np.log(n), np.log(ladder.mean))
    wobble, options = max(scatter - noise.mean(), 0), list[tuple[float, Counts]]()
    now, spend = _variance(n, noise, wobble), min(float(r @ seconds), left)

    # Neyman's allocation, floored so that every rung keeps a say in the scatter.
    share = (abs(weights) + abs(weights).mean() / 2) * np.sqrt(noise * r / seconds + 1e-300)
    for scale in np.geomspace(2, 0.01, 60) * (r @ seconds + spend) / (share @ seconds):
        more = np.clip(np.ceil(scale * share), r, np.minimum(8 * r, MAX_REPLICATES))
        if 0 < (cost := (more - r) @ seconds) <= spend and more.sum() >= 1.2 * r.sum():
            gain = now - _variance(n, noise * r / more, wobble)
            options.append(
                (gain / cost, counts | {int(k): int(m) for k, m in zip(n, more, strict=True)})
            )
            break
    if higher:
        growth = max(math.log(seconds[-1] / seconds[-2]) / math.log(n[-1] / n[-2]), 1)
        if (cost := r[-1] * seconds[-1] * (higher / n[-1]) ** min(growth, 3)) <= left:
            gain = now - _variance(np.append(n, higher), np.append(noise, noise[-1]), wobble)
            short = not long_enough(ladder) or slope.cause in ("bend", "truths", "extrapolation")
            options.append((math.inf if short else gain / cost, counts | {higher: int(r[-1])}))
    return max(options, key=lambda option: option[0])[1] if options else None


def until_decided(
    band: Band, counts: Counts, measure: Callable[[Counts], tuple[Ladder, Floats, float]],
    after: Callable[[int], int | None],
) -> int:  # fmt: skip
    """Measure and extend until there is a verdict or no time; return the number of looks.

    ``measure`` returns the ladder, its rungs' costs and the time left. ``after`` gives the size
    that follows another, if there is one.
    """
    look = 1
    while True:
        ladder, seconds, left = measure(counts)
        if len(ladder.n) < 2 or left <= 0:
            return look
        slope, verdict, *_ = judge(ladder, at_look(band, look))
        if verdict != Verdict.INCONCLUSIVE:
            return look
        if not (more := next_counts(ladder, slope, counts, seconds, left, after(max(counts)))):
            return look
        counts, look = more, look + 1


def price(ladder: Ladder, slope: Slope, band: Band) -> tuple[float, int]:
    """Estimate a decision's cost as a multiple of this run's, and the doublings of n that it needs.

    That is for an even chance of a verdict, and supposes that cost is proportional to n.
    """
    width, n = (slope.high - slope.low) / 2, ladder.n
    likely = slope.value + width / 2 * ndtri(np.linspace(0.01, 0.99, 99))
    needed = max(width / np.median(abs(likely[:, None] - band.edges).min(axis=1) + 1e-9), 1.2)
    if slope.cause == "noise":
        return float(needed**2), 0

    def relative_width(sizes: Floats) -> float:
        t = stdtrit(len(sizes) - 2, (1 + band.level) / 2)
        return float(t * math.sqrt(_variance(sizes, np.ones(len(sizes)), 0)))

    for doublings in range(1, 21):
        longer = np.append(n, n[-1] * 2.0 ** np.arange(1, doublings + 1))
        if relative_width(n) >= needed * relative_width(longer):
            return float(longer.sum() / n.sum()), doublings
    return math.inf, 0
