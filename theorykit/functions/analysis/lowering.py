"""Turn a parsed formula into nodes, refusing what is undefined, unbounded or discontinuous."""

import difflib
import unicodedata
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from theorykit.core.errors import InputError
from theorykit.evidence.rate import exact
from theorykit.formulas.nodes import ELEMENTARY, Node, Power, Side, below, has_unknown
from theorykit.formulas.parse import Term, parse
from theorykit.formulas.ranges import Doubt, Ranges
from theorykit.functions.analysis.piecewise import Piecewise
from theorykit.functions.analysis.unknown import Unknown

_POWERS: dict[str, tuple[Fraction | int, Side]] = {
    "abs": (1, "even"), "relu": (1, "plus"), "sign": (0, "odd"), "heaviside": (0, "plus"),
    "cbrt": (Fraction(1, 3), "odd"),
}  # fmt: skip
_DEFINITIONS = {
    name: parse(text)
    for name, text in {
        "sqrt": "u^(1/2)",
        "tan": "sin(u)/cos(u)",
        "cot": "cos(u)/sin(u)",
        "sec": "1/cos(u)",
        "csc": "1/sin(u)",
        "cosh": "(exp(u) + exp(-u))/2",
        "asin": "2*atan(u/(1 + sqrt(1 - u^2)))",
        "acos": "pi/2 - asin(u)",
        "acosh": "log(u + sqrt(u - 1)*sqrt(u + 1))",
        "atanh": "(log(1 + u) - log(1 - u))/2",
        "log2": "log(u)/log(2)",
        "log10": "log(u)/log(10)",
        "log1p": "log(1 + u)",
        "erfc": "1 - erf(u)",
        "sigmoid": "(1 + tanh(u/2))/2",
        "softplus": "log(1 + exp(u))",
        "ceil": "-floor(-u)",
    }.items()
}
_ALIASES = {"ln": "log", "ceiling": "ceil", "expit": "sigmoid", "maximum": "max", "minimum": "min"}
FUNCTIONS = sorted({*ELEMENTARY, *_POWERS, *_DEFINITIONS, "floor", "max", "min"})
_MAX_EXPONENT = 1000


class Lowering:
    """The translation of one formula. ``notes`` lists what it had to assume."""

    def __init__(
        self, ranges: Ranges, names: Sequence[str], unknown: Mapping[str, Any], seed: int
    ) -> None:
        self.ranges, self.algebra, self.names = ranges, ranges.algebra, names
        self.declarations, self.seed = unknown, seed
        self.unknown: dict[str, Unknown] = {}
        self.notes: list[str] = []
        self._jumps: dict[Node, Term] = {}  # by base; a later factor may yet smooth them out

    def __call__(self, term: Term) -> Node:
        """Return the node of a whole formula."""
        return self._continuous(term, dict(zip(self.names, self.algebra.variables, strict=True)))

    def _continuous(self, term: Term, scope: Mapping[str, Node]) -> Node:
        root = self._lower(term, scope, None)
        self._refuse_jumps(root)
        return root

    def _lower(self, term: Term, scope: Mapping[str, Node], blame: Term | None) -> Node:
        """Translate ``term``. Inside a definition, faults are those of the call ``blame``."""
        if term.head == "name":
            return scope[term.source]
        if term.head == "cases":
            return Piecewise(term, scope, self.ranges, self._continuous, self.notes).node()
        args = [self._lower(arg, scope, blame) for arg in term.args]
        A, blame = self.algebra, blame or term
        if term.head not in ("+", "*", "neg"):
            self._refuse_jumps(*args)
        match term.head:
            case "number":
                node = A.sum([], term.value)
            case "+":
                node = A.sum((1, u) for u in args)
            case "neg":
                node = A.affine(-1, args[0])
            case "*":
                node = A.product(*args)
            case "inverse":
                node = self._raise(args[0], A.sum([], -1.0), blame)
            case "**":
                node = self._raise(args[0], args[1], blame)
            case _:
                node = self._call(term.head.removesuffix("()"), args, blame)
        node = self._settled(node)
        numbers = node.parameter if node.op == "sum" else ()
        if np.isinf(self.ranges.probes(node)).any() or not np.isfinite(numbers).all():
            raise InputError(f"{blame} is too large for double precision")
        return node

    def _call(self, written: str, args: list[Node], term: Term) -> Node:
        A = self.algebra
        if written in self.declarations and args:
            declared = Unknown.declared(written, self.declarations[written], len(args), self.seed)
            if self.unknown.setdefault(written, declared).arity != len(args):
                raise InputError(f"{term}: {written} is called with different numbers of arguments")
            return A.apply("unknown", *args, parameter=self.unknown[written])
        plain = unicodedata.normalize("NFKC", written).lower()
        name = _ALIASES.get(plain, plain).replace("arc", "a", 1)
        if name not in FUNCTIONS:
            near = difflib.get_close_matches(name, FUNCTIONS, n=1)
            guess = f"did you mean {near[0]!r}? If not, " if near else ""
            raise InputError(f"{term}: no such function; {guess}declare its smoothness as unknown")
        if name in ("max", "min") and args:
            sign = 1 if name == "max" else -1
            return A.affine(sign, self._maximum([A.affine(sign, u) for u in args]))
        if len(args) != 1:
            raise InputError(f"{term}: {name} takes one argument, got {len(args)}")
        (u,) = args
        if name in _DEFINITIONS:
            return self._lower(_DEFINITIONS[name], {"u": u}, term)
        if name in _POWERS:
            p, side = _POWERS[name]
            node = A.power(u, Fraction(p), side)
            for part in below([node], [u, *u.args]) if p == 0 else ():
                if part.op == "power" and part.parameter.exponent == 0:
                    self._jumps.setdefault(part.args[0], term)
            return node
        if name == "floor":
            k = float(np.floor(np.nan_to_num(self.ranges.probes(u)[2])))
            if self.ranges.positive(A.affine(1, u, -k), strictly=False):
                self._refuse_zero(A.affine(1, u, -k), term, "discontinuous")
            self._refuse_zero(A.affine(1, u, -k - 1), term, "discontinuous")
            return A.sum([], k)
        if name == "log":
            self._require_positive(u, term, "unbounded")
        return A.apply(name, u)

    def _maximum(self, args: list[Node]) -> Node:
        if len(args) == 1:
            return args[0]
        A = self.algebra
        (a, b) = map(self._maximum, (args[: len(args) // 2], args[len(args) // 2 :]))
        for high, low in ((a, b), (b, a)):
            excess = A.sum([(1, high), (-1, low)])
            if self.ranges.positive(excess, strictly=False) is None:
                return high
            if low.number is not None:
                return A.affine(1, A.power(excess, Fraction(1), "plus"), low.number)
        return A.apply("max", a, b)

    def _raise(self, u: Node, exponent: Node, term: Term) -> Node:
        A = self.algebra
        if exponent.number is None or (u.number is not None and u.number > 0):
            self._require_positive(u, term, "singular")
            if u.number is not None and exponent.number is not None:
                with np.errstate(all="ignore"):
                    return A.sum([], float(np.power(u.number, exponent.number)))
            return A.apply("exp", A.product(exponent, A.apply("log", u)))
        if abs(exponent.number) > _MAX_EXPONENT:
            raise InputError(f"{term}: exponents are limited to ±{_MAX_EXPONENT}")
        p = exact("an exponent", exponent.number)
        if p < 0:
            self._refuse_zero(u, term, "unbounded")
        if p.denominator == 1:
            return A.whole_power(u, p)
        if doubt := self.ranges.positive(u, strictly=False):
            if doubt.certain:
                self._refuse(term, "undefined", u, doubt, "a negative number has no real root")
            self.notes.append(f"In {term}, a base not proved nonnegative is read as 0 if negative.")
        return A.power(u, p, "plus")

    def _settled(self, node: Node) -> Node:
        """Drop the kink or jump of a power whose base never changes sign."""
        if node.op == "sum" and len(node.args) == 1:
            return self.algebra.affine(
                node.parameter[1], self._settled(node.args[0]), node.parameter[0]
            )
        if node.op != "power" or node.parameter.exponent.denominator != 1:
            return node
        (p, side), (u,), A = node.parameter, node.args, self.algebra
        for sign in (1, -1) if node.parameter != Power.whole(p) or p == 0 else ():
            if self.ranges.positive(A.affine(sign, u), strictly=p <= 0) is None:
                factor = 1 if sign > 0 else {"even": 1, "odd": -1, "plus": 0}[side]
                return A.affine(factor, A.whole_power(A.affine(sign, u), p))
        return node

    def _refuse_jumps(self, *roots: Node) -> None:
        for node in below(roots) if self._jumps else ():
            if node.op == "power" and node.parameter.exponent == 0 and node.args[0] in self._jumps:
                self._refuse_zero(node.args[0], self._jumps[node.args[0]], "discontinuous")

    def _require_positive(self, u: Node, term: Term, at_zero: str) -> None:
        self._refuse_zero(u, term, at_zero)
        if doubt := self.ranges.positive(u):
            self._refuse(term, "undefined", u, doubt, "its argument must be positive")

    def _refuse_zero(self, u: Node, term: Term, fault: str) -> None:
        if doubt := self.ranges.zero(u):
            self._refuse(term, fault, u, doubt, "no Hölder class holds it, so narrow the domain")

    def _refuse(self, term: Term, fault: str, u: Node, doubt: Doubt, why: str) -> NoReturn:
        where = self.ranges.place(doubt.point, self.names, u.variables)
        if doubt.certain:
            raise InputError(f"{term} is {fault} at {where}: {why}")
        if has_unknown(u):
            raise InputError(f"{term} may be {fault}; declare a range for its unknown functions")
        raise InputError(f"{term} may be {fault} near {where}: range analysis cannot rule that out")
