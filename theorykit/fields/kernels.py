"""Isotropic covariance kernels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError

#: Lengths ℓ and weights w of a sum Σ w·exp(−r²/2ℓ²).
Mixture: TypeAlias = tuple[Floats, Floats]

_FLAT = 1e9  # a Gaussian this many times longer than the distances is a constant


class Kernel(ABC):
    """A covariance that depends on distance alone. Call it on distances; add two with ``+``."""

    @abstractmethod
    def _at(self, r: Floats) -> Floats: ...

    def __call__(self, r: ArrayLike) -> Floats:
        """Return the covariance at distances ``r``."""
        r = arguments.floats("r", r)
        if not (r >= 0).all():
            raise InputError(f"distances must be zero or positive, got {r[~(r >= 0)].flat[0]}")
        return self._at(r)

    @property
    def decay(self) -> float | None:
        """The θ with k(r) ≍ r^(−θ) far away: infinite if it falls faster, None if not known."""
        return math.inf

    def check_dim(self, dim: int) -> None:
        """Raise if it is no covariance in this many dimensions."""
        return

    def isotropic(self, sites: Any) -> "tuple[Kernel, Any]":
        """Return a kernel of plain distance, and sites on which it gives the same covariances."""
        return self, sites

    def long_range_part(self, shortest: float) -> Mixture:
        """Return the components longer than ``shortest``, of the kernel as a mixture of Gaussians.

        What is left is again a covariance, and one that dies out within a few such lengths.
        """
        return np.zeros(0), np.zeros(0)

    def __add__(self, other: Any) -> "Kernel":
        return Sum(self, as_kernel(other))

    def _positive(self, **limits: float) -> None:
        for name, most in limits.items():
            vars(self)[name] = arguments.positive(name, getattr(self, name), most=most)


def gamma_mixture(shape: float, low: float, high: float) -> tuple[Floats, Floats]:
    """Return the nodes in [low, high] of a trapezoidal rule for Gamma(shape), and their weights."""
    step = 0.2 / math.sqrt(max(shape / 5, 1))
    t = np.arange(math.log(low), math.log(min(high, 2 * shape + 100)), step)
    return np.exp(t), step * np.exp(shape * t - np.exp(t) - special.gammaln(shape))


@dataclass(frozen=True)
class SquaredExponential(Kernel):
    """The covariance variance · exp(−r²/(2·length_scale²))."""

    length_scale: float = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._positive(length_scale=math.inf, variance=math.inf)

    def _at(self, r: Floats) -> Floats:
        return self.variance * np.exp(-0.5 * (r / self.length_scale) ** 2)

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`."""
        count = int(self.length_scale >= shortest)
        return np.full(count, self.length_scale), np.full(count, self.variance)


@dataclass(frozen=True)
class Cauchy(Kernel):
    """The long-memory covariance variance · (1 + (r/length_scale)^shape)^(−theta/shape).

    It falls like r^(−theta). ``shape``, up to 2, sets its roughness near zero.

    Examples
    --------
    >>> Cauchy(theta=0.5)([0, 3])
    array([1. , 0.5])
    """

    theta: float
    length_scale: float = 1.0
    variance: float = 1.0
    shape: float = 1.0

    def __post_init__(self) -> None:
        self._positive(theta=100, length_scale=math.inf, variance=math.inf, shape=2)

    @property
    def decay(self) -> float:
        """See `Kernel.decay`."""
        return self.theta

    def _at(self, r: Floats) -> Floats:
        return self.variance * (1 + (r / self.length_scale) ** self.shape) ** (
            -self.theta / self.shape
        )

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`. Here k = ∫ exp(−s·(r/length_scale)²) m(s) ds."""
        high = (self.length_scale / shortest) ** 2 / 2
        if self.shape == 2:
            s, weights = gamma_mixture(self.theta / 2, min(high, 1) / _FLAT**2, high)
        else:  # m is an inverse Laplace transform: an integral along the cut at negative r²
            s = np.exp(np.arange(math.log(min(high, 1) / _FLAT**2), math.log(high), 0.2))
            step = min(0.2, 0.4 * (2 - self.shape) / self.shape + 0.002)
            u = np.exp(np.arange(-math.log(max(high, 1)) - 40, math.log(50 / s[0]), step))
            cut = (1 + (u * (-1 + 0j)) ** (self.shape / 2)) ** (-self.theta / self.shape)
            weights = 0.2 * s * (np.exp(-np.outer(s, u)) @ (-cut.imag * u)) * step / math.pi
        return self.length_scale / np.sqrt(2 * s), self.variance * np.maximum(weights, 0)


@dataclass(frozen=True)
class FractionalGaussianNoise(Kernel):
    """Increments over one ``step`` of a fractional Brownian motion, on a line.

    It falls like r^(−θ) with θ = 2 − 2·hurst: long memory for ``hurst`` above a half.
    """

    hurst: float
    step: float = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._positive(hurst=0.999, step=math.inf, variance=math.inf)

    @property
    def decay(self) -> float:
        """See `Kernel.decay`."""
        return math.inf if self.hurst == 0.5 else round(2 - 2 * self.hurst, 12)

    def check_dim(self, dim: int) -> None:
        """See `Kernel.check_dim`."""
        if dim > 1:
            raise InputError(f"fractional Gaussian noise needs sites on a line, got {dim} axes")

    def _at(self, r: Floats) -> Floats:
        h, p = r / self.step, 2 * self.hurst
        near, far = np.minimum(h, 8), np.maximum(h, 8)
        direct = ((near + 1) ** p + np.abs(near - 1) ** p) / 2 - near**p
        # That second difference cancels far away, where its binomial series converges at once.
        series = np.polyval(special.binom(p, np.arange(18, 0, -2)), far**-2) * far ** (p - 2)
        return self.variance * np.where(h < 8, direct, series)


@dataclass(frozen=True, repr=False)
class Sum(Kernel):
    """The covariance of the sum of two independent fields."""

    first: Kernel
    second: Kernel

    def _at(self, r: Floats) -> Floats:
        return self.first._at(r) + self.second._at(r)

    @property
    def decay(self) -> float | None:
        """See `Kernel.decay`."""
        a, b = self.first.decay, self.second.decay
        return None if a is None or b is None else min(a, b)

    def check_dim(self, dim: int) -> None:
        """See `Kernel.check_dim`."""
        self.first.check_dim(dim)
        self.second.check_dim(dim)

    def isotropic(self, sites: Any) -> tuple[Kernel, Any]:
        """See `Kernel.isotropic`."""
        if any(part.isotropic(sites)[0] is not part for part in (self.first, self.second)):
            raise InputError(f"the terms of a sum must depend on plain distance, got {self!r}")
        return self, sites

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`."""
        (a, v), (b, w) = (part.long_range_part(shortest) for part in (self.first, self.second))
        return np.append(a, b), np.append(v, w)

    def __repr__(self) -> str:
        return f"{self.first!r} + {self.second!r}"


@dataclass(frozen=True, repr=False)
class _Own(Kernel):
    function: Callable[[Floats], ArrayLike]

    def _at(self, r: Floats) -> Floats:
        flat = r.flatten()
        return arguments.vector("the kernel's values", self.function(flat), len(flat)).reshape(
            r.shape
        )

    @property
    def decay(self) -> None:
        return None

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", "kernel").replace("<lambda>", "kernel")


def as_kernel(kernel: Any) -> Kernel:
    """Accept one of our kernels, or any vectorised function of distance."""
    if isinstance(kernel, Kernel):
        return kernel
    if not callable(kernel) or isinstance(kernel, type) or hasattr(kernel, "diag"):
        raise InputTypeError(
            f"kernel must be like tk.Matern(), or a function of distance, got {kernel!r:.80}"
        )
    return _Own(kernel)


def recipe(kernel: Kernel) -> str:
    """Return the code that builds a kernel."""
    if isinstance(kernel, Sum):
        return f"{recipe(kernel.first)} + {recipe(kernel.second)}"
    return repr(kernel) if isinstance(kernel, _Own) else f"tk.{kernel!r}"
