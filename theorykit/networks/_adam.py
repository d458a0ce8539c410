"""The whole training loop of one ReLU network, compiled.

Layer k is stored as ``padded[k] + 1`` rows of ``padded[k + 1]`` floats: one row of weights for
each input, then the biases. The one output is not padded.
Activations have one padded row for each case in the batch.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, jit
from theorykit.core.compiled.matmul import MASKED, PLUS, RELU, ROWS, dot, multiply, transpose

Singles: TypeAlias = NDArray[np.floating]

_ZERO = np.float32(0)
_TINY = np.float32(1e-25)  # moments below this would decay into slow denormals


@jit
def _forward(theta: Pointer, h: Pointer, widths: Ints, padded: Ints, cases: int) -> Pointer:
    """Fill each layer's activations from the inputs in ``h``; point at the outputs."""
    for k in range(len(widths) - 2):
        p, q = padded[k], padded[k + 1]
        out = at(h, cases * p)
        multiply(cases, q, widths[k], out, q, at(theta, p * q), 0, h, p, 1, theta, q, RELU)
        theta, h = at(theta, (p + 1) * q), out
    p = padded[-2]
    for i in range(cases):
        h[cases * p + i] = theta[p] + dot(at(h, i * p), theta, p)
    return at(h, cases * p)


@jit
def _backward(theta: Pointer, gradient: Pointer, h: Pointer, delta: Pointer, widths: Ints,
              padded: Ints, cases: int, scratch: Pointer, zeros: Pointer,
              one: Pointer) -> None:  # fmt: skip
    """Back-propagate. ``theta`` and ``gradient`` point past their ends, the rest at the outputs."""
    for k in range(len(widths) - 2, -1, -1):
        p, q = padded[k], padded[k + 1]
        theta, gradient = at(theta, -(p + 1) * q), at(gradient, -(p + 1) * q)
        h, bias, turned = at(h, -cases * p), at(gradient, p * q), theta
        if q == 1:  # the last layer is a vector, and its own transpose
            multiply(1, p, cases, gradient, 0, zeros, 0, delta, 0, 1, h, p, PLUS)
            bias[0] = 0
            for i in range(cases):
                bias[0] += delta[i]
        else:
            multiply(widths[k], q, cases, gradient, q, zeros, 0, h, 1, p, delta, q, PLUS)
            multiply(1, q, cases, bias, 0, zeros, 0, one, 0, 0, delta, q, PLUS)
            if k == 0:
                break
            transpose(turned := scratch, theta, p, q)
        below = at(delta, -cases * p)
        multiply(cases, p, widths[k + 1], below, p, h, p, delta, q, 1, turned, p, MASKED)
        delta = below


@jit
def _update(size: int, theta: Pointer, gradient: Pointer, mean: Pointer, square: Pointer,
            rates: Pointer, l1: Pointer, step: int, scale: float) -> None:  # fmt: skip
    """Take one Adam step, then apply the ℓ₁ penalty's proximal map in Adam's metric."""
    first, second = np.float32(1 / (1 - 0.9**step)), np.float32(1 / (1 - 0.999**step))
    for i in range(size):
        g = gradient[i]
        m = np.float32(0.9) * mean[i] + np.float32(0.1) * g
        v = np.float32(0.999) * square[i] + np.float32(0.001) * g * g
        mean[i] = m if abs(m) > _TINY else _ZERO
        square[i] = v if v > _TINY else _ZERO
        # With l1 in the metric, a weight that has no gradient yet fades rather than vanishes.
        rate = np.float32(scale) * rates[i] / (np.sqrt(v * second) + l1[i] + np.float32(1e-8))
        moved, threshold = theta[i] - rate * m * first, rate * l1[i]
        shrunk = abs(moved) - threshold
        theta[i] = math.copysign(shrunk, moved) if shrunk > _ZERO else _ZERO


@jit
def descend(theta: Singles, rates: Singles, l1: Singles, widths: Ints, padded: Ints, X: Singles,
            y: Singles, members: Ints, coefficients: Singles, batch: int, schedule: Floats,
            taken: int, seed: int, moments: Singles, work: Singles) -> None:  # fmt: skip
    """Minimise ½·mean squared contrast + Σ l1·|θ| in place, a step for each entry of ``schedule``.

    A contrast is a weighted sum of the residuals at its ``members``. Adam has ``taken`` steps
    before, which left its ``moments``.
    """
    (n, family), dim, size = members.shape, X.shape[1], len(theta)
    cases = -(-batch * family // ROWS) * ROWS
    used = ((padded[:-1] + 1) * padded[1:]).sum()
    span, widest = cases * (padded.sum() + 15), padded.max()
    gradient, mean, square = at(work, 0), at(moments, 0), at(moments, size)
    scratch, h, delta = at(work, size), at(work, 2 * size), at(work, 2 * size + span)
    zeros = at(delta, span)
    one = at(zeros, widest)
    one[0] = 1
    residual = at(delta, cases * padded[:-1].sum())
    order, drawn, state = np.arange(n), 0, np.uint64(seed)
    picked = np.empty(batch, np.int64)
    for step in range(len(schedule)):
        for i in range(batch):  # Fisher–Yates, one draw at a time: each epoch is a permutation
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = drawn + (np.int64(state >> np.uint64(33)) * (n - drawn) >> 31)
            row = order[pick]
            order[pick], order[drawn] = order[drawn], row
            drawn = drawn + 1 if drawn + 1 < n else 0
            picked[i] = row
            for a in range(family):
                for j in range(dim):
                    h[(i * family + a) * padded[0] + j] = X[members[row, a], j]
        out = _forward(at(theta, 0), h, widths, padded, cases)
        for i in range(batch):
            row, contrast = picked[i], _ZERO
            for a in range(family):
                contrast += coefficients[row, a] * (out[i * family + a] - y[members[row, a]])
            for a in range(family):
                residual[i * family + a] = coefficients[row, a] * contrast / np.float32(batch)
        _backward(at(theta, used), at(gradient, used), out, residual, widths, padded, cases,
                  scratch, zeros, one)  # fmt: skip
        _update(size, at(theta, 0), gradient, mean, square, at(rates, 0), at(l1, 0),
                taken + step + 1, schedule[step])  # fmt: skip
