"""The slope of log error on log n, and how far it can be trusted."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from theorykit.core.arguments import Floats, Ints

_ROUND_OFF = 1e3 * 2.0**-52
_BEND_LEVEL = 0.998  # strict, since several tails are tried


class Slope(NamedTuple):
    """A slope with its interval."""

    value: float
    low: float
    high: float
    #: What set the interval's width: "noise", "scatter", "truths" or "bend".
    limit: str


@dataclass(frozen=True)
class Ladder:
    """Errors gathered by size. Each array has one entry a rung."""

    n: Floats
    count: Ints
    mean: Floats
    se: Floats  # of the mean; NaN without replicates
    freedom: Ints  # degrees of freedom of se
    by_truth: Floats  # mean for each truth, of shape (rungs, truths)

    @classmethod
    def gather(cls, n: Floats, errors: Floats, truths: Ints | None = None) -> "Ladder":
        """Average the replicates at each size. Differences between truths are not noise."""
        sizes, rung = np.unique(n, return_inverse=True)
        truths = np.zeros(len(n), dtype=int) if truths is None else truths
        shape = (len(sizes), int(truths.max(initial=0)) + 1)
        cell = rung * shape[1] + truths
        counts = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        count, freedom = counts.sum(axis=1), np.maximum(counts - 1, 0).sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_truth = np.bincount(cell, errors, counts.size).reshape(shape) / counts
            mean = np.bincount(rung, errors) / count
            relative = np.nan_to_num((errors - by_truth.ravel()[cell]) / mean[rung])
            se = mean * np.sqrt(np.bincount(rung, relative**2) / freedom / count)
        return cls(sizes, count, mean, se, freedom, by_truth)

    def __getitem__(self, keep: np.ndarray) -> "Ladder":
        return Ladder(**{name: array[keep] for name, array in vars(self).items()})

    def divided_by(self, factor: Floats) -> "Ladder":
        """Divide each rung's errors by its factor."""
        scaled = self.mean / factor, self.se / factor
        return Ladder(self.n, self.count, *scaled, self.freedom, self.by_truth / factor[:, None])

    def log_variance(self) -> Floats:
        """Return the Monte Carlo variance of each log mean. Lone replicates borrow the others'."""
        known, variance = self.freedom > 0, (self.se / self.mean) ** 2
        if not known.any():
            return np.zeros(len(known))
        single = np.average((variance * self.count)[known], weights=self.freedom[known])
        return np.where(known, variance, single / self.count)

    def round_off_floor(self) -> float:
        """Return the level at or below which rungs are round-off, or 0 if none are.

        A floor is where a steep fall stops near machine precision. Errors that are tiny but still
        falling are evidence, and so is a plateau at any higher level.
        """
        curve = self[self.mean > 0]
        e, local = curve.mean, np.diff(np.log(curve.mean)) / np.diff(np.log(curve.n))
        flat = (local >= 0).any() and e[-1] > 0.8 * np.median(e) and e.max() < 1e4 * e.min()
        if flat and e.max() <= _ROUND_OFF:
            return float(e.max())
        for k in range(1, len(e)):
            tiny = e[k:].max() <= min(_ROUND_OFF * max(e[0], 1), 1e-4 * e[0])
            stalled = k > 1 and local[k - 1] > 0.75 * np.median(local[: k - 1])
            if tiny and stalled and e[k:].min() > e[k] / 100:
                return float(4 * e[k:].max())
        return 0.0

    def slope(self, level: float) -> Slope:
        """Fit a line to log mean error, with equal weight on every rung.

        The half-width is the largest of three t intervals: from the Monte Carlo errors, from the
        rungs' scatter about the line, and from the spread of the truths' own slopes. If the last
        rungs then bend away by more than chance allows, the interval stretches to reach them.
        """
        x, y, variance = np.log(self.n), np.log(self.mean), self.log_variance()
        if len(x) < 2:
            return Slope(math.nan, -math.inf, math.inf, "scatter")
        w, scatter = line(x, y)
        value = float(w @ y)
        widths = {
            "scatter": _half_width(scatter * float(w @ w), len(x) - 2, level),
            "noise": self._noise_width(w**2 * variance, slice(None), level),
        }
        complete = self.by_truth[:, (self.by_truth > 0).all(axis=0)]
        if (truths := complete.shape[1]) > 1:
            spread = np.var(w @ np.log(complete), ddof=1) / truths
            # Within a few truths most of that spread is Monte Carlo error, already counted.
            between = spread - w**2 @ variance
            widths["truths"] = math.hypot(
                widths["noise"], _half_width(max(between, 0), truths - 1, level)
            )
        limit = max(widths, key=widths.__getitem__)
        low, high = value - widths[limit], value + widths[limit]
        # Local slopes that keep turning one way are curvature, which excuses no bend as scatter.
        turns = np.diff(np.diff(y) / np.diff(x))[-4:]
        steady = len(turns) >= 3 and ((turns > -1e-9).all() or (turns < 1e-9).all())
        for k in range(max(len(x) // 2, 3), len(x) - 1):
            w = line(x[k:], y[k:])[0]
            scatter = 0.0 if steady else line(x[: k + 1], y[: k + 1])[1]
            doubt = max(
                _half_width(scatter * float(w @ w), k - 1, _BEND_LEVEL),
                self._noise_width(w**2 * variance[k:], slice(k, None), _BEND_LEVEL),
            )
            tail = float(w @ y[k:])
            if tail - doubt > high + 1e-9 or tail + doubt < low - 1e-9:
                low, high, limit = min(low, tail + doubt), max(high, tail - doubt), "bend"
        return Slope(value, low, high, limit)

    def _noise_width(self, parts: Floats, rungs: slice, level: float) -> float:
        """Return the t half-width for a sum of variances, with Welch's degrees of freedom."""
        if not parts.sum() > 1e-100:
            return 0.0
        freedom = np.where(self.freedom > 0, self.freedom, self.freedom.sum())[rungs]
        return _half_width(parts.sum(), parts.sum() ** 2 / (parts**2 / freedom).sum(), level)


def line(x: Floats, y: Floats) -> tuple[Floats, float]:
    """Return the weights that give the least-squares slope, and the residual variance."""
    centred = x - x.mean()
    weights = centred / (centred @ centred)
    residuals = y - y.mean() - (weights @ y) * centred
    return weights, float(residuals @ residuals) / max(len(x) - 2, 1)


def _half_width(variance: float, freedom: float, level: float) -> float:
    return float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance) if freedom else math.inf
