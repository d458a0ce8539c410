"""Decide whether an expression reaches zero on the box: by witnesses, or by subdivision."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.formulas.algebra import Algebra
from theorykit.formulas.intervals import Intervals, enclose
from theorykit.formulas.nodes import Node, fold, value

_PROBES = 256
_MAX_BOXES = 8192
_MAX_ROUNDS = 150
_BUDGET = 3e7  # interval operations for one formula; past it, doubts are left as doubts


class Doubt(NamedTuple):
    """A point where an inequality fails or, if not ``certain``, could not be proved."""

    point: Floats
    certain: bool


class Ranges:
    """What is known of each node's values on a box of shape (d, 2)."""

    def __init__(self, algebra: Algebra, box: Floats) -> None:
        self.algebra, self.box, self._spent = algebra, box, 0
        unit = np.random.default_rng(0).random((_PROBES, len(box)))
        unit[:64], unit[:3] = np.rint(unit[:64]), np.c_[[0, 1, 0.5]]
        self._points = box[:, 0] * (1 - unit) + box[:, 1] * unit
        self._probes = dict(zip(algebra.variables, self._points.T, strict=True))
        self._whole = dict(zip(algebra.variables, box[:, :, None], strict=True))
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
        negative = self.probes(u)[2] < 0 or self.bounds(u)[1] < 0
        return self.positive(self.algebra.affine(-1, u) if negative else u)

    def zero(self, u: Node) -> Doubt | None:
        """Do as `may_vanish` does, then close in on the zero."""
        doubt = self.may_vanish(u)
        if doubt is None or not doubt.certain:
            return doubt
        ends = [self._points[2], doubt.point]  # the centre, where u has the other sign
        for _ in range(12):
            line = np.linspace(ends[0], ends[1], 17)
            signs = np.sign(self.at(u, line))
            if (k := int(np.argmax(signs * signs[0] <= 0))) == 0:
                return Doubt(line[0 if signs[0] == 0 else -1], True)
            ends = [line[k - 1], line[k]]
        return Doubt(ends[1], True)

    def place(self, point: Floats, names: Sequence[str], variables: Iterable[int]) -> str:
        """Write where a point lies in these variables."""
        digits = -np.floor(np.log10(np.ptp(self.box, axis=1))).astype(int) + 9
        places = [f"{names[j]} = {round(point[j], digits[j]) + 0:.6g}" for j in sorted(variables)]
        if len(places) > 6:
            places[6:] = ["…"]
        return ", ".join(places) or "every point"

    def at(self, u: Node, X: Floats) -> Floats:
        """Return u's values at the rows of ``X``; NaN if it has unknowns."""
        given = {self.algebra.variables[j]: X[:, j] for j in u.variables}
        return np.broadcast_to(fold([u], _probe, given)[u], len(X))

    def _over(self, u: Node, cells: Intervals, outward: bool) -> Intervals:
        """Enclose u on cells of shape (2, count, d)."""
        given = {self.algebra.variables[j]: cells[:, :, j] for j in u.variables}
        results = fold([u], partial(enclose, outward=outward), given)
        self._spent += sum(len(node.args) for node in results) * (cells.shape[1] + 500) + cells.size
        return np.broadcast_to(results[u], cells.shape[:2])

    def _witness(self, u: Node, X: Floats, values: Floats, strictly: bool) -> Doubt | None:
        """Test the lowest of these points, minding round-off."""
        point = X[np.argmin(np.nan_to_num(values, nan=np.inf))]
        low, high = self._over(u, np.array([[point], [point]]), True)[:, 0]
        fails = (low <= 0 and not np.isnan(values).all()) if strictly else high < 0
        return Doubt(point, True) if fails else None

    def _decide(self, u: Node, strictly: bool) -> Doubt | None:
        if self.bounds(u)[0] > 0:
            return None
        if not (self.probes(u) > 1e-6).all() and (
            doubt := self._witness(u, self._points, self.probes(u), strictly)
        ):
            return doubt
        if self._separated_bound(u) > 0:
            return None
        cells, used = self.box.T[:, None], sorted(u.variables)
        for _ in range(_MAX_ROUNDS):
            low = self._over(u, cells, strictly)[0]
            open_ = low <= 0 if strictly else low < 0
            if not open_.any():
                return None
            cells = cells[:, open_]
            X = np.concatenate([cells.mean(axis=0), *cells])
            values = self.at(u, X)
            if doubt := self._witness(u, X, values, strictly):
                return doubt
            if not used or len(low) > _MAX_BOXES or self._spent > _BUDGET:
                break
            for _ in range(max(int(np.log2(64 / cells.shape[1])), 1)):
                cells = self._halved(cells, used)
        return Doubt(X[np.argmin(np.nan_to_num(values, nan=np.inf))], False)

    def _halved(self, cells: Intervals, used: list[int]) -> Intervals:
        """Halve congruent cells across the variable that has been cut least."""
        j = used[np.argmax((np.ptp(cells[:, 0], axis=0) / np.ptp(self.box, axis=1))[used])]
        left, right = cells.copy(), cells.copy()
        left[1, :, j] = right[0, :, j] = cells[:, :, j].mean(axis=0)
        return np.concatenate([left, right], axis=1)

    def _separated_bound(self, u: Node) -> float:
        """Bound a sum below, one group of variables at a time: subdividing all at once cannot."""
        if u.op != "sum" or len(u.variables) < 3 or self._spent > _BUDGET:
            return -np.inf
        groups: dict[frozenset[int], list[tuple[float, Node]]] = {}
        for c, term in zip(u.parameter[1:], u.args, strict=True):
            groups.setdefault(term.variables, []).append((c, term))
        lows = [u.parameter[0]]
        for used, terms in groups.items():
            cells = self.box.T[:, None]
            for _ in range(9 if used else 0):
                cells = self._halved(cells, sorted(used))
            lows.append(self._over(self.algebra.sum(terms), cells, True)[0].min())
        return float(np.sum(lows) - 1e-13 * np.abs(lows).sum())


def _probe(node: Node, args: list[Floats]) -> Floats:
    """Evaluate, but let no stand-in for an unknown function bear witness."""
    return np.array(np.nan) if node.op == "unknown" else np.asarray(value(node, args))
