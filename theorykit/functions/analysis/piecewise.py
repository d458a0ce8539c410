"""Rewrite a continuous Piecewise without its conditions, and refuse a discontinuous one.

If the conditions depend on one quantity s, each branch is evaluated with s clamped to the branch's
own stretch, and the results are added up. Otherwise the Piecewise must be a maximum, a minimum or
a truncated power.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.maximise import maximise
from theorykit.formulas.breakpoints import breakpoints
from theorykit.formulas.nodes import Glued, Node, below, has_unknown
from theorykit.formulas.parse import Term
from theorykit.formulas.ranges import Ranges
from theorykit.functions.analysis.roughness import holder_exponent, rough_parts

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_POINTS = 4096
_TOLERANCE = 1e-9  # relative; a smaller jump is round-off
_BESIDE = 1e-12  # relative distance from a join at which one side's values are read
_MAX_ORDER = 6  # of the derivatives that are compared at a join


class _Index(NamedTuple):
    """The quantity s = slope·x + rest, where ``rest`` is free of the variable x."""

    s: Node
    x: Node
    slope: float
    rest: Node


@dataclass
class Piecewise:
    """One Piecewise term. ``lower`` translates a term, given a node for each variable."""

    term: Term
    scope: Mapping[str, Node]
    ranges: Ranges
    lower: Callable[[Term, Mapping[str, Node]], Node]
    notes: list[str]

    def __post_init__(self) -> None:
        self._algebra = self.ranges.algebra
        self._branches, self._conditions = self.term.args[::2], self.term.args[1::2]
        self._sides = {  # the left side of each comparison, less its right
            part: self._algebra.sum(
                (sign, self.lower(side, self.scope))
                for sign, side in zip((1, -1), part.args, strict=True)
            )
            for condition in self._conditions
            for part in condition.walk(stop=_COMPARISONS)
            if part.head in _COMPARISONS
        }
        low, high = self.ranges.box.T
        self._points = np.random.default_rng(0).uniform(low, high, (_POINTS, len(low)))

    def node(self) -> Node:
        """Return a node with the same values."""
        if any(map(has_unknown, self._sides.values())):
            raise InputError(f"{self.term}: a condition cannot call an unknown function")
        for index in self._indices():
            sides = {part: self._in_terms_of(index, u) for part, u in self._sides.items()}
            if all(u.variables <= index.x.variables for u in sides.values()):
                return self._along(index, sides)
        return self._recognised()

    def _chosen(self, values: Mapping[Term, Floats], count: int) -> Ints:
        """Return the branch that applies at each point, or −1, given the values of the sides."""

        def holds(condition: Term) -> Any:
            if condition.head in _COMPARISONS:
                return _COMPARISONS[condition.head](values[condition], 0)
            parts = [holds(arg) for arg in condition.args]
            if condition.head == "not":
                return ~parts[0]
            join = np.logical_or if condition.head == "or" else np.logical_and
            return reduce(join, parts, np.full(count, condition.head != "or"))

        table = np.array([holds(condition) for condition in self._conditions])
        return np.where(table.any(axis=0), table.argmax(axis=0), -1)

    def _refuse(self, fault: str, point: Floats, variables: frozenset[int]) -> NoReturn:
        where = self.ranges.place(point, list(self.scope), variables)
        raise InputError(
            f"{self.term} is {fault} at {where}: no Hölder class holds it, so narrow the domain"
        )

    def _too_hard(self) -> InputError:
        return InputError(f"cannot analyse {self.term}; write its cases with Max, Min or Abs")

    # Conditions on one quantity

    def _indices(self) -> Iterator[_Index]:
        """Yield the quantities that the conditions may depend on."""
        nodes = below(self._sides.values())
        for node in nodes:
            if node.op == "variable":
                yield _Index(node, node, 1.0, self._algebra.sum([]))
        for node in nodes:
            terms = (
                list(zip(node.parameter[1:], node.args, strict=True)) if node.op == "sum" else []
            )
            for slope, x in terms:
                rest = self._algebra.sum(term for term in terms if term[1] is not x)
                if x.op == "variable" and not x.variables & rest.variables:
                    yield _Index(self._algebra.sum(terms), x, slope, rest)
                    break

    def _solved(self, index: _Index, s: Node) -> Node:
        """Return the x at which the index has the value ``s``."""
        return self._algebra.sum([(1 / index.slope, s), (-1 / index.slope, index.rest)])

    def _in_terms_of(self, index: _Index, u: Node) -> Node:
        """Rewrite u so that the variable x stands for the index."""
        return self._algebra.substituted(u, index.x, self._solved(index, index.x))

    def _at(self, index: _Index, u: Node, s: float) -> Floats:
        """Evaluate u at the points, moved along x until the index is ``s``."""
        return self.ranges.at(u, self._moved(index, s))

    def _moved(self, index: _Index, s: float) -> Floats:
        X = self._points.copy()
        X[:, index.x.parameter] = (s - self.ranges.at(index.rest, X)) / index.slope
        return X

    def _along(self, index: _Index, sides: Mapping[Term, Node]) -> Node:
        A, ends = self._algebra, self.ranges.bounds(index.s)
        zeros = breakpoints([u for u in sides.values() if u.variables], index.x, ends)
        if zeros is None:
            raise self._too_hard()
        # The branch at each breakpoint, and half-way to the next.
        cuts = list(zeros)
        places = np.interp(np.arange(2 * len(cuts) - 1) / 2, range(len(cuts)), cuts)
        X = np.tile(places[:, None], len(self.ranges.box))
        values = {part: self.ranges.at(u, X).copy() for part, u in sides.items()}
        for part, u in sides.items():
            values[part][::2][[u in vanishing for vanishing in zeros.values()]] = 0
        chosen = self._chosen(values, len(places))
        for s in places[chosen < 0]:
            self._refuse("undefined", self._moved(index, s)[0], index.s.variables)

        total, joins, kinks, previous = A.sum([]), list[float](), set[Node](), None
        stretches = zip(cuts, cuts[1:], chosen[1::2], strict=False)
        for branch, group in itertools.groupby(stretches, key=operator.itemgetter(2)):
            run = list(group)
            low, high = run[0][0], run[-1][1]
            clamped = self._clamped(index.s, low, high, ends)
            kinks.update(n.args[0] for n in below([clamped], [index.rest]) if n.op == "power")
            piece = self._branch(branch, index, clamped)
            total = A.sum([(1, total), (1, piece)])
            if previous is not None:
                self._require_equal(index, previous, piece, low)
                start = A.substituted(piece, index.x, self._solved(index, A.sum([], low)))
                total = A.sum([(1, total), (-1, start)])
                joins.append(low)
            previous = piece
        for k, cut in enumerate(cuts):  # a branch that applies at one value only
            if chosen[2 * k] not in chosen[max(2 * k - 1, 0) | 1 : 2 * k + 2 : 2]:
                lone = self._branch(chosen[2 * k], index, A.sum([], cut))
                self._require_equal(index, total, lone, cut)
        return self._glued(index, total, joins, kinks)

    def _clamped(self, s: Node, low: float, high: float, ends: tuple[float, float]) -> Node:
        A = self._algebra

        def positive_part(u: Node) -> Node:
            return A.power(u, Fraction(1), "plus")

        if high < ends[1]:
            s = A.affine(-1, positive_part(A.affine(-1, s, high)), high)
        if low > ends[0]:
            s = A.affine(1, positive_part(A.affine(1, s, -low)), low)
        return s

    def _branch(self, k: int, index: _Index, s: Node) -> Node:
        """Translate branch k, with the index held at ``s``."""
        x = self._solved(index, s)
        scope = {name: self._algebra.substituted(u, index.x, x) for name, u in self.scope.items()}
        return self.lower(self._branches[k], scope)

    def _require_equal(self, index: _Index, a: Node, b: Node, s: float) -> None:
        """Refuse unless a and b agree wherever the index is ``s``."""
        step = _BESIDE * max(map(abs, self.ranges.bounds(index.s)))
        at_a, at_b = (
            np.array([self._at(index, u, s + h) for h in (0, -step, step)]) for u in (a, b)
        )
        size = max(np.abs(self.ranges.at(u, self._points)).max() for u in (a, b))
        allowed = _TOLERANCE * size + np.ptp(at_a, axis=0) + np.ptp(at_b, axis=0)
        gaps = np.abs(at_a[0] - at_b[0])
        if np.isnan(gaps).any():  # a branch calls an unknown function
            raise self._too_hard()
        if (gaps > allowed).any():
            X, (low, high) = self._moved(index, s), self.ranges.box.T
            inside = ((low <= X) & (high >= X)).all(axis=1)
            worst = np.lexsort([gaps, inside, gaps > allowed])[-1]
            self._refuse("discontinuous", X[worst], index.s.variables | a.variables | b.variables)

    def _glued(self, index: _Index, total: Node, joins: list[float], kinks: set[Node]) -> Node:
        """Hide the clamps' kinks, if the branches are smooth and meet with equal derivatives."""
        A, body = self._algebra, self._in_terms_of(index, total)
        parts = rough_parts(total, self.ranges)
        only_joins = all(
            node.op == "power" and node.args[0] in kinks and Fraction(part.beta).denominator == 1
            for node, part in parts.items()
        )
        if not (joins and only_joins and body.variables == index.x.variables):
            return total
        low, high = self.ranges.bounds(index.s)
        step = _BESIDE * max(abs(low), abs(high))
        places = np.concatenate([np.subtract(joins, step), np.add(joins, step)])
        X = np.tile(np.append(places, np.linspace(low, high, 64))[:, None], len(self.ranges.box))
        derivative = body
        for order in range(1, _MAX_ORDER + 1):  # noqa: B007
            derivative = A.derivative(derivative, index.x.parameter)
            values = self.ranges.at(derivative, X)
            left, right = np.split(values[: len(places)], 2)
            if not (np.abs(left - right) <= _TOLERANCE * np.abs(values).max()).all():
                break
        if order <= holder_exponent(total, parts):
            return total
        return A.apply("glued", index.s, parameter=Glued(body, index.x, Fraction(order)))

    # Any other conditions

    def _chosen_at(self, X: Floats) -> Ints:
        chosen = self._chosen({p: self.ranges.at(u, X) for p, u in self._sides.items()}, len(X))
        for point in X[chosen < 0]:
            self._refuse("undefined", point, self._variables)
        return chosen

    @property
    def _variables(self) -> frozenset[int]:
        return frozenset().union(*(u.variables for u in self._sides.values()))

    def _depth(self, branch: int, U: Floats) -> Floats:
        """Say how far points of the unit cube lie inside a branch's region; negative if outside."""
        low, high = self.ranges.box.T
        X = low + (high - low) * U

        def margin(condition: Term) -> Floats:
            if condition.head in _COMPARISONS:
                side = self.ranges.at(self._sides[condition], X)
                return side if ">" in condition.head else -side
            parts = [margin(arg) for arg in condition.args]
            if condition.head == "not":
                return -parts[0]
            if condition.head == "or":
                return np.asarray(np.max(parts, axis=0))
            return np.asarray(np.min([np.full(len(X), 1e300), *parts], axis=0))

        earlier = [-margin(condition) for condition in self._conditions[:branch]]
        own = [margin(condition) for condition in self._conditions[branch : branch + 1]]
        return np.asarray(np.min([*earlier, *own], axis=0))

    def _in_every_region(self) -> Floats:
        """Add to the random points some in each region that they miss, or that no branch covers."""
        low, high = self.ranges.box.T
        missed = set(range(len(self._branches) + 1)).difference(self._chosen_at(self._points))
        found = [maximise(partial(self._depth, k), len(low))[1][:1] for k in sorted(missed)]
        return np.vstack([*(low + (high - low) * U for U in found), self._points])

    def _recognised(self) -> Node:
        if any(part.head in ("==", "!=") for part in self._sides):
            raise self._too_hard()
        X = self._in_every_region()
        self.notes.append(f"The cases of {self.term} were compared at {_POINTS} points only.")
        chosen = self._chosen_at(X)
        if np.ptp(chosen) == 0:
            return self.lower(self._branches[chosen[0]], self.scope)
        try:
            branches = [self.lower(branch, self.scope) for branch in self._branches]
        except InputError:  # perhaps only where the branch does not apply
            raise self._too_hard() from None

        def values(X: Floats) -> Floats:
            table = np.array([self.ranges.at(u, X) for u in branches])
            return np.asarray(table[self._chosen_at(X), np.arange(len(X))])

        target = values(X)
        allowed = _TOLERANCE * np.abs(target).max()
        near, far = self._across_borders(X)
        jumps = np.abs(values(near) - values(far))
        if jumps.max(initial=0) > math.sqrt(_TOLERANCE) * np.abs(target).max():
            self._refuse("discontinuous", near[jumps.argmax()], self._variables)
        for candidate in self._candidates(branches):
            if (np.abs(self.ranges.at(candidate, X) - target) <= allowed).all():
                return candidate
        raise self._too_hard()

    def _across_borders(self, X: Floats) -> tuple[Floats, Floats]:
        """Return pairs of points that differ by round-off, and in their branch."""
        near, far = X, np.roll(X, 1, axis=0)
        apart = self._chosen_at(near) != self._chosen_at(far)
        near, far = near[apart], far[apart]
        own = self._chosen_at(near)
        for _ in range(52):
            middle = (near + far) / 2
            same = (self._chosen_at(middle) == own)[:, None]
            near, far = np.where(same, middle, near), np.where(same, far, middle)
        return near, far

    def _candidates(self, branches: list[Node]) -> Iterator[Node]:
        """Yield b + c·(u)₊ᵏ for each condition on u, and then the maximum and the minimum."""
        A = self._algebra
        excess = self.ranges.at(branches[0], self._points) - self.ranges.at(
            branches[-1], self._points
        )
        for side, sign, k in itertools.product(self._sides.values(), (1, -1), range(1, 9)):
            power = A.power(A.affine(sign, side), Fraction(k), "plus")
            shape = self.ranges.at(power, self._points)
            if shape.any():
                yield A.sum([(1, branches[-1]), (float(excess @ shape / (shape @ shape)), power)])
        for sign in (1, -1):
            signed = [A.affine(sign, u) for u in branches]
            yield A.affine(sign, reduce(lambda a, b: A.apply("max", a, b), signed))
