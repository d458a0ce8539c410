"""Compiled multifrontal elimination on a DAG; see `theorykit.gp.vecchia.elimination`.

Nodes are numbered in the order of elimination. Front f eliminates the nodes ``first[f]`` to
``first[f + 1]``, and is a dense matrix over those and its border ``border[edge[f] : edge[f + 1]]``.

A front has ``own`` nodes and ``rim`` more on its border, ``size`` in all. Its rows are ``ld``
apart, and have ``end`` entries with the right-hand sides. ``weights`` and ``roots`` are the tables
of kriging weights and of conditional standard deviations.
"""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, jit
from theorykit.core.compiled.matmul import MINUS, ROWS, multiply

_PANEL = 64  # pivot rows applied at a time
_STRIP = 512  # and columns, so that they stay in cache


class Fronts(NamedTuple):
    """The structure of an elimination, which no parameter changes."""

    first: Ints
    edge: Ints
    border: Ints
    lifted: Ints  # where each border node stands in the front above
    above: Ints  # the front that takes each front's remainder, or −1
    owned: Ints  # front f takes the families or cliques owned[f] to owned[f + 1]
    parents: Ints  # where each one's parents or members stand in that front, padded with −1
    shape: Ints  # its row in the tables of weights and variances
    innovations: bool  # whether the elimination is by innovations, or else by cliques


@jit
def _substitute(
    A: Pointer,
    ld: int,
    own: int,
    size: int,
    end: int,
    parents: Pointer,
    m: int,
    shape: Pointer,
    weights: Floats,
    roots: Floats,
) -> None:
    """Change variables from each own node f = w·parents + √v·z to its innovation z."""
    for e in range(own):
        for i in range(e + 1, size):
            A[i * ld + e] = A[e * ld + i]
    for i in range(0, size, 4):  # columns, four rows at a time to hide the latency
        r0 = at(A, i * ld)
        r1 = at(A, i * ld + ld)
        r2 = at(A, i * ld + 2 * ld)
        r3 = at(A, i * ld + 3 * ld)
        for e in range(own):
            x0, x1, x2, x3 = r0[e], r1[e], r2[e], r3[e]
            root = roots[shape[e]]
            r0[e], r1[e], r2[e], r3[e] = root * x0, root * x1, root * x2, root * x3
            for k in range(m):
                p = parents[e * m + k]
                w = at(weights, shape[e] * m)[k]
                if p >= 0:
                    r0[p] += w * x0
                    r1[p] += w * x1
                    r2[p] += w * x2
                    r3[p] += w * x3
    for e in range(own):  # rows
        row = at(A, e * ld)
        for k in range(m):
            p = parents[e * m + k]
            if p >= 0:
                _add(at(A, p * ld + p), at(weights, shape[e] * m)[k], at(row, p), end - p)
        root = roots[shape[e]]
        for j in range(e, end):
            row[j] *= root
        row[e] += 1  # the innovation's own prior precision


@jit
def _assemble(A: Pointer, ld: int, members: Pointer, m: int, b: Pointer, root: float) -> None:
    """Add one clique's term bb′/v to the upper triangle."""
    for i in range(m):
        p = members[i]
        scaled = b[i] / root**2
        if p < 0 or scaled == 0:
            continue
        for k in range(i + 1):
            q = members[k]
            if q >= 0:
                A[min(p, q) * ld + max(p, q)] += scaled * b[k]


@jit
def _add(y: Pointer, a: float, x: Pointer, count: int) -> None:
    """Add a·x to y."""
    for j in range(count):
        y[j] += a * x[j]


@jit
def _copy(target: Pointer, source: Pointer, count: int) -> Pointer:
    """Copy some numbers, and point past the copy."""
    for j in range(count):
        target[j] = source[j]
    return at(target, count)


@jit
def _cholesky(A: Pointer, ld: int, own: int, size: int, end: int) -> None:
    """Factor the first ``own`` rows as an upper triangle, and update the rest."""
    for panel in range(0, own, _PANEL):
        stop = min(panel + _PANEL, own)
        for i in range(panel, stop, ROWS):
            depth = i - panel
            if depth:
                U = at(A, panel * ld + i)
                C = (at(A, i * ld + i), ld)
                multiply(ROWS, end - i, depth, C=C, S=C, A=(U, 1, ld), B=(U, ld), mode=MINUS)
            for k in range(i, min(i + ROWS, stop)):
                row = at(A, k * ld)
                scale = 1 / math.sqrt(row[k])
                for j in range(k, end):
                    row[j] *= scale
                for r in range(k + 1, min(i + ROWS, size)):
                    _add(at(A, r * ld + r), -row[r], at(row, r), end - r)
        rest = -(-stop // ROWS) * ROWS
        U = at(A, panel * ld)
        for strip in range(rest, end, _STRIP):
            for i in range(rest, min(size, strip + _STRIP), ROWS):
                j = max(i, strip)
                width = min(strip + _STRIP, end) - j
                C = (at(A, i * ld + j), ld)
                left = (at(U, i), 1, ld)
                right = (at(U, j), ld)
                multiply(ROWS, width, stop - panel, C=C, S=C, A=left, B=right, mode=MINUS)


@jit
def eliminate(
    fronts: Fronts,
    weights: Floats,
    roots: Floats,
    precision: Floats,
    B: Floats,
    front: Floats,
    stack: Floats,
    factor: Floats,
) -> float:
    """Factor the posterior precision as U′U. S maps the variables (innovations or nodes) to nodes.

    Overwrites B with U′⁻¹S′B, stores U in ``factor`` unless that is empty, and returns the
    log-determinant.
    """
    first, edge, _, lifted, above, owned, parents, shape, innovations = fronts
    columns = B.shape[1]
    m = parents.shape[1]
    A = at(front, 0)
    kept = at(factor, 0)
    top = at(stack, 0)  # past the remainders of the waiting fronts
    waiting = np.empty(len(above), np.int64)
    height = 0
    logdet = 0.0
    for f in range(len(above)):
        start = first[f]
        own = first[f + 1] - start
        rim = edge[f + 1] - edge[f]
        size = own + rim
        end = size + columns  # right-hand sides ride along as extra columns
        ld = 8 * ((end + 7) // 8 | 1)  # an odd number of cache lines
        for j in range((size + 7) // 8 * 8 * ld):
            A[j] = 0.0
        for e in range(own):
            A[e * ld + e] = precision[start + e]
            _add(at(A, e * ld + size), 1.0, at(B, (start + e) * columns), columns)
        while height and above[waiting[height - 1]] == f:  # add what the fronts below left
            height -= 1
            g = waiting[height]
            count = edge[g + 1] - edge[g]
            where = at(lifted, edge[g])
            top = at(top, -(count * (count + 1) // 2 + count * columns))
            source = top
            for a in range(count):
                row = at(A, where[a] * ld)
                source = at(source, -a)
                for b in range(a, count):
                    row[where[b]] += source[b]
                _add(at(row, size), 1.0, at(source, count), columns)
                source = at(source, count + columns)
        if innovations:
            own_parents = at(parents, start * m)
            _substitute(A, ld, own, size, end, own_parents, m, at(shape, start), weights, roots)
        else:
            for c in range(owned[f], owned[f + 1]):
                _assemble(A, ld, at(parents, c * m), m, at(weights, shape[c] * m), roots[shape[c]])
        _cholesky(A, ld, own, size, end)
        for e in range(own):
            logdet += 2 * math.log(A[e * ld + e])
            _copy(at(B, (start + e) * columns), at(A, e * ld + size), columns)
            if len(factor):
                kept = _copy(kept, at(A, e * ld + e), size - e)
        for i in range(own, size):
            top = _copy(top, at(A, i * ld + i), end - i)
        waiting[height] = f
        height += 1
    return logdet


@jit
def forward_substitute(fronts: Fronts, factor: Floats, B: Floats) -> None:
    """Overwrite B with U′⁻¹B."""
    first = fronts.first
    edge = fronts.edge
    border = fronts.border
    U = at(factor, 0)
    for f in range(len(first) - 1):
        for i in range(first[f], first[f + 1]):
            own = first[f + 1] - i
            rim = edge[f + 1] - edge[f]
            for c in range(B.shape[1]):
                z = B[i, c] / U[0]
                B[i, c] = z
                for j in range(1, own):
                    B[i + j, c] -= U[j] * z
                for j in range(rim):
                    B[border[edge[f] + j], c] -= U[own + j] * z
            U = at(U, own + rim)


@jit
def back_substitute(
    fronts: Fronts, weights: Floats, roots: Floats, factor: Floats, B: Floats, front: Floats
) -> None:
    """Overwrite the B that `eliminate` left with S·U⁻¹B: the posterior means."""
    first, edge, border, _, _, _, parents, shape, innovations = fronts
    columns = B.shape[1]
    U = at(factor, len(factor))
    x = at(front, 0)
    for f in range(len(first) - 2, -1, -1):
        start = first[f]
        own = first[f + 1] - start
        rim = edge[f + 1] - edge[f]
        size = own + rim
        _copy(x, at(B, start * columns), own * columns)
        for k in range(rim):
            _copy(at(x, (own + k) * columns), at(B, border[edge[f] + k] * columns), columns)
        for e in range(own - 1, -1, -1):
            U = at(U, e - size)
            z = at(x, e * columns)
            for c in range(columns):
                total = z[c]
                for j in range(1, size - e):
                    total -= U[j] * z[j * columns + c]
                z[c] = total / U[0]
        if innovations:
            _innovations_to_nodes(x, columns, start, own, parents, shape, weights, roots)
        _copy(at(B, start * columns), x, own * columns)


@jit
def _innovations_to_nodes(
    x: Pointer,
    columns: int,
    start: int,
    own: int,
    parents: Ints,
    shape: Ints,
    weights: Floats,
    roots: Floats,
) -> None:
    """Replace each own row z of ``x`` by w·parents + √v·z, parents first."""
    for e in range(own - 1, -1, -1):
        row = at(x, e * columns)
        s = shape[start + e]
        for c in range(columns):
            row[c] *= roots[s]
        for k in range(parents.shape[1]):
            if parents[start + e, k] >= 0:
                _add(row, weights[s, k], at(x, parents[start + e, k] * columns), columns)


@jit
def marginal_variances(
    fronts: Fronts,
    weights: Floats,
    roots: Floats,
    factor: Floats,
    stack: Floats,
    front: Floats,
    reach: Floats,
) -> Floats:
    """Return each node's posterior variance, by Takahashi's recursion down the fronts.

    By cliques, ``reach`` gets each one's posterior covariance times its coefficients.
    """
    first, edge, _, lifted, above, owned, parents, shape, innovations = fronts
    variances = np.empty(first[-1])
    offset = np.zeros(len(above), np.int64)  # of each front's covariance C in the stack
    strides = np.zeros(len(above), np.int64)
    U = at(factor, len(factor))
    block = at(front, 0)  # some rows of U
    for f in range(len(above) - 1, -1, -1):
        start = first[f]
        own = first[f + 1] - start
        rim = edge[f + 1] - edge[f]
        size = own + rim
        ld = (size + 7) // 8 * 8
        strides[f] = ld
        g = above[f]
        if g >= 0:
            offset[f] = offset[g] + strides[g] ** 2
        C = at(stack, offset[f])
        sums = at(front, ROWS * ld)
        where = at(lifted, edge[f])
        for a in range(rim):  # the border's covariances are known from the front above
            source = at(stack, offset[g] + where[a] * strides[g])
            for b in range(rim):
                C[(own + a) * ld + own + b] = source[where[b]]
        for stop in range(own, 0, -ROWS):  # covariances of the innovations, a block at a time
            low = max(stop - ROWS, 0)
            for e in range(stop - 1, low - 1, -1):
                U = at(U, e - size)
                _copy(at(block, (e - low) * ld + e), U, size - e)
            for j in range(ROWS * ld):
                sums[j] = 0.0
            for k in range(stop, size, 32):
                depth = min(32, size - k)
                S = (sums, ld)
                left = (at(block, k), ld, 1)
                right = (at(C, k * ld + stop), ld)
                multiply(ROWS, size - stop, depth, C=S, S=S, A=left, B=right, mode=MINUS)
            for e in range(stop - 1, low - 1, -1):
                u = at(block, (e - low) * ld)
                row = at(C, e * ld)
                _copy(at(row, stop), at(sums, (e - low) * ld), size - stop)
                for i in range(e + 1, stop):
                    _add(at(row, stop), -u[i], at(C, i * ld + stop), size - stop)
                for j in range(stop, size):
                    row[j] /= u[e]
                for i in range(stop - 1, e - 1, -1):
                    total = 1 / u[e] if i == e else 0.0
                    for j in range(e + 1, size):
                        total -= u[j] * C[i * ld + j]
                    row[i] = C[i * ld + e] = total / u[e]
                for j in range(stop, size):
                    C[j * ld + e] = row[j]
        if innovations:
            for _ in range(2):  # C ← S·C·S′, by twice applying S and transposing
                _innovations_to_nodes(C, ld, start, own, parents, shape, weights, roots)
                for e in range(own):
                    for j in range(e + 1, size):
                        C[e * ld + j], C[j * ld + e] = C[j * ld + e], C[e * ld + j]
        else:
            for c in range(owned[f], owned[f + 1]):
                for i in range(parents.shape[1]):
                    total = 0.0
                    if parents[c, i] >= 0:
                        row = at(C, parents[c, i] * ld)
                        for k in range(parents.shape[1]):
                            total += row[max(parents[c, k], 0)] * weights[shape[c], k]
                    reach[shape[c], i] = total
        for e in range(own):
            variances[start + e] = C[e * ld + e]
    return variances


@jit
def column_products(A: Floats, B: Floats, p: int) -> Floats:
    """Return the diagonal of A′B and then its first p columns, as rows.

    Unlike BLAS, this sums each column in the same order however many others there are.
    """
    totals = np.zeros((p + 1, A.shape[1]))
    block = np.zeros((p + 1, A.shape[1]))
    for i in range(len(A)):
        for j in range(A.shape[1]):
            block[0, j] += A[i, j] * B[i, j]
        for k in range(p):
            for j in range(A.shape[1]):
                block[k + 1, j] += A[i, j] * B[i, k]
        if i % 256 == 255 or i == len(A) - 1:  # two levels of sums lose fewer digits
            for k in range(p + 1):
                for j in range(A.shape[1]):
                    totals[k, j] += block[k, j]
                    block[k, j] = 0.0
    return totals
