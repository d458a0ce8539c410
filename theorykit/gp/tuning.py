"""Choose a Matérn prior's scale, amplitude and noise for each response."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorykit.gp.likelihood import Fit, Likelihood, Shape
from theorykit.gp.search import Point, Search, climb, spread

G_RANGE = (1e-10, 1e4)  # noise variance over prior variance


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
    extent: float  # the longest side of the sites' box
    tau: float | None
    variance: float | None
    noise: float | None
    hyperprior: bool
    g_start: float = 0.25

    @property
    def tau_range(self) -> tuple[float, float]:
        """From a length scale of 128 extents to one far below the spacing."""
        root = math.sqrt(2 * self.nu) / self.extent
        return root / 128, root * 16 * self.n ** (1 / self.dim)

    @property
    def _ridge(self) -> float:
        return 0 if self.variance or self.tau else min(2 * self.nu, 8)

    def shape(self, point: Point) -> Shape:
        """Return (τ, g) at a point of the lattice."""
        t, u = point
        low, high = self.tau_range
        tau = self.tau or min(max(low * 2 ** (10 + t), low), high)  # length scale extent/8 at t = 0
        if self.variance and self.noise:
            return tau, self.noise / self.variance
        return tau, min(max(self.g_start * 2 ** (self._ridge * t - u), G_RANGE[0]), G_RANGE[1])

    def amplitude(self, shape: Shape, fit: Fit) -> float:
        """Return s²: as fixed, as the fixed noise implies, or the most likely."""
        return self.variance or (self.noise / shape[1] if self.noise else fit.quadratic / fit.n)

    def score(self, shape: Shape, fit: Fit) -> float:
        """Return the log-likelihood, plus the log hyperprior of log τ if there is one."""
        score = fit.log_likelihood(self.amplitude(shape, fit))
        if self.hyperprior:  # −½(nτ^(2ν))^(d/(2ν + d)): the small-ball term; GPDAG's in d = 1
            log_size = math.log(self.n) + 2 * self.nu * math.log(shape[0] * self.extent)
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
        if not self.tau and shape[0] in self.tau_range:
            side = "upper" if shape[0] == self.tau_range[0] else "lower"
            return f"the length scale reached its {side} limit"
        if not (self.variance and self.noise) and shape[1] in G_RANGE:
            return f"the ratio of noise to prior variance reached its limit of {shape[1]:g}"
        return None


def tune(likelihood: Likelihood, priors: list[Prior], tol: float) -> list[list[Atom]]:
    """Run every response's search in step, so that they share factorisations."""
    searches = [prior.search(tol) for prior in priors]
    asked = {j: next(search) for j, search in enumerate(searches)}
    atoms: list[list[Atom]] = [[] for _ in priors]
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
