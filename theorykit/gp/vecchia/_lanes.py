"""Compiled kriging of eight sites at a time; see `theorykit.gp.vecchia.factor`.

A family is its m parents and then the child, ``size`` in all. ``P`` holds a row for each: ``dim``
coordinates, a loading on each of ``parts`` fields, and a nugget. ``L`` holds the lower triangle of
their covariance, with rows ``ld`` apart. Field c has the correlation that ``table`` gives at
``scales[c]`` times the squared distance.
"""

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, jit
from theorykit.core.compiled.simd import LANES, Vector, filled, lane, lookup, minimum, sqrt, vectors


@jit
def _covariance(
    L: Pointer,
    ld: int,
    P: Pointer,
    size: int,
    dim: int,
    parts: int,
    scales: Pointer,
    table: Pointer,
) -> None:
    """Fill in ``L``."""
    width = dim + parts + 1
    for i in range(size):
        x = at(P, i * width)
        row = at(L, i * ld)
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
    """Factor ``L`` in place, and return the least conditional variance.

    The diagonal gets the reciprocals of the parents' pivots, and then the child's variance.
    """
    least = filled(1.0)
    for j in range(m + 1):
        pivots = at(L, j * ld)
        scale = filled(1.0)
        for i in range(j, m + 1, 4):  # four sums in flight; the spare rows are padding
            r0 = at(L, i * ld)
            r1 = at(L, (i + 1) * ld)
            r2 = at(L, (i + 2) * ld)
            r3 = at(L, (i + 3) * ld)
            s0, s1, s2, s3 = r0[j], r1[j], r2[j], r3[j]
            for k in range(j):
                p = pivots[k]
                s0, s1, s2, s3 = s0 - p * r0[k], s1 - p * r1[k], s2 - p * r2[k], s3 - p * r3[k]
            if i == j:
                least = minimum(least, s0)
                scale = 1.0 / sqrt(s0)
                r0[j] = scale if j < m else s0
            else:
                r0[j] = s0 * scale
            r1[j], r2[j], r3[j] = s1 * scale, s2 * scale, s3 * scale
    return least


@jit
def _solve_upper(L: Pointer, ld: int, m: int, x: Pointer) -> None:
    """Overwrite x with L′⁻¹x, for the parents' factor L."""
    for i in range(m - 1, -1, -1):
        row = at(L, i * ld)
        value = x[i] * row[i]
        x[i] = value
        for k in range(i):
            x[k] -= value * row[k]


@jit
def _solve_lower(L: Pointer, ld: int, m: int, x: Pointer) -> None:
    """Overwrite x with L⁻¹x."""
    for k in range(m):
        value = x[k] * L[k * ld + k]
        x[k] = value
        for i in range(k + 1, m):
            x[i] -= value * L[i * ld + k]


@jit
def _spread(t: Pointer, b: Pointer, i: int, j: int, entry: Vector) -> None:
    """Add to t the product of b with a symmetric pair of entries, at (i, j) and (j, i)."""
    t[i] += entry * b[j]
    t[j] += entry * b[i]


@jit
def _changes(
    T: Pointer,
    b: Pointer,
    P: Pointer,
    size: int,
    dim: int,
    parts: int,
    scales: Pointer,
    table: Pointer,
    nu_table: Pointer,
    ranges: int,
    slots: int,
) -> None:
    """Set each row of T to (∂K/∂log θ)·b, for θ the inverse ranges, variances, nugget and ν."""
    width = dim + parts + 1
    nugget = ranges + parts if parts > 1 else ranges  # its row of T
    for k in range(slots * size):
        T[k] = filled(0.0)
    for i in range(size):
        x = at(P, i * width)
        T[nugget * size + i] = x[width - 1] * b[i]
        for c in range(nugget - ranges):
            T[(ranges + c) * size + i] += x[dim + c] * x[dim + c] * b[i]
        for j in range(i):
            y = at(P, j * width)
            square = filled(0.0)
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
def krige(
    sources: Floats,
    targets: Floats,
    parents: Ints,
    units: Floats,
    scales: Floats,
    table: Floats,
    nu_table: Floats,
    ranges: int,
    floor: float,
    rows: Ints,
    weights: Floats,
    variances: Floats,
    information: Floats,
    work: Floats,
) -> int:
    """Fill in the arrays of `Conditionals`; return how many families needed the ``floor``.

    ``units`` multiplies each column of the sites, and ``ranges`` counts the inverse ranges.
    """
    count, depth, m = weights.shape
    width = len(units)
    parts = len(scales)
    dim = width - parts - 1
    size = m + 1
    slots = depth - 1  # derivatives
    ld = size | 1

    P = vectors(at(work, 0))
    b = at(P, size * width)
    T = at(b, size)
    L = at(T, slots * size)
    flat_P = at(work, 0)  # these two are P and b as plain doubles, to reach single lanes
    flat_b = at(flat_P, LANES * size * width)
    repaired = 0
    for start in range(0, count, LANES):
        used = min(LANES, count - start)
        for k in range(LANES):  # spare lanes repeat the last family
            row = rows[start + min(k, used - 1)]
            for i in range(size):
                p = parents[row, i] if i < m else 0
                entry = at(flat_P, LANES * i * width + k)
                source = at(sources, p * width) if i < m else at(targets, row * width)
                if p >= 0:
                    for h in range(width):
                        entry[LANES * h] = source[h] * units[h]
                else:  # a missing parent is white noise, and gets no weight
                    for h in range(width):
                        entry[LANES * h] = 1.0 if h == width - 1 else 0.0

        for attempt in range(2):  # the second is after raising some nuggets
            _covariance(L, ld, P, size, dim, parts, at(scales, 0), at(table, 0))
            least = _cholesky(L, ld, m)
            if attempt:
                break
            sound = True
            for k in range(used):
                if lane(least, k) < floor:
                    repaired += 1
                    sound = False
                    for i in range(size):
                        flat_P[LANES * (i * width + width - 1) + k] += floor
            if sound:
                break
        variance = L[m * ld + m]
        b[m] = filled(-1.0)
        for i in range(m):
            b[i] = L[m * ld + i]
        _solve_upper(L, ld, m, b)

        if slots:
            _changes(
                T,
                b,
                P,
                size,
                dim,
                parts,
                at(scales, 0),
                at(table, 0),
                at(nu_table, 0),
                ranges,
                slots,
            )
        for s in range(slots):
            t = at(T, s * size)
            change = filled(0.0)  # in the variance
            for i in range(size):
                change += t[i] * b[i]
                t[i] = 0.0 - t[i]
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

        # b and the rows of T, which follow it, each end up as m weights and then a variance.
        b[m] = variance
        for s in range(depth):
            if s:
                _solve_upper(L, ld, m, at(b, s * size))
            for k in range(used):
                source = at(flat_b, LANES * s * size + k)
                out = at(weights, ((start + k) * depth + s) * m)
                for i in range(m):
                    out[i] = source[LANES * i]
                variances[start + k, s] = source[LANES * m]
    return repaired


@jit
def combine(weights: Floats, parents: Ints, rows: Ints, Z: Floats) -> Floats:
    """Return Σ weight·Z[parent], of shape (rows, sets of weights, columns)."""
    count, depth, m = weights.shape
    columns = Z.shape[1]
    out = np.empty((count, depth, columns))
    for k in range(count):
        own = at(parents, rows[k] * m)
        for s in range(depth):
            w = at(weights, (k * depth + s) * m)
            for c in range(columns):
                total = 0.0
                z = at(Z, c)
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
            if parents[i, k] >= 0:
                for c in range(Z.shape[1]):
                    Z[start + i, c] += weights[i, k] * Z[parents[i, k], c]


@jit
def ascend(weights: Floats, parents: Ints, Z: Floats) -> None:
    """Set Z ← (I − W)′⁻¹Z."""
    for i in range(len(parents) - 1, -1, -1):
        for k in range(parents.shape[1]):
            if parents[i, k] >= 0:
                for c in range(Z.shape[1]):
                    Z[parents[i, k], c] += weights[i, k] * Z[i, c]
