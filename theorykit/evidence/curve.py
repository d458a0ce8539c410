"""Mean errors by size, the slope of their logarithms, and how far that can be trusted."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.correlation import dependence

_BEND_LEVEL = 0.998  # strict, since several tails are tried
_TAILS = 8
_BORROWED = 10  # degrees of freedom that a size's variance takes from the others'


class Cause(Enum):
    """What set the width of a slope's interval."""

    NOISE = auto()  # the Monte Carlo errors of the means
    SCATTER = auto()  # of the means about the line
    TRUTHS = auto()  # the spread of the pooled truths' own slopes
    DEPENDENCE = auto()  # between the errors at different sizes
    BEND = auto()  # of the curve, at its last sizes
    EXTRAPOLATION = auto()  # of noise-free local slopes, to their limit


class Runs(Enum):
    """What is known of where the rows came from."""

    SEPARATE = auto()  # each from a run of its own
    SHARED = auto()  # some from one run, so their errors are dependent
    UNKNOWN = auto()


class Slope(NamedTuple):
    """A slope with its interval, and the cause of that interval's width."""

    value: float
    low: float
    high: float
    cause: Cause


@dataclass(frozen=True)
class Curve:
    """Errors gathered by size. Each array has one entry, or one row, a size.

    Attributes
    ----------
    n, count, mean
        The sizes in increasing order, the number of errors at each, and their mean.
    se, freedom
        The mean's standard error, which is NaN without replicates; and its degrees of freedom.
    by_truth
        The mean for each truth.
    runs
        Whether errors at different sizes may be dependent.
    by_path
        A sparse matrix of what each run adds to the log mean, if every size has several runs.
    """

    n: Floats
    count: Ints
    mean: Floats
    se: Floats
    freedom: Ints
    by_truth: Floats
    runs: Runs
    by_path: Any = None

    @classmethod
    def gather(
        cls,
        n: Floats,
        errors: Floats,
        truths: Ints | None = None,
        *,
        paths: Ints | None = None,
        runs: Runs = Runs.SEPARATE,
    ) -> "Curve":
        """Average the replicates at each size. Differences between truths are not noise.

        ``truths`` and ``paths`` number each row's truth and run, from 0.
        """
        sizes, size = np.unique(n, return_inverse=True)
        if truths is None:
            truths = np.zeros(len(n), dtype=int)
        shape = (len(sizes), int(truths.max(initial=0)) + 1)
        cell = size * shape[1] + truths
        counts = np.bincount(cell, minlength=math.prod(shape)).reshape(shape)
        count = counts.sum(axis=1)
        freedom = np.maximum(counts - 1, 0).sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_truth = np.bincount(cell, errors, counts.size).reshape(shape) / counts
            mean = np.bincount(size, errors) / count
            relative = np.nan_to_num((errors - by_truth.ravel()[cell]) / mean[size])
            # Equal replicates differ from their mean by its rounding alone.
            relative[np.abs(relative) < 1e-13] = 0
            se = mean * np.sqrt(np.bincount(size, relative**2) / freedom / count)
        by_path = None
        if paths is not None:
            runs = Runs.SEPARATE
            if np.bincount(paths).max() > 1:
                runs = Runs.SHARED
                by_path = _by_path(size, paths, relative / count[size])
        return cls(sizes, count, mean, se, freedom, by_truth, runs=runs, by_path=by_path)

    def __getitem__(self, keep: np.ndarray | slice) -> "Curve":
        return replace(
            self,
            n=self.n[keep],
            count=self.count[keep],
            mean=self.mean[keep],
            se=self.se[keep],
            freedom=self.freedom[keep],
            by_truth=self.by_truth[keep],
            by_path=None if self.by_path is None else self.by_path[keep],
        )

    def divided_by(self, factor: Floats) -> "Curve":
        """Divide each size's errors by its factor."""
        by_truth = self.by_truth / factor[:, None]
        return replace(self, mean=self.mean / factor, se=self.se / factor, by_truth=by_truth)

    @property
    def logs(self) -> tuple[Floats, Floats]:
        """The log sizes and the log means."""
        return np.log(self.n), np.log(self.mean)

    @property
    def local_slopes(self) -> Floats:
        """The slope between each two neighbouring sizes."""
        x, y = self.logs
        return np.asarray(np.diff(y) / np.diff(x))

    @property
    def noisy(self) -> bool:
        """Whether any replicates differ."""
        return bool((self.se > 0).any())

    def log_variance(self) -> Floats:
        """Return the Monte Carlo variance of each log mean. Lone replicates borrow the others'."""
        known = self.freedom > 0
        variance = (self.se / self.mean) ** 2
        if not known.any():
            return np.zeros(len(known))
        single = np.average((variance * self.count)[known], weights=self.freedom[known])
        return np.where(known, variance, single / self.count)

    def moderated(self) -> tuple[Floats, Floats]:
        """Return the log of each mean, freed of its bias, and its variance, to weight a fit by.

        A few replicates give their own variance too roughly, and too low just when their mean is
        low. So each is drawn towards the average of all.
        """
        single = self.log_variance() * self.count
        usual = np.average(single, weights=self.freedom) if self.freedom.any() else 0.0
        variances = (self.freedom * single + _BORROWED * usual) / (self.freedom + _BORROWED)
        variances /= self.count
        return np.log(self.mean) + variances / 2, variances

    def slope(self, level: float) -> Slope:
        """Fit a line to log mean error, with equal weight on every size.

        The half-width is the largest of several t intervals: from the Monte Carlo errors, from the
        scatter about the line, from the spread of the truths' own slopes, and from any dependence
        across sizes. If the last sizes then bend away by more than chance allows, the interval
        stretches to reach them.
        """
        x, y = self.logs
        if len(x) < 2:
            return Slope(math.nan, -math.inf, math.inf, Cause.SCATTER)
        weights, scatter = line(x, y)
        value = float(weights @ y)
        widths = self.half_widths(weights, scatter, len(x) - 2, level)
        widths[Cause.DEPENDENCE] = self._dependent_width(weights, level)
        cause = max(widths, key=widths.__getitem__)
        low, high = value - widths[cause], value + widths[cause]
        for tail, doubt in self._tail_slopes():
            if tail - doubt > high + 1e-9 or tail + doubt < low - 1e-9:
                low, high = min(low, tail + doubt), max(high, tail - doubt)
                cause = Cause.BEND
        return Slope(value, low, high, cause)

    def half_widths(
        self, weights: Floats, scatter: float, freedom: int, level: float
    ) -> dict[Cause, float]:
        """Return half-widths for a weighted sum of the log means, given a residual variance."""
        widths = {
            Cause.SCATTER: _half_width(scatter * float(weights @ weights), freedom, level),
            Cause.NOISE: self._noise_width(weights, level),
        }
        complete = self.by_truth[:, (self.by_truth > 0).all(axis=0)]
        truths = complete.shape[1]
        if truths > 1:
            spread = np.var(weights @ np.log(complete), ddof=1) / truths
            # Within a few truths most of that spread is Monte Carlo error, already counted.
            between = max(spread - weights**2 @ self.log_variance(), 0)
            from_truths = _half_width(between, truths - 1, level)
            widths[Cause.TRUTHS] = math.hypot(widths[Cause.NOISE], from_truths)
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
        if self.runs == Runs.SEPARATE or self.by_path is not None:
            return 0.0
        variances = self.log_variance()
        replicated = bool((self.freedom > 0).all() and (variances > 0).all())
        x, y = self.logs
        found = dependence(
            x,
            y,
            weights,
            variances=variances if replicated else None,
            certain=self.runs == Runs.SHARED,
        )
        if found is None:
            return 0.0
        freedom = float(np.median(self.freedom)) if replicated else found.freedom
        return _half_width(found.variance, freedom, level)

    def _tail_slopes(self) -> list[tuple[float, float]]:
        """Return the slopes of the last sizes, each with the half-width that chance allows."""
        x, y = self.logs
        # If the local slopes keep turning one way, the points miss a line because the curve bends,
        # and not by chance. Their scatter is then left out of the doubt.
        turns = np.diff(self.local_slopes)[-4:]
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


def slope_variance(n: Floats, variances: Floats) -> float:
    """Return the variance of the slope on log n, if each log mean has its own, independently."""
    weights, _ = line(np.log(n), np.log(n))
    return float(weights**2 @ variances)


def _by_path(size: Ints, paths: Ints, parts: Floats) -> Any:
    """Sum the rows' parts by size and run, unless some size has only one run to go by."""
    from scipy.sparse import csr_array  # slow to import, and seldom needed

    matrix = csr_array((parts, (size, paths)))
    fewest_runs = np.diff(matrix.indptr).min()
    return matrix if fewest_runs > 1 and parts.any() else None


def _half_width(variance: float, freedom: float, level: float) -> float:
    if not freedom:
        return math.inf
    return float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
