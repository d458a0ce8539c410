"""Compiled local least squares; see `theorykit.spatial.local.windows`.

A fit's moments are the weighted sums of the monomials up to twice its degree, and then those of y
times the monomials up to its degree. ``steps`` and ``products`` are as in `Monomials`.
"""

import math
from typing import TypeAlias

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import inlined, jit

# A tuple's length is known to the compiler, which can then unroll the loops over it.
Strides: TypeAlias = tuple[int, ...]
Steps: TypeAlias = tuple[tuple[int, int], ...]


@inlined
def _monomials(offset: Floats, steps: Ints | Steps, out: Floats) -> None:
    out[0] = 1.0
    for k in range(1, len(steps)):
        out[k] = out[steps[k][0]] * offset[steps[k][1]]


@inlined
def _add(weight: float, y: float, powers: Floats, count: int, moments: Floats, row: int) -> None:
    for k in range(count):
        moments[row, k] += weight * powers[k]
    for k in range(moments.shape[1] - count):
        moments[row, count + k] += weight * y * powers[k]


@inlined
def _corner(points: Floats, i: int, corner: int, strides: Strides, offset: Floats) -> int:
    """Return the node at one corner of the cell of point i, and set the point's offset from it."""
    node = 0
    for axis in range(len(strides)):
        place = int(points[i, axis]) + ((corner >> axis) & 1)
        offset[axis] = points[i, axis] - place
        node += place * strides[axis]
    return node


@inlined
def _share(offset: Floats, dim: int) -> float:
    """Return a node's weight in multilinear interpolation."""
    share = 1.0
    for axis in range(dim):
        share *= 1 - abs(offset[axis])
    return share


@jit
def sum_over_rows(
    rows: Floats, y: Floats, queries: Floats, rates: Floats, reach: float, steps: Ints, out: Floats
) -> None:
    """Add up each query's moments, with weights exp(−Σ rate·offset²).

    The rows are sorted by their first coordinate, and count as far as ``reach`` along it.
    """
    first = rows[:, 0].copy()
    offset = np.empty(rows.shape[1])
    powers = np.empty(len(steps))
    for i in range(len(queries)):
        start = np.searchsorted(first, queries[i, 0] - reach)
        stop = np.searchsorted(first, queries[i, 0] + reach, side="right")
        for j in range(start, stop):
            exponent = 0.0
            for axis in range(len(offset)):
                offset[axis] = rows[j, axis] - queries[i, axis]
                exponent += rates[axis] * offset[axis] ** 2
            if exponent <= rates[0] * reach**2:
                _monomials(offset, steps, powers)
                _add(math.exp(-exponent), y[j], powers, len(steps), out, i)


@jit
def share_among_nodes(rows: Floats, y: Floats, strides: Strides, steps: Steps, out: Floats) -> None:
    """Share each row among the corners of its cell, as moments about each. Nodes are integers."""
    offset = np.empty(len(strides))
    powers = np.empty(len(steps))
    for i in range(len(rows)):
        for corner in range(1 << len(strides)):
            node = _corner(rows, i, corner, strides, offset)
            _monomials(offset, steps, powers)
            _add(_share(offset, len(strides)), y[i], powers, len(steps), out, node)


@jit
def factorise(moments: Floats, products: Ints, out: Floats) -> None:
    """Factor each fit's normal equations S·b = t, as S = LL′.

    ``out[i]`` gets L, with its diagonal inverted, and a last row L⁻¹t. A pivot that is lost in
    round-off is raised to that level, so that the fit has a vast variance wherever it matters.
    """
    terms = len(products)
    for i in range(len(moments)):
        for j in range(terms + 1):
            for k in range(min(j + 1, terms)):
                column = products[j, k] if j < terms else moments.shape[1] - terms + k
                rest = moments[i, column]
                for l in range(k):
                    rest -= out[i, j, l] * out[i, k, l]
                if k < j:
                    out[i, j, k] = rest * out[i, k, k]
                else:
                    least = 1e-12 * abs(moments[i, column]) + 1e-14 * moments[i, 0] + 1e-100
                    out[i, j, j] = 1 / math.sqrt(max(rest, least))


@inlined
def _evaluate(factors: Floats, fit: int, powers: Floats, terms: int) -> tuple[float, float]:
    """Return a fit's value at these monomials φ, and φ′S⁻¹φ. It overwrites them."""
    value = 0.0
    variance = 0.0
    for j in range(terms):
        rest = powers[j]
        for k in range(j):
            rest -= factors[fit, j, k] * powers[k]
        rest *= factors[fit, j, j]
        powers[j] = rest
        value += rest * factors[fit, terms, j]
        variance += rest * rest
    return value, variance


@jit
def at_centres(factors: Floats, values: Floats, variances: Floats) -> None:
    """Evaluate each fit at the point about which its moments were taken."""
    powers = np.empty(factors.shape[2])
    for i in range(len(factors)):
        powers[:] = 0.0
        powers[0] = 1.0
        values[i], variances[i] = _evaluate(factors, i, powers, len(powers))


@jit
def blend(
    factors: Floats,
    queries: Floats,
    strides: Strides,
    steps: Steps,
    drops: Floats,
    values: Floats,
    variances: Floats,
    leverages: Floats,
) -> None:
    """Add up the fits at the corners of each query's cell, each by its share.

    ``steps`` are only those of the fit's own monomials. ``drops`` says how far below 1 the kernel
    is, one node away along each axis.
    """
    offset = np.empty(len(strides))
    powers = np.empty(len(steps))
    for i in range(len(queries)):
        for corner in range(1 << len(strides)):
            node = _corner(queries, i, corner, strides, offset)
            _monomials(offset, steps, powers)
            value, variance = _evaluate(factors, node, powers, len(steps))
            share = _share(offset, len(strides))
            own_weight = 1.0
            for axis in range(len(strides)):
                own_weight *= 1 - drops[axis] * abs(offset[axis])
            values[i] += share * value
            variances[i] += share * variance
            leverages[i] += share * own_weight * variance
