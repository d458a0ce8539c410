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
        bias = at(theta, p * q)
        multiply(cases, q, widths[k], C=(out, q), S=(bias, 0), A=(h, p, 1), B=(theta, q), mode=RELU)
        theta = at(theta, (p + 1) * q)
        h = out
    p = padded[-2]
    for i in range(cases):
        h[cases * p + i] = theta[p] + dot(at(h, i * p), theta, p)
    return at(h, cases * p)


@jit
def _backward(
    theta: Pointer,
    gradient: Pointer,
    h: Pointer,
    delta: Pointer,
    widths: Ints,
    padded: Ints,
    cases: int,
    scratch: Pointer,
    zeros: Pointer,
    one: Pointer,
) -> None:
    """Back-propagate, from the last layer to the first.

    ``theta`` and ``gradient`` start past their ends. ``h`` starts at the outputs, and ``delta`` at
    the loss's derivatives in them.
    """
    nothing = (zeros, 0)
    for k in range(len(widths) - 2, -1, -1):
        p, q = padded[k], padded[k + 1]
        theta = at(theta, -(p + 1) * q)
        gradient = at(gradient, -(p + 1) * q)
        h = at(h, -cases * p)
        bias = at(gradient, p * q)
        if q == 1:  # the last layer is a vector, and its own transpose
            multiply(1, p, cases, C=(gradient, 0), S=nothing, A=(delta, 0, 1), B=(h, p), mode=PLUS)
            bias[0] = 0
            for i in range(cases):
                bias[0] += delta[i]
            turned = theta
        else:
            D = (delta, q)
            multiply(widths[k], q, cases, C=(gradient, q), S=nothing, A=(h, 1, p), B=D, mode=PLUS)
            multiply(1, q, cases, C=(bias, 0), S=nothing, A=(one, 0, 0), B=D, mode=PLUS)
            if k == 0:
                break
            turned = scratch
            transpose(turned, theta, p, q)
        below = at(delta, -cases * p)
        units = widths[k + 1]
        A = (delta, q, 1)
        multiply(cases, p, units, C=(below, p), S=(h, p), A=A, B=(turned, p), mode=MASKED)
        delta = below


@jit
def _update(
    size: int,
    theta: Pointer,
    gradient: Pointer,
    mean: Pointer,
    square: Pointer,
    rates: Pointer,
    l1: Pointer,
    step: int,
    scale: float,
) -> None:
    """Take one Adam step, then apply the ℓ₁ penalty's proximal map in Adam's metric."""
    first = np.float32(1 / (1 - 0.9**step))  # these two undo the bias of the moments
    second = np.float32(1 / (1 - 0.999**step))
    for i in range(size):
        g = gradient[i]
        m = np.float32(0.9) * mean[i] + np.float32(0.1) * g
        v = np.float32(0.999) * square[i] + np.float32(0.001) * g * g
        mean[i] = m if abs(m) > _TINY else _ZERO
        square[i] = v if v > _TINY else _ZERO
        # With l1 in the metric, a weight that has no gradient yet fades rather than vanishes.
        rate = np.float32(scale) * rates[i] / (np.sqrt(v * second) + l1[i] + np.float32(1e-8))
        moved = theta[i] - rate * m * first
        threshold = rate * l1[i]
        shrunk = abs(moved) - threshold
        theta[i] = math.copysign(shrunk, moved) if shrunk > _ZERO else _ZERO


@jit
def descend(
    theta: Singles,
    rates: Singles,
    l1: Singles,
    widths: Ints,
    padded: Ints,
    X: Singles,
    y: Singles,
    members: Ints,
    coefficients: Singles,
    batch: int,
    schedule: Floats,
    taken: int,
    seed: int,
    moments: Singles,
    work: Singles,
) -> None:
    """Minimise ½·mean squared contrast + Σ l1·|θ| in place, a step for each entry of ``schedule``.

    A contrast is a weighted sum of the residuals at its ``members``. Adam has ``taken`` steps
    before, which left its ``moments``.
    """
    n, family = members.shape
    dim = X.shape[1]
    size = len(theta)
    cases = -(-batch * family // ROWS) * ROWS
    used = ((padded[:-1] + 1) * padded[1:]).sum()
    span = cases * (padded.sum() + 15)  # of all the layers' activations
    widest = padded.max()
    mean = at(moments, 0)
    square = at(moments, size)

    gradient = at(work, 0)
    scratch = at(work, size)
    h = at(work, 2 * size)
    delta = at(work, 2 * size + span)
    zeros = at(delta, span)
    one = at(zeros, widest)
    one[0] = 1
    residual = at(delta, cases * padded[:-1].sum())

    order = np.arange(n)
    drawn = 0
    state = np.uint64(seed)  # of a linear congruential generator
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
            row = picked[i]
            contrast = _ZERO
            for a in range(family):
                contrast += coefficients[row, a] * (out[i * family + a] - y[members[row, a]])
            for a in range(family):
                residual[i * family + a] = coefficients[row, a] * contrast / np.float32(batch)
        _backward(
            theta=at(theta, used),
            gradient=at(gradient, used),
            h=out,
            delta=residual,
            widths=widths,
            padded=padded,
            cases=cases,
            scratch=scratch,
            zeros=zeros,
            one=one,
        )
        _update(
            size=size,
            theta=at(theta, 0),
            gradient=gradient,
            mean=mean,
            square=square,
            rates=at(rates, 0),
            l1=at(l1, 0),
            step=taken + step + 1,
            scale=schedule[step],
        )
