"""The Gaussian marginal likelihood, for any model of the prior correlation.

Responses are y = mean + f + noise with covariance s²(C + gI): C is the prior correlation at inverse
length τ, and g = σ²/s². Repeated sites enter through their means and counts.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map

#: (τ, g), which is all that a factorisation depends on.
Shape: TypeAlias = tuple[float, float]


class Predictor(Protocol):
    """A model's posterior at fixed new sites."""

    def mean(self, tau: float, coefficients: Floats) -> Floats:
        """Return the posterior mean for each column of `Model.coefficients`."""

    def variance(self, tau: float, g: float) -> Floats:
        """Return the posterior variance, in units of s²."""


class Model(Protocol):
    """A prior correlation C on distinct sites. Z has one row a site; K = C + g/counts."""

    nu: float
    site: Ints  # the row of each observation
    counts: Floats  # observations in each row
    cost: float  # rough seconds for one factorisation

    def forms(self, tau: float, g: float, Z: Floats) -> tuple[float, Floats, Floats]:
        """Return log det(I + C·counts/g), the diagonal of Z′K⁻¹Z, and its first column."""

    def coefficients(self, tau: float, g: float, Z: Floats) -> Floats:
        """Solve for whatever represents the posterior mean of each column."""

    def predictor(self, X: Floats) -> Predictor:
        """Prepare to predict at ``X``."""


class Fit(NamedTuple):
    """What one factorisation says of one response."""

    n: int
    logdet: float  # of C + gI
    quadratic: float  # r′(C + gI)⁻¹r, for the residual r from the mean
    mean: float  # by generalised least squares, less the sample mean
    information: float  # 1′(C + gI)⁻¹1

    def log_likelihood(self, variance: float) -> float:
        """Return the log density when s² is ``variance``."""
        logdet = self.logdet + self.n * math.log(math.tau * variance)
        return -(logdet + self.quadratic / variance) / 2


class Likelihood:
    """The likelihoods of several responses (the rows of ``Y``) under one model, remembered."""

    def __init__(self, model: Model, Y: Floats, constant_mean: bool) -> None:
        self.model, self.constant_mean, self.n = model, constant_mean, Y.shape[1]
        self.centres = Y.mean(axis=1) * constant_mean
        Y = Y - self.centres[:, None]
        self.mean_squares = np.maximum((Y**2).mean(axis=1), 1e-200)
        counts = np.maximum(model.counts, 1)
        means = [np.bincount(model.site, y, len(counts)) / counts for y in Y]
        self._within = [((y - z[model.site]) ** 2).sum() for y, z in zip(Y, means, strict=True)]
        self._Z = np.column_stack([np.ones(len(counts)), *means])
        self.fits: dict[tuple[Shape, int], Fit] = {}

    def columns(self, responses: Iterable[int]) -> Floats:
        """Return a column of ones, then the site means of these responses."""
        return self._Z.take([0, *(j + 1 for j in responses)], axis=1)

    def evaluate(self, requests: Iterable[tuple[Shape, int]]) -> None:
        """Add these to `fits`, with one factorisation for each distinct shape."""
        wanted: dict[Shape, list[int]] = {}
        for shape, j in sorted(set(requests).difference(self.fits)):
            wanted.setdefault(shape, []).append(j)
        shapes = list(wanted)
        results = thread_map(
            lambda shape: self.model.forms(*shape, self.columns(wanted[shape])),
            shapes,
            worthwhile=self.model.cost * len(shapes) > 2e-3,
        )
        for (tau, g), (logdet, squares, crosses) in zip(shapes, results, strict=True):
            (information, *squares), crosses = squares.tolist(), crosses[1:].tolist()
            for j, square, cross in zip(wanted[tau, g], squares, crosses, strict=True):
                mean = cross / information if self.constant_mean else 0.0
                quadratic = square - mean * cross + self._within[j] / g
                round_off = 1e-16 * self.n * self.mean_squares[j]
                self.fits[(tau, g), j] = Fit(
                    self.n,
                    logdet + self.n * math.log(g),
                    max(quadratic, round_off),
                    mean,
                    information,
                )
