"""Compiled multifrontal elimination on a DAG; see `theorykit.gp.elimination`.

Nodes are numbered in the order of elimination. Front f eliminates the nodes ``first[f]`` to
``first[f + 1]``, and is a dense matrix over those and its border ``border[edge[f] : edge[f + 1]]``.
"""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.jit import Pointer, at, jit
from theorykit.core.matmul import MINUS, ROWS, multiply

_PANEL = 64  # pivot rows applied at a time; they stay in cache


class Fronts(NamedTuple):
    """The structure of an elimination, which no parameter changes."""

    first: Ints
    edge: Ints
    border: Ints
    lifted: Ints  # where each border node stands in the front above
    above: Ints  # the front that takes each front's remainder, or −1
    parents: Ints  # where each node's parents stand in its own front, padded with −1
    shape: Ints  # each node's row in the tables of weights and variances


@jit
def spans(parents: Ints, cells: Ints) -> tuple[Ints, Ints]:
    """Return the lowest and highest cell among each node and its descendants."""
    low, high = cells.copy(), cells.copy()
    for i in range(len(cells) - 1, -1, -1):
        for k in range(parents.shape[1]):
            p = parents[i, k]
            if p >= 0:
                low[p], high[p] = min(low[p], low[i]), max(high[p], high[i])
    return low, high


@jit
def link(parents: Ints, first: Ints, low: Ints, border: Ints, lifted: Ints, edge: Ints,
         above: Ints, local: Ints) -> bool:  # fmt: skip
    """Fill in the `Fronts` arrays; return False if ``border`` is too short for them."""
    n = len(parents)
    seen, place, waiting = np.full(n, -1), np.full(n, -1), np.full(n, -1)
    top = 0
    for f in range(len(low)):
        start, stop, end, bottom = first[f], first[f + 1], edge[f], top
        if end + n > len(border):
            return False
        while bottom > 0 and low[waiting[bottom - 1]] >= low[f]:
            bottom -= 1
        for source in range(bottom, top + 1):  # the waiting fronts inside this box, then its own
            g = waiting[source]
            nodes = border[edge[g] : edge[g + 1]] if source < top else parents[start:stop].ravel()
            for node in nodes:
                if node >= stop and seen[node] != f:
                    seen[node], k = f, end
                    while k > edge[f] and border[k - 1] > node:
                        border[k], k = border[k - 1], k - 1
                    border[k], end = node, end + 1
        edge[f + 1] = end
        for i in range(start, stop):
            place[i] = i - start
        for k in range(edge[f], end):
            place[border[k]] = stop - start + k - edge[f]
        for i in range(start, stop):
            for k in range(parents.shape[1]):
                local[i, k] = place[parents[i, k]] if parents[i, k] >= 0 else -1
        for source in range(bottom, top):
            g = waiting[source]
            above[g] = f
            for k in range(edge[g], edge[g + 1]):
                lifted[k] = place[border[k]]
        waiting[bottom], top = f, bottom + 1
    return True


@jit
def stack_height(above: Ints, sizes: Ints) -> int:
    """Return the most that the fronts' remainders, of these sizes, ever hold at once."""
    released, height, most = np.zeros_like(sizes), 0, 0
    for f in range(len(above)):
        height += sizes[f] - released[f]
        most = max(most, height)
        if above[f] >= 0:
            released[above[f]] += sizes[f]
    return most


@jit
def deepest_path(above: Ints, sizes: Ints) -> int:
    """Return the largest sum of ``sizes`` over a front and those above it."""
    total, most = sizes.copy(), 0
    for f in range(len(above) - 1, -1, -1):
        total[f] += total[above[f]] if above[f] >= 0 else 0
        most = max(most, total[f])
    return most


@jit
def _substitute(A: Pointer, ld: int, own: int, size: int, end: int, parents: Pointer, m: int,
                shape: Pointer, weights: Floats, roots: Floats) -> None:  # fmt: skip
    """Change variables from each own node f = w·parents + √v·z to its innovation z."""
    for e in range(own):
        for i in range(e + 1, size):
            A[i * ld + e] = A[e * ld + i]
    for i in range(0, size, 4):  # columns, four rows at a time to hide the latency
        r0, r1, r2, r3 = (
            at(A, i * ld),
            at(A, i * ld + ld),
            at(A, i * ld + 2 * ld),
            at(A, i * ld + 3 * ld),
        )
        for e in range(own):
            x0, x1, x2, x3, root = r0[e], r1[e], r2[e], r3[e], roots[shape[e]]
            r0[e], r1[e], r2[e], r3[e] = root * x0, root * x1, root * x2, root * x3
            for k in range(m):
                p, w = parents[e * m + k], at(weights, shape[e] * m)[k]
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
def _add(y: Pointer, a: float, x: Pointer, count: int) -> None:
    for j in range(count):
        y[j] += a * x[j]


@jit
def _cholesky(A: Pointer, ld: int, own: int, size: int, end: int) -> None:
    """Factor the first ``own`` rows as an upper triangle, and update the rest."""
    for panel in range(0, own, _PANEL):
        stop = min(panel + _PANEL, own)
        for i in range(panel, size, ROWS):
            depth, U, C = min(i, stop) - panel, at(A, panel * ld + i), at(A, i * ld + i)
            if depth:
                multiply(ROWS, end - i, depth, C, ld, C, ld, U, 1, ld, U, ld, MINUS)
            for k in range(i, min(i + ROWS, stop)):
                row = at(A, k * ld)
                scale = 1 / math.sqrt(row[k])
                for j in range(k, end):
                    row[j] *= scale
                for r in range(k + 1, min(i + ROWS, size)):
                    _add(at(A, r * ld + r), -row[r], at(row, r), end - r)


@jit
def eliminate(fronts: Fronts, weights: Floats, roots: Floats, precision: Floats, B: Floats,
              front: Floats, stack: Floats, factor: Floats) -> float:  # fmt: skip
    """Factor I + S′·diag(precision)·S = U′U, where S maps innovations to nodes.

    Overwrites B with U′⁻¹S′B, stores U in ``factor`` unless that is empty, and returns the
    log-determinant.
    """
    first, edge, _, lifted, above, parents, shape = fronts
    columns, m = B.shape[1], parents.shape[1]
    A, top, kept = at(front, 0), at(stack, 0), at(factor, 0)
    waiting, height, logdet = np.empty(len(above), np.int64), 0, 0.0
    for f in range(len(above)):
        start, own, rim = first[f], first[f + 1] - first[f], edge[f + 1] - edge[f]
        size = own + rim
        end = size + columns  # right-hand sides ride along as extra columns
        ld = 8 * ((end + 7) // 8 | 1)  # an odd number of cache lines
        for j in range((size + 7) // 8 * 8 * ld):
            A[j] = 0.0
        for e in range(own):
            A[e * ld + e] = precision[start + e]
            _add(at(A, e * ld + size), 1.0, at(B, (start + e) * columns), columns)
        while height and above[waiting[height - 1]] == f:
            height -= 1
            g = waiting[height]
            count, where = edge[g + 1] - edge[g], at(lifted, edge[g])
            source = top = at(top, -(count * (count + 1) // 2 + count * columns))
            for a in range(count):
                row, source = at(A, where[a] * ld), at(source, -a)
                for b in range(a, count):
                    row[where[b]] += source[b]
                _add(at(row, size), 1.0, at(source, count), columns)
                source = at(source, count + columns)
        _substitute(A, ld, own, size, end, at(parents, start * m), m, at(shape, start), weights,
                    roots)  # fmt: skip
        _cholesky(A, ld, own, size, end)
        for e in range(own):
            logdet += 2 * math.log(A[e * ld + e])
            _copy(at(B, (start + e) * columns), at(A, e * ld + size), columns)
            if len(factor):
                kept = _copy(kept, at(A, e * ld + e), size - e)
        for i in range(own, size):
            top = _copy(top, at(A, i * ld + i), end - i)
        waiting[height], height = f, height + 1
    return logdet


@jit
def _copy(target: Pointer, source: Pointer, count: int) -> Pointer:
    for j in range(count):
        target[j] = source[j]
    return at(target, count)


@jit
def back_substitute(fronts: Fronts, weights: Floats, roots: Floats, factor: Floats, B: Floats,
                    front: Floats) -> None:  # fmt: skip
    """Overwrite the B that `eliminate` left with S·U⁻¹B: the posterior means."""
    first, edge, border, _, _, parents, shape = fronts
    columns, U, x = B.shape[1], at(factor, len(factor)), at(front, 0)
    for f in range(len(first) - 2, -1, -1):
        start, own, rim = first[f], first[f + 1] - first[f], edge[f + 1] - edge[f]
        size = own + rim
        _copy(x, at(B, start * columns), own * columns)
        for k in range(rim):
            _copy(at(x, (own + k) * columns), at(B, border[edge[f] + k] * columns), columns)
        for e in range(own - 1, -1, -1):
            U, z = at(U, e - size), at(x, e * columns)
            for c in range(columns):
                total = z[c]
                for j in range(1, size - e):
                    total -= U[j] * z[j * columns + c]
                z[c] = total / U[0]
        _innovations_to_nodes(x, columns, start, own, parents, shape, weights, roots)
        _copy(at(B, start * columns), x, own * columns)


@jit
def _innovations_to_nodes(x: Pointer, columns: int, start: int, own: int, parents: Ints,
                          shape: Ints, weights: Floats, roots: Floats) -> None:  # fmt: skip
    """Replace each own row z of ``x`` by w·parents + √v·z, parents first."""
    for e in range(own - 1, -1, -1):
        row, s = at(x, e * columns), shape[start + e]
        for c in range(columns):
            row[c] *= roots[s]
        for k in range(parents.shape[1]):
            if parents[start + e, k] >= 0:
                _add(row, weights[s, k], at(x, parents[start + e, k] * columns), columns)


@jit
def marginal_variances(fronts: Fronts, weights: Floats, roots: Floats, factor: Floats,
                       stack: Floats, front: Floats) -> Floats:  # fmt: skip
    """Return each node's posterior variance, by Takahashi's recursion down the fronts."""
    first, edge, _, lifted, above, parents, shape = fronts
    variances, offset = np.empty(len(shape)), np.zeros(len(above), np.int64)
    strides, U = np.zeros(len(above), np.int64), at(factor, len(factor))
    for f in range(len(above) - 1, -1, -1):
        start, own, rim = first[f], first[f + 1] - first[f], edge[f + 1] - edge[f]
        size, g, where = own + rim, above[f], at(lifted, edge[f])
        ld = strides[f] = (size + 7) // 8 * 8
        offset[f] = offset[g] + strides[g] ** 2 if g >= 0 else 0
        C, block, sums = at(stack, offset[f]), at(front, 0), at(front, ROWS * ld)
        for a in range(rim):
            source = at(stack, offset[g] + where[a] * strides[g])
            for b in range(rim):
                C[(own + a) * ld + own + b] = source[where[b]]
        for stop in range(own, 0, -ROWS):  # covariances of the innovations, a block at a time
            low = max(stop - ROWS, 0)
            for e in range(stop - 1, low - 1, -1):
                U = at(U, e - size)
                _copy(at(block, (e - low) * ld + e), U, size - e)
            for j in range(ld):
                sums[ROWS * ld + j] = 0.0
            multiply(ROWS, size - stop, size - stop, sums, ld, at(sums, ROWS * ld), 0,
                     at(block, stop), ld, 1, at(C, stop * ld + stop), ld, MINUS)  # fmt: skip
            for e in range(stop - 1, low - 1, -1):
                u, row = at(block, (e - low) * ld), at(C, e * ld)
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
        for _ in range(2):  # C ← S·C·S′
            _innovations_to_nodes(C, ld, start, own, parents, shape, weights, roots)
            for e in range(own):
                for j in range(e + 1, size):
                    C[e * ld + j], C[j * ld + e] = C[j * ld + e], C[e * ld + j]
        for e in range(own):
            variances[start + e] = C[e * ld + e]
    return variances


@jit
def column_products(A: Floats, B: Floats) -> Floats:
    """Return the diagonal of A′B and its first column, summed in an order that batching keeps."""
    totals, block = np.zeros((2, A.shape[1])), np.zeros((2, A.shape[1]))
    for i in range(len(A)):
        for j in range(A.shape[1]):
            block[0, j] += A[i, j] * B[i, j]
            block[1, j] += A[i, j] * B[i, 0]
        if i % 256 == 255 or i == len(A) - 1:  # two levels of sums lose fewer digits
            for j in range(A.shape[1]):
                totals[0, j], totals[1, j] = totals[0, j] + block[0, j], totals[1, j] + block[1, j]
                block[0, j] = block[1, j] = 0.0
    return totals
