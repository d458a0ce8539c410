"""Whether chains have mixed: rank-normalised split R-hat and bulk ESS, as in ArviZ."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from theorykit.core.arguments import Floats


def _halves(draws: Floats) -> Floats:
    """Split each chain in two."""
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _scores(draws: Floats) -> Floats:
    """Replace the draws by the normal scores of their ranks."""
    return np.asarray(ndtri((rankdata(draws) - 3 / 8) / (draws.size + 1 / 4)).reshape(draws.shape))


def _variances(z: Floats) -> tuple[float, float]:
    """Return the variance within chains, and the estimate that adds that between them."""
    n = z.shape[1]
    within = max(z.var(axis=1, ddof=1).mean(), 1e-100)
    return within, within * (n - 1) / n + z.mean(axis=1).var(ddof=1)


def r_hat(draws: Floats) -> float:
    """Return the larger of the R-hats of location and of spread, for draws of shape (chains, n)."""
    draws = _halves(draws)
    pairs = (_variances(_scores(x)) for x in (draws, abs(draws - np.median(draws))))
    return float(max(total / within for within, total in pairs) ** 0.5)


def effective_size(draws: Floats) -> float:
    """Return the bulk effective sample size, by Geyer's initial monotone sequence."""
    z = _scores(_halves(draws))
    n = z.shape[1]
    within, total = _variances(z)
    power = abs(np.fft.rfft(z - z.mean(axis=1, keepdims=True), 2 * n)) ** 2
    correlations = 1 - (within - np.fft.irfft(power).mean(axis=0)[: n - n % 2] / n) / total
    correlations[0] = 1
    pairs = np.minimum.accumulate(correlations.reshape(-1, 2).sum(axis=1)).clip(0)
    return float(z.size / max(2 * pairs.sum() - 1, 1 / np.log10(z.size)))
