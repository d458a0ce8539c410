"""Find the rough parts of an expression, and how smooth the whole is."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from theorykit.formulas.intervals import enclose
from theorykit.formulas.nodes import Node, below, fold
from theorykit.formulas.ranges import Ranges
from theorykit.functions.structure import Smoothness

_CELLS = 1024


class Rough(NamedTuple):
    """A node seen as a β-smooth function of some nodes beneath it."""

    beta: Smoothness
    inputs: tuple[Node, ...]


def rough_parts(root: Node, ranges: Ranges) -> dict[Node, Rough]:
    """Return the powers whose singularity may be reached, and the unknown and glued functions."""
    parts = {}
    for node in below([root]):
        if node.op == "unknown" and node.parameter.beta < math.inf and node.variables:
            inputs = dict.fromkeys(arg for arg in node.args if arg.variables)
            parts[node] = Rough(node.parameter.beta, tuple(inputs))
        elif node.op == "glued":
            parts[node] = Rough(node.parameter.beta, node.args)
        elif node.op == "power" and node.parameter.has_cusp and ranges.may_vanish(node.args[0]):
            parts[node] = Rough(node.parameter.exponent, node.args)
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
        return holder_exponent(root, parts, pivot)
    edges = np.linspace(low, high, _CELLS + 1)
    values = fold([root], enclose, {pivot: np.array([edges[:-1], edges[1:]])})
    inside = [node for node in values if node in parts and node is not pivot]
    reached = np.ones((len(inside), _CELLS), dtype=bool)
    for row, node in zip(reached, inside, strict=True):
        if node.op == "power":
            row[:] = (values[node.args[0]][0] <= 0) & (values[node.args[0]][1] >= 0)
    patterns = {column.tobytes(): column for column in reached.T}.values()
    if len(patterns) * len(values) > 100_000:
        return holder_exponent(root, parts, pivot)
    local = ({n: parts[n] for n, hit in zip(inside, p, strict=True) if hit} for p in patterns)
    return min(holder_exponent(root, active, pivot) for active in local)


def merged(root: Node, parts: Mapping[Node, Rough], ranges: Ranges) -> dict[Node, Rough]:
    """Treat as one rough part each expression that depends on the variables through one node."""

    def gates(node: Node, args: list[frozenset[Node]]) -> frozenset[Node]:
        """The nodes that every path from the variables to ``node`` passes through."""
        paths = [g for g, arg in zip(args, node.args, strict=True) if arg.variables]
        return (frozenset.intersection(*paths) if paths else frozenset()) | {node}

    through, result, waiting, seen = fold([root], gates, {}), {}, [root], set()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        pivot = min(through[node], key=lambda gate: gate.rank)
        inside = [parts[n] for n in below([node], [pivot]) if n in parts and n is not pivot]
        if sum(len(part.inputs) for part in inside) > 1:
            result[node] = Rough(exponent_along(node, pivot, parts, ranges), (pivot,))
        elif node in parts:
            result[node] = parts[node]
        waiting += result[node].inputs if node in result else node.args
    return {node: part for node, part in result.items() if part.beta < math.inf}
