"""Least-squares problems whose risk is known exactly, or is cheap to simulate."""

import math

import numpy as np
from scipy.special import ndtr, zeta

from theorykit.core.arguments import Floats
from theorykit.fields.dense import square_root
from theorykit.fields.spectrum import spectrum


def common_shock(n: int, shared: float, own: float = 0.0) -> dict[str, float]:
    """Describe Γ = shared·11′ + own·I with unit white noise; ``spread`` is the variance of ȳ."""
    top = n * shared + own
    return {
        "n": n, "trace": n * (shared + own), "trace_sq": top**2 + (n - 1) * own**2,
        "lambda_max": top, "spread": (top + 1) / n,
    }  # fmt: skip


def long_memory(n: int, theta: float) -> dict[str, float]:
    """Describe Γ = (1 + lag)^(−θ) likewise. Its λ_max is bounded by the largest row sum."""

    def partial(p: float, count: int) -> float:  # Σ j^(−p) up to a large count, by Euler–Maclaurin
        return float(zeta(p) + count**-p * (count / (1 - p) + 0.5 - p / (12 * count)))

    def entries(p: float) -> float:
        return 2 * ((n + 1) * partial(p, n) - partial(p - 1, n)) - n

    return {
        "n": n, "trace": n, "trace_sq": entries(2 * theta),
        "lambda_max": 2 * partial(theta, n // 2 + 1) - 1, "spread": (entries(theta) + n) / n**2,
    }  # fmt: skip


def constants_risk(spread: float, level: float = 0.0) -> float:
    """Return the risk at f₀ = 0 of the constant nearest ȳ, among {0, ±level} or else in [−1, 1]."""
    if level:
        return float(2 * level**2 * ndtr(-level / (2 * math.sqrt(spread))))
    z = 1 / math.sqrt(spread)
    inside = 1 - 2 * ndtr(-z) - z * math.sqrt(2 / math.pi) * math.exp(-(z**2) / 2)
    return float(spread * inside + 2 * ndtr(-z))


class FiniteClass:
    """A random problem: a covariance, a few functions bounded by one, and a truth near them."""

    def __init__(self, rng: np.random.Generator) -> None:
        n, count = int(rng.integers(20, 200)), int(rng.integers(2, 60))
        lags = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
        strength = 10 ** rng.uniform(-3, 0.5)
        covariances = {
            "common shock": np.ones((n, n)),
            "exponential": np.exp(-lags / (n * 10 ** rng.uniform(-2, 0))),
            "long memory": (1.0 + lags) ** -rng.uniform(0.1, 1),
            "low rank": (factors := rng.standard_normal((n, 3))) @ factors.T / 3,
        }
        self.kind = str(rng.choice(list(covariances)))
        self._root = square_root(strength * covariances[self.kind])
        self.spectrum = spectrum(strength * covariances[self.kind], leading=n)
        self.sigma, self.count = 10 ** rng.uniform(-2, 0), count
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
