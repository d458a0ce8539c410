"""The exact risk of a linear smoother under dependent noise."""

import numpy as np
from scipy import fft

from theorykit.core.arguments import Floats
from theorykit.fields.toeplitz import lag_shares


def best_projection(signal: Floats, covariances: Floats, noise: float) -> tuple[int, float, float]:
    """Project equally spaced data on their slowest Fourier modes, as many as is best.

    ``covariances`` is the field's at each lag, and ``noise`` the white noise's sd. Returns the
    number of modes, and the exact squared bias and variance. This suits a periodic truth.
    """
    n = len(signal)
    weighted = covariances * lag_shares([n])
    variances = 2 * fft.rfft(weighted).real - weighted[0] + noise**2  # of each unit mode
    copies = np.where(np.isin(np.arange(len(variances)), [0, n / 2]), 1, 2)
    power = copies * np.abs(fft.rfft(signal) / n) ** 2
    bias = np.append(np.cumsum(power[:0:-1])[::-1], 0)
    variance = np.cumsum(copies * variances) / n
    best = int(np.argmin(bias + variance))
    return int(copies[: best + 1].sum()), float(bias[best]), float(variance[best])
