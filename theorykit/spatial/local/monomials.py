"""The monomials of a local fit, in tables that compiled code can follow."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints


class Monomials(NamedTuple):
    """Those up to twice a fit's degree, lowest first. The first `terms` are the fit's own.

    Attributes
    ----------
    exponents
        A row for each.
    steps
        For each, an earlier one and the coordinate that multiplies it.
    products
        Which one is the product of each two of the fit's own.
    """

    exponents: Ints
    steps: Ints
    products: Ints

    @property
    def terms(self) -> int:
        """The number of coefficients in a fit."""
        return len(self.products)

    @property
    def moments(self) -> int:
        """The number of sums that determine a fit."""
        return len(self.exponents) + self.terms

    def at(self, points: Floats) -> Floats:
        """Evaluate the fit's own, with a row for each point."""
        return np.column_stack([(points**row).prod(axis=1) for row in self.exponents[: self.terms]])


@lru_cache(32)
def monomials(dim: int, degree: int) -> Monomials:
    """Return the tables for a fit of this degree."""
    factors = [
        axes
        for total in range(2 * degree + 1)
        for axes in itertools.combinations_with_replacement(range(dim), total)
    ]
    place = {axes: k for k, axes in enumerate(factors)}
    own = factors[: math.comb(dim + degree, degree)]
    return Monomials(
        exponents=np.array([[axes.count(axis) for axis in range(dim)] for axes in factors]),
        steps=np.array([(place[axes[:-1]], axes[-1]) if axes else (0, 0) for axes in factors]),
        products=np.array([[place[tuple(sorted(a + b))] for b in own] for a in own]),
    )
