"""The Lebesgue function Λ(x) = min{‖w‖₁ : V′w = vₓ}, and its certified maximum.

In angles x = cos θ, a polynomial of degree l is a trigonometric one, so it stays above
max·cos(l·‖θ − θ*‖∞) near the place θ* of its maximum. Λ is the upper envelope of the polynomials
that the nodes bound by 1. So if a cell of half-width r holds the maximum of Λ, that maximum is at
most Λ(centre)/cos(l·r). Cells are cut in three until this is tight; it needs only values of Λ.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import linprog

from theorykit.approx.lagrange import Lagrange
from theorykit.approx.polynomials import basis_values
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError

MAX_WORK = 5e7  # cells × polynomials, at one level
_BUDGET = 1e9  # weights computed in all; a linear programme counts as many
_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class Attained(NamedTuple):
    """A value of Λ at a point, and the polynomial that attains it, by its values on the subset."""

    value: float
    point: Floats
    polynomial: Floats


class Lebesgue:
    """Λ on [−1, 1]^d, from above by unisolvent subsets and from below by single polynomials.

    Attributes
    ----------
    square
        Whether there are just as many nodes as polynomials, so that the weights are unique.
    best
        The largest value attained so far.
    """

    def __init__(self, basis: Lagrange, degree: int) -> None:
        self.basis = basis
        self.degree = degree
        self.square = basis.values.shape[0] == basis.values.shape[1]
        self._spent = 0.0
        self._inverses: list[Floats] = []
        self.best = Attained(0.0, point=np.zeros(0), polynomial=np.zeros(0))

    def _targets(self, U: Floats) -> Floats:
        """Return the Lagrange polynomials at each point."""
        blocks = np.array_split(U, len(U) // 4096 + 1)
        return np.concatenate([basis_values(u, self.degree) @ self.basis.series for u in blocks])

    def _solve(self, u: Floats, target: Floats) -> Floats:
        """Return the polynomial that attains Λ(u), by its values on the basis's subset."""
        values = np.where(target < 0, -1.0, 1.0) if self.square else self._programme(target)
        value = float(target @ values)
        if value > self.best.value:
            self.best = Attained(value, point=u, polynomial=values)
        return values

    def _programme(self, target: Floats) -> Floats:
        """Minimise ‖w‖₁, return the dual solution, and keep the subset of nodes that w rests on."""
        G = self.basis.values
        programme = linprog(
            np.ones(2 * len(G)),
            A_eq=np.hstack([G.T, -G.T]),
            b_eq=target / np.abs(target).max(),
            options=_TIGHT,
        )
        self._spent += 5e5 + 50 * G.size
        values = programme.eqlin.marginals / np.abs(G @ programme.eqlin.marginals).max()
        used = programme.x.reshape(2, -1).sum(axis=0) > 0
        active = np.abs(G @ values) > 1 - 1e-9
        priority = 1e12 * used + 1e6 * active + 1
        _, pivots = linalg.qr(G.T * priority, mode="r", pivoting=True)
        self._inverses.append(np.linalg.inv(G[pivots[: G.shape[1]]]))
        return np.asarray(values)

    def upper(self, U: Floats, loss: float, slack: float) -> Floats:
        """Bound Λ at each point, solving until the highest bound is within ``slack`` of `best`.

        A bound that is below `best` by the factor ``loss`` is not improved further.
        """
        targets = self._targets(U)
        bounds = np.abs(targets).sum(axis=1)
        solved = set()
        known = 0  # subsets that have been tried
        while True:
            for inverse in self._inverses[known:]:
                rivals = np.flatnonzero(loss * bounds >= self.best.value)
                weights = targets[rivals] @ inverse
                bounds[rivals] = np.minimum(bounds[rivals], np.abs(weights).sum(axis=1))
                self._spent += weights.size + len(U)
            known = len(self._inverses)
            i = int(np.argmax(bounds))
            if i in solved or bounds[i] <= self.best.value * (1 + slack) or self._spent > _BUDGET:
                return np.asarray(bounds)
            self._solve(U[i], targets[i])
            solved.add(i)

    def __call__(self, U: Floats) -> Floats:
        """Return Λ at each point."""
        targets = self._targets(U)
        above = np.abs(targets).sum(axis=1)
        if self.square:
            return np.asarray(above)
        below = np.zeros(len(U))
        while (gaps := above / (1 + 1e-8) - below).max() > 0:
            i = int(np.argmax(gaps))  # one programme settles a whole region
            below = np.maximum(below, np.abs(targets @ self._solve(U[i], targets[i])))
            above = np.minimum(above, np.abs(targets @ self._inverses[-1]).sum(axis=1))
            above[i] = below[i]
        return np.asarray(above)

    def maximise(self, dim: int, rtol: float) -> float:
        """Return an upper bound on the maximum, within ``rtol`` of `best` if the work allows."""
        size = len(self.basis.series)
        l = self.degree
        count = 2 if l <= 1 else 2 * l + 1  # of degree 1 it is convex, and greatest at a vertex
        if count**dim * size > MAX_WORK:
            raise InputError(
                f"degree {l} in {dim} variables needs {count}^{dim} cells of {size} polynomials to "
                f"start with, over the limit of {MAX_WORK:g} in all"
            )
        angles = np.array(list(itertools.product(np.linspace(0, math.pi, count), repeat=dim)))
        radius = 0 if l <= 1 else math.pi / (count - 1) / 2
        thirds = np.array(list(itertools.product((-1, 0, 1), repeat=dim)))
        ceiling = math.inf
        while True:
            loss = 1 / math.cos(l * radius)
            bounds = loss * self.upper(np.cos(angles), loss, slack=max(loss - 1, rtol) / 4)
            angles = angles[bounds >= self.best.value]
            ceiling = max(min(ceiling, float(bounds.max())), self.best.value)
            work = len(angles) * len(thirds) * size
            exhausted = work > MAX_WORK or self._spent + work * len(self._inverses) / 8 > _BUDGET
            if ceiling <= self.best.value * (1 + rtol) or not radius or not work or exhausted:
                return ceiling
            radius /= 3
            angles = (angles[:, None] + 2 * radius * thirds).reshape(-1, dim)
            angles = angles[(np.abs(angles - math.pi / 2) <= math.pi / 2 + radius).all(axis=1)]
