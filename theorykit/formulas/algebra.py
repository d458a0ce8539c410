"""Build nodes in a normal form, in which u·|u| is one power and as smooth as it really is."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from theorykit.core.errors import InputError
from theorykit.evidence.rate import same
from theorykit.formulas.nodes import Node, Power, Side, fold, value

_ONE, _HALF = Fraction(1), Fraction(1, 2)


class Algebra:
    """The nodes of one formula."""

    def __init__(self, dim: int) -> None:
        self.variables = [Node("variable", (), j, j, frozenset([j])) for j in range(dim)]
        self._nodes: dict[Any, Node] = {}

    def _node(self, op: str, args: Sequence[Node], parameter: Any = None, key: Any = None) -> Node:
        key = (op, key or (tuple(args), parameter))
        if key not in self._nodes:
            rank, used = len(self.variables) + len(self._nodes), (a.variables for a in args)
            self._nodes[key] = Node(op, tuple(args), parameter, rank, frozenset().union(*used))
        return self._nodes[key]

    def apply(self, op: str, *args: Node, parameter: Any = None) -> Node:
        """Return op(args), worked out if they are numbers."""
        node = self._node(op, args, parameter)
        if op != "unknown" and all(arg.number is not None for arg in args):
            with np.errstate(all="ignore"):
                return self.sum([], float(value(node, [np.float64(arg.number) for arg in args])))
        return node

    def sum(self, terms: Iterable[tuple[float, Node]], constant: float = 0.0) -> Node:
        """Return constant + Σ coefficient·node.

        An inner sum is opened only if that gathers something. Otherwise it keeps its round-off, so
        that |u| − u is exactly zero for positive u, and a root of it too.
        """
        terms = list(terms)
        leaves = [leaf for _, node in terms for leaf in _leaves(node)]
        gathers = len(set(leaves)) < len(leaves)
        alone = sum(node.number is None for _, node in terms) == 1
        gathered: dict[Node, float] = {}
        for c, node in terms:
            trivial = node.number is not None or _scaled(node)[1] is not node
            parts = [(c, node)]
            if node.op == "sum" and (gathers or alone or trivial):
                offset, parts = _opened(c, node, gathers)
                constant += offset
            for b, part in parts:
                gathered[part] = gathered.get(part, 0.0) + b
        kept = {node: c for node, c in gathered.items() if c}
        if not constant and list(kept.values()) == [1]:
            return next(iter(kept))
        key = constant, frozenset(kept.items())
        return self._node("sum", list(kept), (constant, *kept.values()), key)

    def affine(self, c: float, u: Node, constant: float = 0.0) -> Node:
        """Return c·u + constant."""
        return self.sum([(c, u)], constant)

    def product(self, *factors: Node) -> Node:
        """Multiply, gathering the powers of each base."""
        coefficient, powers = 1.0, dict[Node, Power]()
        for factor in factors:
            c, factor = _scaled(factor)
            coefficient *= c
            if factor.number is not None:
                coefficient *= factor.number
                continue
            for part in factor.args if factor.op == "product" else [factor]:
                base, (p, side) = _as_power(part)
                if base in powers:
                    p, other = p + powers[base].exponent, powers[base].side
                    side = "plus" if "plus" in (side, other) else "even" if side == other else "odd"
                powers[base] = Power(p, side)
        parts = [self.power(base, *power) for base, power in powers.items()]
        if not parts:
            return self.sum([], coefficient)
        whole = parts[0] if len(parts) == 1 else self._node("product", parts, key=frozenset(parts))
        return self.affine(coefficient, whole)

    def power(self, u: Node, p: Fraction, side: Side) -> Node:
        """Return the `Power` of u."""
        if same(p, round(p)):  # exponents that are not simple fractions carry round-off
            p = Fraction(round(p))
        if p == 1 and side == "odd":
            return u
        c, unit = _scaled(u)
        if c != 1 and (c > 0 or side != "plus"):
            with np.errstate(all="ignore"):
                return self.affine(float(Power(p, side)(np.array(c))), self.power(unit, p, side))
        base, (q, inner) = _as_power(u)
        if p and q and u.op == "power":
            return self.power(base, p * q, side if inner == "odd" else inner)
        if p and u.op == "product" and all(_as_power(a)[1].side != "odd" for a in u.args):
            return self.product(*(self.power(a, p, side) for a in u.args))
        return self.apply("power", u, parameter=Power(p, side))

    def whole_power(self, u: Node, k: int | Fraction) -> Node:
        """Return uᵏ."""
        return self.power(u, *Power.whole(k)) if k else self.sum([], 1.0)

    def without_max(self, root: Node) -> dict[Node, Node]:
        """Map each node to an equal one with max(a, b) as b + (a − b)₊, rough in one variable."""

        def rule(node: Node, args: list[Node]) -> Node:
            if node.op == "max":
                excess = self.power(self.sum(zip((1, -1), args, strict=True)), _ONE, "plus")
                return self.sum([(1, args[1]), (1, excess)])
            if list(node.args) == args:
                return node
            if node.op == "sum":
                return self.sum(zip(node.parameter[1:], args, strict=True), node.parameter[0])
            return self._node(node.op, args, node.parameter)

        return fold([root], rule, {})

    def substituted(self, root: Node, variable: Node, replacement: Node) -> Node:
        """Return ``root`` with ``replacement`` in place of ``variable``."""

        def rule(node: Node, args: list[Node]) -> Node:
            if list(node.args) == args:
                return node
            if node.op == "sum":
                return self.sum(zip(node.parameter[1:], args, strict=True), node.parameter[0])
            if node.op == "product":
                return self.product(*args)
            return self.apply(node.op, *args, parameter=node.parameter)

        return fold([root], rule, {variable: replacement})[root]

    def derivative(self, root: Node, j: int) -> Node:
        """Differentiate in variable j, almost everywhere."""

        def rule(node: Node, slopes: list[Node]) -> Node:
            if j not in node.variables or node.op == "variable":
                return self.sum([], float(j in node.variables))
            terms = (
                self.product(self._partial(node, k), slope)
                for k, slope in enumerate(slopes)
                if slope.number != 0
            )
            return self.sum((1, term) for term in terms)

        return fold([root], rule, {})[root]

    def _partial(self, node: Node, k: int) -> Node:
        """Differentiate a node in its k-th argument."""
        u = node.args[k]
        square = self.whole_power(node if node.op == "tanh" else u, 2)
        match node.op:
            case "sum":
                return self.sum([], node.parameter[k + 1])
            case "product":
                return self.product(*node.args[:k], *node.args[k + 1 :])
            case "max":
                return self.power(self.sum([(1, u), (-1, node.args[1 - k])]), Fraction(0), "plus")
            case "power":
                p, side = node.parameter
                flipped: dict[str, Side] = {"even": "odd", "odd": "even", "plus": "plus"}
                return self.affine(float(p), self.power(u, p - 1, flipped[side]))
            case "glued":
                body, variable, _ = node.parameter
                return self.substituted(self.derivative(body, variable.parameter), variable, u)
            case "sin":
                return self.apply("cos", u)
            case "cos":
                return self.affine(-1, self.apply("sin", u))
            case "exp":
                return node
            case "log":
                return self.whole_power(u, -1)
            case "tanh":
                return self.affine(-1, square, 1)
            case "sinh":
                return self.sum((0.5, self.apply("exp", self.affine(s, u))) for s in (1, -1))
            case "atan" | "asinh":
                return self.power(
                    self.affine(1, square, 1), -_ONE if node.op == "atan" else -_HALF, "even"
                )
            case "erf":
                return self.affine(
                    2 / math.sqrt(math.pi), self.apply("exp", self.affine(-1, square))
                )
        raise InputError(f"{node.parameter.name} is unknown, and so are its derivatives")


def _opened(c: float, node: Node, fully: bool) -> tuple[float, list[tuple[float, Node]]]:
    """Return the constant and the terms of c times a sum."""
    constant, terms = c * node.parameter[0], list[tuple[float, Node]]()
    for b, part in zip(node.parameter[1:], node.args, strict=True):
        inner = _opened(c * b, part, True) if fully and part.op == "sum" else (0.0, [(c * b, part)])
        constant += inner[0]
        terms += inner[1]
    return constant, terms


def _leaves(node: Node) -> list[Node]:
    return [part for _, part in _opened(1, node, True)[1]] if node.op == "sum" else [node]


def _scaled(node: Node) -> tuple[float, Node]:
    """Split c·u into c and u."""
    if node.op == "sum" and len(node.args) == 1 and not node.parameter[0]:
        return node.parameter[1], node.args[0]
    return 1.0, node


def _as_power(node: Node) -> tuple[Node, Power]:
    return (node.args[0], node.parameter) if node.op == "power" else (node, Power.whole(1))
