"""Grids of terms that may move a bounded ratio: those that die away, and those that take over."""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.mixture import log_sum

# A lower-order term is a·size^(−gap). These gaps are equally likely.
_GAPS = (1 / 4, 1 / 3, 1 / 2, 3 / 4, 1, 3 / 2, 2, 4)
_SLOW_GAPS = (1 / 16, 1 / 8)  # allowed where the sizes reach far enough to see them die
_STEP = 0.25  # of the grid of log(1 + term), at the first size
_FIRST_SD = 1.0  # of that logarithm
_LAST_SD = 0.4  # of what is left of it at the last size

_MOST_NODES = 32  # at which the terms are computed


def interpolation(x: Floats) -> tuple[Floats, Floats]:
    """Return a few increasing nodes, and the matrix that takes a curve from them to every x."""
    nodes, places = np.unique(x, return_inverse=True)
    if len(nodes) <= _MOST_NODES:
        return nodes, np.eye(len(nodes))[places]
    from scipy.interpolate import make_interp_spline  # slow to import, and seldom needed

    span = np.ptp(x)
    near_an_end = np.geomspace(min(0.05, span / 100), span / 12, 8, endpoint=False)
    offsets = np.concatenate([np.linspace(0, span, 13), near_an_end, span - near_an_end])
    nodes = x.min() + np.sort(offsets)
    return nodes, make_interp_spline(nodes, np.eye(len(nodes)))(x)


class Terms(NamedTuple):
    """A grid of terms at the nodes, one a column.

    Each has its log(1 + term), the change of that over half a step of the grid, and its log chance.
    """

    values: Floats
    changes: Floats
    log_chances: Floats


def _on_grid(shapes: list[Floats], sizes: Floats) -> tuple[Floats, Floats]:
    """Return log(1 + a·shape), and its change, for each shape and each log(1 + a) in ``sizes``."""
    shape = np.repeat(np.transpose(shapes), len(sizes), axis=1)
    factor = np.tile(np.exp(sizes), len(shapes))
    ratio = 1 + (factor - 1) * shape
    return np.log(ratio), _STEP / 2 * factor * shape / ratio


def lower_order_terms(x: Floats, log_x: Floats) -> Terms:
    """Return no term at all, with chance ½, and then the terms that die away."""
    t = x - x.min()
    gaps = [*_GAPS, *(gap for gap in _SLOW_GAPS if gap * t.max() >= 2)]
    shapes = [np.exp(-gap * t) for gap in gaps]
    shapes.append(np.exp(log_x.min() - log_x))  # a term in 1/log n
    sizes = np.linspace(-3, 3, 1 + round(6 / _STEP))
    values, changes = _on_grid(shapes, sizes)
    first, last = values[0], values[-1]
    log_chances = -0.5 * (first / _FIRST_SD) ** 2 - 0.5 * (last / _LAST_SD) ** 2
    log_chances -= log_sum(log_chances)
    return Terms(
        values=np.pad(values, [(0, 0), (1, 0)]),
        changes=np.pad(changes, [(0, 0), (1, 0)]),
        log_chances=np.append(0.0, log_chances) - math.log(2),
    )


def growing_terms(x: Floats) -> Terms:
    """Return terms that grow, and by the last size have moved the ratio by a half or more."""
    shapes = [np.exp(gap * (x - x.max())) for gap in (1 / 2, 1, 2)]
    sizes = np.arange(2.0, 13.0) * _STEP
    values, changes = _on_grid(shapes, np.append(-sizes, sizes))
    count = values.shape[1]
    return Terms(values, changes, np.full(count, -math.log(count)))
