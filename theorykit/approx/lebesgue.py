"""The Lebesgue function Λ(x) = min{‖w‖₁ : V′w = vₓ}, and its certified maximum.

In angles x = cos θ, a polynomial of degree l is a trigonometric one, so it stays above
max·cos(l·‖θ − θ*‖∞) near the place θ* of its maximum. Λ is the upper envelope of the polynomials
that the nodes bound by 1. So if a cell of half-width r holds the maximum of Λ, that maximum is at
most Λ(centre)/cos(l·r). Cells are cut in three until this is tight; it needs only values of Λ.
"""

import itertools
import math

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


class Lebesgue:
    """Λ on [−1, 1]^d, from above by unisolvent subsets and from below by single polynomials."""

    def __init__(self, basis: Lagrange, degree: int) -> None:
        self.basis, self.degree = basis, degree
        self.square = basis.values.shape[0] == basis.values.shape[1]
        self._spent = 0.0
        self._inverses: list[Floats] = []
        self.best: tuple[float, Floats, Floats] = (0.0, np.zeros(0), np.zeros(0))  # Λ, u, values

    def _targets(self, U: Floats) -> Floats:
        blocks = np.array_split(U, len(U) // 4096 + 1)
        return np.concatenate([basis_values(u, self.degree) @ self.basis.series for u in blocks])

    def _solve(self, u: Floats, target: Floats) -> Floats:
        """Return the polynomial that attains Λ(u), by its values on the basis's subset."""
        G = self.basis.values
        if self.square:
            values = np.where(target < 0, -1.0, 1.0)
        else:
            sides, goal = np.hstack([G.T, -G.T]), target / np.abs(target).max()
            programme = linprog(np.ones(2 * len(G)), A_eq=sides, b_eq=goal, options=_TIGHT)
            self._spent += 5e5 + 50 * G.size
            values = programme.eqlin.marginals / np.abs(G @ programme.eqlin.marginals).max()
            used, active = programme.x.reshape(2, -1).sum(axis=0) > 0, np.abs(G @ values) > 1 - 1e-9
            subset = linalg.qr(G.T * (1e12 * used + 1e6 * active + 1), mode="r", pivoting=True)[1]
            self._inverses.append(np.linalg.inv(G[subset[: G.shape[1]]]))
        if (value := float(target @ values)) > self.best[0]:
            self.best = value, u, values
        return np.asarray(values)

    def upper(self, U: Floats, loss: float, slack: float) -> Floats:
        """Bound Λ at each point, solving until the highest bound is within ``slack`` of `best`.

        A bound that is below `best` by the factor ``loss`` is not improved further.
        """
        targets = self._targets(U)
        bounds, solved, known = np.abs(targets).sum(axis=1), set(), 0
        while True:
            for inverse in self._inverses[known:]:
                rivals = np.flatnonzero(loss * bounds >= self.best[0])
                weights = targets[rivals] @ inverse
                bounds[rivals] = np.minimum(bounds[rivals], np.abs(weights).sum(axis=1))
                self._spent += weights.size + len(U)
            known, i = len(self._inverses), int(np.argmax(bounds))
            if i in solved or bounds[i] <= self.best[0] * (1 + slack) or self._spent > _BUDGET:
                return np.asarray(bounds)
            self._solve(U[i], targets[i])
            solved.add(i)

    def __call__(self, U: Floats) -> Floats:
        """Return Λ at each point."""
        targets = self._targets(U)
        above, below = np.abs(targets).sum(axis=1), np.zeros(len(U))
        while not self.square and (gaps := above / (1 + 1e-8) - below).max() > 0:
            i = int(np.argmax(gaps))  # one programme settles a whole region
            below = np.maximum(below, np.abs(targets @ self._solve(U[i], targets[i])))
            above = np.minimum(above, np.abs(targets @ self._inverses[-1]).sum(axis=1))
            above[i] = below[i]
        return np.asarray(above)

    def maximise(self, dim: int, rtol: float) -> float:
        """Return an upper bound on the maximum, within ``rtol`` of `best` if the work allows."""
        size, l = len(self.basis.series), self.degree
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
            bounds = loss * self.upper(np.cos(angles), loss, max(loss - 1, rtol) / 4)
            angles = angles[bounds >= self.best[0]]
            ceiling = max(min(ceiling, float(bounds.max())), self.best[0])
            work = len(angles) * len(thirds) * size
            exhausted = work > MAX_WORK or self._spent + work * len(self._inverses) / 8 > _BUDGET
            if ceiling <= self.best[0] * (1 + rtol) or not radius or not work or exhausted:
                return ceiling
            radius /= 3
            angles = (angles[:, None] + 2 * radius * thirds).reshape(-1, dim)
            angles = angles[(np.abs(angles - math.pi / 2) <= math.pi / 2 + radius).all(axis=1)]
