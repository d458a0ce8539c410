"""How heavy the tail of some draws is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from theorykit.core.arguments import Floats

FEWEST = 5  # draws in a tail from which anything is estimated


@dataclass(frozen=True)
class Tail:
    """The largest ``count`` draws, which exceed ``threshold``, as a power law.

    ``index`` is Hill's estimate of ξ in P(X > x) ≈ x^(−1/ξ). The variance is infinite from ξ = ½,
    and the mean from ξ = 1.
    """

    index: float
    threshold: float
    count: int

    @classmethod
    def of(cls, positive: Floats, count: int) -> "Tail":
        """Fit the largest ``count`` of some positive draws."""
        threshold, *largest = np.sort(np.partition(positive, -count - 1)[-count - 1 :])
        index = np.mean(np.log(largest) - np.log(threshold))
        return cls(float(index), float(threshold), count)

    def largest_index(self, error_rate: float) -> float:
        """Return an upper confidence limit for ξ, which is exact for a Pareto law."""
        return self.index * self.count / float(gammaincinv(self.count, error_rate))


def tail_count(draws: int) -> int:
    """Return how many of so many draws make up the tail."""
    return round(1.5 * math.sqrt(draws))
