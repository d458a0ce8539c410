"""Read a formula, as text or from SymPy, into a tree. Nothing is evaluated."""

import ast
import re
import warnings
from collections.abc import Collection
from typing import Any

from theorykit.core.errors import InputError, InputTypeError
from theorykit.formulas import names
from theorykit.formulas.terms import Head, Term

MAX_CHARACTERS = 20_000
MAX_DEPTH = 40
MAX_TERMS = 5000

_SPELLINGS = {"^": "**", "−": "-", "·": "*", "×": "*"}
_CHAINS = {ast.Add: Head.SUM, ast.Sub: Head.SUM, ast.Mult: Head.PRODUCT, ast.Div: Head.PRODUCT}
_INVERTED = {ast.Sub: Head.NEGATIVE, ast.Div: Head.INVERSE}
_ORDERINGS = {
    ast.Lt: Head.LESS,
    ast.LtE: Head.AT_MOST,
    ast.Gt: Head.GREATER,
    ast.GtE: Head.AT_LEAST,
}
_SYMPY_ARITHMETIC = {"Add": Head.SUM, "Mul": Head.PRODUCT, "Pow": Head.POWER}
_SYMPY_LOGIC = {"And": Head.AND, "Or": Head.OR, "Not": Head.NOT}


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
        return _SymPy().term(formula, depth=0)
    raise InputTypeError(f"formula must be text or a SymPy expression, got {formula!r}")


def _refuse_doubtful_constants(tree: Term) -> None:
    """Refuse an e that may be meant as a variable. The base of an exponential is not doubtful."""
    constants = [term for term in tree.walk() if term.source in names.CONSTANTS]
    if not constants:
        return
    powers = [term for term in tree.walk() if term.head is Head.POWER]
    bases = {power.args[0] for power in powers if power.args[1].names()}
    doubtful = {str(term.source) for term in constants if term not in bases}
    for constant in sorted(doubtful):
        names.require_unambiguous(constant, tree.names())


def is_sympy(value: Any) -> bool:
    """Recognise a SymPy expression without importing SymPy."""
    return hasattr(value, "free_symbols") and hasattr(value, "is_Atom")


class _Limits:
    """Counts the terms as they are read, to refuse a formula that is too large."""

    def __init__(self) -> None:
        self._count = 0

    def admit(self, depth: int) -> None:
        self._count += 1
        if depth > MAX_DEPTH:
            raise InputError(f"the formula is nested more than {MAX_DEPTH} deep")
        if self._count > MAX_TERMS:
            raise InputError(f"the formula has more than {MAX_TERMS} numbers, names and operations")


def _number(value: float, source: object) -> Term:
    if not -1e308 < value < 1e308:
        raise InputError("a number in the formula is too large for double precision")
    return Term(Head.NUMBER, (), source, value=float(value))


def _variable(name: str) -> Term:
    return Term(Head.NAME, (), source=name, name=name)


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
        self.declared = declared
        self.limits = _Limits()
        self.power = "**" if "**" in text else "^"
        text = names.with_plain_powers(text.translate(str.maketrans(_SPELLINGS)), declared)
        text = " ".join(text.split())
        self.bytes = text.encode(errors="replace")
        self.mask = names.TOKEN.sub(_masked, text)
        conditions = "<>=&|~" if "Piecewise(" in text else ""
        odd = re.search(rf"[^\w +\-*/().,{conditions}]", self.mask, re.ASCII)
        if odd:
            remedy = "write abs(…)" if odd[0] == "|" else "use numbers, names, + - * / ^ and calls"
            raise InputError(f"the formula cannot contain {odd[0]!r}; {remedy}")

    def tree(self) -> Term:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._term(ast.parse(self.mask, mode="eval").body, depth=0)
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
        self.limits.admit(depth)
        source = self._source(node)
        match node:
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return _number(value, source)
            case ast.Name() if source in self.declared:
                return _variable(source)
            case ast.Name() if source in names.CONSTANTS:
                return _number(names.CONSTANTS[source], source)
            case ast.Name():
                names.require_plain(source)
                return _variable(source)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._term(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                return Term(Head.NEGATIVE, self._terms([operand], depth + 1), source)
            case ast.BinOp(base, ast.Pow(), exponent):
                return Term(Head.POWER, self._terms([base, exponent], depth + 1), source)
            case ast.BinOp(op=op) if type(op) in _CHAINS:
                head = _CHAINS[type(op)]
                return Term(head, self._chain(node, head, depth + 1), source)
            case ast.Call(ast.Name() as name, args, []) if self._source(name) == "Piecewise":
                parts = [part for case in args for part in self._case(case, depth + 1)]
                if parts:
                    return Term(Head.CASES, tuple(parts), source)
            case ast.Call(ast.Name() as name, args, []):
                return Term(Head.CALL, self._terms(args, depth + 1), source, self._source(name))
        raise InputError(
            f"{source[:60]!r} is not part of a formula; use numbers, variables, + - * / ^ and "
            "plain calls such as sin(x1)"
        )

    def _terms(self, nodes: list[ast.expr], depth: int) -> tuple[Term, ...]:
        return tuple(self._term(node, depth) for node in nodes)

    def _case(self, node: ast.expr, depth: int) -> tuple[Term, Term]:
        match node:
            case ast.Tuple([value, condition]):
                return self._term(value, depth), self._condition(condition, depth)
        raise InputError(f"a Piecewise takes pairs (value, condition), got {self._source(node)!r}")

    def _condition(self, node: ast.expr, depth: int) -> Term:
        """Read a condition as SymPy prints it."""
        self.limits.admit(depth)
        source = self._source(node)
        match node:
            case ast.Name() if source == "True":
                return Term(Head.AND, (), source)
            case ast.Compare(left, [op], [right]) if type(op) in _ORDERINGS:
                return Term(_ORDERINGS[type(op)], self._terms([left, right], depth + 1), source)
            case ast.Call(ast.Name(), [left, right], []) if source.startswith(("Eq(", "Ne(")):
                head = Head.EQUAL if source.startswith("Eq") else Head.UNEQUAL
                return Term(head, self._terms([left, right], depth + 1), source)
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as join, right):
                parts = (self._condition(left, depth + 1), self._condition(right, depth + 1))
                return Term(Head.AND if isinstance(join, ast.BitAnd) else Head.OR, parts, source)
            case ast.UnaryOp(ast.Invert(), operand):
                return Term(Head.NOT, (self._condition(operand, depth + 1),), source)
        raise InputError(f"{source[:60]!r} is not a condition, such as (x > 0) & (x <= 1), or True")

    def _chain(self, node: ast.expr, head: Head, depth: int) -> tuple[Term, ...]:
        """Flatten a + b − c or a * b / c, which Python nests once for each operator."""
        terms = []
        while isinstance(node, ast.BinOp) and _CHAINS.get(type(node.op)) is head:
            term = self._term(node.right, depth)
            if type(node.op) in _INVERTED:
                term = Term(_INVERTED[type(node.op)], (term,), self._source(node))
            terms.append(term)
            node = node.left
        return self._term(node, depth), *reversed(terms)


class _SymPy:
    """Reads a SymPy expression by its attributes, so that SymPy need not be imported."""

    def __init__(self) -> None:
        self.limits = _Limits()

    def term(self, expression: Any, depth: int) -> Term:
        self.limits.admit(depth)
        if expression.is_Symbol:
            return _variable(expression.name)
        if expression.is_Atom:
            if not expression.is_real:
                raise InputError(f"{expression} is not a finite real number")
            return _number(float(expression), expression)
        kind = type(expression).__name__
        if kind in ("Derivative", "Integral", "Sum", "Product"):
            raise InputError(f"cannot analyse a {kind}; write it out, for example with doit()")
        if kind == "Piecewise":
            parts = []
            for value, condition in expression.args:
                parts.append(self.term(value, depth + 1))
                parts.append(self._condition(condition, depth + 1))
            return Term(Head.CASES, tuple(parts), expression)
        # The second argument of Heaviside is only its value at zero.
        operands = expression.args[:1] if kind == "Heaviside" else expression.args
        args = tuple(self.term(operand, depth + 1) for operand in operands)
        if kind in _SYMPY_ARITHMETIC:
            return Term(_SYMPY_ARITHMETIC[kind], args, expression)
        return Term(Head.CALL, args, expression, name=kind)

    def _condition(self, condition: Any, depth: int) -> Term:
        self.limits.admit(depth)
        kind = type(condition).__name__
        if kind == "BooleanTrue":
            return Term(Head.AND, (), condition)
        if kind == "ITE":
            return self._condition(condition.to_nnf(), depth)
        if condition.is_Relational:
            sides = tuple(self.term(side, depth + 1) for side in condition.args)
            return Term(Head(condition.rel_op), sides, condition)
        if kind not in _SYMPY_LOGIC:
            raise InputError(f"cannot analyse the condition {condition}; use comparisons, & and |")
        parts = tuple(self._condition(part, depth + 1) for part in condition.args)
        return Term(_SYMPY_LOGIC[kind], parts, condition)
