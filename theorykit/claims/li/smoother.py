"""The exact risk of a linear smoother under dependent noise.

The smoother fits a straight line to each of k blocks of equally spaced data. Its squared bias is
O(k⁻⁴) for every function with β = 2, whatever that does at the ends of the interval.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import matmul_toeplitz

from theorykit.core.arguments import Floats


class Risk(NamedTuple):
    """A smoother's number of blocks, and the two parts of its mean squared error."""

    blocks: int
    squared_bias: float
    variance: float

    @property
    def total(self) -> float:
        """The mean squared error."""
        return self.squared_bias + self.variance


def piecewise_linear_risk(signal: Floats, covariances: Floats, noise: float, blocks: int) -> Risk:
    """Return the exact risk of least squares on straight lines in ``blocks`` runs of the data.

    Parameters
    ----------
    signal
        The truth at n equally spaced sites.
    covariances
        The field's covariance at the lags 0, …, n − 1.
    noise
        The standard deviation of the white noise.
    blocks
        At most n/2. The runs are those of `numpy.array_split`.

    Examples
    --------
    >>> risk = piecewise_linear_risk(np.arange(100.0), np.zeros(100), noise=1, blocks=5)
    >>> round(risk.squared_bias, 9), round(risk.variance, 9)
    (0.0, 0.1)
    """
    n = len(signal)
    length, longer = divmod(n, blocks)
    boundary = longer * (length + 1)
    squared_bias = variance = 0.0
    for size, part in ((length + 1, signal[:boundary]), (length, signal[boundary:])):
        runs = part.reshape(-1, size)
        if len(runs):
            basis = np.linalg.qr(np.vander(np.linspace(-1, 1, size), 2))[0]
            squared_bias += np.sum((runs - runs @ basis @ basis.T) ** 2)
            from_field = np.sum(basis * matmul_toeplitz(covariances[:size], basis))
            variance += len(runs) * (from_field + 2 * noise**2)
    return Risk(blocks, float(squared_bias / n), float(variance / n))


def best_piecewise_linear(signal: Floats, covariances: Floats, noise: float) -> Risk:
    """Return the least `piecewise_linear_risk`, over numbers of blocks about 9% apart.

    Examples
    --------
    >>> best_piecewise_linear(np.abs(np.arange(100.0) - 49.5), np.zeros(100), noise=1).blocks
    2
    """
    steps = np.arange(8 * np.log2(len(signal) / 2))
    best = piecewise_linear_risk(signal, covariances, noise, blocks=1)
    for blocks in np.unique(np.floor(2 ** (steps / 8)))[1:]:
        risk = piecewise_linear_risk(signal, covariances, noise, int(blocks))
        if risk.total < best.total:
            best = risk
        if risk.variance > best.total:  # more blocks only add variance
            break
    return best
