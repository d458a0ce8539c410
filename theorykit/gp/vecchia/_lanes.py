"""Compiled kriging of eight sites at a time; see `theorykit.gp.vecchia.factor`.

A family is its m parents and then the child. ``P`` holds their rows (coordinates, loadings,
nugget), and ``L`` the lower triangle of their covariance.
"""

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, jit
from theorykit.core.compiled.simd import LANES, Vector, filled, lane, lookup, minimum, sqrt, vectors


@jit
def _covariance(L: Pointer, ld: int, P: Pointer, size: int, dim: int, parts: int, scales: Pointer,
                table: Pointer) -> None:  # fmt: skip
    width = dim + parts + 1
    for i in range(size):
        x, row = at(P, i * width), at(L, i * ld)
        for j in range(i):
            row[j] = filled(0.0)
        for h in range(dim):
            own = x[h]
            for j in range(i):
                gap = own - P[j * width + h]
                row[j] += gap * gap
        row[i] = x[width - 1]
        for c in range(dim, width - 1):
            row[i] += x[c] * x[c]
        if parts == 1:
            own = x[dim]
            for j in range(i):
                row[j] = own * P[j * width + dim] * lookup(table, row[j])[0]
            continue
        for j in range(i):
            total = filled(0.0)
            for c in range(parts):
                loading = x[dim + c] * P[j * width + dim + c]
                total += loading * lookup(table, scales[c] * row[j])[0]
            row[j] = total


@jit
def _cholesky(L: Pointer, ld: int, m: int) -> Vector:
    """Factor, with reciprocals on the diagonal but the child's variance last; return the least."""
    least = filled(1.0)
    for j in range(m + 1):
        pivots, scale = at(L, j * ld), filled(1.0)
        for i in range(j, m + 1, 4):  # four sums in flight; the spare rows are padding
            r0, r1, r2, r3 = (
                at(L, i * ld), at(L, (i + 1) * ld), at(L, (i + 2) * ld), at(L, (i + 3) * ld)
            )  # fmt: skip
            s0, s1, s2, s3 = r0[j], r1[j], r2[j], r3[j]
            for k in range(j):
                p = pivots[k]
                s0, s1, s2, s3 = s0 - p * r0[k], s1 - p * r1[k], s2 - p * r2[k], s3 - p * r3[k]
            if i == j:
                least, scale = minimum(least, s0), 1.0 / sqrt(s0)
                r0[j] = scale if j < m else s0
            else:
                r0[j] = s0 * scale
            r1[j], r2[j], r3[j] = s1 * scale, s2 * scale, s3 * scale
    return least


@jit
def _solve_upper(L: Pointer, ld: int, m: int, x: Pointer) -> None:
    for i in range(m - 1, -1, -1):
        row = at(L, i * ld)
        x[i] = value = x[i] * row[i]
        for k in range(i):
            x[k] -= value * row[k]


@jit
def _solve_lower(L: Pointer, ld: int, m: int, x: Pointer) -> None:
    for k in range(m):
        x[k] = value = x[k] * L[k * ld + k]
        for i in range(k + 1, m):
            x[i] -= value * L[i * ld + k]


@jit
def _spread(t: Pointer, b: Pointer, i: int, j: int, entry: Vector) -> None:
    t[i] += entry * b[j]
    t[j] += entry * b[i]


@jit
def _changes(T: Pointer, b: Pointer, P: Pointer, size: int, dim: int, parts: int, scales: Pointer,
             table: Pointer, nu_table: Pointer, ranges: int, slots: int) -> None:  # fmt: skip
    """Set each row of T to (∂K/∂log θ)·b, for θ the inverse ranges, variances, nugget and ν."""
    width, nugget = dim + parts + 1, ranges + (parts if parts > 1 else 0)
    for k in range(slots * size):
        T[k] = filled(0.0)
    for i in range(size):
        x = at(P, i * width)
        T[nugget * size + i] = x[width - 1] * b[i]
        for c in range(nugget - ranges):
            T[(ranges + c) * size + i] += x[dim + c] * x[dim + c] * b[i]
        for j in range(i):
            y, square = at(P, j * width), filled(0.0)
            for h in range(dim):
                square += (x[h] - y[h]) * (x[h] - y[h])
            for c in range(parts):
                loading = x[dim + c] * y[dim + c]
                value, slope = lookup(table, scales[c] * square)
                slope *= 2.0 * loading
                if ranges == parts:
                    _spread(at(T, c * size), b, i, j, slope)
                else:
                    slope /= square + 1e-300
                    for h in range(dim):
                        _spread(at(T, h * size), b, i, j, slope * (x[h] - y[h]) * (x[h] - y[h]))
                if parts > 1:
                    _spread(at(T, (ranges + c) * size), b, i, j, loading * value)
                if slots > nugget + 1:
                    entry = loading * lookup(nu_table, scales[c] * square)[0]
                    _spread(at(T, (nugget + 1) * size), b, i, j, entry)


@jit
def krige(sources: Floats, targets: Floats, parents: Ints, units: Floats, scales: Floats,
          table: Floats, nu_table: Floats, ranges: int, floor: float, rows: Ints, weights: Floats,
          variances: Floats, information: Floats, work: Floats) -> int:  # fmt: skip
    """Fill in the arrays of `Conditionals`; return how many families needed the ``floor``."""
    (count, depth, m), width, parts = weights.shape, len(units), len(scales)
    dim, size, slots, ld = width - parts - 1, m + 1, depth - 1, (m + 1) | 1
    flat, P = at(work, 0), vectors(at(work, 0))
    b = at(P, size * width)
    T = at(b, size)
    L, turned, repaired = at(T, slots * size), at(flat, LANES * size * width), 0
    for start in range(0, count, LANES):
        used = min(LANES, count - start)
        for k in range(LANES):
            row = rows[start + min(k, used - 1)]
            for i in range(size):
                p, entry = parents[row, i] if i < m else 0, at(flat, LANES * i * width + k)
                source = at(sources, p * width) if i < m else at(targets, row * width)
                for h in range(width):  # a missing parent is white noise, and gets no weight
                    entry[LANES * h] = source[h] * units[h] if p >= 0 else 1.0 * (h == width - 1)
        for attempt in range(2):
            _covariance(L, ld, P, size, dim, parts, at(scales, 0), at(table, 0))
            least, sound = _cholesky(L, ld, m), True
            for k in range(0 if attempt else used):
                if lane(least, k) < floor:
                    repaired, sound = repaired + 1, False
                    for i in range(size):
                        flat[LANES * (i * width + width - 1) + k] += floor
            if sound:
                break
        variance, b[m] = L[m * ld + m], filled(-1.0)
        for i in range(m):
            b[i] = L[m * ld + i]
        _solve_upper(L, ld, m, b)
        if slots:
            _changes(T, b, P, size, dim, parts, at(scales, 0), at(table, 0), at(nu_table, 0),
                     ranges, slots)  # fmt: skip
        for s in range(slots):
            t, change = at(T, s * size), filled(0.0)
            for i in range(size):
                change, t[i] = change + t[i] * b[i], 0.0 - t[i]
            _solve_lower(L, ld, m, t)
            t[m] = change
            for r in range(s + 1):
                total = 0.5 * change * T[r * size + m] / variance
                for i in range(m):
                    total += t[i] * T[r * size + i]
                total /= variance
                for k in range(used):
                    information[s, r] += lane(total, k)
                information[r, s] = information[s, r]
        b[m] = variance
        for s in range(depth):
            if s:
                _solve_upper(L, ld, m, at(b, s * size))
            for k in range(used):
                source = at(turned, LANES * s * size + k)
                out = at(weights, ((start + k) * depth + s) * m)
                for i in range(m):
                    out[i] = source[LANES * i]
                variances[start + k, s] = source[LANES * m]
    return repaired


@jit
def combine(weights: Floats, parents: Ints, rows: Ints, Z: Floats) -> Floats:
    """Return Σ weight·Z[parent], of shape (rows, sets of weights, columns)."""
    (count, depth, m), columns = weights.shape, Z.shape[1]
    out = np.empty((count, depth, columns))
    for k in range(count):
        own = at(parents, rows[k] * m)
        for s in range(depth):
            w = at(weights, (k * depth + s) * m)
            for c in range(columns):
                total, z = 0.0, at(Z, c)
                for i in range(m):
                    total += w[i] * z[max(own[i], 0) * columns]
                out[k, s, c] = total
    return out


@jit
def descend(weights: Floats, parents: Ints, Z: Floats) -> None:
    """Add Σ weight·Z[parent] to each of the last rows of Z in turn: Z ← (I − W)⁻¹Z."""
    start = len(Z) - len(parents)
    for i in range(len(parents)):
        for k in range(parents.shape[1]):
            for c in range(Z.shape[1] if parents[i, k] >= 0 else 0):
                Z[start + i, c] += weights[i, k] * Z[parents[i, k], c]


@jit
def ascend(weights: Floats, parents: Ints, Z: Floats) -> None:
    """Set Z ← (I − W)′⁻¹Z."""
    for i in range(len(parents) - 1, -1, -1):
        for k in range(parents.shape[1]):
            for c in range(Z.shape[1] if parents[i, k] >= 0 else 0):
                Z[parents[i, k], c] += weights[i, k] * Z[i, c]
