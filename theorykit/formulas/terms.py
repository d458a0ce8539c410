"""A formula as it was written: a tree of terms."""

import math
import operator
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Head(Enum):
    """The kind of a term."""

    NUMBER = "number"
    NAME = "name"
    CALL = "call"
    SUM = "+"
    PRODUCT = "*"
    POWER = "**"
    NEGATIVE = "negative"  # a − b is the sum of a and the negative of b
    INVERSE = "inverse"  # a/b is the product of a and the inverse of b
    CASES = "cases"  # a Piecewise: its arguments are each value, and then its condition

    # Conditions. A comparison's value is its symbol.
    LESS = "<"
    AT_MOST = "<="
    GREATER = ">"
    AT_LEAST = ">="
    EQUAL = "=="
    UNEQUAL = "!="
    AND = "and"  # true if it has no arguments
    OR = "or"
    NOT = "not"


COMPARISONS: dict[Head, Callable[[Any, Any], Any]] = {
    Head.LESS: operator.lt,
    Head.AT_MOST: operator.le,
    Head.GREATER: operator.gt,
    Head.AT_LEAST: operator.ge,
    Head.EQUAL: operator.eq,
    Head.UNEQUAL: operator.ne,
}


@dataclass(frozen=True, eq=False)
class Term:
    """A part of a formula.

    Attributes
    ----------
    head, args
        Its kind, and the terms that it is made of.
    source
        The text or the SymPy expression that it was read from, for messages.
    name
        The name of a variable, or of the function that is called.
    value
        The value of a number.
    """

    head: Head
    args: tuple["Term", ...]
    source: object
    name: str = ""
    value: float = math.nan

    def __str__(self) -> str:
        text = " ".join(str(self.source).split())
        return text if len(text) <= 80 else f"{text[:50]} … {text[-25:]}"

    def walk(self, stop: Collection[Head] = ()) -> Iterator["Term"]:
        """Yield it and the terms inside it, looking into none whose head is in ``stop``."""
        waiting = [self]
        while waiting:
            term = waiting.pop()
            yield term
            if term.args and term.head not in stop:
                waiting += reversed(term.args)

    def names(self) -> set[str]:
        """Return the variables that appear."""
        return {term.name for term in self.walk() if term.head is Head.NAME}
