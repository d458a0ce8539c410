"""The slope of log error on log n, and how far it can be trusted."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.correlation import dependence

_BEND_LEVEL = 0.998  # strict, since several tails are tried
_TAILS = 8

#: What set an interval's width.
Cause = Literal["noise", "scatter", "truths", "dependence", "bend", "extrapolation"]
#: What is known of the rows: that each is a run of its own, that some share runs, or neither.
Runs = Literal["separate", "shared", "unknown"]


class Slope(NamedTuple):
    """A slope with its interval, and the cause of that interval's width."""

    value: float
    low: float
    high: float
    cause: Cause


@dataclass(frozen=True)
class Ladder:
    """Errors gathered by size. Each array has one entry, or one row, a size."""

    n: Floats
    count: Ints
    mean: Floats
    se: Floats  # of the mean; NaN without replicates
    freedom: Ints  # degrees of freedom of se
    by_truth: Floats  # the mean for each truth
    runs: Runs
    by_path: Any = None  # sparse: what each run adds to the log mean, if all sizes have several

    @classmethod
    def gather(
        cls,
        n: Floats,
        errors: Floats,
        truths: Ints | None = None,
        *,
        paths: Ints | None = None,
        runs: Runs = "separate",
    ) -> "Ladder":
        """Average the replicates at each size. Differences between truths are not noise.

        ``truths`` and ``paths`` number each row's truth and run, from 0.
        """
        sizes, size = np.unique(n, return_inverse=True)
        truths = np.zeros(len(n), dtype=int) if truths is None else truths
        shape = (len(sizes), int(truths.max(initial=0)) + 1)
        cell = size * shape[1] + truths
        counts = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        count, freedom = counts.sum(axis=1), np.maximum(counts - 1, 0).sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_truth = np.bincount(cell, errors, counts.size).reshape(shape) / counts
            mean = np.bincount(size, errors) / count
            relative = np.nan_to_num((errors - by_truth.ravel()[cell]) / mean[size])
            relative[np.abs(relative) < 1e-13] = (
                0  # equal replicates, but for their mean's rounding
            )
            se = mean * np.sqrt(np.bincount(size, relative**2) / freedom / count)
        by_path = None
        if paths is not None:
            runs = "shared" if np.bincount(paths).max() > 1 else "separate"
            by_path = _by_path(size, paths, relative / count[size]) if runs == "shared" else None
        return cls(sizes, count, mean, se, freedom, by_truth, runs, by_path)

    def __getitem__(self, keep: np.ndarray | slice) -> "Ladder":
        arrays = {
            name: array[keep]
            for name, array in vars(self).items()
            if name != "runs" and array is not None
        }
        return replace(self, **arrays)

    def divided_by(self, factor: Floats) -> "Ladder":
        """Divide each size's errors by its factor."""
        by_truth = self.by_truth / factor[:, None]
        return replace(self, mean=self.mean / factor, se=self.se / factor, by_truth=by_truth)

    @property
    def logs(self) -> tuple[Floats, Floats]:
        """The log sizes and the log means."""
        return np.log(self.n), np.log(self.mean)

    @property
    def noisy(self) -> bool:
        """Whether any replicates differ."""
        return bool((self.se > 0).any())

    def log_variance(self) -> Floats:
        """Return the Monte Carlo variance of each log mean. Lone replicates borrow the others'."""
        known, variance = self.freedom > 0, (self.se / self.mean) ** 2
        if not known.any():
            return np.zeros(len(known))
        single = np.average((variance * self.count)[known], weights=self.freedom[known])
        return np.where(known, variance, single / self.count)

    def slope(self, level: float) -> Slope:
        """Fit a line to log mean error, with equal weight on every size.

        The half-width is the largest of several t intervals: from the Monte Carlo errors, from the
        scatter about the line, from the spread of the truths' own slopes, and from any dependence
        across sizes. If the last sizes then bend away by more than chance allows, the interval
        stretches to reach them.
        """
        x, y = self.logs
        if len(x) < 2:
            return Slope(math.nan, -math.inf, math.inf, "scatter")
        weights, scatter = line(x, y)
        value = float(weights @ y)
        widths = self.half_widths(weights, scatter, len(x) - 2, level)
        widths["dependence"] = self._dependent_width(weights, level)
        cause = max(widths, key=widths.__getitem__)
        low, high = value - widths[cause], value + widths[cause]
        for tail, doubt in self._tail_slopes():
            if tail - doubt > high + 1e-9 or tail + doubt < low - 1e-9:
                low, high, cause = min(low, tail + doubt), max(high, tail - doubt), "bend"
        return Slope(value, low, high, cause)

    def half_widths(
        self, weights: Floats, scatter: float, freedom: int, level: float
    ) -> dict[Cause, float]:
        """Return half-widths for a weighted sum of the log means, given a residual variance."""
        widths: dict[Cause, float] = {
            "scatter": _half_width(scatter * float(weights @ weights), freedom, level),
            "noise": self._noise_width(weights, level),
        }
        complete = self.by_truth[:, (self.by_truth > 0).all(axis=0)]
        truths = complete.shape[1]
        if truths > 1:
            spread = np.var(weights @ np.log(complete), ddof=1) / truths
            # Within a few truths most of that spread is Monte Carlo error, already counted.
            between = max(spread - weights**2 @ self.log_variance(), 0)
            widths["truths"] = math.hypot(widths["noise"], _half_width(between, truths - 1, level))
        return widths

    def _noise_width(self, weights: Floats, level: float) -> float:
        """Return the Monte Carlo half-width: over whole runs if known, else as Welch would."""
        if self.by_path is not None:
            parts = self.by_path.T @ weights
            paths = int(np.diff(self.by_path.indptr).min())
            return _half_width(parts @ parts * paths / (paths - 1), paths - 1, level)
        parts = weights**2 * self.log_variance()
        if not parts.sum() > 1e-100:
            return 0.0
        freedom = np.where(self.freedom > 0, self.freedom, self.freedom.sum())
        return _half_width(parts.sum(), parts.sum() ** 2 / (parts**2 / freedom).sum(), level)

    def _dependent_width(self, weights: Floats, level: float) -> float:
        """Return the half-width under dependence across sizes that no labels account for."""
        if self.runs == "separate" or self.by_path is not None:
            return 0.0
        variances = self.log_variance()
        replicated = bool((self.freedom > 0).all() and (variances > 0).all())
        found = dependence(
            np.log(self.n),
            np.log(self.mean),
            weights,
            variances if replicated else None,
            certain=self.runs == "shared",
        )
        if found is None:
            return 0.0
        freedom = float(np.median(self.freedom)) if replicated else found.freedom
        return _half_width(found.variance, freedom, level)

    def _tail_slopes(self) -> list[tuple[float, float]]:
        """Return the slopes of the last sizes, each with the half-width that chance allows."""
        x, y = self.logs
        # Local slopes that keep turning one way are curvature, which excuses no bend as scatter.
        turns = np.diff(np.diff(y) / np.diff(x))[-4:]
        steady = len(turns) >= 3 and ((turns > -1e-9).all() or (turns < 1e-9).all())
        lengths = np.arange(2, len(x) - max(len(x) // 2, 3) + 1)
        if len(lengths) > _TAILS:
            lengths = np.unique(np.geomspace(2, lengths[-1], _TAILS).round().astype(int))
        tails = []
        for k in (len(x) - lengths).tolist():
            weights = np.append(np.zeros(k), line(x[k:], y[k:])[0])
            scatter = 0.0 if steady else line(x[: k + 1], y[: k + 1])[1]
            doubt = max(
                _half_width(scatter * float(weights @ weights), k - 1, _BEND_LEVEL),
                self._noise_width(weights, _BEND_LEVEL),
            )
            tails.append((float(weights @ y), doubt))
        return tails


def line(x: Floats, y: Floats) -> tuple[Floats, float]:
    """Return the weights that give the least-squares slope, and the residual variance."""
    centred = x - x.mean()
    weights = centred / (centred @ centred)
    residuals = y - y.mean() - (weights @ y) * centred
    return weights, float(residuals @ residuals) / max(len(x) - 2, 1)


def _by_path(size: Ints, paths: Ints, parts: Floats) -> Any:
    """Sum the rows' parts by size and run, unless some size has only one run to go by."""
    from scipy.sparse import csr_array  # slow to import, and seldom needed

    matrix = csr_array((parts, (size, paths)))
    return matrix if np.diff(matrix.indptr).min() > 1 and parts.any() else None


def _half_width(variance: float, freedom: float, level: float) -> float:
    return float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance) if freedom else math.inf
