"""The Lagrange basis of a set of nodes, right however ill-conditioned the set is."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from theorykit.approx.polynomials import Polynomial, basis_values, centred, space_size
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.fields.sites import bounding_box

MAX_NODES = 5000
_MAX_PRECISE = 4e6  # nodes × polynomials², in big-integer arithmetic
_BITS = 640  # after the point, in that arithmetic
_fractions = np.frompyfunc(Fraction, 1, 1)


@dataclass(frozen=True)
class Lagrange:
    """The polynomials that are 1 at one of a well-spread unisolvent subset, and 0 at its others.

    Attributes
    ----------
    series
        One column a polynomial, as `Polynomial` holds them.
    values
        The polynomials at all the nodes, one row a node.
    subset
        The nodes that define them.
    error
        The relative round-off in ``series``.
    """

    series: Floats
    values: Floats
    subset: Ints
    error: float


def read_nodes(nodes: ArrayLike, degree: int) -> Floats:
    """Check nodes and a degree."""
    nodes = arguments.points("nodes", nodes)
    arguments.whole("the number of nodes", len(nodes), most=MAX_NODES)
    space_size(degree, nodes.shape[1])
    return nodes


def lagrange(nodes: Floats, degree: int, box: Floats) -> Lagrange | None:
    """Return the basis on ``box``, or None if the nodes are not norming.

    Points on a line or a circle seldom lie on it exactly in floating point. So a set counts as not
    norming if moving its nodes by their own round-off changes the basis beyond recognition.
    """
    V = basis_values(centred(nodes, box), degree)
    count, size = V.shape
    spread = np.linalg.svd(V, compute_uv=False)
    if len(np.unique(nodes, axis=0)) < size:
        return None
    if spread[-1] > 1e-5 * spread[0]:
        subset = linalg.qr(V.T, mode="r", pivoting=True)[1][:size]
        series = np.linalg.inv(V[subset])
        return Lagrange(series, V @ series, subset, error=1e-15 * size * spread[0] / spread[-1])
    if count * size**2 > _MAX_PRECISE:
        raise InputError(
            f"these {count} nodes are so ill-conditioned for the {size} polynomials that they need "
            f"exact arithmetic, which is limited to nodes × polynomials² ≤ {_MAX_PRECISE:g}"
        )
    nudges = np.random.default_rng(0).uniform(-4, 4, nodes.shape) * np.spacing(np.abs(nodes))
    exact = _fractions(nodes)
    sides = _fractions(box)
    plain = _eliminate(centred(exact, sides), degree)
    moved = _eliminate(centred(exact + _fractions(nudges), sides), degree)
    if plain is None or moved is None:
        return None
    # The two may rest on different subsets, so compare in the first one's terms.
    change = moved.series @ np.linalg.pinv(moved.values[plain.subset]) - plain.series
    return plain if np.abs(change).max() < 0.01 * np.abs(plain.series).max() else None


def _eliminate(U: Any, degree: int) -> Lagrange | None:
    """Run Gauss–Jordan on the columns of [V; I], in fixed point."""
    one = 1 << _BITS
    rounded = np.frompyfunc(lambda x: int(x * one), 1, 1)
    V = rounded(basis_values(U, degree))
    count, size = V.shape
    subset = []
    A = np.vstack([V, np.eye(size, dtype=object) * one])
    for k in range(size):
        i = int(np.argmax(np.abs(A[:count, k])))
        if abs(A[i, k]) < 1 << _BITS // 2:
            return None
        column = (A[:, k] << _BITS) // A[i, k]
        A -= np.outer(column, A[i]) >> _BITS
        A[:, k] = column
        subset.append(i)
    values, series = np.split((A / one).astype(float), [count])
    return Lagrange(series, values, np.array(subset), error=1e-15)


def vanishing(nodes: Floats, degree: int, box: Floats) -> Polynomial:
    """Return a polynomial that is zero at the nodes, of a set that is not norming."""
    V = basis_values(centred(nodes, box), degree)
    series = np.linalg.svd(V, full_matrices=len(V) < V.shape[1])[2][-1]
    return Polynomial(series / series[np.argmax(np.abs(series))], degree, box)


def is_unisolvent(nodes: ArrayLike, degree: int) -> bool:
    """Say whether values at the nodes determine a polynomial of this degree.

    That is so when the Vandermonde matrix has full column rank; the set is then norming.

    Parameters
    ----------
    nodes
        Points of shape (n, d).
    degree
        The polynomials' greatest total degree.

    Examples
    --------
    >>> is_unisolvent([[0, 0], [0.1, 0.3], [0.2, 0.6]], degree=1)
    False
    """
    nodes = read_nodes(nodes, degree)
    return lagrange(nodes, int(degree), bounding_box(nodes)) is not None


def interpolation_weights(nodes: ArrayLike, x: ArrayLike, degree: int) -> Floats:
    """Return the w with p(x) = Σ wᵢ·p(nodeᵢ) for all p of this degree; the shortest, if several.

    Parameters
    ----------
    nodes
        Points of shape (n, d), which must be norming for the degree.
    x
        The point at which to interpolate, of shape (d,).
    degree
        The polynomials' greatest total degree.

    Examples
    --------
    >>> interpolation_weights([0, 1], 0.3, degree=1).round(12)
    array([0.7, 0.3])
    """
    nodes = read_nodes(nodes, degree)
    point = arguments.points("x", np.reshape(x, (1, -1)), nodes.shape[1])
    box = bounding_box(nodes)
    basis = lagrange(nodes, int(degree), box)
    if basis is None:
        raise InputError(
            f"the nodes are not norming for degree {degree}: a polynomial vanishes on them"
        )
    target = basis_values(centred(point, box), int(degree))[0] @ basis.series
    return np.asarray(np.linalg.lstsq(basis.values.T, target)[0])
