"""Errors that depend across sizes, as when one run is logged again and again.

Such errors wander smoothly, and so seem to scatter less than they do. The residuals about the line
are matched against a family of Gaussian processes in log n. Where those explain them better than
independent errors do, the slope's variance is averaged over the family, by restricted likelihood.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from theorykit.core.arguments import Floats

_BINS = 32  # of log n, into which many sizes are averaged
_RANGES = (0.5, 1.0, 2.0, 8.0)  # in log n; a running mean's squared error has 1
_SHARES = (0.1, 0.5, 0.9, 1.0)  # of the variance that is dependent
_ODDS = 1.5  # in favour of dependence, from which it is believed


class Dependence(NamedTuple):
    """The variance of a slope whose errors are dependent, and its degrees of freedom."""

    variance: float
    freedom: int


def dependence(
    x: Floats, y: Floats, weights: Floats, *, variances: Floats | None, certain: bool
) -> Dependence | None:
    """Return the variance of ``weights @ y``, if the errors of ``y`` depend across ``x``.

    Parameters
    ----------
    x, y
        Increasing log sizes, and the log mean errors.
    weights
        Those of the least-squares slope.
    variances
        Of each y, if replicates give them. Otherwise one variance is estimated for all.
    certain
        Whether the rows are known to share runs, so that only the form of dependence is open.
    """
    bins = _Bins(x, np.ones(len(x)) if variances is None else variances)
    covariances, slope_variances = bins.family(weights)
    # Contrasts that no line survives: the likelihood of these is the restricted one.
    design = np.column_stack([np.ones(len(bins.x)), bins.x - bins.x.mean()])
    contrasts = np.linalg.qr(design, mode="complete").Q[:, 2:]
    residuals = bins.average(y) @ contrasts
    freedom = contrasts.shape[1]
    if freedom < 2 or np.abs(residuals).max() < 1e-9:
        return None
    roots = np.linalg.cholesky(contrasts.T @ covariances @ contrasts)
    squares = (np.linalg.solve(roots, residuals) ** 2).sum(axis=1)
    log_likelihoods = -np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    if variances is None:
        log_likelihoods -= freedom / 2 * np.log(squares)
        slope_variances *= squares / freedom
    else:
        log_likelihoods -= squares / 2
    independent, dependent = log_likelihoods[0], log_likelihoods[1:]
    total = logsumexp(dependent)
    if not certain and total - np.log(len(dependent)) < independent + np.log(_ODDS):
        return None
    return Dependence(float(np.exp(dependent - total) @ slope_variances[1:]), freedom)


class _Bins:
    """Sizes averaged in a few equal intervals of log n; or each alone, if there are few."""

    def __init__(self, x: Floats, variances: Floats) -> None:
        self.index = np.arange(len(x))
        if len(x) > _BINS:
            cells = np.minimum((x - x[0]) / (x[-1] - x[0]) * _BINS, _BINS - 1).astype(int)
            self.index = np.unique(cells, return_inverse=True)[1]
        self.counts = np.bincount(self.index)
        self.variances = np.maximum(variances, 1e-6 * variances.max())
        self.x = self.average(x)
        # The mean distance between two sizes of one bin, were they evenly spread.
        inner = 1.15 * np.sqrt(self.average((x - self.x[self.index]) ** 2))
        gaps = np.diff(self.x, prepend=-np.inf, append=np.inf)
        self.inner = np.minimum(inner, np.minimum(gaps[1:], gaps[:-1]) / 3)

    def average(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.index, values) / self.counts)

    def family(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the bins' covariance and the slope's variance, under independence first."""
        distances = np.abs(self.x[:, None] - self.x)
        sd = self.average(np.sqrt(self.variances))
        loads = np.bincount(self.index, weights * np.sqrt(self.variances))
        white = np.diag(self.average(self.variances) / self.counts)
        white_slope = float(weights**2 @ self.variances)
        ranges = np.reshape(_RANGES, (-1, 1, 1))
        rough = np.exp(-(distances + np.diag(self.inner)) / ranges)
        smooth = (1 + 2 * distances / ranges) * np.exp(-2 * distances / ranges)
        covariances = [white]
        slope_variances = [white_slope]
        for correlation, share in itertools.product([*rough, *smooth], _SHARES):
            own = max(1 - share, 1e-6)
            covariances.append(share * correlation * np.outer(sd, sd) + own * white)
            slope_variances.append(share * loads @ correlation @ loads + own * white_slope)
        return np.array(covariances), np.array(slope_variances)
