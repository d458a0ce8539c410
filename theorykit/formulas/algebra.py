"""Build nodes in a normal form, in which u·|u| is one power and as smooth as it really is."""

from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from theorykit.evidence.rate import same
from theorykit.formulas.nodes import (
    IDENTITY,
    RELU,
    Maximum,
    Node,
    Operation,
    Power,
    Product,
    Side,
    Sum,
    Unknown,
    Variable,
    fold,
    value,
)


class Algebra:
    """The nodes of one formula in ``dim`` variables."""

    def __init__(self, dim: int) -> None:
        self.variables = [
            Node(Variable(j), (), rank=j, variables=frozenset([j])) for j in range(dim)
        ]
        self._nodes: dict[Hashable, Node] = {}

    def _node(self, op: Operation, args: Sequence[Node], key: Hashable = None) -> Node:
        """Return the one node for op(args). With a ``key``, nodes are equal if their keys are."""
        if key is None:
            key = (op, tuple(args))
        node = self._nodes.get(key)
        if node is None:
            rank = len(self.variables) + len(self._nodes)
            variables = frozenset().union(*(arg.variables for arg in args))
            node = self._nodes[key] = Node(op, tuple(args), rank, variables)
        return node

    def apply(self, op: Operation, *args: Node) -> Node:
        """Return op(args), worked out if they are numbers."""
        node = self._node(op, args)
        if not isinstance(op, Unknown) and all(arg.number is not None for arg in args):
            with np.errstate(all="ignore"):
                return self.number(float(value(node, [np.float64(arg.number) for arg in args])))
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
            parts = [(c, node)]
            if isinstance(node.op, Sum) and (gathers or alone or _is_one_term(node)):
                offset, parts = _opened(c, node, fully=gathers)
                constant += offset
            for b, part in parts:
                gathered[part] = gathered.get(part, 0.0) + b
        kept = {node: c for node, c in gathered.items() if c}
        if not constant and list(kept.values()) == [1]:
            return next(iter(kept))
        in_any_order = (constant, frozenset(kept.items()))
        return self._node(Sum(constant, tuple(kept.values())), list(kept), key=in_any_order)

    def number(self, constant: float) -> Node:
        """Return a constant."""
        return self.sum([], constant)

    def affine(self, c: float, u: Node, constant: float = 0.0) -> Node:
        """Return c·u + constant."""
        return self.sum([(c, u)], constant)

    def add(self, a: Node, b: Node) -> Node:
        """Return a + b."""
        return self.sum([(1, a), (1, b)])

    def subtract(self, a: Node, b: Node) -> Node:
        """Return a − b."""
        return self.sum([(1, a), (-1, b)])

    def product(self, *factors: Node) -> Node:
        """Multiply, gathering the powers of each base."""
        coefficient = 1.0
        powers: dict[Node, Power] = {}
        for factor in factors:
            c, factor = _scaled(factor)
            coefficient *= c
            if factor.number is not None:
                coefficient *= factor.number
                continue
            for part in factor.args if isinstance(factor.op, Product) else [factor]:
                base, power = _as_power(part)
                powers[base] = _multiplied(power, powers[base]) if base in powers else power
        parts = [self.power(base, power) for base, power in powers.items()]
        if not parts:
            return self.number(coefficient)
        if len(parts) == 1:
            return self.affine(coefficient, parts[0])
        return self.affine(coefficient, self._node(Product(), parts, key=frozenset(parts)))

    def power(self, u: Node, power: Power) -> Node:
        """Return this power of u."""
        p = power.exponent
        side = power.side
        if p.denominator > 1 and same(p, round(p)):  # an exponent may carry round-off
            p = Fraction(round(p))
            power = Power(p, side)
        if power == IDENTITY:
            return u
        c, unit = _scaled(u)
        if c != 1 and (c > 0 or side is not Side.PLUS):
            with np.errstate(all="ignore"):
                return self.affine(float(power(np.array(c))), self.power(unit, power))
        if p and isinstance(u.op, Power) and u.op.exponent:
            joint_side = side if u.op.side is Side.ODD else u.op.side
            return self.power(u.args[0], Power(p * u.op.exponent, joint_side))
        if p and isinstance(u.op, Product) and all(map(_is_nonnegative_power, u.args)):
            return self.product(*(self.power(factor, power) for factor in u.args))
        return self.apply(power, u)

    def whole_power(self, u: Node, k: int | Fraction) -> Node:
        """Return uᵏ."""
        return self.power(u, Power.whole(k)) if k else self.number(1.0)

    def positive_part(self, u: Node) -> Node:
        """Return max(u, 0)."""
        return self.power(u, RELU)

    def _sum_of(self, op: Sum, args: list[Node]) -> Node:
        return self.sum(zip(op.coefficients, args, strict=True), op.constant)

    def without_max(self, root: Node) -> dict[Node, Node]:
        """Map each node to an equal one with max(a, b) as b + (a − b)₊, rough in one variable."""

        def rule(node: Node, args: list[Node]) -> Node:
            if isinstance(node.op, Maximum):
                a, b = args
                return self.add(b, self.positive_part(self.subtract(a, b)))
            if list(node.args) == args:
                return node
            if isinstance(node.op, Sum):
                return self._sum_of(node.op, args)
            return self._node(node.op, args)

        return fold([root], rule, {})

    def substituted(self, root: Node, variable: Node, replacement: Node) -> Node:
        """Return ``root`` with ``replacement`` in place of ``variable``."""

        def rule(node: Node, args: list[Node]) -> Node:
            if list(node.args) == args:
                return node
            if isinstance(node.op, Sum):
                return self._sum_of(node.op, args)
            if isinstance(node.op, Product):
                return self.product(*args)
            return self.apply(node.op, *args)

        return fold([root], rule, {variable: replacement})[root]


def _opened(c: float, node: Node, *, fully: bool) -> tuple[float, list[tuple[float, Node]]]:
    """Return the constant and the terms of c times a sum; if ``fully``, of its inner sums too."""
    assert isinstance(node.op, Sum)
    constant = c * node.op.constant
    terms = []
    for b, part in zip(node.op.coefficients, node.args, strict=True):
        offset = 0.0
        if fully and isinstance(part.op, Sum):
            offset, inner = _opened(c * b, part, fully=True)
            terms += inner
        else:
            terms.append((c * b, part))
        constant += offset
    return constant, terms


def _leaves(node: Node) -> list[Node]:
    """List what the node adds up, looking inside every sum."""
    if not isinstance(node.op, Sum):
        return [node]
    return [leaf for arg in node.args for leaf in _leaves(arg)]


def _scaled(node: Node) -> tuple[float, Node]:
    """Split c·u into c and u."""
    if isinstance(node.op, Sum) and len(node.args) == 1 and not node.op.constant:
        return node.op.coefficients[0], node.args[0]
    return 1.0, node


def _is_one_term(node: Node) -> bool:
    """Say whether a sum is just a number, or a multiple of one node."""
    return node.number is not None or _scaled(node)[1] is not node


def _as_power(node: Node) -> tuple[Node, Power]:
    """Split a node into a base and a power of it."""
    if isinstance(node.op, Power):
        return node.args[0], node.op
    return node, IDENTITY


def _is_nonnegative_power(node: Node) -> bool:
    return isinstance(node.op, Power) and node.op.side is not Side.ODD


def _multiplied(a: Power, b: Power) -> Power:
    """Return the product of two powers of one base."""
    exponent = a.exponent + b.exponent
    if Side.PLUS in (a.side, b.side):
        return Power(exponent, Side.PLUS)
    return Power(exponent, Side.EVEN if a.side is b.side else Side.ODD)
