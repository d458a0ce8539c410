"""The Gaussian marginal likelihood, for any model of the prior correlation.

Responses are y = Hβ + f + noise with covariance s²(C + gI): C is the prior correlation, and
g = σ²/s². Repeated sites enter through their means and counts.
"""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.gp.inference.model import Model, Shape


class Fit(NamedTuple):
    """What one factorisation says of one response."""

    n: int
    logdet: float  # of C + gI
    quadratic: float  # r′(C + gI)⁻¹r, for the residual r from the trend
    beta: Floats  # by generalised least squares, less the ordinary fit
    beta_covariance: Floats  # in units of s²

    def log_likelihood(self, variance: float) -> float:
        """Return the log density when s² is ``variance``."""
        logdet = self.logdet + self.n * math.log(math.tau * variance)
        return -(logdet + self.quadratic / variance) / 2


class Likelihood:
    """The likelihoods of several responses (the rows of ``Y``) under one model, remembered.

    The trend's basis ``H`` has orthogonal columns of mean square one.
    """

    def __init__(self, model: Model, H: Floats, Y: Floats) -> None:
        self.model, (self.n, self.p) = model, H.shape
        self.centres = np.array([y @ H / self.n for y in Y])
        columns = [*H.T, *(y - H @ c for y, c in zip(Y, self.centres, strict=True))]
        self.mean_squares = np.array([max(y @ y / self.n, 1e-200) for y in columns[self.p :]])
        counts = np.maximum(model.counts, 1)
        means = [np.bincount(model.site, y, len(counts)) / counts for y in columns]
        self._Z, self.repeats = np.column_stack(means), self.n - np.count_nonzero(model.counts)
        self._within = np.zeros((len(Y), self.p + 1, self.p + 1))
        if self.repeats:
            spreads = [y - z[model.site] for y, z in zip(columns, means, strict=True)]
            for within, spread in zip(self._within, spreads[self.p :], strict=True):
                within[:] = (A := np.array([*spreads[: self.p], spread])) @ A.T
        self.fits: dict[tuple[Shape, int], Fit] = {}

    def under(self, model: Model) -> "Likelihood":
        """Return the likelihood under another model with the same rows."""
        other = copy.copy(self)
        other.model, other.fits = model, {}
        return other

    def columns(self, responses: Iterable[int]) -> Floats:
        """Return the site means of the trend's basis, then of these responses."""
        return self._Z.take([*range(self.p), *(j + self.p for j in responses)], axis=1)

    def evaluate(self, requests: Iterable[tuple[Shape, int]]) -> None:
        """Add these to `fits`, with one factorisation for each distinct shape."""
        wanted: dict[Shape, list[int]] = {}
        for shape, j in sorted(set(requests).difference(self.fits)):
            wanted.setdefault(shape, []).append(j)
        shapes, p = list(wanted), self.p
        results = thread_map(
            lambda shape: self.model.forms(shape, self.columns(wanted[shape]), p),
            shapes,
            worthwhile=self.model.cost * len(shapes) > 2e-3,
        )
        for shape, (logdet, products) in zip(shapes, results, strict=True):
            covariance: Any = np.linalg.inv(products[1:, :p] + self._within[0, :p, :p] / shape.g)
            for j, column in zip(wanted[shape], products.T[p:], strict=True):
                self.fits[shape, j] = self._fit(shape, j, logdet, covariance, column[1:], column[0])

    def _fit(
        self, shape: Shape, j: int, logdet: float, covariance: Floats, cross: Floats, square: float
    ) -> Fit:
        within = self._within[j, -1] / shape.g
        beta = covariance @ (cross := cross + within[:-1])
        quadratic = max(square + within[-1] - beta @ cross, 1e-16 * self.n * self.mean_squares[j])
        return Fit(self.n, logdet + self.n * math.log(shape.g), float(quadratic), beta, covariance)

    def score(
        self, shape: Shape, j: int, with_nu: bool, amplitude: Callable[[Shape, Fit], float]
    ) -> tuple[Fit, Floats, Floats]:
        """Return the fit, and the gradient and information in log s² and `Shape.logs`."""
        size, within = len(shape.logs()), self._within[j] / shape.g

        def solve(gram: Floats, logdet: float = 0) -> Fit:
            covariance = np.linalg.inv((gram + within)[:-1, :-1])
            return self._fit(shape, j, logdet, covariance, gram[-1, :-1], gram[-1, -1])

        slots = size - (not with_nu)
        score = self.model.score(
            shape, slots, self.columns([j]), lambda gram: np.append(-solve(gram).beta, 1)
        )
        fit = solve(score.gram, score.logdet)
        variance, c = amplitude(shape, fit), np.append(-fit.beta, 1)
        gradient, information = np.zeros(size + 1), np.zeros((size + 1, size + 1))
        gradient[0] = (fit.quadratic / variance - self.n) / 2
        gradient[1 : slots + 1] = -(score.d_logdet + score.d_quadratic / variance) / 2
        gradient[-2] += (c @ within @ c / variance - self.repeats) / 2
        information[: slots + 1, : slots + 1] = score.information / variance**score.empirical
        information[np.ix_([0, -2], [0, -2])] += self.repeats / 2
        return fit, gradient, information
