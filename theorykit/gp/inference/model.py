"""What inference asks of a prior correlation, however that is represented.

Responses are y = Hβ + f + noise with covariance s²(C + gI), where C is the prior correlation and
g = σ²/s². Repeated sites enter through their means and counts, so the matrix to solve with is
K = C + g/counts. Z holds such means, with a row for each site: first the p columns of H, then the
responses.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from theorykit.core.arguments import Floats, Ints


class Shape(NamedTuple):
    """The parameters that a factorisation depends on: all but s².

    Attributes
    ----------
    nu
        The smoothness.
    tau
        The inverse length: one in all, one for each axis, or with ``shares`` one for each field.
    g
        The noise variance over s².
    shares
        The variance of each field over s², if the process is a sum of several.
    """

    nu: float
    tau: tuple[float, ...]
    g: float
    shares: tuple[float, ...] = ()

    def logs(self) -> Floats:
        """List the logarithms, in the order of every derivative: τ, shares, g, ν."""
        return np.log([*self.tau, *self.shares, self.g, self.nu])

    def moved(self, step: Floats) -> "Shape":
        """Add ``step`` to the logarithms."""
        *rest, g, nu = (np.exp(step) * [*self.tau, *self.shares, self.g, self.nu]).tolist()
        count = len(self.tau)
        return Shape(nu=nu, tau=tuple(rest[:count]), g=g, shares=tuple(rest[count:]))


class Score(NamedTuple):
    """A model's part of the likelihood, with derivatives in the leading `Shape.logs`."""

    logdet: float  # as in `Model.forms`
    gram: Floats  # Z′K⁻¹Z
    d_logdet: Floats  # the derivatives of log det K
    d_quadratic: Floats  # the derivatives of r′K⁻¹r, for the residual r
    information: Floats  # about log s², and then the same logarithms
    empirical: bool = False  # whether the information came from the data, and so is s² times it


class Predictor(Protocol):
    """A model's posterior at fixed new sites."""

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """Return the posterior mean for each column of `Model.coefficients`."""

    def variance(self, shape: Shape) -> Floats:
        """Return the posterior variance, in units of s²."""


class Model(ABC):
    """A prior correlation C on distinct sites, for any `Shape`."""

    site: Ints  # the row of each observation
    counts: Floats  # observations in each row
    cost: float  # rough seconds for one factorisation

    @abstractmethod
    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """Return log det(I + C·counts/g), and Z′K⁻¹Z in the layout of `partial_gram`."""

    @abstractmethod
    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Solve for whatever represents the posterior mean of each column."""

    @abstractmethod
    def predictor(self, X: Floats) -> Predictor:
        """Prepare to predict at ``X``."""

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """Differentiate in the first ``slots`` logarithms, for the residual r = Z·mix(Z′K⁻¹Z)."""
        raise NotImplementedError("this approximation gives no standard errors; use NNGP")

    def prior(
        self, shape: Shape, X: Floats, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Draw the process jointly at the rows and at ``X``, with a column for each draw."""
        raise NotImplementedError("this approximation gives no joint draws; use NNGP")

    def sample(self) -> Self:
        """Return a cheap estimate of this model, to start a search on."""
        return self

    def resolving(self, sites: Floats) -> Floats:
        """Return those of the observed sites whose spacing is the one that the likelihood sees."""
        return sites

    def note(self, shape: Shape) -> str | None:
        """Describe any numerical repair."""
        return None


def partial_gram(T: Floats, p: int) -> Floats:
    """Return the diagonal of T′T, stacked above the first ``p`` rows of T′T.

    Responses are fitted separately, so their products with each other are never needed.
    """
    return np.vstack([(T**2).sum(axis=0), T[:, :p].T @ T])
