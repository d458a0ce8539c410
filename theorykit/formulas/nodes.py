"""Expressions as graphs in which equal parts are one node, and their values."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import special

from theorykit.core.arguments import Floats
from theorykit.evidence.rate import short

T = TypeVar("T")

#: The power p of u is |u|^p, sign(u)·|u|^p, or max(u, 0)^p.
Side: TypeAlias = Literal["even", "odd", "plus"]

#: Smooth where they are defined. All but the first two are increasing.
ELEMENTARY: dict[str, Callable[[Floats], Floats]] = {
    "sin": np.sin, "cos": np.cos, "exp": np.exp, "log": np.log, "tanh": np.tanh, "sinh": np.sinh,
    "atan": np.arctan, "asinh": np.arcsinh, "erf": special.erf,
}  # fmt: skip


class Power(NamedTuple):
    """The parameter of a power node. Abs, ReLU, sign and roots are all powers."""

    exponent: Fraction
    side: Side

    @classmethod
    def whole(cls, k: int | Fraction) -> "Power":
        """Return the ordinary power uᵏ."""
        return cls(Fraction(k), "odd" if k % 2 else "even")

    @property
    def has_cusp(self) -> bool:
        """Whether it is continuous at zero, but only ``exponent``-smooth."""
        p = self.exponent
        return p > 0 and (p.denominator > 1 or self != Power.whole(p))

    def __call__(self, u: Floats) -> Floats:
        """Raise ``u`` to this power."""
        size = np.abs(u) ** float(self.exponent)
        if self.side == "plus":
            return np.where(u <= 0, 0, size)
        return np.asarray(np.sign(u) * size if self.side == "odd" else size)


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One operation.

    ``op`` is ``variable`` (the parameter is its column), ``sum`` (the constant, then a coefficient
    for each argument; a number is a sum of nothing), ``product``, ``power``, ``max``, ``unknown``
    (an `Unknown`), ``glued`` (a `Glued`), or an elementary function.
    """

    op: str
    args: tuple["Node", ...]
    parameter: Any
    rank: int  # above that of its arguments
    variables: frozenset[int]

    @property
    def number(self) -> float | None:
        """Its value, if it is a number."""
        return self.parameter[0] if self.op == "sum" and not self.args else None


class Glued(NamedTuple):
    """A function of one ``variable``, whose ``body`` has kinks that cancel up to some order."""

    body: Node
    variable: Node
    beta: Fraction

    def of(self, rule: Callable[[Node, list[T]], T], argument: T) -> T:
        """Fold ``rule`` over the body, with ``argument`` for the variable."""
        return fold([self.body], rule, {self.variable: argument})[self.body]


def below(roots: Iterable[Node], stop: Collection[Node] = ()) -> list[Node]:
    """List the roots and all beneath them, arguments first, looking no further than ``stop``."""
    seen, waiting = set(), list(roots)
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += () if node in stop else node.args
    return sorted(seen, key=lambda node: node.rank)


def fold(
    roots: Iterable[Node], rule: Callable[[Node, list[T]], T], given: Mapping[Node, T]
) -> dict[Node, T]:
    """Apply ``rule`` to each node and its arguments' results, upwards from the ``given`` ones."""
    results: dict[Node, T] = {}
    with np.errstate(all="ignore"):
        for node in below(roots, given):
            known = node in given
            results[node] = given[node] if known else rule(node, [results[a] for a in node.args])
    return results


def value(node: Node, args: list[Any]) -> Any:
    """Compute a node from its arguments' values."""
    match node.op:
        case "sum":
            constant, *coefficients = node.parameter
            return sum(
                (c * u for c, u in zip(coefficients, args, strict=True)), np.float64(constant)
            )
        case "product":
            return np.multiply.reduce(np.broadcast_arrays(*args))
        case "max":
            return np.maximum(*args)
        case "glued":
            return node.parameter.of(value, *args)
        case "power" | "unknown":
            return node.parameter(*args)
    return ELEMENTARY[node.op](*args)


def show(root: Node, names: Mapping[Node, str], limit: int = 100) -> str:
    """Write a node in terms of the named ones."""

    def bracketed(node: Node, text: str, *ops: str) -> str:
        return f"({text})" if node.op in ops and node not in names else text

    def rule(node: Node, args: list[str]) -> str:
        if node.op == "sum":
            constant, *coefficients = node.parameter
            args = [bracketed(a, u, "sum") for a, u in zip(node.args, args, strict=True)]
            terms = [
                {1: u, -1: f"−{u}"}.get(c, f"{short(c)}·{u}")
                for c, u in zip(coefficients, args, strict=True)
            ]
            terms += [short(constant)] * bool(constant or not args)
            text = " + ".join(terms).replace("+ −", "− ")
        elif node.op == "product":
            text = "·".join(bracketed(a, u, "sum") for a, u in zip(node.args, args, strict=True))
        elif node.op == "power":
            (p, side), u = node.parameter, args[0]
            if p.denominator == 1 and node.parameter == Power.whole(p):
                text = bracketed(node.args[0], u, "sum", "product", "power")
            else:
                text = {"even": f"|{u}|", "odd": f"sign({u})·|{u}|", "plus": f"({u})₊"}[side]
            text += "" if p == 1 else f"^{short(p)}" if p.denominator == 1 else f"^({short(p)})"
        elif node.op == "glued":
            text = f"piecewise({args[0]})"
        else:
            text = f"{node.parameter.name if node.op == 'unknown' else node.op}({', '.join(args)})"
        return text if len(text) <= limit else f"{text[: limit - 2]} …"

    return fold([root], rule, names)[root]


def has_unknown(node: Node) -> bool:
    """Say whether an unknown function enters the node."""
    return any(part.op == "unknown" for part in below([node]))
