"""One coefficient's likelihood, as a mixture over many models: its evidence and its intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from theorykit.core.arguments import Floats

_HALVINGS = 18  # in the search for a quantile


class Estimate(NamedTuple):
    """A number, with its interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Fits:
    """Least-squares fits of one coefficient: a row for each model of the noise, a column a term.

    ``peak`` is the log of the model's chance times its likelihood, at the best coefficient.
    """

    coefficient: Floats
    variance: Floats
    peak: Floats

    def __getitem__(self, index: tuple[slice, slice | np.ndarray]) -> "Fits":
        return Fits(self.coefficient[index], self.variance[index], self.peak[index])

    def at(self, coefficient: float) -> float:
        """Return the log evidence for this very coefficient."""
        misfit = (self.coefficient - coefficient) ** 2 / self.variance
        return log_sum(self.peak - misfit / 2)

    def with_prior(self, sd: float, *, sign: int = 0) -> float:
        """Return the log evidence under a centred normal prior; or just its half of one sign."""
        total = sd**2 + self.variance
        evidence = self.peak - self.coefficient**2 / total / 2 + np.log(self.variance / total) / 2
        if sign:
            evidence += log_ndtr(sign * self.coefficient * sd / np.sqrt(self.variance * total))
        return log_sum(evidence)

    def _mixture(self, level: float) -> tuple[Floats, Floats, Floats]:
        """Return the weights, means and sds of the normal laws that make up the posterior."""
        log_weights = self.peak + np.log(self.variance) / 2
        weights = np.exp(log_weights - log_sum(log_weights))
        keep = weights > 1e-4 * (1 - level)
        sds = np.sqrt(self.variance[keep])
        return weights[keep] / weights[keep].sum(), self.coefficient[keep], sds

    def plausible(self, level: float) -> Estimate:
        """Return the likeliest coefficient, and the range of those 1 − ``level`` as likely."""
        weights, means, sds = self._mixture(level)
        heaviest = weights.argmax()
        # Fine steps near the likeliest value, and ever coarser ones away from it.
        reach = np.arcsinh((np.abs(means - means[heaviest]) + 4 * sds).max() / sds[heaviest])
        grid = means[heaviest] + sds[heaviest] * np.sinh(np.linspace(-reach, reach, 81))
        likelihood = np.exp(-0.5 * ((grid[:, None] - means) / sds) ** 2) @ (weights / sds)
        likely = np.flatnonzero(likelihood >= (1 - level) * likelihood.max())
        low, high = grid[np.clip([likely[0] - 1, likely[-1] + 1], 0, len(grid) - 1)]
        return Estimate(float(grid[likelihood.argmax()]), float(low), float(high))

    def estimate(self, level: float) -> Estimate:
        """Return the coefficient's posterior median and central interval, under a flat prior."""
        weights, means, sds = self._mixture(level)
        chances = np.array([1 / 2, (1 - level) / 2, (1 + level) / 2])
        # Each quantile of a mixture lies between those of its parts.
        quantiles = means + sds * ndtri(chances)[:, None]
        low, high = quantiles.min(axis=1), quantiles.max(axis=1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            below = ndtr((middle[:, None] - means) / sds) @ weights < chances
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return Estimate(*((low + high) / 2).tolist())


def log_sum(logs: Floats) -> float:
    """Return log Σ exp; SciPy's checks would cost more than the sum."""
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum()))
