"""Choose a Matérn prior's scale, amplitude and noise for each response."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.gp.inference.likelihood import Fit, Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.search import Point, Search, climb, spread

G_RANGE = (1e-10, 1e4)  # noise variance over prior variance
NU_RANGE = (0.1, 5.0)


class Atom(NamedTuple):
    """One setting of the parameters, and its weight in a response's posterior."""

    shape: Shape
    variance: float
    weight: float
    fit: Fit


def theorem_tau(n: int, nu: float, beta: float, dim: int) -> float:
    """Return the slides' τₙ = n^((α − β)/(α(2β + d))), with α = ν.

    Examples
    --------
    >>> theorem_tau(1024, nu=2.5, beta=1.5, dim=1)
    2.0
    """
    return float(n ** ((nu - beta) / (nu * (2 * beta + dim))))


@dataclass(frozen=True)
class Prior:
    """The parameters that are fixed, None for those to learn, and a lattice for the search.

    The data determine τ^(2ν)/g far better than τ or g. So a point (t, u) of the lattice moves
    log₂τ by t along that ridge, and log₂g by −u across it. With a fixed variance g is well
    determined, and t leaves it alone.
    """

    nu: float
    dim: int
    n: int
    extents: tuple[float, ...]  # for each τ, the side of the sites' box that it is measured against
    tau: tuple[float, ...] | None
    variance: float | None
    noise: float | None
    hyperprior: bool
    g_start: float = 0.25
    largest_nu: float | None = None  # if ν is learned
    fields: int = 0  # if there are several, each with a τ and a variance, and s² is the noise's
    resolved_tau: float | None = None  # the largest first τ, if ranges must be resolved; ν is held

    @property
    def splits_variance(self) -> bool:
        """Whether only the fitted range tells the field's variance from the noise's."""
        return not (self.tau or self.variance or self.noise)

    @property
    def tau_range(self) -> tuple[float, float]:
        """From a length scale of 128 extents to one far below the spacing, or just resolved."""
        root = math.sqrt(2 * self.nu) / self.extents[0]
        high = root * 16 * self.n ** (1 / self.dim)
        return root / 128, min(high, self.resolved_tau or high)

    @property
    def _ridge(self) -> float:
        return 0 if self.variance or self.tau else min(2 * self.nu, 8)

    def shape(self, point: Point) -> Shape:
        """Return the shape at a point of the lattice."""
        t, u = point
        low, high = self.tau_range
        tau = self.tau or (min(max(low * 2 ** (10 + t), low), high),)  # extent/8 at t = 0
        if self.variance and self.noise:
            return Shape(self.nu, tau, self.noise / self.variance)
        g = self.g_start * 2 ** (self._ridge * t - u)
        return Shape(self.nu, tau, min(max(g, G_RANGE[0]), G_RANGE[1]))

    def starts(self) -> list[Shape]:
        """Return a few shapes, of widely different scales, for a search with gradients."""
        shapes = [self.shape((t, self._ridge * t + u)) for t in (-2, 0, 2, 4, 6) for u in (0, 5)]
        if not self.tau:
            ratios = self.extents[0] / np.array(self.extents)
            shapes = [s._replace(tau=tuple((s.tau[0] * ratios).tolist())) for s in shapes]
        if self.fields:
            shapes = [
                s._replace(g=1.0, shares=(1 / s.g / self.fields,) * self.fields) for s in shapes
            ]
        return list(dict.fromkeys(shapes))

    def limits(self, shape: Shape) -> tuple[Floats, Floats]:
        """Return the least and greatest `Shape.logs`; they are equal for what is fixed."""
        ranges = [[tau * self.extents[0] / e for tau in self.tau_range] for e in self.extents]
        ranges += [[1e-6, 1e8]] * self.fields + [list(G_RANGE), [NU_RANGE[0], self.largest_nu or 1]]
        fixed = [bool(self.tau)] * len(shape.tau) + [False] * self.fields
        fixed.append(bool(self.fields or (self.variance and self.noise)))
        fixed.append(not self.largest_nu or self.resolved_tau is not None)
        low, high = np.where(fixed, shape.logs(), np.log(ranges).T)
        return low, high

    def amplitude(self, shape: Shape, fit: Fit) -> float:
        """Return s²: as fixed, as the fixed noise implies, or the most likely."""
        return self.variance or (self.noise / shape.g if self.noise else fit.quadratic / fit.n)

    def score(self, shape: Shape, fit: Fit) -> float:
        """Return the log-likelihood, plus the log hyperprior of log τ if there is one."""
        score = fit.log_likelihood(self.amplitude(shape, fit))
        if self.hyperprior:  # −½(nτ^(2ν))^(d/(2ν + d)): the small-ball term; GPDAG's in d = 1
            log_size = math.log(self.n) + 2 * self.nu * math.log(shape.tau[0] * self.extents[0])
            score -= math.exp(log_size * self.dim / (2 * self.nu + self.dim)) / 2
        return score

    def search(self, tol: float) -> Search:
        """Find the best point, or under a hyperprior the posterior of τ at the best g."""
        scales = [0] if self.tau else [-2, 0, 2, 4]
        steps = [0 if self.tau else 1, 0 if self.variance and self.noise else 2]
        e_folds = np.array([1 / min(2 * self.nu, 8), 1]) / math.log(2)
        best = yield from climb([(t, self._ridge * t) for t in scales], steps, e_folds, tol)
        return (yield from spread(best[0][0], (1, 0))) if self.hyperprior else best

    def limit_reached(self, shape: Shape) -> str | None:
        """Say which learned parameter ended on the edge of its range."""
        low, high = self.limits(shape)
        names = [*["a length scale"] * len(shape.tau), *["a variance"] * self.fields, "", "nu"]
        for k, (name, value) in enumerate(zip(names, shape.logs(), strict=True)):
            if low[k] < high[k] and min(value - low[k], high[k] - value) < 1e-6:
                if not name:
                    return f"the ratio of noise to prior variance reached its limit of {shape.g:g}"
                upper = (value - low[k] > 1e-6) == (k >= len(shape.tau))
                if self.resolved_tau and k < len(shape.tau) and not upper:
                    return f"{name} is the shortest that the sites resolve; finer detail is noise"
                return f"{name} reached its {'upper' if upper else 'lower'} limit"
        return None


def tune(likelihood: Likelihood, priors: dict[int, Prior], tol: float) -> dict[int, list[Atom]]:
    """Run these responses' searches in step, so that they share factorisations."""
    searches = {j: prior.search(tol) for j, prior in priors.items()}
    asked = {j: next(search) for j, search in searches.items()}
    atoms: dict[int, list[Atom]] = {j: [] for j in priors}
    while asked:
        shapes = {j: list(map(priors[j].shape, points)) for j, points in asked.items()}
        likelihood.evaluate((shape, j) for j in shapes for shape in shapes[j])
        for j, wanted in shapes.items():
            prior = priors[j]
            try:
                asked[j] = searches[j].send([prior.score(s, likelihood.fits[s, j]) for s in wanted])
            except StopIteration as done:
                del asked[j]
                for point, weight in done.value:
                    fit = likelihood.fits[shape := prior.shape(point), j]
                    atoms[j].append(Atom(shape, prior.amplitude(shape, fit), weight, fit))
    return atoms
