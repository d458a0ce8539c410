"""Maximise a marginal likelihood on a dyadic lattice.

A search is a generator: it yields the points that it wants and is sent their values. Searches for
many responses can then advance together, and since they all stand on one lattice they mostly want
the same points, each of which costs one factorisation. No search depends on the others.
"""

import itertools
from collections.abc import Generator, Sequence
from typing import TypeAlias

import numpy as np

Point: TypeAlias = tuple[float, ...]
#: Points with their weights.
Mixture: TypeAlias = list[tuple[Point, float]]
Search: TypeAlias = Generator[list[Point], list[float], Mixture]

_FINEST_STEP = 2.0**-16


def climb(starts: list[Point], steps: Sequence[float], tol: float) -> Search:
    """Compass search from the best start, until about ``tol`` is left to gain."""
    values = yield starts
    best, x = max(zip(values, starts, strict=True))
    step, axes = list(steps), [h for h, size in enumerate(steps) if size]

    def moved(moves: dict[int, float]) -> Point:
        return tuple(c + moves.get(h, 0) * step[h] for h, c in enumerate(x))

    while axes and best > -np.inf:
        around = [moved({h: sign}) for h in axes for sign in (-1, 1)]
        values = yield around
        if max(values) <= best + tol / 4:
            # A parabola that drops by 4·tol at both neighbours hides at most tol between them.
            drops = best - np.reshape(values, (-1, 2)).mean(axis=1)
            coarse = [h for h, drop in zip(axes, drops, strict=True) if drop > 4 * tol]
            if coarse := [h for h in coarse if step[h] > _FINEST_STEP]:
                step = [size / 2 if h in coarse else size for h, size in enumerate(step)]
                continue
            if len(axes) == 1:
                break
            signs = itertools.product((-1, 1), repeat=len(axes))  # a ridge may run diagonally
            around = [moved(dict(zip(axes, sign, strict=True))) for sign in signs]
            values = yield around
            if max(values) <= best + tol / 4:
                break
        best, x = max(zip(values, around, strict=True))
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
