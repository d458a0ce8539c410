"""Recognise a Piecewise, by its values, as a maximum, a minimum or a truncated power."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.maximise import maximise
from theorykit.formulas.lowering import Fault
from theorykit.formulas.nodes import Maximum, Node, Power, Side
from theorykit.formulas.terms import COMPARISONS, Head, Term
from theorykit.functions.analysis.cases import POINTS, TOLERANCE, Cases

_MAX_POWER = 8


def recognised(cases: Cases) -> Node:
    """Return a node that agrees with the cases at many points, some in each branch's region."""
    if any(part.head in (Head.EQUAL, Head.UNEQUAL) for part in cases.differences):
        raise cases.too_hard()
    X = _in_every_region(cases)
    cases.lower.notes.append(f"The cases of {cases.term} were compared at {POINTS} points only.")
    chosen = _chosen_at(cases, X)
    if np.ptp(chosen) == 0:
        return cases.lower(cases.branches[chosen[0]], cases.scope)
    try:
        branches = [cases.lower(branch, cases.scope) for branch in cases.branches]
    except InputError:  # perhaps only where the branch does not apply
        raise cases.too_hard() from None

    def values(X: Floats) -> Floats:
        table = np.array([cases.ranges.at(u, X) for u in branches])
        return np.asarray(table[_chosen_at(cases, X), np.arange(len(X))])

    target = values(X)
    size = np.abs(target).max()
    near, far = _across_borders(cases, X)
    jumps = np.abs(values(near) - values(far))
    if jumps.max(initial=0) > math.sqrt(TOLERANCE) * size:
        cases.refuse(Fault.DISCONTINUOUS, near[jumps.argmax()], _variables(cases))
    for candidate in _candidates(cases, branches):
        if (np.abs(cases.ranges.at(candidate, X) - target) <= TOLERANCE * size).all():
            return candidate
    raise cases.too_hard()


def _variables(cases: Cases) -> frozenset[int]:
    """Return the variables that the conditions depend on."""
    return frozenset().union(*(u.variables for u in cases.differences.values()))


def _chosen_at(cases: Cases, X: Floats) -> Ints:
    """Return the branch at each point, and refuse the term if some point has none."""
    differences = {part: cases.ranges.at(u, X) for part, u in cases.differences.items()}
    chosen = cases.chosen(differences, len(X))
    if (chosen < 0).any():
        cases.refuse(Fault.UNDEFINED, X[chosen < 0][0], _variables(cases))
    return chosen


def _in_box(cases: Cases, U: Floats) -> Floats:
    low, high = cases.ranges.box.T
    return np.asarray(low + (high - low) * U)


def _depth(cases: Cases, branch: int, U: Floats) -> Floats:
    """Say how far points of the unit cube lie inside a branch's region; negative if outside.

    The branch after the last has the region that no condition covers.
    """
    X = _in_box(cases, U)

    def margin(condition: Term) -> Floats:
        if condition.head in COMPARISONS:
            difference = cases.ranges.at(cases.differences[condition], X)
            return difference if condition.head in (Head.GREATER, Head.AT_LEAST) else -difference
        parts = [margin(arg) for arg in condition.args]
        if condition.head is Head.NOT:
            return -parts[0]
        if condition.head is Head.OR:
            return np.asarray(np.max(parts, axis=0))
        return np.asarray(np.min([np.full(len(X), 1e300), *parts], axis=0))

    earlier = [-margin(condition) for condition in cases.conditions[:branch]]
    own = [margin(condition) for condition in cases.conditions[branch : branch + 1]]
    return np.asarray(np.min([*earlier, *own], axis=0))


def _in_every_region(cases: Cases) -> Floats:
    """Add to the random points some in each region that they miss, or that no branch covers."""
    missed = set(range(len(cases.branches) + 1)).difference(_chosen_at(cases, cases.points))
    found = []
    for branch in sorted(missed):
        _, deepest = maximise(partial(_depth, cases, branch), len(cases.ranges.box))
        found.append(_in_box(cases, deepest[:1]))
    return np.vstack([*found, cases.points])


def _across_borders(cases: Cases, X: Floats) -> tuple[Floats, Floats]:
    """Return pairs of points that differ by round-off, and in their branch."""
    others = np.roll(X, 1, axis=0)
    apart = _chosen_at(cases, X) != _chosen_at(cases, others)
    near, far = X[apart], others[apart]
    own = _chosen_at(cases, near)
    for _ in range(52):  # a bisection for each binary digit
        middle = (near + far) / 2
        same = (_chosen_at(cases, middle) == own)[:, None]
        near = np.where(same, middle, near)
        far = np.where(same, far, middle)
    return near, far


def _candidates(cases: Cases, branches: list[Node]) -> Iterator[Node]:
    """Yield b + c·(u)₊ᵏ for each condition on u, and then the maximum and the minimum."""
    algebra = cases.ranges.algebra
    first = cases.ranges.at(branches[0], cases.points)
    last = cases.ranges.at(branches[-1], cases.points)
    exponents = range(1, _MAX_POWER + 1)
    for u, sign, k in itertools.product(cases.differences.values(), (1, -1), exponents):
        power = algebra.power(algebra.affine(sign, u), Power(Fraction(k), Side.PLUS))
        shape = cases.ranges.at(power, cases.points)
        if shape.any():
            c = float((first - last) @ shape / (shape @ shape))  # by least squares
            yield algebra.sum([(1, branches[-1]), (c, power)])
    for sign in (1, -1):
        signed = [algebra.affine(sign, u) for u in branches]
        yield algebra.affine(sign, reduce(partial(algebra.apply, Maximum()), signed))
