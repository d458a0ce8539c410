"""Polynomials of bounded total degree in several variables."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints

MAX_TERMS = 500


@cache
def multi_indices(degree: int, dim: int) -> Ints:
    """List the γ ∈ ℕ^dim with γ₁ + … + γ_dim ≤ degree, lowest total first.

    As exponents they give the monomials; as positions along each axis, a corner set, on which
    those monomials always interpolate uniquely.

    Examples
    --------
    >>> multi_indices(1, 2).tolist()
    [[0, 0], [0, 1], [1, 0]]
    """
    rows = []
    for total in range(degree + 1):
        choices = list(itertools.combinations_with_replacement(range(dim), total))
        rows += [[axes.count(h) for h in range(dim)] for axes in reversed(choices)]
    indices = np.array(rows)
    indices.flags.writeable = False
    return indices


def space_size(degree: int, dim: int) -> int:
    """Check a degree, and return the dimension of its polynomials."""
    degree = arguments.whole("degree", degree, least=0, most=MAX_TERMS)
    size = math.comb(degree + arguments.whole("dim", dim, most=MAX_TERMS), degree)
    what = f"the number of polynomials of degree {degree} in {dim} variables"
    return arguments.whole(what, min(size, 10**100), most=MAX_TERMS)


def corner_set(degree: int, dim: int) -> Floats:
    """Return the points γ/degree of the unit cube with γ₁ + … + γ_dim ≤ degree.

    Parameters
    ----------
    degree
        The greatest total degree of the polynomials that interpolate uniquely on these points.
    dim
        The dimension of the cube.

    Examples
    --------
    >>> corner_set(1, 2).tolist()
    [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
    """
    space_size(degree, dim)
    return multi_indices(degree, dim) / max(degree, 1)


def basis_values(U: Any, degree: int, basis: str = "chebyshev") -> Any:
    """Evaluate the basis at points of shape (…, d), along the last axis, in their own arithmetic.

    Products of Chebyshev polynomials are well conditioned on [−1, 1]^d. They are ordered as
    `multi_indices`, so that the first few always span a lower degree.
    """
    factors = [U * 0 + 1, U]
    while len(factors) <= degree:
        if basis == "monomial":
            factors.append(U * factors[-1])
        else:
            factors.append(2 * U * factors[-1] - factors[-2])
    table = np.stack(factors, axis=-1)
    exponents = multi_indices(degree, U.shape[-1])
    return math.prod(table[..., h, powers] for h, powers in enumerate(exponents.T))


def vandermonde(nodes: ArrayLike, degree: int, basis: str = "monomial") -> Floats:
    """Return the values of a polynomial basis: one row a node, and the lowest degrees first.

    Parameters
    ----------
    nodes
        Points of shape (n, d).
    degree
        The polynomials' greatest total degree.
    basis
        ``"monomial"``, or ``"chebyshev"`` for products of Chebyshev polynomials.

    Examples
    --------
    >>> vandermonde([[2, 3]], degree=2)
    array([[1., 3., 2., 9., 6., 4.]])
    """
    nodes = arguments.points("nodes", nodes)
    space_size(degree, nodes.shape[1])
    arguments.one_of("basis", basis, ("monomial", "chebyshev"))
    return np.asarray(basis_values(nodes, int(degree), basis))


def centred(X: Any, box: Any) -> Any:
    """Map a box of shape (d, 2) onto [−1, 1]^d."""
    return (2 * X - box[:, 0] - box[:, 1]) / (box[:, 1] - box[:, 0])


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A polynomial, as a Chebyshev series on a box. Call it on points of shape (n, d)."""

    series: Floats
    degree: int
    box: Floats

    def __call__(self, X: ArrayLike) -> Floats:
        """Evaluate it."""
        U = centred(arguments.points("X", X, len(self.box)), self.box)
        return np.asarray(basis_values(U, self.degree) @ self.series)

    @property
    def coefficients(self) -> Floats:
        """Its coefficients on the monomials of `vandermonde`."""
        exponents = multi_indices(self.degree, len(self.box))
        total = np.ones(())
        for powers, side in zip(exponents.T, self.box, strict=True):
            change = np.zeros((self.degree + 1,) * 2)
            for k in range(self.degree + 1):
                series = chebyshev.Chebyshev.basis(k, side).convert(kind=polynomial.Polynomial)
                change[: k + 1, k] = series.coef
            total = total * change[np.ix_(powers, powers)]
        return np.asarray(total @ self.series)

    def __repr__(self) -> str:
        coefficients = self.coefficients
        terms = []
        for c, powers in zip(coefficients, multi_indices(self.degree, len(self.box)), strict=True):
            if abs(c) > 1e-12 * np.abs(coefficients).max():
                terms.append(f"{c:.6g}{_written_monomial(powers)}")
        return f"<Polynomial {' + '.join(terms).replace('+ -', '- ') or 0}>"


def _written_monomial(powers: Ints) -> str:
    """Write the factors that follow a coefficient, such as ``*x1*x2^3``."""
    text = ""
    for h, power in enumerate(powers):
        if power == 1:
            text += f"*x{h + 1}"
        elif power > 1:
            text += f"*x{h + 1}^{power}"
    return text
