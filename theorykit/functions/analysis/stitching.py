"""Rewrite a Piecewise whose conditions all depend on one quantity s, its index.

Each branch is evaluated with s clamped to the branch's own stretch, and the results are added up.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.formulas.breakpoints import breakpoints
from theorykit.formulas.derivatives import derivative
from theorykit.formulas.lowering import Fault
from theorykit.formulas.nodes import Glued, Node, Power, Sum, below
from theorykit.functions.analysis.cases import TOLERANCE, Cases
from theorykit.functions.analysis.roughness import holder_exponent, rough_parts

_BESIDE = 1e-12  # relative distance from a join at which one side's values are read
_MAX_ORDER = 6  # of the derivatives that are compared at a join


class _Index(NamedTuple):
    """The quantity s = slope·x + rest, where ``rest`` is free of the variable x."""

    s: Node
    x: Node
    slope: float
    rest: Node


def stitched(cases: Cases) -> Node | None:
    """Return a node with the values of the cases, or None if their conditions have no index."""
    for index in _indices(cases):
        stitching = _Stitching(cases, index)
        if all(u.variables <= index.x.variables for u in stitching.differences.values()):
            return stitching.node()
    return None


def _indices(cases: Cases) -> Iterator[_Index]:
    """Yield the quantities that the conditions may depend on: variables, and then sums."""
    algebra = cases.ranges.algebra
    nodes = below(cases.differences.values())
    for node in nodes:
        if node.is_variable:
            yield _Index(s=node, x=node, slope=1.0, rest=algebra.number(0.0))
    for node in nodes:
        if not isinstance(node.op, Sum):
            continue
        terms = node.terms
        for slope, x in terms:
            rest = algebra.sum((c, u) for c, u in terms if u is not x)
            if x.is_variable and not x.variables & rest.variables:
                yield _Index(s=algebra.sum(terms), x=x, slope=slope, rest=rest)
                break


class _Stitching:
    """The cases, seen along one index.

    Attributes
    ----------
    differences
        Those of the cases, rewritten so that the variable x stands for the index.
    """

    def __init__(self, cases: Cases, index: _Index) -> None:
        self.cases = cases
        self.index = index
        self.ranges = cases.ranges
        self.algebra = cases.ranges.algebra
        self.differences = {
            part: self._in_terms_of_index(u) for part, u in cases.differences.items()
        }

    def node(self) -> Node:
        """Add up the clamped branches, and refuse them unless they meet."""
        algebra = self.algebra
        cuts, chosen = self._cuts()
        total = algebra.number(0.0)
        joins: list[float] = []
        kinks: set[Node] = set()  # the bases of the clamps' powers
        previous = None
        for branch, low, high in _stretches(cuts, chosen[1::2]):
            clamped = self._clamped(low, high)
            inside = below([clamped], stop=[self.index.rest])
            kinks.update(node.args[0] for node in inside if isinstance(node.op, Power))
            piece = self._branch(branch, clamped)
            total = algebra.add(total, piece)
            if previous is not None:
                self._require_equal(previous, piece, low)
                start = algebra.substituted(piece, self.index.x, self._solved(algebra.number(low)))
                total = algebra.subtract(total, start)
                joins.append(low)
            previous = piece
        for k, cut in enumerate(cuts):
            neighbours = chosen[1::2][max(k - 1, 0) : k + 1]
            if chosen[2 * k] not in neighbours:  # a branch that applies at one value only
                self._require_equal(total, self._branch(chosen[2 * k], algebra.number(cut)), cut)
        return self._glued(total, joins, kinks)

    def _cuts(self) -> tuple[list[float], Ints]:
        """Return the values of s at which a condition may change, with the ends of its range.

        Also return the branch at the first of them, half-way to the next, at the next, and so on.
        """
        varying = [u for u in self.differences.values() if u.variables]
        zeros = breakpoints(varying, self.index.x, self.ranges.bounds(self.index.s))
        if zeros is None:
            raise self.cases.too_hard()
        cuts = list(zeros)
        places = np.interp(np.arange(2 * len(cuts) - 1) / 2, range(len(cuts)), cuts)
        values = {part: self._along(u, places).copy() for part, u in self.differences.items()}
        for part, u in self.differences.items():
            values[part][::2][[u in vanishing for vanishing in zeros.values()]] = 0
        chosen = self.cases.chosen(values, len(places))
        if (chosen < 0).any():
            point = self._moved(places[chosen < 0][0])[0]
            self.cases.refuse(Fault.UNDEFINED, point, self.index.s.variables)
        return cuts, chosen

    def _solved(self, s: Node) -> Node:
        """Return the x at which the index has the value ``s``."""
        slope = self.index.slope
        return self.algebra.sum([(1 / slope, s), (-1 / slope, self.index.rest)])

    def _in_terms_of_index(self, u: Node) -> Node:
        """Rewrite u so that the variable x stands for the index."""
        return self.algebra.substituted(u, self.index.x, self._solved(self.index.x))

    def _along(self, u: Node, places: Floats) -> Floats:
        """Evaluate a function of one variable at these values of it."""
        return self.ranges.at(u, np.tile(places[:, None], len(self.ranges.box)))

    def _moved(self, s: float) -> Floats:
        """Return the random points, moved along x until the index is ``s``."""
        X = self.cases.points.copy()
        X[:, self.index.x.column] = (s - self.ranges.at(self.index.rest, X)) / self.index.slope
        return X

    @property
    def _step(self) -> float:
        """The distance from a join at which one side's values are read."""
        return _BESIDE * max(map(abs, self.ranges.bounds(self.index.s)))

    def _clamped(self, low: float, high: float) -> Node:
        """Return the index, held between ``low`` and ``high``."""
        algebra = self.algebra
        s = self.index.s
        least, most = self.ranges.bounds(s)
        if high < most:
            s = algebra.affine(-1, algebra.positive_part(algebra.affine(-1, s, high)), high)
        if low > least:
            s = algebra.affine(1, algebra.positive_part(algebra.affine(1, s, -low)), low)
        return s

    def _branch(self, k: int, s: Node) -> Node:
        """Translate branch k, with the index held at ``s``."""
        x = self._solved(s)
        scope = {
            name: self.algebra.substituted(u, self.index.x, x)
            for name, u in self.cases.scope.items()
        }
        return self.cases.lower(self.cases.branches[k], scope)

    def _require_equal(self, a: Node, b: Node, s: float) -> None:
        """Refuse unless a and b agree wherever the index is ``s``."""
        X = self._moved(s)
        around = [X, self._moved(s - self._step), self._moved(s + self._step)]
        at_a = np.array([self.ranges.at(a, points) for points in around])
        at_b = np.array([self.ranges.at(b, points) for points in around])
        size = max(np.abs(self.ranges.at(u, self.cases.points)).max() for u in (a, b))
        allowed = TOLERANCE * size + np.ptp(at_a, axis=0) + np.ptp(at_b, axis=0)
        gaps = np.abs(at_a[0] - at_b[0])
        if np.isnan(gaps).any():  # a branch calls an unknown function
            raise self.cases.too_hard()
        if (gaps > allowed).any():
            low, high = self.ranges.box.T
            inside = ((low <= X) & (high >= X)).all(axis=1)
            worst = np.lexsort([gaps, inside, gaps > allowed])[-1]
            variables = self.index.s.variables | a.variables | b.variables
            self.cases.refuse(Fault.DISCONTINUOUS, X[worst], variables)

    def _glued(self, total: Node, joins: list[float], kinks: set[Node]) -> Node:
        """Hide the clamps' kinks, if the branches are smooth and meet with equal derivatives."""
        body = self._in_terms_of_index(total)
        parts = rough_parts(total, self.ranges)
        only_joins = all(
            isinstance(node.op, Power)
            and node.args[0] in kinks
            and node.op.exponent.denominator == 1
            for node in parts
        )
        if not (joins and only_joins and body.variables == self.index.x.variables):
            return total
        order = self._first_to_jump(body, joins)
        if order <= holder_exponent(total, parts):
            return total
        return self.algebra.apply(Glued(body, self.index.x, beta=Fraction(order)), self.index.s)

    def _first_to_jump(self, body: Node, joins: list[float]) -> int:
        """Return the order of the first derivative that jumps at a join, or the last one tried."""
        beside = np.concatenate([np.subtract(joins, self._step), np.add(joins, self._step)])
        low, high = self.ranges.bounds(self.index.s)
        places = np.append(beside, np.linspace(low, high, 64))
        for order in range(1, _MAX_ORDER + 1):
            body = derivative(self.algebra, body, self.index.x.column)
            values = self._along(body, places)
            left, right = np.split(values[: len(beside)], 2)
            if not (np.abs(left - right) <= TOLERANCE * np.abs(values).max()).all():
                return order
        return _MAX_ORDER


def _stretches(cuts: list[float], between: Ints) -> Iterator[tuple[int, float, float]]:
    """Yield each branch that applies between cuts, with the ends of each of its longest runs."""
    start = 0
    for branch, run in itertools.groupby(between):
        end = start + len(list(run))
        yield int(branch), cuts[start], cuts[end]
        start = end
