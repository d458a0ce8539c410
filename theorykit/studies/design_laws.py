"""Random designs other than the uniform one. Their points are in the box's own coordinates."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.studies.distributions import Distribution
from theorykit.studies.given_function import GivenFunction

_ROUND_OFF = 1e-12  # of a side of the box, by which a point may overstep it
_PROBES = 5041  # points of a side at which a density is tried; they include its simple fractions
_LEAST_DENSITY = 1e-3  # as a share of the uniform one


@dataclass(frozen=True, eq=False)
class IndependentCovariates:
    """Each covariate is drawn independently from one distribution."""

    given: Distribution
    box: Floats

    def __post_init__(self) -> None:
        low, high = self.given.support
        if _outside(np.array([[low], [high]]), self.box).any():
            raise InputError(
                f"design is {self.given}, which ranges from {low:g} to {high:g}, outside "
                f"{_in_words(self.box)}; truncate it, or set its loc and scale"
            )

    def points(self, n: int, rng: np.random.Generator) -> Floats:
        """Return n points, one a row."""
        return _inside(self.given.draw((n, len(self.box)), rng), self.box)

    def new_points(self, count: int, *, n: int, rng: np.random.Generator) -> Floats:
        """Return fresh points from the law of a design of size n."""
        return self.points(count, rng)

    @property
    def bounded_below(self) -> bool:
        """Whether it has a density that keeps away from zero on the whole box."""
        if not self.given.continuous:
            return False
        for low, high in np.unique(self.box, axis=0):
            side = high - low
            probes = np.linspace(low + _ROUND_OFF * side, high - _ROUND_OFF * side, _PROBES)
            ends = self.given.density(np.array([low, high]))
            if ends.min() == 0 and self.given.support == (low, high):
                return False
            if not side * self.given.density(probes).min() >= _LEAST_DENSITY:
                return False
        return True

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return self.given.identity

    def __str__(self) -> str:
        return f"covariates from {self.given}"


@dataclass(frozen=True, eq=False)
class GivenPoints:
    """A function (n, rng) -> X. Its members are as in `IndependentCovariates`."""

    given: GivenFunction
    box: Floats
    bounded_below = False  # as far as is known

    def points(self, n: int, rng: np.random.Generator) -> Floats:
        """Return n points, one a row."""
        X = arguments.points("the points from design", self.given.draw(n, rng=rng), len(self.box))
        if len(X) != n:
            raise InputError(f"design must return n points, but gave {len(X)} for n = {n}")
        outside = _outside(X, self.box)
        if outside.any():
            raise InputError(
                f"design gave points outside {_in_words(self.box)}, such as "
                f"{X[outside][0].tolist()}; rescale or truncate them"
            )
        return _inside(X, self.box)

    def new_points(self, count: int, *, n: int, rng: np.random.Generator) -> Floats | None:
        """Pick points from further designs of size n; None if those are all the same."""
        designs = [self.points(n, rng) for _ in range(max(math.ceil(count / n), 2))]
        first, second = (np.sort(X, axis=0) for X in designs[:2])
        if np.array_equal(first, second):
            return None
        return rng.permutation(np.vstack(designs))[:count]

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return self.given.function

    def __str__(self) -> str:
        return f"covariates from {self.given}"


DesignLaw: TypeAlias = IndependentCovariates | GivenPoints


def read_design_law(design: Any, box: Floats) -> DesignLaw | None:
    """Check the argument ``design``; return None if it is a word, or the default."""
    if design is None or isinstance(design, str):
        return None
    distribution = Distribution.of("design", design)
    if distribution:
        return IndependentCovariates(distribution, box)
    if not callable(design):
        raise InputTypeError(
            "design must be 'grid', 'random', a scipy.stats distribution of one variable, or a "
            f"function (n, rng) -> X; got {design!r:.60}"
        )
    return GivenPoints(GivenFunction.of("design", design, takes=["n", "rng"]), box)


def _outside(X: Floats, box: Floats) -> Any:
    """Say which rows lie outside the box."""
    low, high = box.T
    slack = _ROUND_OFF * (high - low)
    return np.any(np.less(X, low - slack) | np.greater(X, high + slack), axis=1)


def _inside(X: Floats, box: Floats) -> Floats:
    return np.clip(X, box[:, 0], box[:, 1])


def _in_words(box: Floats) -> str:
    sides = [f"[{low:g}, {high:g}]" for low, high in box]
    return f"the domain {sides[0] if len(set(sides)) == 1 else ' × '.join(sides)}"
