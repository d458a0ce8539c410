"""A kernel that theorykit does not have, written as a user would write it."""

from dataclasses import dataclass

import numpy as np

import theorykit as tk


@dataclass(frozen=True)
class PoweredExponential(tk.Kernel):
    """The covariance exp(−(r/length_scale)^power), for a power of at most 2."""

    power: float
    length_scale: float = 1.0

    def covariance(self, r):
        return np.exp(-((r / self.length_scale) ** self.power))
