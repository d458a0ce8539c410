"""Follow the local slopes of noise-free errors to their limit.

Exact errors are usually a leading power plus lower-order ones. Two powers are determined by four
sizes in geometric progression (Prony's method). So each run of four gives a limit, and the change
from one run to the next shows what further terms still add. Only ratios of sizes and of errors
enter, so units do not matter.
"""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats

_POINTS = 7  # of the geometric progression, at most
_EXACT = 1e-7  # a change of slope that is only round-off
_SETTLED = 0.004  # the most that three local slopes may differ by, and count as one
_SLOWEST_DECAY = 0.05  # a term smaller by less than this power of n cannot be told from none


class Asymptote(NamedTuple):
    """The limit of the local slopes.

    Attributes
    ----------
    value, low, high
        The limit, and where it should lie.
    lowest, highest
        Where it could lie, even if the slopes creep on as slowly as a logarithm makes them.
    """

    value: float
    low: float
    high: float
    lowest: float
    highest: float

    @classmethod
    def about(cls, value: float, *, likely: float, possible: float) -> "Asymptote":
        """Return the limit ``value``, give or take these two amounts."""
        return cls(value, value - likely, value + likely, value - possible, value + possible)


class LocalSlopes(NamedTuple):
    """The last few local slopes, at equal steps of log n."""

    slopes: Floats
    step: float

    @classmethod
    def of(cls, x: Floats, y: Floats) -> "LocalSlopes":
        """Take them from at least four increasing log sizes ``x``, and the log errors ``y``."""
        steps = np.diff(x[-_POINTS:])
        # Close sizes would magnify round-off, so step by doublings where there is room.
        step = max(float(steps.mean()), min(math.log(2), (x[-1] - x[0]) / (_POINTS - 1)))
        count = min(_POINTS, int((x[-1] - x[0]) / step + 1e-6) + 1)
        even = x[-1] - step * np.arange(count)[::-1]
        if np.abs(even - x[-count:]).max() < 1e-9:
            return cls(np.diff(y[-count:]) / step, step)
        from scipy.interpolate import make_interp_spline  # slow to import, and seldom needed

        spline = make_interp_spline(x, y, k=5 if len(x) > 5 else 3)
        return cls(np.diff(spline(even)) / step, step)

    def asymptote(self) -> Asymptote | None:
        """Return their limit, or None if they are too irregular to be free of noise."""
        last = float(self.slopes[-1])
        changes = np.diff(self.slopes)[-4:]
        spread = float(np.ptp(self.slopes[-3:]))
        if spread <= _EXACT * max(abs(last), 1):
            return Asymptote.about(last, likely=0, possible=0)
        if _regular(changes):
            return self._by_two_powers() or _by_geometric_decay(last, changes)
        if spread <= _SETTLED and np.abs(changes).max() > 5 * spread:
            # They have come to rest, and what still moves them is the data's last digit.
            creep = spread / (2 * self.step * _SLOWEST_DECAY)
            return Asymptote.about(last, likely=2 * spread, possible=max(2 * spread, creep))
        return None

    def _by_two_powers(self) -> Asymptote | None:
        before = self._leading_power(self.slopes[-4:-1])
        after = self._leading_power(self.slopes[-3:])
        if before is None or after is None or abs(after - before) > 0.01:
            return None
        # Where the slopes' own changes die slowly, as under a logarithm, so does this drift.
        drift = after - before
        earlier, later = np.diff(self.slopes)[-2:]
        if (after - self.slopes[-1]) * later < 0:  # the larger power is subtracted: it cannot lead
            return None
        ratio = min(float(later / earlier), 0.98)
        ahead = drift * max(3, 3 * ratio / (1 - ratio))
        low, high = sorted([after - 3 * drift, after + ahead])
        possible = max(30 * abs(drift), 2 * abs(ahead))
        return Asymptote(after, low, high, after - possible, after + possible)

    def _leading_power(self, slopes: Floats) -> float | None:
        """Return the larger of the two powers whose sum has these three local slopes."""
        # The ratios of successive errors obey r·r′ = (α + β)·r − αβ, if errors go as αʲ and βʲ.
        logs = (slopes - slopes[-1]) * self.step
        if np.abs(logs).max() > 100:
            return None
        first, second, third = np.exp(logs).tolist()
        total = second * (third - first) / (second - first)
        product = first * (total - second)
        if total <= 0 or product <= 0 or total**2 < 4 * product * (1 - 1e-9):
            return None
        larger = (total + math.sqrt(max(total**2 - 4 * product, 0))) / 2  # n^p·log n has p twice
        return float(slopes[-1]) + math.log(larger) / self.step

    @property
    def gathering_pace(self) -> bool:
        """Whether they change by more at each step, as when a new term begins to show."""
        earlier, later = np.abs(np.diff(self.slopes)[-2:])
        return bool(later > max(earlier, _EXACT))

    def turning(self, direction: float) -> bool:
        """Say whether they are smoothly turning round, to move in a direction given as ±1."""
        turns = direction * np.diff(self.slopes, 2)[-3:]
        return len(turns) > 1 and bool((turns > _EXACT).all())

    def approach(self, exponent: float) -> "Approach | None":
        """Say how they close in on ``exponent``, if they do so from one side."""
        excess = self.slopes[-4:] - exponent
        closing = (excess[1:] * excess[:-1] > 0).all() and (np.diff(np.abs(excess)) < 0).all()
        if len(excess) < 3 or not closing or abs(excess[-1]) <= _EXACT:
            return None
        inverse = 1 / excess
        rises = (inverse[2:] - inverse[:-2]) / 2
        convexity = inverse[1:-1] * np.diff(inverse, 2) / rises**2
        return Approach(convexity, log_power=self.step / float(rises[-1]))


class Approach(NamedTuple):
    """How the excess e of the local slopes over an exponent vanishes.

    The ratio of error to power is exp ∫e, which has a limit only if e is integrable in log n.
    With u = 1/e, the ``convexity`` u·u″/u′² is 0 for a power of log n, ½ for 1 + c/log n, and near
    1 for a lower power of n.
    """

    convexity: Floats
    log_power: float

    def logarithmic(self, within: float) -> bool:
        """Say whether the ratio goes as (log n)^log_power, with a convexity ``within`` of 0."""
        return bool(np.abs(self.convexity).max() < within and abs(self.log_power) > 0.02)

    @property
    def integrable(self) -> bool:
        """Whether the ratio has a limit."""
        return bool(self.convexity[-1] > 0.4)


def _regular(changes: Floats) -> bool:
    """Say whether slopes turn one way, at a pace that changes smoothly. Noise seldom does."""
    if len(changes) < 3 or not (changes[1:] * changes[:-1] > 0).all():
        return False
    return bool(np.abs(np.diff(np.log(np.abs(changes)), 2)).max() < 0.7)


def _by_geometric_decay(last: float, changes: Floats) -> Asymptote:
    """Sum the changes to come as a geometric series (Aitken). A logarithm goes twice as far."""
    change = float(changes[-1])
    ratio = float(changes[-1] / changes[-2])
    if ratio < 1:
        remaining = change * ratio / (1 - ratio)
        value = last + remaining
    else:
        remaining = math.copysign(math.inf, change)
        value = last
    low, high = sorted([last, last + 2 * remaining])
    lowest, highest = sorted([last - 3 * change, last + 4 * remaining])
    if ratio >= 1:  # slopes that gather pace do not turn back soon
        lowest, highest = low, high
    return Asymptote(value, low, high, lowest, highest)
