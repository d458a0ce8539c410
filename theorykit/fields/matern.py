"""The Matérn kernel, at any smoothness and in anyone's parameterisation."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.fields.kernels import BuiltInKernel, Kernel, Mixture, gamma_mixture
from theorykit.fields.sites import Grid, on_sphere

MAX_NU = 1000

# Our length scale for each unit of theirs, by ν.
_RANGES: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(["li", "scikit-learn", "gpboost", "slides-density"], lambda nu: 1.0),
    "gpgp": lambda nu: math.sqrt(2 * nu),
    "gstools": lambda nu: math.sqrt(2),
}
_INVERSE_RANGES = ("slides", "gpdag")  # their scale is τ
_SOURCES = (*_RANGES, *_INVERSE_RANGES)


@dataclass(frozen=True, repr=False)
class Matern(BuiltInKernel):
    """The Matérn covariance variance · 2^(1−ν)/Γ(ν) · z^ν·K_ν(z), z = √(2ν)·r/length_scale.

    Parameters
    ----------
    nu
        Smoothness ν, at most 1000. Szabó (2025) calls it α.
    length_scale
        The range ρ of Li et al. (2023), or one for each axis. Szabó's inverse length is `tau`.
    variance
        The value at distance zero.
    metric
        With ``"lonlat"``, sites are longitudes and latitudes in degrees, and r is the chord through
        the Earth in kilometres. Distance along the surface would give no covariance for ν > ½.

    Examples
    --------
    >>> Matern(nu=0.5, length_scale=2.0)([0.0, 2.0]).round(4)
    array([1.    , 0.3679])
    """

    nu: float = 1.5
    length_scale: float | tuple[float, ...] = 1.0
    variance: float = 1.0
    metric: str = "euclidean"

    def __post_init__(self) -> None:
        self._check_positive("nu", most=MAX_NU)
        self._check_positive("variance")
        arguments.one_of("metric", self.metric, ("euclidean", "lonlat"))
        if np.ndim(self.length_scale) == 0:
            self._check_positive("length_scale")
            return
        scales = arguments.listed("length_scale", self.length_scale)
        if not scales or self.metric == "lonlat":
            raise InputError(f"length_scale must be one number here, got {self.length_scale!r}")
        vars(self)["length_scale"] = tuple(arguments.positive("length_scale", s) for s in scales)

    def __repr__(self) -> str:
        shown = f"nu={self.nu!r}, length_scale={self.length_scale!r}, variance={self.variance!r}"
        if self.metric != "euclidean":
            shown += f", metric={self.metric!r}"
        return f"Matern({shown})"

    @classmethod
    def from_tau(cls, nu: float, tau: float, variance: float = 1.0) -> "Matern":
        """Build the kernel whose argument is z = τ·r, as in Szabó (2025) and in GPDAG."""
        root = math.sqrt(2 * arguments.positive("nu", nu))
        return cls(nu, root / arguments.positive("tau", tau), variance)

    @classmethod
    def from_convention(
        cls, source: str, nu: float, scale: float, variance: float = 1.0
    ) -> "Matern":
        """Build the kernel that ``source`` means by its scale parameter.

        ================================================ ==========
        source                                           z
        ================================================ ==========
        li, scikit-learn, gpboost, slides-density        √(2ν)·r/s
        slides, gpdag                                    s·r
        gpgp                                             r/s
        gstools                                          √ν·r/s
        ================================================ ==========

        ``"slides"`` and ``"slides-density"`` are the covariance and the spectral density as Szabó
        (2025) prints them.
        """
        if arguments.one_of("source", source, _SOURCES) in _INVERSE_RANGES:
            return cls.from_tau(nu, scale, variance)
        factor = _RANGES[source](arguments.positive("nu", nu))
        return cls(nu, factor * arguments.positive("scale", scale), variance)

    def scale_in(self, source: str) -> float:
        """Return the scale parameter that ``source`` needs; see `from_convention`."""
        if arguments.one_of("source", source, _SOURCES) in _INVERSE_RANGES:
            return self.tau
        return self._length / _RANGES[source](self.nu)

    @property
    def tau(self) -> float:
        """The inverse length √(2ν)/length_scale."""
        return math.sqrt(2 * self.nu) / self._length

    @property
    def taus(self) -> tuple[float, ...]:
        """The inverse length of each axis, or the only one."""
        return tuple((math.sqrt(2 * self.nu) / np.atleast_1d(self.length_scale)).tolist())

    @property
    def _length(self) -> float:
        if isinstance(self.length_scale, tuple):
            raise InputError(f"this needs a kernel with one length scale, got {self!r}")
        return self.length_scale

    def embed(self, sites: Floats) -> Floats:
        """Return sites as points of the Euclidean space in which distance is measured."""
        dim = len(self.length_scale) if isinstance(self.length_scale, tuple) else sites.shape[1]
        if dim != sites.shape[1]:
            raise InputError(f"the kernel has {dim} length scales, the sites {sites.shape[1]} axes")
        return on_sphere(sites) if self.metric == "lonlat" else sites

    def isotropic(self, sites: Any) -> tuple[Kernel, Any]:
        """See `Kernel.isotropic`."""
        if self.metric == "euclidean" and not isinstance(self.length_scale, tuple):
            return self, sites
        points = sites.points if isinstance(sites, Grid) else arguments.points("sites", sites)
        return Matern(self.nu, 1.0, self.variance), self.embed(points) / self.length_scale

    def covariance(self, r: Floats) -> Floats:
        """See `Kernel.covariance`."""
        return self.variance * matern_correlation(self.nu, self.tau * r)

    def long_range_part(self, shortest: float) -> Mixture:
        """See `Kernel.long_range_part`. M_ν(z) = E exp(−z²/4G) for G ~ Gamma(ν)."""
        g, weights = gamma_mixture(self.nu, (self.tau * shortest) ** 2 / 2, math.inf)
        return np.sqrt(2 * g) / self.tau, self.variance * weights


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
        previous = _low_order(order - 1, z)
        square = z * z
        for v in order + np.arange(steps):
            previous, current = current, current + square * previous / (4 * v * (v - 1))
    return current


def _low_order(nu: float, z: Floats) -> Floats:
    if nu == 0.5:
        return np.asarray(np.exp(-z))
    if nu == 1.5:
        return np.asarray((1 + z) * np.exp(-z))
    with np.errstate(invalid="ignore"):
        value = 2 ** (1 - nu) / math.gamma(nu) * z**nu * special.kv(nu, z)
    return np.where(np.isfinite(value), np.minimum(value, 1), 1.0)
