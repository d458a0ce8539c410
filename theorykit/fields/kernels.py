"""Isotropic covariance kernels: the base class, sums, and the simpler built-in ones."""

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
    """A covariance that depends on distance alone. Call it on distances; add two with ``+``.

    For a kernel of your own, subclass this and write `covariance`. The rest is optional, and
    assumes nothing of the kernel unless it is overridden.

    Examples
    --------
    >>> class Exponential(Kernel):
    ...     def covariance(self, r):
    ...         return np.exp(-r)
    >>> Exponential()([0, 1]).round(4)
    array([1.    , 0.3679])
    """

    @abstractmethod
    def covariance(self, r: Floats) -> Floats:
        """Return the covariance at each of an array of distances, none of them negative."""

    def __call__(self, r: ArrayLike) -> Floats:
        """Return the covariance at distances ``r``, in the shape of ``r``."""
        r = arguments.floats("r", r)
        if not (r >= 0).all():
            raise InputError(f"distances must be zero or positive, got {r[~(r >= 0)].flat[0]}")
        return self._values(r)

    def _values(self, r: Floats) -> Floats:
        """Give `covariance` a flat copy of the distances, and check what it returns."""
        values = self.covariance(r.flatten())
        values = arguments.floats("the kernel's values", values)
        if values.size == r.size and not np.isfinite(values).all():
            place = r.flat[int(np.isfinite(values).argmin())]
            raise InputError(f"the kernel's values are NaN or infinite, as at distance {place:g}")
        return arguments.vector("the kernel's values", values, r.size).reshape(r.shape)

    def check_dim(self, dim: int) -> None:
        """Raise if it is known to be no covariance in this many dimensions.

        By default nothing is known, and its matrices are tested wherever they are used.
        """
        return

    def isotropic(self, sites: Any) -> "tuple[Kernel, Any]":
        """Return a kernel of plain distance, and sites on which it gives the same covariances."""
        return self, sites

    def long_range_part(self, shortest: float) -> Mixture:
        """Return the components longer than ``shortest``, of the kernel as a mixture of Gaussians.

        What is left should be a covariance that dies out within a few such lengths. This only
        speeds up `sample_field`, which tests what is left. By default there are no components.
        """
        return np.zeros(0), np.zeros(0)

    def __add__(self, other: Any) -> "Kernel":
        return Sum(self, as_kernel(other))

    def __repr__(self) -> str:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        shown = ", ".join(f"{name}={value!r}" for name, value in public.items())
        return f"{type(self).__name__}({shown})"


class BuiltInKernel(Kernel):
    """One of theorykit's kernels: known to be a continuous covariance."""

    @property
    def decay(self) -> float:
        """The θ with k(r) ≍ r^(−θ) far away, or infinity if it falls faster than any power."""
        return math.inf

    def __init_subclass__(cls) -> None:
        """Refuse a new formula under an old name: fast paths go by a built-in kernel's type."""
        if "covariance" in vars(cls) and BuiltInKernel not in cls.__bases__:
            raise InputTypeError(
                f"{cls.__name__} cannot override the covariance of a built-in kernel; "
                "subclass tk.Kernel, and call the built-in one from there"
            )

    def _values(self, r: Floats) -> Floats:
        return self.covariance(r)

    def _check_positive(self, name: str, most: float = math.inf) -> None:
        """Check a parameter of a frozen dataclass, and store it as a float."""
        vars(self)[name] = arguments.positive(name, getattr(self, name), most=most)


def gamma_mixture(shape: float, low: float, high: float) -> tuple[Floats, Floats]:
    """Return the nodes in [low, high] of a trapezoidal rule for Gamma(shape), and their weights."""
    step = 0.2 / math.sqrt(max(shape / 5, 1))
    t = np.arange(math.log(low), math.log(min(high, 2 * shape + 100)), step)
    return np.exp(t), step * np.exp(shape * t - np.exp(t) - special.gammaln(shape))


@dataclass(frozen=True)
class SquaredExponential(BuiltInKernel):
    """The covariance variance · exp(−r²/(2·length_scale²)).

    Parameters
    ----------
    length_scale
        The distance at which the correlation is exp(−½).
    variance
        The value at distance zero.
    """

    length_scale: float = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._check_positive("length_scale")
        self._check_positive("variance")

    def covariance(self, r: Floats) -> Floats:
        """See `Kernel.covariance`."""
        return self.variance * np.exp(-0.5 * (r / self.length_scale) ** 2)

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`."""
        if self.length_scale < shortest:
            return super().long_range_part(shortest)
        return np.array([self.length_scale]), np.array([self.variance])


@dataclass(frozen=True)
class Cauchy(BuiltInKernel):
    """The long-memory covariance variance · (1 + (r/length_scale)^shape)^(−theta/shape).

    Parameters
    ----------
    theta
        It falls like r^(−theta). At most 100.
    length_scale
        The distance beyond which that power law sets in.
    variance
        The value at distance zero.
    shape
        The smoothness near zero, at most 2.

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
        self._check_positive("theta", most=100)
        self._check_positive("length_scale")
        self._check_positive("variance")
        self._check_positive("shape", most=2)

    @property
    def decay(self) -> float:
        """See `BuiltInKernel.decay`."""
        return self.theta

    def covariance(self, r: Floats) -> Floats:
        """See `Kernel.covariance`."""
        power = -self.theta / self.shape
        return self.variance * (1 + (r / self.length_scale) ** self.shape) ** power

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`. Here k = ∫ exp(−s·(r/length_scale)²) m(s) ds."""
        high = (self.length_scale / shortest) ** 2 / 2
        low = min(high, 1) / _FLAT**2
        if self.shape == 2:
            s, weights = gamma_mixture(self.theta / 2, low, high)
        else:  # m is an inverse Laplace transform: an integral along the cut at negative r²
            s = np.exp(np.arange(math.log(low), math.log(high), 0.2))
            step = min(0.2, 0.4 * (2 - self.shape) / self.shape + 0.002)
            u = np.exp(np.arange(-math.log(max(high, 1)) - 40, math.log(50 / s[0]), step))
            cut = (1 + (u * (-1 + 0j)) ** (self.shape / 2)) ** (-self.theta / self.shape)
            weights = 0.2 * s * (np.exp(-np.outer(s, u)) @ (-cut.imag * u)) * step / math.pi
        return self.length_scale / np.sqrt(2 * s), self.variance * np.maximum(weights, 0)


@dataclass(frozen=True)
class FractionalGaussianNoise(BuiltInKernel):
    """The covariance of the increments of a fractional Brownian motion, on a line.

    Parameters
    ----------
    hurst
        The Hurst index, at most 0.999. The covariance falls like r^(−θ) with θ = 2 − 2·hurst,
        which is long memory for an index above a half.
    step
        The distance over which each increment is taken.
    variance
        The value at distance zero.
    """

    hurst: float
    step: float = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        self._check_positive("hurst", most=0.999)
        self._check_positive("step")
        self._check_positive("variance")

    @property
    def decay(self) -> float:
        """See `BuiltInKernel.decay`."""
        return math.inf if self.hurst == 0.5 else round(2 - 2 * self.hurst, 12)

    def check_dim(self, dim: int) -> None:
        """See `Kernel.check_dim`."""
        if dim > 1:
            raise InputError(f"fractional Gaussian noise needs sites on a line, got {dim} axes")

    def covariance(self, r: Floats) -> Floats:
        """See `Kernel.covariance`."""
        h = r / self.step
        p = 2 * self.hurst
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

    def covariance(self, r: Floats) -> Floats:
        """See `Kernel.covariance`."""
        return self.first._values(r) + self.second._values(r)

    def _values(self, r: Floats) -> Floats:
        return self.covariance(r)  # each term checks its own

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
        lengths, weights = self.first.long_range_part(shortest)
        more_lengths, more_weights = self.second.long_range_part(shortest)
        return np.append(lengths, more_lengths), np.append(weights, more_weights)

    def __repr__(self) -> str:
        return f"{self.first!r} + {self.second!r}"


@dataclass(frozen=True, repr=False)
class _FromFunction(Kernel):
    """A plain function of distance, as a kernel."""

    function: Callable[[Floats], Floats]

    def covariance(self, r: Floats) -> Floats:
        return self.function(r)

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", "kernel").replace("<lambda>", "kernel")


def takes_points(kernel: object) -> bool:
    """Tell whether this is a kernel in scikit-learn's style, called on points and not distances."""
    return hasattr(kernel, "diag") and not isinstance(kernel, Kernel)


def as_kernel(kernel: Any) -> Kernel:
    """Accept a `Kernel`, or any vectorised function of distance."""
    if isinstance(kernel, Kernel):
        return kernel
    if not callable(kernel) or isinstance(kernel, type) or takes_points(kernel):
        raise InputTypeError(
            f"kernel must be like tk.Matern(), or a function of distance, got {kernel!r:.80}"
        )
    return _FromFunction(kernel)


def is_built_in(kernel: Kernel) -> bool:
    """Tell whether a kernel is made of built-in ones alone, and so needs no testing."""
    if isinstance(kernel, Sum):
        return is_built_in(kernel.first) and is_built_in(kernel.second)
    return isinstance(kernel, BuiltInKernel)


def decay_of(kernel: Kernel, *, unit: float) -> float | None:
    """Return the θ with k(r) ≍ r^(−θ) far away; None if a user's kernel does not show it.

    A small, slow tail rules the spectrum only on grids that nobody could afford. So a user's kernel
    is read at 10⁹ to 10¹² times ``unit``.
    """
    if isinstance(kernel, BuiltInKernel):
        return kernel.decay
    if isinstance(kernel, Sum):
        first, second = (decay_of(term, unit=unit) for term in (kernel.first, kernel.second))
        return None if first is None or second is None else min(first, second)
    octave = unit * np.geomspace(1, 2, 64)  # of which the largest value, in case it oscillates
    try:
        with np.errstate(all="ignore"):
            near, far = (float(np.abs(kernel(start * octave)).max()) for start in (1e9, 1e12))
    except (ArithmeticError, ValueError):  # it overflows there, or is only a table
        return None
    if far == 0:
        return math.inf
    decay = math.log(max(near / far, 1), 1e3)
    is_round_off = decay < 1 and far < 1e-14 * float(kernel(0))
    return None if is_round_off else round(decay, 3)


def recipe(kernel: Kernel) -> str:
    """Return the code that builds a kernel. A user's own class or function goes by its name."""
    if isinstance(kernel, Sum):
        return f"{recipe(kernel.first)} + {recipe(kernel.second)}"
    if isinstance(kernel, BuiltInKernel):
        return f"tk.{kernel!r}"
    return repr(kernel)
