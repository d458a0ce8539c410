"""The composition graph of a deep GP: a sum of functions, each of inputs or of further sums."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from theorykit.core.errors import InputError
from theorykit.formulas import parse as formulas
from theorykit.formulas.terms import Head
from theorykit.formulas.terms import Term as Written

#: A sum of terms. A term lists its function's arguments: the number of an input, or another sum.
Sum: TypeAlias = tuple["Term", ...]
Term: TypeAlias = tuple["int | Sum", ...]

MAX_ARGUMENTS = 3
MAX_TERMS = 200
MAX_TEXT = 5000
_EXAMPLE = "such as 'h(g1(x1) + g2(x2, x3))'"


def parse(text: str) -> Sum:
    """Read a graph. Function names mean nothing: each call is an unknown function of its own.

    Examples
    --------
    >>> show(parse("h(g(x1) + g(x2, x3)) + k(x4)"))
    'f1(f2(x1) + f3(x2, x3)) + f4(x4)'
    """
    if not isinstance(text, str) or len(text) > MAX_TEXT or text.count("(") > MAX_TERMS:
        raise InputError(f"graph must be a formula of at most {MAX_TERMS} functions, {_EXAMPLE}")

    def terms(term: Written) -> Sum:
        if term.head is Head.SUM:
            return tuple(part for arg in term.args for part in terms(arg))
        if term.head is Head.CALL and 1 <= len(term.args) <= MAX_ARGUMENTS:
            return (tuple(map(argument, term.args)),)
        raise InputError(
            f"graph must add functions of 1 to {MAX_ARGUMENTS} arguments, {_EXAMPLE}; "
            f"got {str(term)!r}"
        )

    def argument(term: Written) -> int | Sum:
        if term.head is Head.NAME and re.fullmatch(r"x[1-9][0-9]{0,8}", term.name):
            return int(term.name[1:]) - 1
        return terms(term)

    try:
        tree = formulas.parse(text, declared=())
    except InputError as error:
        raise InputError(f"graph must be a formula {_EXAMPLE}; {error}") from None
    return terms(tree)


def show(graph: Sum) -> str:
    """Write a graph as `parse` reads it, numbering its functions from the left."""
    numbers = itertools.count(1)

    def written(part: int | Sum) -> str:
        if isinstance(part, int):
            return f"x{part + 1}"
        return " + ".join(f"f{next(numbers)}({', '.join(map(written, term))})" for term in part)

    return written(graph)


def terms_of(graph: Sum) -> Iterator[Term]:
    """Yield every term, after those inside it."""
    for term in graph:
        for argument in term:
            if not isinstance(argument, int):
                yield from terms_of(argument)
        yield term


def inputs_of(graph: Sum) -> list[int]:
    """Return the inputs that a graph uses."""
    return sorted({a for term in terms_of(graph) for a in term if isinstance(a, int)})


def additive(inputs: Iterable[int]) -> Sum:
    """Return Σ gⱼ(xⱼ)."""
    return tuple((j,) for j in inputs)


def linked(graph: Sum) -> Sum:
    """Return h(graph)."""
    return ((graph,),)


def under_link(graph: Sum) -> Sum | None:
    """Return the sum s if the graph is h(s), and otherwise None."""
    match graph:
        case ((tuple() as inner,),):
            return inner
    return None


def pruned(graph: Sum, keep: Iterator[bool]) -> Sum:
    """Drop the terms that are not kept, in the order of `terms_of`, and any left with no input."""
    result = []
    for term in graph:
        arguments = [a if isinstance(a, int) else pruned(a, keep) for a in term]
        left = tuple(a for a in arguments if a != ())
        if next(keep) and left:
            result.append(left)
    return tuple(result)
