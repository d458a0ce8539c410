"""Find the rough parts of an expression, and how smooth the whole is."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from theorykit.formulas.intervals import enclose
from theorykit.formulas.nodes import Glued, Node, Power, below, fold
from theorykit.formulas.ranges import Ranges
from theorykit.functions.analysis.unknown import Declared
from theorykit.functions.structure import Smoothness

_CELLS = 1024  # into which a variable's range is cut, to tell singularities apart


class Rough(NamedTuple):
    """A node seen as a β-smooth function of some nodes beneath it."""

    beta: Smoothness
    inputs: tuple[Node, ...]


def rough_parts(root: Node, ranges: Ranges) -> dict[Node, Rough]:
    """Return the powers whose singularity may be reached, and the unknown and glued functions."""
    parts = {}
    for node in below([root]):
        op = node.op
        if isinstance(op, Declared) and op.beta < math.inf and node.variables:
            inputs = dict.fromkeys(arg for arg in node.args if arg.variables)
            parts[node] = Rough(op.beta, tuple(inputs))
        elif isinstance(op, Glued):
            parts[node] = Rough(op.beta, node.args)
        elif isinstance(op, Power) and op.has_cusp and ranges.may_vanish(node.args[0]):
            parts[node] = Rough(op.exponent, node.args)
    return parts


def holder_exponent(
    root: Node, parts: Mapping[Node, Rough], start: Node | None = None
) -> Smoothness:
    """Return a Hölder exponent of the node, in the variables or as a function of ``start``."""
    exponents: dict[Node, Smoothness] = {} if start is None else {start: math.inf}

    def rule(node: Node, args: list[Smoothness]) -> Smoothness:
        inner = min(args, default=math.inf)
        outer = parts[node].beta if node in parts else math.inf
        return min(outer * min(inner, 1), inner * min(outer, 1))

    return fold([root], rule, exponents)[root]


def exponent_along(
    root: Node, pivot: Node, parts: Mapping[Node, Rough], ranges: Ranges
) -> Smoothness:
    """Return a Hölder exponent in one variable. Singularities that are apart do not compound."""
    low, high = ranges.bounds(pivot)
    if not math.isfinite(high - low):
        return holder_exponent(root, parts, start=pivot)
    edges = np.linspace(low, high, _CELLS + 1)
    values = fold([root], enclose, {pivot: np.array([edges[:-1], edges[1:]])})
    inside = [node for node in values if node in parts and node is not pivot]
    reached = np.ones((len(inside), _CELLS), dtype=bool)
    for row, node in zip(reached, inside, strict=True):
        if isinstance(node.op, Power):
            base = values[node.args[0]]
            row[:] = (base[0] <= 0) & (base[1] >= 0)
    # The distinct sets of parts that may be singular together, within one cell.
    patterns = {column.tobytes(): column for column in reached.T}.values()
    if len(patterns) * len(values) > 100_000:
        return holder_exponent(root, parts, start=pivot)
    exponents = []
    for pattern in patterns:
        active = {node: parts[node] for node in itertools.compress(inside, pattern)}
        exponents.append(holder_exponent(root, active, start=pivot))
    return min(exponents)


def merged(root: Node, parts: Mapping[Node, Rough], ranges: Ranges) -> dict[Node, Rough]:
    """Treat as one rough part each expression that depends on the variables through one node."""

    def gates(node: Node, args: list[frozenset[Node]]) -> frozenset[Node]:
        """The nodes that every path from the variables to ``node`` passes through."""
        paths = [g for g, arg in zip(args, node.args, strict=True) if arg.variables]
        return (frozenset.intersection(*paths) if paths else frozenset()) | {node}

    through = fold([root], gates, {})
    result = {}
    seen = set()
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node in seen:
            continue
        seen.add(node)
        pivot = min(through[node], key=lambda gate: gate.rank)
        inside = [parts[n] for n in below([node], stop=[pivot]) if n in parts and n is not pivot]
        if sum(len(part.inputs) for part in inside) > 1:
            result[node] = Rough(exponent_along(node, pivot, parts, ranges), (pivot,))
        elif node in parts:
            result[node] = parts[node]
        waiting += result[node].inputs if node in result else node.args
    return {node: part for node, part in result.items() if part.beta < math.inf}
