"""Write a node out for a reader."""

from collections.abc import Mapping

from theorykit.evidence.rate import short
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
    fold,
)


def show(root: Node, names: Mapping[Node, str], limit: int = 100) -> str:
    """Write a node in terms of the named ones, cutting any part longer than ``limit``."""

    def rule(node: Node, args: list[str]) -> str:
        looser = _looser_than(node)
        texts = [
            f"({text})" if isinstance(arg.op, looser) and arg not in names else text
            for arg, text in zip(node.args, args, strict=True)
        ]
        text = _written(node, texts)
        return text if len(text) <= limit else f"{text[: limit - 2]} …"

    return fold([root], rule, names)[root]


def _looser_than(node: Node) -> tuple[type, ...]:
    """Return the operations that need brackets as arguments of this node."""
    if isinstance(node.op, Sum | Product):
        return (Sum,)
    if isinstance(node.op, Power) and node.op.is_whole:
        return (Sum, Product, Power)
    return ()


def _written(node: Node, args: list[str]) -> str:
    match node.op:
        case Sum():
            return _sum(node.op, args)
        case Product():
            return "·".join(args)
        case Power():
            return _power(node.op, args[0])
        case Glued():
            name = "piecewise"
        case Maximum():
            name = "max"
        case Unknown():
            name = node.op.name
        case Elementary():
            name = node.op.value
    return f"{name}({', '.join(args)})"


def _sum(op: Sum, args: list[str]) -> str:
    terms = []
    for c, u in zip(op.coefficients, args, strict=True):
        if c == 1:
            terms.append(u)
        elif c == -1:
            terms.append(f"−{u}")
        else:
            terms.append(f"{short(c)}·{u}")
    if op.constant or not args:
        terms.append(short(op.constant))
    return " + ".join(terms).replace("+ −", "− ")


def _power(op: Power, u: str) -> str:
    bases = {Side.EVEN: f"|{u}|", Side.ODD: f"sign({u})·|{u}|", Side.PLUS: f"({u})₊"}
    base = u if op.is_whole else bases[op.side]
    if op.exponent == 1:
        return base
    if op.exponent.denominator == 1:
        return f"{base}^{short(op.exponent)}"
    return f"{base}^({short(op.exponent)})"
