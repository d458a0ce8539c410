"""Interval arithmetic on nodes, over many boxes at once."""

import math
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.formulas.nodes import (
    Elementary,
    Glued,
    Maximum,
    Node,
    Power,
    Product,
    Side,
    Sum,
    Unknown,
)

#: Lower and upper ends, along the first axis.
Intervals: TypeAlias = Floats

_SLACK = 2.0**-49  # relative; several times the error of any one operation


def enclose(node: Node, args: list[Intervals], *, outward: bool = True) -> Intervals:
    """Enclose a node's values, given its arguments'. Round-off is included only if ``outward``."""
    slack = _SLACK if outward else 0.0

    def rounded(low: Floats, high: Floats) -> Intervals:
        low = low * (1 - slack * np.sign(low))
        high = high * (1 + slack * np.sign(high))
        return np.array([np.fmax(low, -np.inf), np.fmin(high, np.inf)])  # NaN: nothing is known

    def times(a: Intervals, b: Intervals) -> Intervals:
        corners = (a[:, None] * b).reshape(4, -1)
        corners[np.isnan(corners)] = 0  # 0·∞, where ∞ stands for an unknown finite value
        return rounded(corners.min(axis=0), corners.max(axis=0))

    op = node.op
    match op:
        case Sum():
            total = np.full((2, 1), op.constant)
            for c, u in zip(op.coefficients, args, strict=True):
                term = c * (u if c > 0 else u[::-1])
                if abs(c) != 1:
                    term = rounded(*term)
                total = rounded(*(total + term))
            return total
        case Product():
            return reduce(times, args)
        case Power():
            return rounded(*_power(op, args[0]))
        case Maximum():
            return np.maximum(*args)
        case Glued():
            return np.asarray(op.of(partial(enclose, outward=outward), args[0]))
        case Unknown():
            return np.reshape(op.range, (2, 1))
        case Elementary.SIN:
            return rounded(*_wave(op, args[0], crest=math.pi / 2))
        case Elementary.COS:
            return rounded(*_wave(op, args[0], crest=0))
    return rounded(*op(args[0]))  # the other elementary functions increase


def _power(power: Power, u: Intervals) -> tuple[Floats, Floats]:
    """Enclose a power, which is monotone on each side of zero."""
    ends = power(u)
    low, high = ends.min(axis=0), ends.max(axis=0)
    at_zero = (u[0] <= 0) & (u[1] >= 0)
    if power.exponent < 0:
        least = -np.inf if power.side is Side.ODD else 0
        return np.where(at_zero, least, low), np.where(at_zero, np.inf, high)
    return np.where(at_zero, np.minimum(low, 0), low), high


def _wave(wave: Elementary, u: Intervals, crest: float) -> tuple[Floats, Floats]:
    """Enclose the sine or the cosine, which has a maximum at ``crest``."""
    ends = wave(u)

    def passes(phase: float) -> Floats:
        first, last = (u - phase) / math.tau
        margin = _SLACK * np.maximum(np.abs(first), np.abs(last))
        return np.asarray(~(np.ceil(first - margin) > last + margin))

    low = np.where(passes(crest + math.pi), -1, ends.min(axis=0))
    high = np.where(passes(crest), 1, ends.max(axis=0))
    return low, high
