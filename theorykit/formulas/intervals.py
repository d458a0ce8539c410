"""Interval arithmetic on nodes, over many boxes at once."""

import math
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.formulas.nodes import ELEMENTARY, Node, Power

#: Lower and upper ends, along the first axis.
Intervals: TypeAlias = Floats

_SLACK = 2.0**-49  # relative; several times the error of any one operation


def enclose(node: Node, args: list[Intervals], *, outward: bool = True) -> Intervals:
    """Enclose a node's values, given its arguments'. Round-off is included only if ``outward``."""

    def rounded(low: Floats, high: Floats) -> Intervals:
        slack = _SLACK * outward
        low, high = low * (1 - slack * np.sign(low)), high * (1 + slack * np.sign(high))
        return np.array([np.fmax(low, -np.inf), np.fmin(high, np.inf)])  # NaN: nothing is known

    def times(a: Intervals, b: Intervals) -> Intervals:
        corners = (a[:, None] * b).reshape(4, -1)
        corners[np.isnan(corners)] = 0  # 0·∞, where ∞ stands for an unknown finite value
        return rounded(corners.min(axis=0), corners.max(axis=0))

    match node.op:
        case "sum":
            total = np.full((2, 1), node.parameter[0])
            for c, u in zip(node.parameter[1:], args, strict=True):
                term = c * (u if c > 0 else u[::-1])
                total = rounded(*(total + (term if abs(c) == 1 else rounded(*term))))
            return total
        case "product":
            return reduce(times, args)
        case "max":
            return np.maximum(*args)
        case "glued":
            return np.asarray(node.parameter.of(partial(enclose, outward=outward), *args))
        case "unknown":
            return np.reshape(node.parameter.range, (2, 1))
        case "power":
            return rounded(*_power(node.parameter, args[0]))
        case "sin" | "cos":
            return rounded(*_wave(node.op, args[0]))
    return rounded(*ELEMENTARY[node.op](args[0]))


def _power(power: Power, u: Intervals) -> tuple[Floats, Floats]:
    """Every power is monotone on each side of zero."""
    ends, at_zero = power(u), (u[0] <= 0) & (u[1] >= 0)
    low, high = ends.min(axis=0), ends.max(axis=0)
    if power.exponent < 0:
        least = -np.inf if power.side == "odd" else 0
        return np.where(at_zero, least, low), np.where(at_zero, np.inf, high)
    return np.where(at_zero, np.minimum(low, 0), low), high


def _wave(name: str, u: Intervals) -> tuple[Floats, Floats]:
    ends, crest = ELEMENTARY[name](u), math.pi / 2 if name == "sin" else 0

    def passes(phase: float) -> Floats:
        first, last = (u - phase) / math.tau
        margin = _SLACK * np.maximum(np.abs(first), np.abs(last))
        return np.asarray(~(np.ceil(first - margin) > last + margin))

    low = np.where(passes(crest + math.pi), -1, ends.min(axis=0))
    return low, np.where(passes(crest), 1, ends.max(axis=0))
