"""Read a formula, as text or from SymPy, into a tree. Nothing is evaluated."""

import ast
import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

from theorykit.core.errors import InputError, InputTypeError

MAX_CHARACTERS = 20_000
MAX_DEPTH = 40
MAX_TERMS = 5000

_SPELLINGS = {"^": "**", "−": "-", "·": "*", "×": "*", "π": "pi", "²": "**2", "³": "**3"}
_CONSTANTS = {"pi": math.pi, "e": math.e, "E": math.e}
_CHAINS = {ast.Add: "+", ast.Sub: "+", ast.Mult: "*", ast.Div: "*"}


@dataclass(frozen=True, eq=False)
class Term:
    """A number, a name, one of ``+ * ** neg inverse``, or a call; with its text for messages."""

    head: str
    args: tuple["Term", ...]
    source: Any
    value: float = math.nan

    def __str__(self) -> str:
        text = " ".join(str(self.source).split())
        return text if len(text) <= 80 else f"{text[:50]} … {text[-25:]}"

    def names(self) -> set[str]:
        """Return the variables that appear."""
        if self.head == "name":
            return {str(self.source)}
        return set().union(*(arg.names() for arg in self.args))


def parse(formula: Any) -> Term:
    """Return the tree of a text or a SymPy expression."""
    if isinstance(formula, str):
        return _Text(formula).tree()
    if is_sympy(formula):
        return _from_sympy(formula, 0, [0])
    raise InputTypeError(f"formula must be text or a SymPy expression, got {formula!r}")


def is_sympy(value: Any) -> bool:
    """Recognise a SymPy expression without importing SymPy."""
    return hasattr(value, "free_symbols") and hasattr(value, "is_Atom")


def _within_limits(depth: int, count: list[int]) -> None:
    count[0] += 1
    if depth > MAX_DEPTH:
        raise InputError(f"the formula is nested more than {MAX_DEPTH} deep")
    if count[0] > MAX_TERMS:
        raise InputError(f"the formula has more than {MAX_TERMS} numbers, names and operations")


def _number(value: Any, source: Any) -> Term:
    if not -1e308 < value < 1e308:
        raise InputError("a number in the formula is too large for double precision")
    return Term("number", (), source, float(value))


class _Text:
    """Python's grammar, of which only arithmetic and calls of plain names are let through."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"the formula has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}"
            )
        self.text, self.count = " ".join(text.translate(str.maketrans(_SPELLINGS)).split()), [0]
        if odd := re.search(r"[^\w +\-*/().,]", self.text):
            remedy = "write abs(…)" if odd[0] == "|" else "use numbers, names, + - * / ^ and calls"
            raise InputError(f"the formula cannot contain {odd[0]!r}; {remedy}")
        self.bytes, self.power = self.text.encode(), "**" if "**" in text else "^"

    def tree(self) -> Term:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._term(ast.parse(self.text, mode="eval").body, 0)
        except SyntaxError as error:
            near = self.text[max((error.offset or 1) - 15, 0) :][:30]
            raise InputError(
                f"cannot read the formula near {near!r}: {error.msg[:60]}; write products with *"
            ) from None
        except (RecursionError, MemoryError):
            raise InputError("the formula is too long or too deeply nested") from None

    def _source(self, node: ast.expr) -> str:
        return self.bytes[node.col_offset : node.end_col_offset].decode().replace("**", self.power)

    def _term(self, node: ast.expr, depth: int) -> Term:
        _within_limits(depth, self.count)
        source = self._source(node)
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return _number(value, source)
            case ast.Name(name):
                known = name in _CONSTANTS
                return _number(_CONSTANTS[name], name) if known else Term("name", (), name)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                inner = self._term(operand, depth + 1)
                return Term("neg", (inner,), source) if isinstance(sign, ast.USub) else inner
            case ast.BinOp(left, ast.Pow(), right):
                return Term("**", tuple(self._term(n, depth + 1) for n in (left, right)), source)
            case ast.BinOp(op=op) if type(op) in _CHAINS:
                return Term(_CHAINS[type(op)], self._chain(node, depth), source)
            case ast.Call(ast.Name(name), args, []):
                return Term(f"{name}()", tuple(self._term(n, depth + 1) for n in args), source)
        raise InputError(
            f"{source[:60]!r} is not part of a formula; use numbers, variables, + - * / ^ and "
            "plain calls such as sin(x1)"
        )

    def _chain(self, node: ast.expr, depth: int) -> tuple[Term, ...]:
        """Flatten a + b − c or a * b / c, which Python nests once for each operator."""
        terms, head = [], None
        while isinstance(node, ast.BinOp) and _CHAINS.get(type(node.op), "") == (
            head := head or _CHAINS[type(node.op)]
        ):
            term = self._term(node.right, depth + 1)
            if isinstance(node.op, ast.Sub | ast.Div):
                term = Term("neg" if head == "+" else "inverse", (term,), self._source(node))
            terms.append(term)
            node = node.left
        return self._term(node, depth + 1), *reversed(terms)


def _from_sympy(expression: Any, depth: int, count: list[int]) -> Term:
    _within_limits(depth, count)
    if expression.is_Symbol:
        return Term("name", (), expression.name)
    if expression.is_Atom:
        if not expression.is_real:
            raise InputError(f"{expression} is not a finite real number")
        return _number(float(expression), expression)
    kind = type(expression).__name__
    args = expression.args[: 1 if kind == "Heaviside" else None]
    if kind in ("Piecewise", "Derivative", "Integral", "Sum", "Product"):
        raise InputError(f"cannot analyse a {kind}; write it out, with Max, Min or Abs for cases")
    head = {"Add": "+", "Mul": "*", "Pow": "**"}.get(kind, f"{kind}()")
    return Term(head, tuple(_from_sympy(arg, depth + 1, count) for arg in args), expression)
