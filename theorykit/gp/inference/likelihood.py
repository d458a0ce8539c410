"""The Gaussian marginal likelihood, for any `Model` of the prior correlation."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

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


class Atom(NamedTuple):
    """One setting of the parameters, and its weight in a response's posterior."""

    shape: Shape
    variance: float  # s²
    fit: Fit
    weight: float = 1.0


class Derivatives(NamedTuple):
    """A fit, and the gradient and information in log s² and then `Shape.logs`."""

    fit: Fit
    gradient: Floats
    information: Floats


class Likelihood:
    """The likelihoods of several responses under one model.

    Parameters
    ----------
    model
        The prior correlation.
    H
        The trend's basis, whose p columns are orthogonal and have mean square one.
    Y
        The responses, as rows.

    Attributes
    ----------
    centres, mean_squares
        For each response, the ordinary least-squares trend and the mean square left about it.
    fits
        What `evaluate` has found, by shape and response.
    """

    def __init__(self, model: Model, H: Floats, Y: Floats) -> None:
        self.model = model
        self.n, self.p = H.shape
        self.centres = np.array([y @ H / self.n for y in Y])
        residuals = [y - H @ centre for y, centre in zip(Y, self.centres, strict=True)]
        self.mean_squares = np.array([max(r @ r / self.n, 1e-200) for r in residuals])
        self.fits: dict[tuple[Shape, int], Fit] = {}

        columns = [*H.T, *residuals]
        counts = np.maximum(model.counts, 1)
        means = [np.bincount(model.site, column, len(counts)) / counts for column in columns]
        self._Z = np.column_stack(means)

        # For each response, the Gram matrix of [H, y] about the means at their sites.
        self._repeats = self.n - np.count_nonzero(model.counts)
        self._within = np.zeros((len(Y), self.p + 1, self.p + 1))
        if self._repeats:
            spreads = [x - mean[model.site] for x, mean in zip(columns, means, strict=True)]
            for j, spread in enumerate(spreads[self.p :]):
                A = np.array([*spreads[: self.p], spread])
                self._within[j] = A @ A.T

    def under(self, model: Model) -> "Likelihood":
        """Return the likelihood under another model with the same rows, with no `fits` yet."""
        other = copy.copy(self)
        other.model = model
        other.fits = {}
        return other

    def columns(self, responses: Iterable[int]) -> Floats:
        """Return the site means of the trend's basis, then of these responses."""
        return self._Z.take([*range(self.p), *(j + self.p for j in responses)], axis=1)

    def evaluate(self, requests: Iterable[tuple[Shape, int]]) -> None:
        """Add these shapes and responses to `fits`, with one factorisation for each shape."""
        wanted: dict[Shape, list[int]] = {}
        for shape, j in sorted(set(requests).difference(self.fits)):
            wanted.setdefault(shape, []).append(j)
        p = self.p
        shapes = list(wanted)
        results = thread_map(
            lambda shape: self.model.forms(shape, self.columns(wanted[shape]), p),
            shapes,
            worthwhile=self.model.cost * len(shapes) > 2e-3,
        )
        for shape, (logdet, products) in zip(shapes, results, strict=True):
            precision = products[1:, :p] + self._within[0, :p, :p] / shape.g  # of the trend
            covariance = np.asarray(np.linalg.inv(precision), float)
            for j, column in zip(wanted[shape], products.T[p:], strict=True):
                self.fits[shape, j] = self._fit(
                    shape, j, logdet, covariance, cross=column[1:], square=column[0]
                )

    def _fit(
        self, shape: Shape, j: int, logdet: float, covariance: Floats, cross: Floats, square: float
    ) -> Fit:
        """Estimate the trend, given ``cross`` = H′K⁻¹y and ``square`` = y′K⁻¹y for site means."""
        within = self._within[j, -1] / shape.g
        cross = cross + within[:-1]
        beta = covariance @ cross
        round_off = 1e-16 * self.n * self.mean_squares[j]
        return Fit(
            n=self.n,
            logdet=logdet + self.n * math.log(shape.g),
            quadratic=float(max(square + within[-1] - beta @ cross, round_off)),
            beta=beta,
            beta_covariance=covariance,
        )

    def score(
        self, shape: Shape, j: int, with_nu: bool, amplitude: Callable[[Shape, Fit], float]
    ) -> Derivatives:
        """Differentiate response ``j``'s log-likelihood, at the s² that ``amplitude`` gives."""
        within = self._within[j] / shape.g

        def solve(gram: Floats, logdet: float = 0) -> Fit:
            covariance = np.linalg.inv((gram + within)[:-1, :-1])
            return self._fit(shape, j, logdet, covariance, cross=gram[-1, :-1], square=gram[-1, -1])

        def mix(gram: Floats) -> Floats:
            return np.append(-solve(gram).beta, 1)

        size = len(shape.logs())
        slots = size if with_nu else size - 1
        score = self.model.score(shape, slots, self.columns([j]), mix)
        fit = solve(score.gram, score.logdet)
        variance = amplitude(shape, fit)

        gradient = np.zeros(size + 1)
        gradient[0] = (fit.quadratic / variance - self.n) / 2
        gradient[1 : slots + 1] = -(score.d_logdet + score.d_quadratic / variance) / 2
        information = np.zeros((size + 1, size + 1))
        information[: slots + 1, : slots + 1] = score.information
        if score.empirical:
            information /= variance

        # The spread within repeated sites is pure noise, so it bears on s² and g alone.
        c = np.append(-fit.beta, 1)
        gradient[-2] += (c @ within @ c / variance - self._repeats) / 2
        information[np.ix_([0, -2], [0, -2])] += self._repeats / 2
        return Derivatives(fit, gradient, information)
