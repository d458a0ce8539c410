"""Maximise a marginal likelihood on a dyadic lattice.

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
    best, x = max(zip((yield starts), starts, strict=True))
    free = np.flatnonzero(steps)
    step, e_fold, k = np.array(steps, float)[free], e_folds[free], len(free)
    pairs = list(itertools.combinations(range(k), 2))
    moves = np.vstack([np.eye(k), *(np.eye(k)[i] + np.eye(k)[j] for i, j in pairs)])

    def shifted(offset: Floats) -> Point:
        point = np.array(x, float)
        point[free] += offset
        return tuple(point.tolist())

    while k:
        around = [shifted(move * step) for move in (*moves, *-moves)]
        values = yield around
        ahead, behind = np.reshape(values, (2, -1))
        bends = 2 * best - ahead - behind
        curvature = np.diag(bends[:k])
        for (i, j), bend in zip(pairs, bends[k:], strict=True):
            curvature[i, j] = curvature[j, i] = (bend - bends[i] - bends[j]) / 2
        concave = np.linalg.eigvalsh(curvature)[0] > 1e-9
        top = np.linalg.solve(curvature, (ahead - behind)[:k] / 2) if concave else np.zeros(k)
        inside = concave and np.abs(top).max() <= 1
        # What may hide between the neighbours: an eighth of the bend, or the cubic term's share.
        hidden = bends[:k] * (np.minimum((step / e_fold) ** 2 / 24, 1 / 8) if inside else 1 / 8)
        coarse = (hidden > tol) & (step > _FINEST_STEP)
        done = inside and not coarse.any()
        if done:
            grain = 2.0 ** np.floor(np.log2(np.minimum(2 * np.sqrt(tol / bends[:k]), 1)))
        else:
            grain = np.where(coarse & inside, 0.5, 1)
        target = shifted(np.rint(top / max(np.abs(top).max() / 4, 1) / grain) * grain * step)
        value, point = max(zip([*values, *(yield [target])], [*around, target], strict=True))
        gain = value - best
        if gain > 0:
            best, x = value, point
        if (done and point == target) or (gain <= tol / 4 and not coarse.any()):
            break
        if inside or gain <= tol / 4:
            step = np.where(coarse, step / 2, step)
    return [(x, 1.0)]


def spread(mode: Point, direction: Point) -> Search:
    """Discretise a log density along a line through its mode, with steps near its deviation."""

    def along(k: float) -> Point:
        return tuple(c + k * d for c, d in zip(mode, direction, strict=True))

    step = 1.0
    while True:
        left, top, right = yield [along(-step), mode, along(step)]
        if top - (left + right) / 2 <= 1 or step <= _FINEST_STEP:
            break
        step /= 2
    found = {mode: top}
    for sign in (-1, 1):
        for k in range(1, 33):
            (found[along(sign * k * step)],) = yield [along(sign * k * step)]
            if found[along(sign * k * step)] < top - 8:
                break
    weights = np.exp(np.array(list(found.values())) - max(found.values()))
    return [pair for pair in zip(found, weights / weights.sum(), strict=True) if pair[1] > 0]
