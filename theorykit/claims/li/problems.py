"""Least-squares problems whose risk is known exactly, or is cheap to simulate."""

import math

import numpy as np
from scipy.special import ndtr, zeta

from theorykit.core.arguments import Floats
from theorykit.fields.dense import square_root
from theorykit.fields.spectrum import spectrum

#: The entries of a problem that describe Γ, as the bounds name them.
SPECTRUM = ("n", "trace", "trace_sq", "lambda_max")
#: How a claim describes the problem of `constants_risk`.
CONSTANTS = (
    "With f₀ = 0, σ = F = ε = 1 and a class of constants, the risk of least squares is exact."
)


def common_shock(n: int, shared: float, own: float = 0.0) -> dict[str, float]:
    """Describe Γ = shared·11′ + own·I with unit white noise, as a case for `check_bound`.

    The entries are those of `SPECTRUM`, and ``spread``, the variance of ȳ.
    """
    lambda_max = n * shared + own
    return {
        "n": n,
        "trace": n * (shared + own),
        "trace_sq": lambda_max**2 + (n - 1) * own**2,
        "lambda_max": lambda_max,
        "spread": (lambda_max + 1) / n,
    }


def long_memory(n: int, theta: float) -> dict[str, float]:
    """Describe Γ = (1 + lag)^(−θ) as `common_shock` does. The largest row sum stands for λ_max."""

    def power_sum(p: float, count: int) -> float:
        """Return Σ j^(−p) up to a large count, by Euler–Maclaurin."""
        return float(zeta(p) + count**-p * (count / (1 - p) + 0.5 - p / (12 * count)))

    def matrix_sum(p: float) -> float:
        """Return the sum of all n² entries (1 + lag)^(−p)."""
        return 2 * ((n + 1) * power_sum(p, n) - power_sum(p - 1, n)) - n

    return {
        "n": n,
        "trace": n,
        "trace_sq": matrix_sum(2 * theta),
        "lambda_max": 2 * power_sum(theta, n // 2 + 1) - 1,
        "spread": (matrix_sum(theta) + n) / n**2,
    }


def constants_risk(spread: float, level: float = 0.0) -> float:
    """Return the risk at f₀ = 0 of the constant nearest ȳ, among {0, ±level} or else in [−1, 1]."""
    if level:
        return float(2 * level**2 * ndtr(-level / (2 * math.sqrt(spread))))
    z = 1 / math.sqrt(spread)
    inside = 1 - 2 * ndtr(-z) - z * math.sqrt(2 / math.pi) * math.exp(-(z**2) / 2)
    return float(spread * inside + 2 * ndtr(-z))


class FiniteClass:
    """A random problem: a covariance, a few functions bounded by one, and a truth near them.

    Attributes
    ----------
    kind, spectrum
        The form of the field's covariance Γ, in words, and its spectrum.
    sigma
        The standard deviation of the white noise.
    count, members
        The number of functions in the class, and their values, a row for each.
    truth, approx
        The true mean, and the least squared error of a member.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        n = int(rng.integers(20, 200))
        count = int(rng.integers(2, 60))
        strength = 10 ** rng.uniform(-3, 0.5)
        length_scale = n * 10 ** rng.uniform(-2, 0)
        theta = rng.uniform(0.1, 1)
        factors = rng.standard_normal((n, 3))
        lags = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
        covariances = {
            "common shock": np.ones((n, n)),
            "exponential": np.exp(-lags / length_scale),
            "long memory": (1.0 + lags) ** -theta,
            "low rank": factors @ factors.T / 3,
        }
        self.kind = str(rng.choice(list(covariances)))
        self._root = square_root(strength * covariances[self.kind])
        self.spectrum = spectrum(strength * covariances[self.kind], leading=n)
        self.sigma = 10 ** rng.uniform(-2, 0)
        self.count = count
        # Functions that look like the noise are the ones that it can pass for.
        members = rng.uniform(0, 2) * self._noise(rng, count) * rng.random((count, 1))
        self.members = np.vstack([np.zeros(n), members[1:].clip(-1, 1)])
        self.truth = rng.choice([0, 0.3]) * self.members[-1]
        self._errors = ((self.members - self.truth) ** 2).mean(axis=1)
        self.approx = float(self._errors.min())

    def _noise(self, rng: np.random.Generator, count: int) -> Floats:
        field = rng.standard_normal((count, self._root.shape[1])) @ self._root.T
        return np.asarray(field + self.sigma * rng.standard_normal(field.shape))

    def losses(self, rng: np.random.Generator, count: int = 400) -> Floats:
        """Draw the loss of least squares."""
        y = self.truth + self._noise(rng, count)
        nearest = np.argmin((self.members**2).sum(axis=1) - 2 * y @ self.members.T, axis=1)
        return np.asarray(self._errors[nearest])
