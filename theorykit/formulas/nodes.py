"""Expressions as graphs in which equal parts are one node, and their values.

A node applies an operation to its arguments. Each kind of operation is a type, and calling an
operation computes its values.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from scipy import special

from theorykit.core.arguments import Floats, Interval

T = TypeVar("T")


@dataclass(frozen=True)
class Variable:
    """A column of the data."""

    column: int

    def __call__(self, *args: Floats) -> NoReturn:
        """Refuse, since a variable's values must be given."""
        raise LookupError(f"no values were given for column {self.column}")


@dataclass(frozen=True)
class Sum:
    """A constant, plus a multiple of each argument. A number is a sum with no arguments."""

    constant: float
    coefficients: tuple[float, ...]

    def __call__(self, *args: Floats) -> Any:
        """Add up the terms, in order."""
        total: Any = np.float64(self.constant)
        for c, u in zip(self.coefficients, args, strict=True):
            total = total + c * u
        return total


@dataclass(frozen=True)
class Product:
    """The product of the arguments."""

    def __call__(self, *args: Floats) -> Any:
        """Multiply the factors, in order."""
        return np.multiply.reduce(np.broadcast_arrays(*args))


@dataclass(frozen=True)
class Maximum:
    """The larger of two arguments."""

    def __call__(self, a: Floats, b: Floats) -> Any:
        """Return the larger at each point."""
        return np.maximum(a, b)


class Side(Enum):
    """How the power p of u goes on to negative u."""

    EVEN = auto()  # |u|^p
    ODD = auto()  # sign(u)·|u|^p
    PLUS = auto()  # max(u, 0)^p


@dataclass(frozen=True)
class Power:
    """A power of one argument. Abs, ReLU, sign and roots are all powers."""

    exponent: Fraction
    side: Side

    @classmethod
    def whole(cls, k: int | Fraction) -> Power:
        """Return the ordinary power uᵏ."""
        return cls(Fraction(k), Side.ODD if k % 2 else Side.EVEN)

    @property
    def is_whole(self) -> bool:
        """Whether it is an ordinary power uᵏ."""
        p = self.exponent
        return p.denominator == 1 and self.side is (Side.ODD if p.numerator % 2 else Side.EVEN)

    @property
    def has_cusp(self) -> bool:
        """Whether it is continuous at zero, but only ``exponent``-smooth."""
        return self.exponent > 0 and not self.is_whole

    def __call__(self, u: Floats) -> Floats:
        """Raise ``u`` to this power."""
        size = np.abs(u) ** float(self.exponent)
        if self.side is Side.PLUS:
            return np.where(u <= 0, 0, size)
        return np.asarray(np.sign(u) * size if self.side is Side.ODD else size)


#: The powers that have names.
IDENTITY = Power(Fraction(1), Side.ODD)
RELU = Power(Fraction(1), Side.PLUS)
HEAVISIDE = Power(Fraction(0), Side.PLUS)


class Elementary(Enum):
    """A function that is smooth where it is defined. All but the sine and cosine increase."""

    SIN = "sin"
    COS = "cos"
    EXP = "exp"
    LOG = "log"
    TANH = "tanh"
    SINH = "sinh"
    ATAN = "atan"
    ASINH = "asinh"
    ERF = "erf"

    def __call__(self, u: Floats) -> Floats:
        """Apply the function."""
        return _UFUNCS[self](u)


_UFUNCS: dict[Elementary, Callable[[Floats], Floats]] = {
    Elementary.SIN: np.sin,
    Elementary.COS: np.cos,
    Elementary.EXP: np.exp,
    Elementary.LOG: np.log,
    Elementary.TANH: np.tanh,
    Elementary.SINH: np.sinh,
    Elementary.ATAN: np.arctan,
    Elementary.ASINH: np.arcsinh,
    Elementary.ERF: special.erf,
}


@dataclass(frozen=True)
class Unknown:
    """A function that a formula leaves open, with values in ``range``."""

    name: str
    range: Interval

    def __call__(self, *args: Floats) -> Floats:
        """Return NaN. A subclass may evaluate a stand-in."""
        return np.array(np.nan)


@dataclass(frozen=True)
class Glued:
    """A function of one ``variable``, whose ``body`` has kinks that cancel up to order ``beta``."""

    body: Node
    variable: Node
    beta: Fraction

    def of(self, rule: Callable[[Node, list[T]], T], argument: T) -> T:
        """Fold ``rule`` over the body, with ``argument`` for the variable."""
        return fold([self.body], rule, {self.variable: argument})[self.body]

    def __call__(self, u: Floats) -> Any:
        """Evaluate the body."""
        return self.of(value, u)


Operation: TypeAlias = Variable | Sum | Product | Maximum | Power | Elementary | Unknown | Glued


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on other nodes. An `Algebra` makes them.

    Attributes
    ----------
    op, args
        The operation, and its arguments.
    rank
        Its place in the order of making, and so above the ranks of its arguments.
    variables
        The columns that it depends on.
    """

    op: Operation
    args: tuple[Node, ...]
    rank: int
    variables: frozenset[int]

    @property
    def number(self) -> float | None:
        """Its value, if it is a number."""
        return self.op.constant if not self.args and isinstance(self.op, Sum) else None

    @property
    def is_variable(self) -> bool:
        """Whether it is a variable."""
        return isinstance(self.op, Variable)

    @property
    def column(self) -> int:
        """The column of a variable."""
        assert isinstance(self.op, Variable)
        return self.op.column

    @property
    def terms(self) -> list[tuple[float, Node]]:
        """The coefficient and the node of each term of a sum."""
        assert isinstance(self.op, Sum)
        return list(zip(self.op.coefficients, self.args, strict=True))


def below(roots: Iterable[Node], stop: Collection[Node] = ()) -> list[Node]:
    """List the roots and all beneath them, arguments first, looking no further than ``stop``."""
    seen = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            if node not in stop:
                waiting += node.args
    return sorted(seen, key=lambda node: node.rank)


def fold(
    roots: Iterable[Node], rule: Callable[[Node, list[T]], T], given: Mapping[Node, T]
) -> dict[Node, T]:
    """Apply ``rule`` to each node and its arguments' results, upwards from the ``given`` ones."""
    results: dict[Node, T] = {}
    with np.errstate(all="ignore"):
        for node in below(roots, stop=given):
            if node in given:
                results[node] = given[node]
            else:
                results[node] = rule(node, [results[arg] for arg in node.args])
    return results


def value(node: Node, args: list[Any]) -> Any:
    """Compute a node from its arguments' values: the rule that makes `fold` evaluate."""
    return node.op(*args)


def has_unknown(node: Node) -> bool:
    """Say whether an unknown function enters the node."""
    return any(isinstance(part.op, Unknown) for part in below([node]))
