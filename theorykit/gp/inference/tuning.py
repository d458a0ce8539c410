"""The ways to set a Gaussian process's parameters: one type for each value of ``tune``."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.fields.matern import Matern
from theorykit.gp.inference.space import Domain, HyperpriorSpace, SearchSpace, clip_g


@dataclass(frozen=True)
class Tuning(ABC):
    """Which of a kernel's parameters are learned, and how.

    Attributes
    ----------
    kernel
        The values of what is not learned.
    noise_variance
        As fixed, or None if it is learned.
    """

    kernel: Matern
    noise_variance: float | None

    @abstractmethod
    def space(self, sites: Floats, mean_square: float) -> SearchSpace:
        """Return where to search, for a response with this mean square about its trend."""

    @property
    def anisotropic(self) -> bool:
        """Whether each axis has a length scale of its own."""
        return isinstance(self.kernel.length_scale, tuple)

    @property
    def needs_gradients(self) -> bool:
        """Whether it learns more than a lattice can: ν, or several length scales."""
        return False

    def stretch(self, sites: Floats) -> Floats | float:
        """Return what to multiply the axes by, in judging nearness before any search."""
        return 1.0

    def _domain(self, sites: Floats) -> Domain:
        sides = np.ptp(sites, axis=0)
        if self.anisotropic:
            extents = tuple(np.where(sides > 0, sides, 1).tolist())
        else:
            extents = (float(sides.max()) or 1.0,)
        return Domain(n=len(sites), dim=max(int((sides > 0).sum()), 1), extents=extents)

    def _g_start(self, mean_square: float, variance: float) -> float:
        """Guess g. It is rounded to a power of two, so that responses stand on one lattice."""
        noise = self.noise_variance or mean_square / 4
        return 2.0 ** round(math.log2(clip_g(noise / variance)))


@dataclass(frozen=True)
class Fixed(Tuning):
    """``tune=False``: the length scale and the variance are the kernel's."""

    def stretch(self, sites: Floats) -> Floats | float:
        """See `Tuning.stretch`."""
        return np.array(self.kernel.taus) if self.anisotropic else 1.0

    def space(self, sites: Floats, mean_square: float) -> SearchSpace:
        """See `Tuning.space`."""
        return SearchSpace(
            domain=self._domain(sites),
            nu=self.kernel.nu,
            tau=self.kernel.taus,
            variance=self.kernel.variance,
            noise=self.noise_variance,
            g_start=self._g_start(mean_square, variance=self.kernel.variance),
        )


@dataclass(frozen=True, kw_only=True)
class EmpiricalBayes(Tuning):
    """``tune=True``: the length scale and the variance maximise the marginal likelihood.

    Attributes
    ----------
    per_axis
        Whether to learn a length scale for each axis, even if the kernel has only one.
    largest_nu
        The upper limit of ν if that is learned too, and otherwise None.
    """

    per_axis: bool = False
    largest_nu: float | None = None

    @property
    def anisotropic(self) -> bool:
        """See `Tuning.anisotropic`."""
        return self.per_axis or super().anisotropic

    @property
    def needs_gradients(self) -> bool:
        """See `Tuning.needs_gradients`."""
        return self.anisotropic or self.largest_nu is not None

    def stretch(self, sites: Floats) -> Floats | float:
        """See `Tuning.stretch`."""
        return 1 / np.array(self._domain(sites).extents) if self.anisotropic else 1.0

    def space(self, sites: Floats, mean_square: float) -> SearchSpace:
        """See `Tuning.space`."""
        return SearchSpace(
            domain=self._domain(sites),
            nu=self.kernel.nu,
            noise=self.noise_variance,
            largest_nu=self.largest_nu,
            g_start=self._g_start(mean_square, variance=mean_square),
        )


@dataclass(frozen=True, kw_only=True)
class TheoremScale(Tuning):
    """``tune="theory"``: τ is the τₙ of Szabó (2025), over the longest side of the sites' box.

    Attributes
    ----------
    beta
        The truth's smoothness.
    variance
        The prior variance, or None for that of the response.
    """

    beta: float
    variance: float | None = None

    def space(self, sites: Floats, mean_square: float) -> SearchSpace:
        """See `Tuning.space`."""
        domain = self._domain(sites)
        tau = theorem_tau(domain.n, nu=self.kernel.nu, beta=self.beta, dim=domain.dim)
        return SearchSpace(
            domain=domain,
            nu=self.kernel.nu,
            tau=(tau / domain.extents[0],),
            variance=self.variance or mean_square,
            noise=self.noise_variance,
            g_start=self._g_start(mean_square, variance=mean_square),
        )


@dataclass(frozen=True, kw_only=True)
class Hyperprior(Tuning):
    """``tune="hyperprior"``: τ is averaged over its posterior.

    Attributes
    ----------
    variance
        The prior variance, or None for that of the response.
    """

    variance: float | None = None

    def space(self, sites: Floats, mean_square: float) -> SearchSpace:
        """See `Tuning.space`."""
        return HyperpriorSpace(
            domain=self._domain(sites),
            nu=self.kernel.nu,
            variance=self.variance or mean_square,
            noise=self.noise_variance,
            g_start=self._g_start(mean_square, variance=mean_square),
        )


def theorem_tau(n: int, nu: float, beta: float, dim: int) -> float:
    """Return the τₙ = n^((α − β)/(α(2β + d))) of Szabó (2025), with α = ν.

    Examples
    --------
    >>> theorem_tau(1024, nu=2.5, beta=1.5, dim=1)
    2.0
    """
    return float(n ** ((nu - beta) / (nu * (2 * beta + dim))))
