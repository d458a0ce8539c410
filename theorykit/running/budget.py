"""Add replicates or larger sizes, whichever narrows a slope's interval more, until a verdict."""

import math
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.band import Band
from theorykit.evidence.check import Verdict
from theorykit.evidence.curve import Cause, Curve, Slope, line, slope_variance
from theorykit.evidence.judgement import judge, long_enough
from theorykit.evidence.replicates import Key, Outcome, Replicates
from theorykit.evidence.risk import RateClaim, assess_risks
from theorykit.evidence.sequential import Stop, at_look
from theorykit.running.runner import Runner
from theorykit.running.source import MAX_REPLICATES, Source

#: Replicates of each truth, by size.
Counts: TypeAlias = dict[int, int]

# What more replicates cannot cure.
_NEEDS_LARGER_SIZES = (Cause.BEND, Cause.TRUTHS, Cause.EXTRAPOLATION)


class GrowingSource(Source):
    """A source of risks that can go beyond its planned ``counts``."""

    counts: Counts

    @abstractmethod
    def keys(self, counts: Counts) -> list[Key]:
        """List so many replicates at each size."""

    @abstractmethod
    def size_after(self, n: int) -> int | None:
        """Return a size about twice ``n``, or None if that is too large."""

    def planned(self) -> list[Key]:
        """List its replicates."""
        return self.keys(self.counts)


class Look(NamedTuple):
    """The evidence so far, the cost of one more replicate at each size, and the seconds left."""

    curve: Curve
    seconds: Floats
    left: float


def within_budget(
    runner: Runner, source: GrowingSource, claim: RateClaim, *, budget: float
) -> tuple[Replicates, Stop]:
    """Run until the claim is decided or so many seconds are spent."""
    run = _TimedRun(runner, source, claim, budget)
    looks = until_decided(claim.band, source.counts, measure=run.look, size_after=run.size_after)
    return run.replicates, Stop(looks=looks, spent=run.spent, budget=budget, refused=run.refused)


class _TimedRun:
    """Runs replicates against the clock, and gives up an added size at which every fit fails."""

    replicates: Replicates

    def __init__(
        self, runner: Runner, source: GrowingSource, claim: RateClaim, budget: float
    ) -> None:
        self.refused: dict[int, str] = {}
        self._runner = runner
        self._source = source
        self._claim = claim
        self._budget = budget
        self._started = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    def size_after(self, n: int) -> int | None:
        return None if self.refused else self._source.size_after(n)

    def look(self, counts: Counts) -> Look:
        keys = self._source.keys({n: count for n, count in counts.items() if n not in self.refused})
        done = self._runner.run(keys, deadline=self._started + self._budget)
        by_size = {n: rows for (n,), rows in done.by("n").items()}
        for n, rows in by_size.items():
            if n not in self._source.counts and all(row.outcome == Outcome.FAILED for row in rows):
                self.refused[n] = rows[0].message
        usable = [row for row in done.rows if row.key[0] not in self.refused]
        self.replicates = replace(done, rows=usable)

        curve = assess_risks(self.replicates.table, self._claim.band, floor=self._claim.floor).kept
        one_fit = np.array([np.mean([row.seconds for row in by_size[int(n)]]) for n in curve.n])
        truths = len(self._source.keys({min(counts): 1}))
        # Fits overlap, and have overheads; but stored ones say nothing of that.
        pace = self.spent / self._runner.worked if self._runner.worked else 1
        return Look(curve, seconds=pace * truths * one_fit, left=self._budget - self.spent)


def until_decided(
    band: Band,
    counts: Counts,
    *,
    measure: Callable[[Counts], Look],
    size_after: Callable[[int], int | None],
) -> int:
    """Measure and extend until there is a verdict or no time; return the number of looks."""
    looks = 1
    while True:
        look = measure(counts)
        if len(look.curve.n) < 2 or look.left <= 0:
            return looks
        judgement = judge(look.curve, at_look(band, looks))
        if judgement.verdict != Verdict.INCONCLUSIVE:
            return looks
        more = _next_counts(look, judgement.slope, counts, larger=size_after(max(counts)))
        if more is None:
            return looks
        counts = more
        looks += 1


class _Step(NamedTuple):
    """New counts for some sizes, and the variance that they remove from the slope each second."""

    counts: Counts
    worth: float


def _next_counts(look: Look, slope: Slope, counts: Counts, *, larger: int | None) -> Counts | None:
    """Spend about as long again, on more replicates or on a ``larger`` size; None if too late."""
    curve = look.curve
    r = np.array([counts[int(n)] for n in curve.n])
    _, scatter = line(*curve.logs)
    wobble = max(scatter - curve.log_variance().mean(), 0)  # scatter that replicates cannot cure
    steps = [_more_replicates(look, r, wobble)]
    if larger:
        urgent = not long_enough(curve) or slope.cause in _NEEDS_LARGER_SIZES
        steps.append(_larger_size(look, r, wobble, larger, urgent=urgent))
    affordable = [step for step in steps if step]
    if not affordable:
        return None
    return counts | max(affordable, key=lambda step: step.worth).counts


def allocate(
    r: Ints, *, weights: Floats, noise: Floats, seconds: Floats, spend: float
) -> Ints | None:
    """Return more replicates for each case, to narrow a weighted sum of their log means.

    This is Neyman's allocation, floored so that every case keeps a say. ``noise`` has the variances
    with ``r`` replicates, and ``seconds`` the cost of one more. It is None if so many seconds to
    ``spend`` would add under a fifth.
    """
    share = (abs(weights) + abs(weights).mean() / 2) * np.sqrt(noise * r / seconds + 1e-300)
    for scale in np.geomspace(2, 0.01, 60) * (r @ seconds + spend) / (share @ seconds):
        more = np.clip(np.ceil(scale * share), r, np.minimum(8 * r, MAX_REPLICATES))
        if 0 < (more - r) @ seconds <= spend and more.sum() >= 1.2 * r.sum():
            return np.asarray(more, dtype=int)
    return None


def _more_replicates(look: Look, r: Ints, wobble: float) -> _Step | None:
    n, seconds = look.curve.n, look.seconds
    noise = look.curve.log_variance()
    weights, _ = line(*look.curve.logs)
    spend = min(float(r @ seconds), look.left)
    more = allocate(r, weights=weights, noise=noise, seconds=seconds, spend=spend)
    if more is None:
        return None
    gain = slope_variance(n, noise + wobble) - slope_variance(n, noise * r / more + wobble)
    counts = dict(zip(map(int, n), more.tolist(), strict=True))
    return _Step(counts, worth=gain / float((more - r) @ seconds))


def _larger_size(look: Look, r: Ints, wobble: float, larger: int, *, urgent: bool) -> _Step | None:
    """Add one size, whose cost is extrapolated from the last two as a power from 1 to 3."""
    n, seconds = look.curve.n, look.seconds
    growth = max(math.log(seconds[-1] / seconds[-2]) / math.log(n[-1] / n[-2]), 1)
    cost = r[-1] * seconds[-1] * (larger / n[-1]) ** min(growth, 3)
    if cost > look.left:
        return None
    variances = look.curve.log_variance() + wobble
    then = slope_variance(np.append(n, larger), np.append(variances, variances[-1]))
    gain = slope_variance(n, variances) - then
    return _Step({larger: int(r[-1])}, worth=math.inf if urgent else gain / cost)
