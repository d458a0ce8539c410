"""Compiled choice of norming parents; see `theorykit.gp.vecchia.norming_dag`."""

import math

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import jit


@jit
def choose(
    points: Floats, children: Floats, candidates: Ints, powers: Ints, parents: Ints, pivots: Floats
) -> None:
    """Pick each child's ``parents`` from its ``candidates``, which come nearest first.

    The nearest is always taken. Each further one has the largest row of monomials once those taken
    are projected out, discounted by distance. Spare places go to the nearest left. ``pivots`` gets
    the least norm of a row that was taken, which is zero if the set is not norming.
    """
    m, dim = powers.shape
    count = candidates.shape[1]
    degree = powers[-1].sum()
    V = np.empty((m, count))  # the monomials, with a column for each candidate
    offsets = np.empty((dim, count))
    squares = np.empty(count)
    norms = np.empty(count)
    dots = np.empty(count)
    discount = np.empty(count)  # negative once the candidate is taken
    q = np.empty(m)
    for i in range(len(children)):
        squares[:] = 0.0
        for h in range(dim):
            for a in range(count):
                offsets[h, a] = points[candidates[i, a], h] - children[i, h]
                squares[a] += offsets[h, a] ** 2
        radius = math.sqrt(squares[min(m, count) - 1]) + 1e-150
        for a in range(count):
            discount[a] = 1 / (1 + squares[a] / radius**2) ** (degree + 2)
        for k in range(m):
            V[k] = 1.0
            for h in range(dim):
                for _ in range(powers[k, h]):
                    for a in range(count):
                        V[k, a] *= offsets[h, a] / radius
        pivots[i] = 1.0
        for place in range(parents.shape[1]):
            best = 0
            while discount[best] < 0:
                best += 1
            if place < m:
                norms[:] = 0.0
                for k in range(m):
                    for a in range(count):
                        norms[a] += V[k, a] ** 2
                if place > 0:
                    for a in range(count):  # round-off breaks no tie
                        if discount[a] * norms[a] > 1.001 * discount[best] * norms[best] + 1e-20:
                            best = a
                size = math.sqrt(norms[best])
                pivots[i] = min(pivots[i], size)
                if size > 1e-10:  # project the chosen column out of all
                    dots[:] = 0.0
                    for k in range(m):
                        q[k] = V[k, best] / size
                        for a in range(count):
                            dots[a] += q[k] * V[k, a]
                    for k in range(m):
                        for a in range(count):
                            V[k, a] -= q[k] * dots[a]
            parents[i, place] = candidates[i, best]
            discount[best] = -1.0
