"""The values of expressions on a box, and whether they reach zero: by witness or subdivision."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.formulas.algebra import Algebra
from theorykit.formulas.intervals import Intervals, enclose
from theorykit.formulas.nodes import Node, Sum, Unknown, fold, value

_PROBES = 256  # points at which every node is evaluated
_CORNERS = 64  # the first of them are corners,
_CENTRE = 2  # apart from this one
_MAX_BOXES = 8192
_MAX_ROUNDS = 150
_BUDGET = 3e7  # interval operations for one formula; past it, doubts are left as doubts


class Doubt(NamedTuple):
    """A point where an inequality fails or, if not ``certain``, could not be proved."""

    point: Floats
    certain: bool


class Ranges:
    """What is known of each node's values on a box.

    Parameters
    ----------
    names
        The variables, in the order of their columns.
    box
        The interval of each, of shape (d, 2).

    Attributes
    ----------
    algebra
        The maker of the nodes that it can be asked about.
    """

    def __init__(self, names: Sequence[str], box: Floats) -> None:
        self.names = names
        self.box = box
        self.algebra = Algebra(len(names))
        self._spent = 0
        unit = np.random.default_rng(0).random((_PROBES, len(box)))
        unit[:_CORNERS] = np.rint(unit[:_CORNERS])
        unit[0] = 0
        unit[1] = 1
        unit[_CENTRE] = 0.5
        self._points = box[:, 0] * (1 - unit) + box[:, 1] * unit
        self._probes = dict(zip(self.algebra.variables, self._points.T, strict=True))
        self._whole = dict(zip(self.algebra.variables, box[:, :, None], strict=True))
        self._original: dict[Node, Node] = {}
        self._answers: dict[tuple[Node, bool], Doubt | None] = {}

    def without_max(self, root: Node) -> Node:
        """Rewrite as `Algebra.without_max` does, keeping the old forms for their ranges."""
        rewritten = self.algebra.without_max(root)
        self._original = {new: old for old, new in rewritten.items()}
        return rewritten[root]

    def probes(self, node: Node) -> Floats:
        """Return the node's values at some corners and random points; NaN if it has unknowns."""
        self._probes.update(fold([node], _probe, self._probes))
        return np.broadcast_to(self._probes[node], _PROBES)

    def at_centre(self, node: Node) -> float:
        """Return the node's value at the centre of the box; NaN if it has unknowns."""
        return float(self.probes(node)[_CENTRE])

    def bounds(self, node: Node) -> tuple[float, float]:
        """Return an interval that holds all the node's values."""
        node = self._original.get(node, node)
        self._whole.update(fold([node], enclose, self._whole))
        return float(self._whole[node][0, 0]), float(self._whole[node][1, 0])

    def positive(self, u: Node, *, strictly: bool = True) -> Doubt | None:
        """Return None if u > 0 is proved or, if not ``strictly``, u ≥ 0 up to round-off."""
        if (u, strictly) not in self._answers:
            self._answers[u, strictly] = self._decide(u, strictly)
        return self._answers[u, strictly]

    def may_vanish(self, u: Node) -> Doubt | None:
        """Return None if u is proved to keep one sign, and otherwise a point where it may not."""
        u = self._original.get(u, u)
        negative = self.at_centre(u) < 0 or self.bounds(u)[1] < 0
        return self.positive(self.algebra.affine(-1, u) if negative else u)

    def zero(self, u: Node) -> Doubt | None:
        """Do as `may_vanish` does, then close in on the zero."""
        doubt = self.may_vanish(u)
        if doubt is None or not doubt.certain:
            return doubt
        near = self._points[_CENTRE]  # where u has the other sign
        far = doubt.point
        for _ in range(12):
            line = np.linspace(near, far, 17)
            signs = np.sign(self.at(u, line))
            if signs[0] == 0:
                return Doubt(line[0], certain=True)
            crossings = np.flatnonzero(signs * signs[0] <= 0)
            if not len(crossings):
                return Doubt(line[-1], certain=True)
            near, far = line[crossings[0] - 1], line[crossings[0]]
        return Doubt(far, certain=True)

    def place(self, point: Floats, variables: Iterable[int]) -> str:
        """Write where a point lies in these variables."""
        digits = -np.floor(np.log10(np.ptp(self.box, axis=1))).astype(int) + 9
        places = [
            f"{self.names[j]} = {round(point[j], digits[j]) + 0:.6g}"  # adding 0 turns −0 into 0
            for j in sorted(variables)
        ]
        if len(places) > 6:
            places[6:] = ["…"]
        return ", ".join(places) or "every point"

    def at(self, u: Node, X: Floats) -> Floats:
        """Return u's values at the rows of ``X``; NaN if it has unknowns."""
        given = {self.algebra.variables[j]: X[:, j] for j in u.variables}
        return np.broadcast_to(fold([u], _probe, given)[u], len(X))

    def _over(self, u: Node, cells: Intervals, *, outward: bool) -> Intervals:
        """Enclose u on cells of shape (2, count, d)."""
        given = {self.algebra.variables[j]: cells[:, :, j] for j in u.variables}
        results = fold([u], partial(enclose, outward=outward), given)
        self._spent += sum(len(node.args) for node in results) * (cells.shape[1] + 500) + cells.size
        return np.broadcast_to(results[u], cells.shape[:2])

    def _witness(self, u: Node, X: Floats, values: Floats, strictly: bool) -> Doubt | None:
        """Test the lowest of these points, minding round-off."""
        point = _lowest(X, values)
        low, high = self._over(u, np.array([[point], [point]]), outward=True)[:, 0]
        fails = (low <= 0 and not np.isnan(values).all()) if strictly else high < 0
        return Doubt(point, certain=True) if fails else None

    def _decide(self, u: Node, strictly: bool) -> Doubt | None:
        """Try the cheap ways to settle u > 0, and then subdivide."""
        if self.bounds(u)[0] > 0:
            return None
        if not (self.probes(u) > 1e-6).all():
            doubt = self._witness(u, self._points, self.probes(u), strictly)
            if doubt:
                return doubt
        if self._separated_bound(u) > 0:
            return None
        return self._subdivide(u, strictly)

    def _subdivide(self, u: Node, strictly: bool) -> Doubt | None:
        """Halve the cells where u > 0 is unproved, until none is left or one has a witness."""
        cells = self.box.T[:, None]
        used = sorted(u.variables)
        for _ in range(_MAX_ROUNDS):
            low = self._over(u, cells, outward=strictly)[0]
            unproved = low <= 0 if strictly else low < 0
            if not unproved.any():
                return None
            cells = cells[:, unproved]
            X = np.concatenate([cells.mean(axis=0), *cells])
            values = self.at(u, X)
            doubt = self._witness(u, X, values, strictly)
            if doubt:
                return doubt
            if not used or len(low) > _MAX_BOXES or self._spent > _BUDGET:
                break
            for _ in range(max(int(np.log2(64 / cells.shape[1])), 1)):
                cells = self._halved(cells, used)
        return Doubt(_lowest(X, values), certain=False)

    def _halved(self, cells: Intervals, used: list[int]) -> Intervals:
        """Halve congruent cells across the variable that has been cut least."""
        j = used[np.argmax((np.ptp(cells[:, 0], axis=0) / np.ptp(self.box, axis=1))[used])]
        left, right = cells.copy(), cells.copy()
        left[1, :, j] = right[0, :, j] = cells[:, :, j].mean(axis=0)
        return np.concatenate([left, right], axis=1)

    def _separated_bound(self, u: Node) -> float:
        """Bound a sum below, one group of variables at a time: subdividing all at once cannot."""
        if not isinstance(u.op, Sum) or len(u.variables) < 3 or self._spent > _BUDGET:
            return -np.inf
        groups: dict[frozenset[int], list[tuple[float, Node]]] = {}
        for c, term in u.terms:
            groups.setdefault(term.variables, []).append((c, term))
        lows = [u.op.constant]
        for used, terms in groups.items():
            cells = self.box.T[:, None]
            if used:
                for _ in range(9):
                    cells = self._halved(cells, sorted(used))
            lows.append(self._over(self.algebra.sum(terms), cells, outward=True)[0].min())
        return float(np.sum(lows) - 1e-13 * np.abs(lows).sum())


def _lowest(X: Floats, values: Floats) -> Floats:
    """Return the point with the lowest value, passing over NaN."""
    return np.asarray(X[np.argmin(np.nan_to_num(values, nan=np.inf))])


def _probe(node: Node, args: list[Floats]) -> Floats:
    """Evaluate, but let no stand-in for an unknown function bear witness."""
    return np.array(np.nan) if isinstance(node.op, Unknown) else np.asarray(value(node, args))
