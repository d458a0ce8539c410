"""A Piecewise term, and which of its branches applies where."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.formulas.lowering import Fault, Lowering, Scope
from theorykit.formulas.nodes import Node, has_unknown
from theorykit.formulas.terms import COMPARISONS, Head, Term

POINTS = 4096
TOLERANCE = 1e-9  # relative; a smaller jump is round-off


class Cases:
    """One Piecewise term of the formula that ``lower`` is translating.

    Attributes
    ----------
    branches, conditions
        Its terms, in order. The first branch whose condition holds applies.
    differences
        For each comparison in the conditions, its left side less its right.
    points
        Random points of the box, at which branches are compared.
    """

    def __init__(self, term: Term, scope: Scope, lower: Lowering) -> None:
        self.term = term
        self.scope = scope
        self.lower = lower
        self.ranges = lower.ranges
        self.branches = term.args[::2]
        self.conditions = term.args[1::2]
        self.differences: dict[Term, Node] = {}
        for condition in self.conditions:
            for part in condition.walk(stop=COMPARISONS):
                if part.head in COMPARISONS:
                    left, right = (lower(side, scope) for side in part.args)
                    self.differences[part] = lower.algebra.subtract(left, right)
        if any(map(has_unknown, self.differences.values())):
            raise InputError(f"{term}: a condition cannot call an unknown function")
        low, high = self.ranges.box.T
        self.points = np.random.default_rng(0).uniform(low, high, (POINTS, len(low)))

    def chosen(self, differences: Mapping[Term, Floats], count: int) -> Ints:
        """Return the branch at each of ``count`` points, or −1, given the differences there."""

        def holds(condition: Term) -> Any:
            if condition.head in COMPARISONS:
                return COMPARISONS[condition.head](differences[condition], 0)
            parts = [holds(arg) for arg in condition.args]
            if condition.head is Head.NOT:
                return ~parts[0]
            if condition.head is Head.OR:
                return reduce(np.logical_or, parts, np.full(count, False))
            return reduce(np.logical_and, parts, np.full(count, True))

        table = np.array([holds(condition) for condition in self.conditions])
        return np.where(table.any(axis=0), table.argmax(axis=0), -1)

    def refuse(self, fault: Fault, point: Floats, variables: frozenset[int]) -> NoReturn:
        """Raise an error that names the fault, and its place in these variables."""
        where = self.ranges.place(point, variables)
        raise InputError(f"{self.term} is {fault} at {where}: {self.lower.remedy_for_fault}")

    def too_hard(self) -> InputError:
        """Return the error for cases that may be continuous, but are beyond the analysis."""
        return InputError(f"cannot analyse {self.term}; write its cases with Max, Min or Abs")
