"""The parameters that are fixed for one response, and the ranges in which to seek the rest."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats
from theorykit.gp.inference.likelihood import Atom, Fit
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.search import Point, Search, climb, spread

G_RANGE = (1e-10, 1e4)  # noise variance over prior variance
NU_RANGE = (0.1, 5.0)
_SHARE_RANGE = (1e-6, 1e8)  # one field's variance over the noise's
_EDGE = 1e-6  # a logarithm this near its limit has reached it


class Domain(NamedTuple):
    """The size of the data, which sets the length scales that are worth trying."""

    n: int
    dim: int
    extents: tuple[float, ...]  # for each τ, the side of the sites' box that it is measured against

    @property
    def aspect(self) -> Floats:
        """Each τ over the first, when all length scales are the same share of their extents."""
        return np.asarray(self.extents[0] / np.array(self.extents))


@dataclass(frozen=True, kw_only=True)
class SearchSpace:
    """Where to look for the most likely parameters.

    The data determine τ^(2ν)/g far better than τ or g. So a point (t, u) of the search's lattice
    moves log₂τ by t along that ridge, and log₂g by −u across it. With a fixed variance g is well
    determined, and t leaves it alone.

    Attributes
    ----------
    nu
        The smoothness, or where its search starts.
    tau, variance, noise
        The inverse lengths, s², and the noise variance: each as fixed, or None if it is learned.
    largest_nu
        The upper limit of ν, if that is learned.
    g_start
        The value of g at the lattice's origin.
    fields
        The number of fields if there are several, and otherwise 0. Each then has a τ and a
        variance of its own, and s² is the noise's.
    resolved_tau
        The upper limit of the first τ, if the sites must resolve the range. Then ν is held.
    """

    domain: Domain
    nu: float
    tau: tuple[float, ...] | None = None
    variance: float | None = None
    noise: float | None = None
    largest_nu: float | None = None
    g_start: float = 0.25
    fields: int = 0
    resolved_tau: float | None = None

    @property
    def splits_variance(self) -> bool:
        """Whether only the fitted range tells the field's variance from the noise's."""
        return self.tau is None and self.variance is None and self.noise is None

    @property
    def _fixed_g(self) -> float | None:
        if self.variance is None or self.noise is None:
            return None
        return self.noise / self.variance

    @property
    def _tau_range(self) -> tuple[float, float]:
        """From a length scale of 128 extents to one far below the spacing, or just resolved."""
        n, dim, extents = self.domain
        root = math.sqrt(2 * self.nu) / extents[0]
        high = root * 16 * n ** (1 / dim)
        return root / 128, min(high, self.resolved_tau or high)

    @property
    def _ridge(self) -> float:
        """The slope of log g on log τ along the lattice's first axis."""
        if self.variance or self.tau:
            return 0
        return min(2 * self.nu, 8)

    def shape(self, point: Point) -> Shape:
        """Return the shape at a point of the lattice."""
        t, u = point
        tau = self.tau
        if tau is None:
            low, high = self._tau_range
            tau = (min(max(low * 2 ** (10 + t), low), high),)  # extent/8 at t = 0
        g = self._fixed_g
        if g is None:
            g = clip_g(self.g_start * 2 ** (self._ridge * t - u))
        return Shape(self.nu, tau, g)

    def starts(self) -> list[Shape]:
        """Return a few shapes, of widely different scales, for a search with gradients."""
        shapes = [self._start((t, self._ridge * t + u)) for t in (-2, 0, 2, 4, 6) for u in (0, 5)]
        return list(dict.fromkeys(shapes))

    def _start(self, point: Point) -> Shape:
        """Give the shape at a point of the lattice a τ for each extent, and its shares."""
        shape = self.shape(point)
        tau = self.tau or tuple((shape.tau[0] * self.domain.aspect).tolist())
        if not self.fields:
            return Shape(self.nu, tau, shape.g)
        return Shape(self.nu, tau, g=1.0, shares=(1 / shape.g / self.fields,) * self.fields)

    def limits(self, shape: Shape) -> tuple[Floats, Floats]:
        """Return the least and greatest `Shape.logs`; they are equal for what is fixed."""
        extents = self.domain.extents
        tau_ranges = [[tau * extents[0] / extent for tau in self._tau_range] for extent in extents]
        share_ranges = [_SHARE_RANGE] * self.fields
        nu_range = (NU_RANGE[0], self.largest_nu or 1)
        ranges = np.log([*tau_ranges, *share_ranges, G_RANGE, nu_range])

        fixed = np.zeros(len(ranges), bool)
        fixed[: len(shape.tau)] = self.tau is not None
        fixed[-2] = self.fields > 0 or self._fixed_g is not None
        fixed[-1] = self.largest_nu is None or self.resolved_tau is not None
        low, high = np.where(fixed, shape.logs(), ranges.T)
        return low, high

    def free(self, shape: Shape) -> NDArray[np.bool_]:
        """Say which of `Shape.logs` are learned."""
        low, high = self.limits(shape)
        return low < high

    def amplitude(self, shape: Shape, fit: Fit) -> float:
        """Return s²: as fixed, as the fixed noise implies, or the most likely."""
        if self.variance is not None:
            return self.variance
        if self.noise is not None:
            return self.noise / shape.g
        return fit.quadratic / fit.n

    def atom(self, shape: Shape, fit: Fit, weight: float = 1.0) -> Atom:
        """Complete a shape with its s²."""
        return Atom(shape, self.amplitude(shape, fit), fit, weight)

    def objective(self, shape: Shape, fit: Fit) -> float:
        """Return what a search maximises: the log-likelihood."""
        return fit.log_likelihood(self.amplitude(shape, fit))

    def search(self, tol: float) -> Search:
        """Find the best point of the lattice."""
        scales = [0] if self.tau else [-2, 0, 2, 4]
        starts: list[Point] = [(t, self._ridge * t) for t in scales]
        t_step = 1 if self.tau is None else 0
        u_step = 2 if self._fixed_g is None else 0
        e_folds = np.array([1 / min(2 * self.nu, 8), 1]) / math.log(2)
        return climb(starts, [t_step, u_step], e_folds, tol)

    def limit_reached(self, shape: Shape) -> str | None:
        """Say which learned parameter, if any, ended on the edge of its range."""
        low, high = self.limits(shape)
        logs = shape.logs()
        at_low = logs - low < _EDGE
        at_high = high - logs < _EDGE
        reached = np.flatnonzero((low < high) & (at_low | at_high))
        if not len(reached):
            return None
        k = reached[0]
        if k < len(shape.tau):  # the inverse of a length scale
            if at_low[k]:
                return "a length scale reached its upper limit"
            if self.resolved_tau:
                return (
                    "a length scale is the shortest that the sites resolve; finer detail is noise"
                )
            return "a length scale reached its lower limit"
        if k == len(logs) - 2:
            return f"the ratio of noise to prior variance reached its limit of {shape.g:g}"
        name = "nu" if k == len(logs) - 1 else "a variance"
        side = "lower" if at_low[k] else "upper"
        return f"{name} reached its {side} limit"


class HyperpriorSpace(SearchSpace):
    """A space in which τ has a prior, so that a search returns its posterior."""

    def objective(self, shape: Shape, fit: Fit) -> float:
        """Add the log hyperprior of log τ, −½(nτ^(2ν))^(d/(2ν + d)).

        That is the exponent of the small-ball probability, and in d = 1 GPDAG's hyperprior.
        """
        n, dim, extents = self.domain
        log_size = math.log(n) + 2 * self.nu * math.log(shape.tau[0] * extents[0])
        return super().objective(shape, fit) - math.exp(log_size * dim / (2 * self.nu + dim)) / 2

    def search(self, tol: float) -> Search:
        """Find the mode, and then the posterior of τ at the mode's g."""
        [(mode, _)] = yield from super().search(tol)
        return (yield from spread(mode, direction=(1, 0)))


class Optimum(NamedTuple):
    """Where a search of a space ended: on one atom, or under a hyperprior on a mixture."""

    space: SearchSpace
    atoms: list[Atom]
    converged: bool = True

    @property
    def mode(self) -> Atom:
        """The most probable of the atoms."""
        return max(self.atoms, key=lambda atom: atom.weight)


def clip_g(g: float) -> float:
    """Bring a ratio of noise to prior variance within `G_RANGE`."""
    return min(max(g, G_RANGE[0]), G_RANGE[1])
