"""Maximise a function on a dyadic lattice.

A search is a generator: it yields the points that it wants and is sent their values. Searches for
many responses can then advance together, and since they all stand on one lattice they mostly want
the same points, each of which costs one factorisation. No search depends on the others.
"""

import itertools
from collections.abc import Generator, Sequence
from typing import TypeAlias

import numpy as np

from theorykit.core.arguments import Floats

Point: TypeAlias = tuple[float, ...]
#: Points with their weights.
Mixture: TypeAlias = list[tuple[Point, float]]
Search: TypeAlias = Generator[list[Point], list[float], Mixture]

_FINEST_STEP = 2.0**-16


def climb(starts: list[Point], steps: Sequence[float], e_folds: Floats, tol: float) -> Search:
    """Climb from the best start, until about ``tol`` is left to gain.

    Each round fits a quadratic to the neighbours on the lattice. That fit locates the top far more
    finely than the lattice does, so the lattice stays coarse and shared. ``e_folds`` gives, for
    each axis, the distance over which the curvature changes by a factor e. An axis whose step is
    zero stays put.
    """
    values = yield starts
    best, x = max(zip(values, starts, strict=True))
    free = np.flatnonzero(steps)
    k = len(free)
    if k == 0:
        return [(x, 1.0)]
    step = np.array(steps, float)[free]
    e_fold = e_folds[free]
    axes = np.eye(k)
    moves = np.vstack([axes, *(a + b for a, b in itertools.combinations(axes, 2))])

    def shifted(offset: Floats) -> Point:
        point = np.array(x, float)
        point[free] += offset
        return tuple(point.tolist())

    while True:
        around = [shifted(move * step) for move in (*moves, *-moves)]
        values = yield around
        ahead, behind = np.reshape(values, (2, -1))
        bends = 2 * best - ahead - behind
        top, inside = _top_of_quadratic((ahead - behind)[:k] / 2, bends)

        # What may hide between the neighbours: an eighth of the bend, or the cubic term's share.
        share = np.minimum((step / e_fold) ** 2 / 24, 1 / 8) if inside else 1 / 8
        coarse = (bends[:k] * share > tol) & (step > _FINEST_STEP)
        done = inside and not coarse.any()
        if done:
            grain = 2.0 ** np.floor(np.log2(np.minimum(2 * np.sqrt(tol / bends[:k]), 1)))
        else:
            grain = np.where(coarse & inside, 0.5, 1)
        leap = top / max(np.abs(top).max() / 4, 1)  # at most four steps
        target = shifted(np.rint(leap / grain) * grain * step)

        [at_target] = yield [target]
        value, point = max(zip([*values, at_target], [*around, target], strict=True))
        gain = value - best
        if gain > 0:
            best, x = value, point
        stalled = gain <= tol / 4
        if (done and point == target) or (stalled and not coarse.any()):
            return [(x, 1.0)]
        if inside or stalled:
            step = np.where(coarse, step / 2, step)


def _top_of_quadratic(gradient: Floats, bends: Floats) -> tuple[Floats, bool]:
    """Return a quadratic's top, in steps, and whether that lies among the neighbours.

    ``bends`` are minus its second differences: along each axis, then along each pair's diagonal.
    If it is not concave, the top is taken to be the centre.
    """
    k = len(gradient)
    curvature = np.diag(bends[:k])
    for (i, j), bend in zip(itertools.combinations(range(k), 2), bends[k:], strict=True):
        curvature[i, j] = curvature[j, i] = (bend - bends[i] - bends[j]) / 2
    if np.linalg.eigvalsh(curvature)[0] > 1e-9:
        top = np.asarray(np.linalg.solve(curvature, gradient), float)
        return top, bool(np.abs(top).max() <= 1)
    return np.zeros(k), False


def spread(mode: Point, direction: Point) -> Search:
    """Discretise a log density along a line through its mode, with steps near its deviation."""

    def along(distance: float) -> Point:
        return tuple(c + distance * d for c, d in zip(mode, direction, strict=True))

    step = 1.0
    while True:
        left, top, right = yield [along(-step), mode, along(step)]
        if top - (left + right) / 2 <= 1 or step <= _FINEST_STEP:
            break
        step /= 2

    found = {mode: top}
    for sign in (-1, 1):
        for k in range(1, 33):
            point = along(sign * k * step)
            [value] = yield [point]
            found[point] = value
            if value < top - 8:
                break
    weights = np.exp(np.array(list(found.values())) - max(found.values()))
    weights /= weights.sum()
    return [(point, weight) for point, weight in zip(found, weights, strict=True) if weight > 0]
