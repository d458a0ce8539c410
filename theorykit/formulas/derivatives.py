"""Exact derivatives of nodes, almost everywhere."""

import math
from fractions import Fraction
from typing import assert_never

from theorykit.core.errors import InputError
from theorykit.formulas.algebra import Algebra
from theorykit.formulas.nodes import (
    HEAVISIDE,
    Elementary,
    Glued,
    Maximum,
    Node,
    Power,
    Product,
    Side,
    Sum,
    Unknown,
    Variable,
    fold,
)

_SIDE_OF_DERIVATIVE = {Side.EVEN: Side.ODD, Side.ODD: Side.EVEN, Side.PLUS: Side.PLUS}


def derivative(algebra: Algebra, root: Node, column: int) -> Node:
    """Differentiate in the variable of this column, by the chain rule."""

    def rule(node: Node, slopes: list[Node]) -> Node:
        if column not in node.variables:
            return algebra.number(0.0)
        if node.is_variable:
            return algebra.number(1.0)
        terms = [
            algebra.product(_partial(algebra, node, k), slope)
            for k, slope in enumerate(slopes)
            if slope.number != 0
        ]
        return algebra.sum((1, term) for term in terms)

    return fold([root], rule, {})[root]


def _partial(algebra: Algebra, node: Node, k: int) -> Node:
    """Differentiate a node in its k-th argument."""
    op = node.op
    assert not isinstance(op, Variable)
    u = node.args[k]
    square = algebra.whole_power(node if op is Elementary.TANH else u, 2)
    match op:
        case Sum():
            return algebra.number(op.coefficients[k])
        case Product():
            return algebra.product(*node.args[:k], *node.args[k + 1 :])
        case Maximum():
            return algebra.power(algebra.subtract(u, node.args[1 - k]), HEAVISIDE)
        case Power():
            lowered = Power(op.exponent - 1, _SIDE_OF_DERIVATIVE[op.side])
            return algebra.affine(float(op.exponent), algebra.power(u, lowered))
        case Glued():
            slope = derivative(algebra, op.body, op.variable.column)
            return algebra.substituted(slope, op.variable, u)
        case Unknown():
            raise InputError(f"{op.name} is unknown, and so are its derivatives")
        case Elementary.SIN:
            return algebra.apply(Elementary.COS, u)
        case Elementary.COS:
            return algebra.affine(-1, algebra.apply(Elementary.SIN, u))
        case Elementary.EXP:
            return node
        case Elementary.LOG:
            return algebra.whole_power(u, -1)
        case Elementary.TANH:
            return algebra.affine(-1, square, 1)
        case Elementary.SINH:
            halves = [algebra.apply(Elementary.EXP, algebra.affine(sign, u)) for sign in (1, -1)]
            return algebra.sum((0.5, half) for half in halves)
        case Elementary.ATAN:
            return algebra.power(algebra.affine(1, square, 1), Power(Fraction(-1), Side.EVEN))
        case Elementary.ASINH:
            return algebra.power(algebra.affine(1, square, 1), Power(Fraction(-1, 2), Side.EVEN))
        case Elementary.ERF:
            bell = algebra.apply(Elementary.EXP, algebra.affine(-1, square))
            return algebra.affine(2 / math.sqrt(math.pi), bell)
    assert_never(op)
