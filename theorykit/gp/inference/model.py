"""What inference asks of a prior correlation, however that is represented."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from theorykit.core.arguments import Floats, Ints


class Shape(NamedTuple):
    """The parameters that a factorisation depends on: all but s²."""

    nu: float
    tau: tuple[float, ...]  # one inverse length; or one an axis; or with shares, one a field
    g: float
    shares: tuple[float, ...] = ()  # the variance of each field over s², if there are several

    def logs(self) -> Floats:
        """List the logarithms, in the order of every derivative: τ, shares, g, ν."""
        return np.log([*self.tau, *self.shares, self.g, self.nu])

    def moved(self, step: Floats) -> "Shape":
        """Add ``step`` to the logarithms."""
        *rest, g, nu = (np.exp(step) * [*self.tau, *self.shares, self.g, self.nu]).tolist()
        return Shape(nu, tuple(rest[: len(self.tau)]), g, tuple(rest[len(self.tau) :]))


class Score(NamedTuple):
    """A model's part of the likelihood, with derivatives in the leading `Shape.logs`."""

    logdet: float  # as in `Model.forms`
    gram: Floats  # Z′K⁻¹Z
    d_logdet: Floats  # of log det K
    d_quadratic: Floats  # of r′K⁻¹r
    information: Floats  # about log s², and then those
    empirical: bool = False  # whether that came from the data, and is still to be divided by s²


class Predictor(Protocol):
    """A model's posterior at fixed new sites."""

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """Return the posterior mean for each column of `Model.coefficients`."""

    def variance(self, shape: Shape) -> Floats:
        """Return the posterior variance, in units of s²."""


class Model(ABC):
    """A prior correlation C on distinct sites. Z has one row a site; K = C + g/counts."""

    site: Ints  # the row of each observation
    counts: Floats  # observations in each row
    cost: float  # rough seconds for one factorisation
    on_lattice = False  # whether responses gain more by sharing factorisations than by gradients
    tunable = True  # if not, it keeps the estimates of the model before it

    @abstractmethod
    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """Return log det(I + C·counts/g); and the diagonal of Z′K⁻¹Z above its first p rows."""

    @abstractmethod
    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Solve for whatever represents the posterior mean of each column."""

    @abstractmethod
    def predictor(self, X: Floats) -> Predictor:
        """Prepare to predict at ``X``."""

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """Take ``slots`` derivatives, for the residual r = Z·mix(Z′K⁻¹Z)."""
        raise NotImplementedError("this approximation gives no standard errors; use NNGP")

    def prior(self, shape: Shape, X: Floats, size: int, rng: Any) -> tuple[Floats, Floats]:
        """Draw the process jointly at the rows and at ``X``, with a column a draw."""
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
