"""Compiled kriging in a basis of polynomial contrasts; see `theorykit.approx.kriging`."""

import math

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import jit

_EPS = 2.0**-53


@jit
def _tails(z: float, series: Floats, taylor: Floats, delta: float, out: Floats) -> float:
    """Set ``out[j]`` to M_ν(z) less its first j Taylor terms; return the last one's magnitude."""
    out[:] = 0.0
    square = z * z
    size = 0.0
    if z > 0:
        odd = math.log(z) if delta == 0 else math.expm1(2 * delta * math.log(z)) / (2 * delta)
        power = square ** len(taylor)
        for j in range(len(series)):
            term = power * (abs(series[j, 0]) + abs(series[j, 1] * odd))
            out[-1] += power * (series[j, 0] + series[j, 1] * odd)
            size += term
            power *= square
            if term < _EPS * size:
                break
    for j in range(len(taylor) - 1, -1, -1):
        out[j] = out[j + 1] + taylor[j] * square**j
    return size


@jit
def graded_covariances(
    T: Floats, z: Floats, degrees: Ints, series: Floats, taylor: Floats, delta: float
) -> tuple[Floats, Floats]:
    """Return T·M_ν(z)·T′ for each stencil, and the size of the terms that each entry sums.

    Row i of T annihilates polynomials of degree below ``degrees[i]``. So entry (i, k) is blind to
    the Taylor terms z^(2j) with 2j < degrees[i] + degrees[k], and they are never added.
    """
    count, m, _ = T.shape
    top = len(taylor)
    G = np.empty_like(T)
    magnitude = np.empty_like(T)
    tails = np.empty((m, m, top + 1))
    half = np.empty((top + 1, m))  # one row of T times the tails
    sizes = np.empty(top + 1)
    norms = np.empty(m)
    for s in range(count):
        sizes[top] = 0.0
        widest = 0.0
        for a in range(m):
            norms[a] = 0.0
            for b in range(m):
                norms[a] += T[s, a, b] ** 2
            for b in range(a + 1):
                sizes[top] = max(sizes[top], _tails(z[s, a, b], series, taylor, delta, tails[a, b]))
                widest = max(widest, z[s, a, b])
                for j in range(top + 1):
                    tails[b, a, j] = tails[a, b, j]
        for j in range(top - 1, -1, -1):
            sizes[j] = sizes[j + 1] + abs(taylor[j]) * widest ** (2 * j)
        for i in range(m):
            done = -1
            for k in range(i + 1):
                j = min((degrees[i] + degrees[k] + 1) // 2, top)
                if j != done:
                    done = j
                    for b in range(m):
                        half[j, b] = 0.0
                        for a in range(m):
                            half[j, b] += T[s, i, a] * tails[a, b, j]
                total = 0.0
                for b in range(m):
                    total += half[j, b] * T[s, k, b]
                G[s, i, k] = G[s, k, i] = total
                magnitude[s, i, k] = magnitude[s, k, i] = sizes[j] * math.sqrt(norms[i] * norms[k])
    return G, magnitude


@jit
def regress_last(G: Floats, magnitude: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Regress the last variable of each covariance matrix on the others.

    Returns the coefficients, the residual variance, and estimates of their round-off errors when
    each entry is uncertain by ε·magnitude. The errors are NaN if Cholesky breaks down.
    """
    count = len(G)
    m = G.shape[1] - 1
    c = np.zeros((count, m))
    v = np.empty(count)
    c_error = np.zeros(count)
    v_error = np.zeros(count)
    inverse = np.zeros((m + 1, m + 1))
    row = np.empty(m + 1)
    push = np.empty(m + 1)  # how far round-off may move each normal equation
    for s in range(count):
        for i in range(m + 1):  # bordered Cholesky, keeping L⁻¹
            pivot = G[s, i, i]
            for k in range(i):
                row[k] = 0.0
                for j in range(k + 1):
                    row[k] += inverse[k, j] * G[s, i, j]
                pivot -= row[k] ** 2
            scale = 1 / math.sqrt(pivot) if i < m else 1.0
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    total -= row[k] * inverse[k, j]
                inverse[i, j] = total * scale
            inverse[i, i] = scale
            v[s] = pivot
        for i in range(m + 1):
            push[i] = 0.0
            for j in range(m + 1):
                push[i] += _EPS * magnitude[s, i, j] * abs(inverse[m, j])
            v_error[s] += push[i] * abs(inverse[m, i])
        for i in range(m):
            c[s, i] = -inverse[m, i]
            size = 0.0
            pull = 0.0
            for j in range(i + 1):
                size += abs(inverse[i, j])
                pull += abs(inverse[i, j]) * push[j]
            c_error[s] += size * pull
    return c, v, c_error, v_error
