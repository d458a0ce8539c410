"""Compiled evaluation of cosine and B-spline series."""

import math

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import jit

# sin(2πu)/u in powers of u², highest first: right to 1e-16 for |u| ≤ 1/4.
_SINE = tuple(
    (-1) ** j * math.tau ** (2 * j + 1) / math.factorial(2 * j + 1) for j in range(10, -1, -1)
)


@jit
def cosine_sum(X: Floats, frequencies: Floats, phases: Floats, amplitudes: Floats) -> Floats:
    """Return Σₖ aₖ·cos 2π(ωₖ·x + φₖ). Unlike the library's cosine, this one vectorises."""
    total = np.zeros(len(X))
    for start in range(0, len(X), 256):
        x = np.ascontiguousarray(X[start : start + 256].T)
        out = total[start : start + 256]
        turns = np.empty(x.shape[1])
        for k in range(len(phases)):
            omega = frequencies[k, 0]
            phase = phases[k]
            amplitude = amplitudes[k]
            for i in range(len(turns)):
                turns[i] = phase + omega * x[0, i]
            for h in range(1, len(x)):
                omega = frequencies[k, h]
                for i in range(len(turns)):
                    turns[i] += omega * x[h, i]
            for i in range(len(turns)):
                u = 0.25 - abs(turns[i] - np.rint(turns[i]))
                ratio = 0.0
                for j in range(len(_SINE)):
                    ratio = ratio * (u * u) + _SINE[j]
                out[i] += amplitude * u * ratio
    return total


@jit
def _sign(key: np.uint64) -> float:
    """Hash ``key`` to ±1, so that a series needs no table of coefficients."""
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    key = (key ^ (key >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return 1.0 if key >> np.uint64(63) else -1.0


@jit
def spline_sum(
    X: Floats, degree: int, scales: Floats, shifts: Floats, keys: Ints, amplitudes: Floats
) -> Floats:
    """Return Σⱼ aⱼ Σₖ ±B(scaleⱼ·x + shiftⱼ − k) for the tensor cardinal B-spline B."""
    n, dim = X.shape
    total = np.zeros(n)
    basis = np.empty(degree + 1)
    weights = np.empty((degree + 1) ** dim)
    cells = np.empty(len(weights), np.uint64)
    for i in range(n):
        for j in range(len(scales)):
            # The B-splines that cover the point, and their hashed knots, built up axis by axis.
            weights[0] = amplitudes[j]
            cells[0] = 0
            count = 1
            for h in range(dim):
                position = X[i, h] * scales[j] + shifts[j, h]
                knot = math.floor(position)
                u = position - knot
                basis[0] = 1.0
                for p in range(1, degree + 1):  # de Boor: basis[r] = B_p(u + r)
                    basis[p] = 0.0
                    for r in range(p, 0, -1):
                        basis[r] = ((u + r) * basis[r] + (p + 1 - u - r) * basis[r - 1]) / p
                    basis[0] *= u / p
                for r in range(degree, -1, -1):
                    step = np.uint64(knot - r + (1 << 40)) * np.uint64(keys[j, h])
                    for c in range(count):
                        weights[r * count + c] = weights[c] * basis[r]
                        cells[r * count + c] = cells[c] + step
                count *= degree + 1
            for c in range(count):
                total[i] += weights[c] * _sign(cells[c])
    return total
