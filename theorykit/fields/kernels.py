"""Isotropic covariance kernels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorykit.core import arguments
from theorykit.core.arguments import Floats

MAX_NU = 1000


@dataclass(frozen=True)
class Matern:
    """The Matérn covariance variance · 2^(1−ν)/Γ(ν) · z^ν·K_ν(z), z = √(2ν)·r/length_scale.

    Parameters
    ----------
    nu
        Smoothness ν (the slides' α).
    length_scale
        Li's range ρ. The slides' inverse length is ``tau``.
    variance
        The value at distance zero.

    Examples
    --------
    >>> Matern(nu=0.5, length_scale=2.0)([0.0, 2.0]).round(4)
    array([1.    , 0.3679])
    """

    nu: float = 1.5
    length_scale: float = 1.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(
            nu=arguments.positive("nu", self.nu, most=MAX_NU),
            length_scale=arguments.positive("length_scale", self.length_scale),
            variance=arguments.positive("variance", self.variance),
        )

    @classmethod
    def from_tau(cls, nu: float, tau: float, variance: float = 1.0) -> "Matern":
        """Build the kernel whose argument is z = τ·r, as in the slides and in GPDAG."""
        root = math.sqrt(2 * arguments.positive("nu", nu))
        return cls(nu, root / arguments.positive("tau", tau), variance)

    @property
    def tau(self) -> float:
        """The inverse length √(2ν)/length_scale."""
        return math.sqrt(2 * self.nu) / self.length_scale

    def __call__(self, r: ArrayLike) -> Floats:
        """Return the covariance at distances ``r``."""
        r = np.asarray(r, dtype=float)
        if not (r >= 0).all():
            raise ValueError(f"distances must be zero or positive, got {r[~(r >= 0)].flat[0]}")
        return self.variance * matern_correlation(self.nu, self.tau * r)


def matern_correlation(nu: float, z: Floats) -> Floats:
    """Return M_ν(z) = 2^(1−ν)/Γ(ν) · z^ν·K_ν(z).

    That product overflows for large ν, so climb from ν ≤ 2 with
    M_{ν+1} = M_ν + z²·M_{ν−1}/(4ν(ν−1)), whose terms are positive and at most one.
    """
    z = np.minimum(z, 1e4)
    steps = max(math.ceil(nu) - 2, 0)
    order = nu - steps
    current = _low_order(order, z)
    if steps:
        previous, square = _low_order(order - 1, z), z * z
        for v in order + np.arange(steps):
            previous, current = current, current + square * previous / (4 * v * (v - 1))
    return current


def _low_order(nu: float, z: Floats) -> Floats:
    if nu in (0.5, 1.5):
        return np.asarray(np.exp(-z) if nu == 0.5 else (1 + z) * np.exp(-z))
    with np.errstate(invalid="ignore"):
        value = 2 ** (1 - nu) / math.gamma(nu) * z**nu * special.kv(nu, z)
    return np.where(np.isfinite(value), np.minimum(value, 1), 1.0)
