"""Turn a parsed formula into nodes, refusing what is undefined, unbounded or discontinuous."""

import difflib
from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NoReturn, TypeAlias

import numpy as np

from theorykit.core.errors import InputError
from theorykit.evidence.rate import exact
from theorykit.formulas.nodes import Elementary, Maximum, Node, Power, Side, Sum, below, has_unknown
from theorykit.formulas.ranges import Doubt, Ranges
from theorykit.formulas.terms import Head, Term
from theorykit.formulas.vocabulary import DEFINITIONS, ELEMENTARY, FUNCTIONS, POWERS, standard_name

#: The node that each name stands for.
Scope: TypeAlias = Mapping[str, Node]

_MAX_EXPONENT = 1000
_VALUE_AT_MINUS_ONE = {Side.EVEN: 1, Side.ODD: -1, Side.PLUS: 0}


class Fault(StrEnum):
    """What is wrong with a term at some point."""

    UNDEFINED = auto()
    UNBOUNDED = auto()
    DISCONTINUOUS = auto()
    SINGULAR = auto()


class Lowering:
    """The translation of one formula, on the box of ``ranges``.

    A subclass may admit more by overriding `call` and `cases`, and may reword the two remedies.

    Attributes
    ----------
    notes
        What it had to assume.
    """

    remedy_for_fault = "narrow the domain"
    remedy_for_name = f"choose from {', '.join(FUNCTIONS)}"

    def __init__(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self.algebra = ranges.algebra
        self.notes: list[str] = []
        # The base of each sign or step, with its call. A later factor may yet smooth the jump out.
        self._jumps: dict[Node, Term] = {}

    def __call__(self, term: Term, scope: Scope | None = None) -> Node:
        """Return the node of a whole formula. By default each name stands for its variable."""
        if scope is None:
            scope = dict(zip(self.ranges.names, self.algebra.variables, strict=True))
        root = self._lower(term, scope)
        self._refuse_jumps([root])
        return root

    def _lower(self, term: Term, scope: Scope, blame: Term | None = None) -> Node:
        """Translate ``term``. Inside a definition, faults are those of the call ``blame``."""
        if term.head is Head.NAME:
            return scope[term.name]
        if term.head is Head.CASES:
            return self.cases(term, scope)
        args = [self._lower(arg, scope, blame) for arg in term.args]
        blame = blame or term
        if term.head not in (Head.SUM, Head.PRODUCT, Head.NEGATIVE):
            self._refuse_jumps(args)
        node = self._settled(self._operation(term, args, blame))
        numbers = [node.op.constant, *node.op.coefficients] if isinstance(node.op, Sum) else []
        if np.isinf(self.ranges.probes(node)).any() or not np.isfinite(numbers).all():
            raise InputError(f"{blame} is too large for double precision")
        return node

    def _operation(self, term: Term, args: list[Node], blame: Term) -> Node:
        match term.head:
            case Head.NUMBER:
                return self.algebra.number(term.value)
            case Head.SUM:
                return self.algebra.sum((1, u) for u in args)
            case Head.NEGATIVE:
                return self.algebra.affine(-1, args[0])
            case Head.PRODUCT:
                return self.algebra.product(*args)
            case Head.INVERSE:
                return self._power(args[0], self.algebra.number(-1.0), blame)
            case Head.POWER:
                return self._power(args[0], args[1], blame)
        return self.call(term.name, args, blame)

    def cases(self, term: Term, scope: Scope) -> Node:
        """Translate a Piecewise."""
        raise InputError(f"{term}: write its cases with max, min or abs")

    def call(self, written: str, args: list[Node], term: Term) -> Node:
        """Translate a call of the function whose name is ``written``."""
        name = standard_name(written)
        if name not in FUNCTIONS:
            near = difflib.get_close_matches(name, FUNCTIONS, n=1)
            guess = f"did you mean {near[0]!r}? If not, " if near else ""
            raise InputError(f"{term}: no such function; {guess}{self.remedy_for_name}")
        if name in ("max", "min") and args:
            sign = 1 if name == "max" else -1
            largest = self._maximum([self.algebra.affine(sign, u) for u in args])
            return self.algebra.affine(sign, largest)
        if len(args) != 1:
            raise InputError(f"{term}: {name} takes one argument, got {len(args)}")
        (u,) = args
        if name in DEFINITIONS:
            return self._lower(DEFINITIONS[name], {"u": u}, blame=term)
        if name in POWERS:
            return self._named_power(u, POWERS[name], term)
        if name == "floor":
            return self._floor(u, term)
        if ELEMENTARY[name] is Elementary.LOG:
            self._require_positive(u, term, at_zero=Fault.UNBOUNDED)
        return self.algebra.apply(ELEMENTARY[name], u)

    def _named_power(self, u: Node, power: Power, term: Term) -> Node:
        node = self.algebra.power(u, power)
        if power.exponent == 0:
            for part in below([node], stop=[u, *u.args]):
                if _is_step(part):
                    self._jumps.setdefault(part.args[0], term)
        return node

    def _floor(self, u: Node, term: Term) -> Node:
        """Return the one value that ⌊u⌋ may take."""
        k = float(np.floor(np.nan_to_num(self.ranges.at_centre(u))))
        fraction = self.algebra.affine(1, u, -k)
        if self.ranges.positive(fraction, strictly=False) is not None:
            self._refuse_zero(fraction, term, Fault.DISCONTINUOUS)
        self._refuse_zero(self.algebra.affine(1, u, -k - 1), term, Fault.DISCONTINUOUS)
        return self.algebra.number(k)

    def _maximum(self, args: list[Node]) -> Node:
        if len(args) == 1:
            return args[0]
        half = len(args) // 2
        a = self._maximum(args[:half])
        b = self._maximum(args[half:])
        for high, low in ((a, b), (b, a)):
            excess = self.algebra.subtract(high, low)
            if self.ranges.positive(excess, strictly=False) is None:
                return high
            if low.number is not None:
                return self.algebra.affine(1, self.algebra.positive_part(excess), low.number)
        return self.algebra.apply(Maximum(), a, b)

    def _power(self, u: Node, exponent: Node, term: Term) -> Node:
        if exponent.number is None or (u.number is not None and u.number > 0):
            return self._exponential(u, exponent, term)
        if abs(exponent.number) > _MAX_EXPONENT:
            raise InputError(f"{term}: exponents are limited to ±{_MAX_EXPONENT}")
        p = exact("an exponent", exponent.number)
        if p < 0:
            self._refuse_zero(u, term, Fault.UNBOUNDED)
        if p.denominator == 1:
            return self.algebra.whole_power(u, p)
        doubt = self.ranges.positive(u, strictly=False)
        if doubt:
            if doubt.certain:
                self._refuse(term, Fault.UNDEFINED, u, doubt, "a negative number has no real root")
            self.notes.append(f"In {term}, a base not proved nonnegative is read as 0 if negative.")
        return self.algebra.power(u, Power(p, Side.PLUS))

    def _exponential(self, base: Node, exponent: Node, term: Term) -> Node:
        """Return any power of a positive base."""
        self._require_positive(base, term, at_zero=Fault.SINGULAR)
        if base.number is not None and exponent.number is not None:
            with np.errstate(all="ignore"):
                return self.algebra.number(float(np.power(base.number, exponent.number)))
        logarithm = self.algebra.apply(Elementary.LOG, base)
        return self.algebra.apply(Elementary.EXP, self.algebra.product(exponent, logarithm))

    def _settled(self, node: Node) -> Node:
        """Drop the kink or jump of a power whose base never changes sign."""
        op = node.op
        if isinstance(op, Sum) and len(node.args) == 1:
            return self.algebra.affine(op.coefficients[0], self._settled(node.args[0]), op.constant)
        if not isinstance(op, Power) or op.exponent.denominator != 1:
            return node
        if op.is_whole and op.exponent != 0:
            return node
        for sign, factor in ((1, 1), (-1, _VALUE_AT_MINUS_ONE[op.side])):
            size = self.algebra.affine(sign, node.args[0])
            if self.ranges.positive(size, strictly=op.exponent <= 0) is None:
                return self.algebra.affine(factor, self.algebra.whole_power(size, op.exponent))
        return node

    def _refuse_jumps(self, roots: list[Node]) -> None:
        if not self._jumps:
            return
        for node in below(roots):
            if _is_step(node) and node.args[0] in self._jumps:
                self._refuse_zero(node.args[0], self._jumps[node.args[0]], Fault.DISCONTINUOUS)

    def _require_positive(self, u: Node, term: Term, at_zero: Fault) -> None:
        self._refuse_zero(u, term, at_zero)
        doubt = self.ranges.positive(u)
        if doubt:
            self._refuse(term, Fault.UNDEFINED, u, doubt, "its argument must be positive")

    def _refuse_zero(self, u: Node, term: Term, fault: Fault) -> None:
        doubt = self.ranges.zero(u)
        if doubt:
            self._refuse(term, fault, u, doubt, self.remedy_for_fault)

    def _refuse(self, term: Term, fault: Fault, u: Node, doubt: Doubt, why: str) -> NoReturn:
        where = self.ranges.place(doubt.point, u.variables)
        if doubt.certain:
            raise InputError(f"{term} is {fault} at {where}: {why}")
        if has_unknown(u):
            raise InputError(f"{term} may be {fault}; declare a range for its unknown functions")
        raise InputError(f"{term} may be {fault} near {where}: range analysis cannot rule that out")


def _is_step(node: Node) -> bool:
    """Say whether the node is a zeroth power, which jumps where its base is zero."""
    return isinstance(node.op, Power) and node.op.exponent == 0
