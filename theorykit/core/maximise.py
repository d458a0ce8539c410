"""A seeded search for a maximum on the unit cube, to which kinks and cusps do no harm."""

from collections.abc import Callable

import numpy as np

from theorykit.core.arguments import Floats

_SEARCHERS = 16  # points that climb at once
_STARTS = 256  # candidates for each one's start
_TRIES = 48  # steps that each tries in a round


def maximise(
    function: Callable[[Floats], Floats], dim: int, pairs: bool = False
) -> tuple[float, Floats]:
    """Return the largest value that was found, and the best few places.

    Parameters
    ----------
    function
        Takes a row for each place, and returns a value for each.
    dim
        The dimension of the cube.
    pairs
        Whether a place is two points of the cube, side by side in one row.
    """
    rng = np.random.default_rng(0)

    def best_of(points: Floats) -> tuple[Floats, Floats]:
        """Return the best in each row of candidates."""
        points = points.clip(0, 1)
        values = function(points.reshape(-1, points.shape[2])).reshape(points.shape[:2])
        values = np.where(np.isfinite(values), values, -np.inf)  # a derivative exactly at its kink
        return points[np.arange(_SEARCHERS), values.argmax(axis=1)], values.max(axis=1)

    start = rng.uniform(-0.05, 1.05, (_SEARCHERS, _STARTS, dim))
    if pairs:
        steps = 10 ** rng.uniform(-4, 0, (_SEARCHERS, _STARTS, 1)) * rng.standard_normal(
            start.shape
        )
        start = np.concatenate([start, start + steps], axis=2)
    points, values = best_of(start)
    width = points.shape[1]
    for round_ in range(60 + 4 * width):
        # Steps of every size, in a few coordinates: no step length has to be tuned.
        sizes = 10 ** rng.uniform(-min(2 + round_ / 3, 15), 0, (_SEARCHERS, _TRIES, 1))
        chosen = rng.random((_SEARCHERS, _TRIES, width))
        share = np.maximum(rng.random((_SEARCHERS, _TRIES, 1)), 1 / width)
        moving = chosen < share
        steps = sizes * moving * rng.standard_normal(moving.shape)
        if pairs:  # half of the moves slide a pair along
            steps[:, ::2, dim:] = steps[:, ::2, :dim]
        steps[:, 0] = 0  # so that no searcher loses ground
        points, values = best_of(points[:, None] + steps)
        if round_ % 10 == 9:  # the leaders replace the laggards
            points = points[np.argsort(-values)[np.arange(_SEARCHERS) % (_SEARCHERS - 4)]]
    return float(values.max()), points
