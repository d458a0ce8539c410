"""Read a formula, as text or from SymPy, into a tree. Nothing is evaluated."""

import ast
import math
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from theorykit.core.errors import InputError, InputTypeError
from theorykit.formulas import names

MAX_CHARACTERS = 20_000
MAX_DEPTH = 40
MAX_TERMS = 5000

_SPELLINGS = {"^": "**", "−": "-", "·": "*", "×": "*"}
_CHAINS = {ast.Add: "+", ast.Sub: "+", ast.Mult: "*", ast.Div: "*"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_LOGIC = {"And": "and", "Or": "or", "Not": "not"}


@dataclass(frozen=True, eq=False)
class Term:
    """A number, a name, one of ``+ * ** neg inverse``, or a call; with its text for messages.

    A Piecewise has the head ``cases``, and each value and then its condition as arguments. A
    condition is a comparison, or ``and``, ``or`` or ``not``; an empty ``and`` is true.
    """

    head: str
    args: tuple["Term", ...]
    source: Any
    value: float = math.nan

    def __str__(self) -> str:
        text = " ".join(str(self.source).split())
        return text if len(text) <= 80 else f"{text[:50]} … {text[-25:]}"

    def walk(self, stop: Collection[str] = ()) -> Iterator["Term"]:
        """Yield it and the terms inside it, looking into none whose head is in ``stop``."""
        yield self
        if self.head not in stop:
            for arg in self.args:
                yield from arg.walk(stop)

    def names(self) -> set[str]:
        """Return the variables that appear."""
        return {str(term.source) for term in self.walk() if term.head == "name"}


def parse(formula: Any, declared: Collection[str] | None = None) -> Term:
    """Return the tree of a text or a SymPy expression.

    A ``declared`` name is a variable, even e or pi. With no declaration, an e that may as well be
    a variable is refused.
    """
    if isinstance(formula, str):
        tree = _Text(formula, declared or ()).tree()
        if declared is None:
            _refuse_doubtful_constants(tree)
        return tree
    if is_sympy(formula):
        return _from_sympy(formula, 0, [0])
    raise InputTypeError(f"formula must be text or a SymPy expression, got {formula!r}")


def _refuse_doubtful_constants(tree: Term) -> None:
    exponentials = {t.args[0] for t in tree.walk() if t.head == "**" and t.args[1].names()}
    numbers = {t.source for t in tree.walk() if t.head == "number" and t not in exponentials}
    for constant in sorted(numbers.intersection(names.CONSTANTS)):
        names.require_unambiguous(constant, tree.names())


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


def _masked(token: re.Match[str]) -> str:
    return "n" * len(token[0].encode()) if token["name"] else token[0]


class _Text:
    """Python's grammar, of which only arithmetic and calls of plain names are let through.

    Python never sees the names, since it reserves some and merges others. It is shown a mask of
    the same length, and each name is read from the text.
    """

    def __init__(self, text: str, declared: Collection[str]) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"the formula has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}"
            )
        self.declared, self.count = declared, [0]
        self.power = "**" if "**" in text else "^"
        text = names.with_plain_powers(text.translate(str.maketrans(_SPELLINGS)), declared)
        text = " ".join(text.split())
        self.bytes, self.mask = text.encode(errors="replace"), names.TOKEN.sub(_masked, text)
        conditions = "<>=&|~" if "Piecewise(" in text else ""
        odd = re.search(rf"[^\w +\-*/().,{conditions}]", self.mask, re.ASCII)
        if odd:
            remedy = "write abs(…)" if odd[0] == "|" else "use numbers, names, + - * / ^ and calls"
            raise InputError(f"the formula cannot contain {odd[0]!r}; {remedy}")

    def tree(self) -> Term:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._term(ast.parse(self.mask, mode="eval").body, 0)
        except SyntaxError as error:
            near = self.bytes[max((error.offset or 1) - 15, 0) :][:30].decode(errors="ignore")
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
            case ast.Name() if source in self.declared:
                return Term("name", (), source)
            case ast.Name() if source in names.CONSTANTS:
                return _number(names.CONSTANTS[source], source)
            case ast.Name():
                names.require_plain(source)
                return Term("name", (), source)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                inner = self._term(operand, depth + 1)
                return Term("neg", (inner,), source) if isinstance(sign, ast.USub) else inner
            case ast.BinOp(left, ast.Pow(), right):
                return Term("**", tuple(self._term(n, depth + 1) for n in (left, right)), source)
            case ast.BinOp(op=op) if type(op) in _CHAINS:
                return Term(_CHAINS[type(op)], self._chain(node, depth), source)
            case ast.Call(ast.Name() as name, args, []) if self._source(name) == "Piecewise":
                parts = [part for case in args for part in self._case(case, depth + 1)]
                if parts:
                    return Term("cases", tuple(parts), source)
            case ast.Call(ast.Name() as name, args, []):
                inner_terms = tuple(self._term(arg, depth + 1) for arg in args)
                return Term(f"{self._source(name)}()", inner_terms, source)
        raise InputError(
            f"{source[:60]!r} is not part of a formula; use numbers, variables, + - * / ^ and "
            "plain calls such as sin(x1)"
        )

    def _case(self, node: ast.expr, depth: int) -> tuple[Term, Term]:
        match node:
            case ast.Tuple([value, condition]):
                return self._term(value, depth), self._condition(condition, depth)
        raise InputError(f"a Piecewise takes pairs (value, condition), got {self._source(node)!r}")

    def _condition(self, node: ast.expr, depth: int) -> Term:
        """Read a condition as SymPy prints it."""
        _within_limits(depth, self.count)
        source = self._source(node)
        match node:
            case ast.Name() if source == "True":
                return Term("and", (), source)
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                sides = (self._term(left, depth + 1), self._term(right, depth + 1))
                return Term(_COMPARISONS[type(op)], sides, source)
            case ast.Call(ast.Name(), [left, right], []) if source.startswith(("Eq(", "Ne(")):
                sides = (self._term(left, depth + 1), self._term(right, depth + 1))
                return Term("==" if source.startswith("Eq") else "!=", sides, source)
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as join, right):
                parts = (self._condition(left, depth + 1), self._condition(right, depth + 1))
                return Term("and" if isinstance(join, ast.BitAnd) else "or", parts, source)
            case ast.UnaryOp(ast.Invert(), operand):
                return Term("not", (self._condition(operand, depth + 1),), source)
        raise InputError(f"{source[:60]!r} is not a condition, such as (x > 0) & (x <= 1), or True")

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
    if kind in ("Derivative", "Integral", "Sum", "Product"):
        raise InputError(f"cannot analyse a {kind}; write it out, for example with doit()")
    if kind == "Piecewise":
        parts = []
        for value, condition in args:
            parts.append(_from_sympy(value, depth + 1, count))
            parts.append(_condition_from_sympy(condition, depth + 1, count))
        return Term("cases", tuple(parts), expression)
    head = {"Add": "+", "Mul": "*", "Pow": "**"}.get(kind, f"{kind}()")
    return Term(head, tuple(_from_sympy(arg, depth + 1, count) for arg in args), expression)


def _condition_from_sympy(condition: Any, depth: int, count: list[int]) -> Term:
    _within_limits(depth, count)
    kind = type(condition).__name__
    if kind == "BooleanTrue":
        return Term("and", (), condition)
    if kind == "ITE":
        return _condition_from_sympy(condition.to_nnf(), depth, count)
    if condition.is_Relational:
        sides = tuple(_from_sympy(side, depth + 1, count) for side in condition.args)
        return Term(condition.rel_op, sides, condition)
    if kind not in _LOGIC:
        raise InputError(f"cannot analyse the condition {condition}; use comparisons, & and |")
    parts = tuple(_condition_from_sympy(part, depth + 1, count) for part in condition.args)
    return Term(_LOGIC[kind], parts, condition)
