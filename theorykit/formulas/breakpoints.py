"""Where functions of one variable reach zero."""

from collections.abc import Iterable, Sequence

import numpy as np

from theorykit.core.arguments import Floats, Interval
from theorykit.evidence.rate import exact
from theorykit.formulas.intervals import enclose
from theorykit.formulas.nodes import Node, fold

_MAX_CELLS = 4096
_HALVINGS = 50


def breakpoints(
    nodes: Sequence[Node], variable: Node, ends: Interval
) -> dict[float, set[Node]] | None:
    """Map each zero, in order, to the nodes that vanish there. None if they are not isolated."""
    size = max(map(abs, ends))
    found: dict[float, set[Node]] = {end: set() for end in ends}
    for node in nodes:
        cells = _cells_with_zeros(node, variable, ends)
        if cells is None:
            return None
        if not cells.size:
            continue
        gaps = np.flatnonzero(cells[0, 1:] - cells[1, :-1] > 1e-12 * size)
        for cluster in np.split(cells, gaps + 1, axis=1):
            zero = _tidied(float(cluster.mean()), known=found, size=size)
            found.setdefault(zero, set()).add(node)
    return dict(sorted(found.items()))


def _tidied(zero: float, known: Iterable[float], size: float) -> float:
    """Replace a zero by a known one, or by a simple fraction, if they differ only by round-off."""
    simple = 0.0 if abs(zero) < 1e-14 * size else float(exact("a breakpoint", zero))
    for candidate in [*known, simple]:
        if abs(candidate - zero) <= 1e-13 * size:
            return candidate
    return zero


def _cells_with_zeros(node: Node, variable: Node, ends: Interval) -> Floats | None:
    """Halve the interval again and again, dropping the cells that provably hold no zero."""
    cells = np.array(ends)[:, None]
    for halving in range(_HALVINGS + 1):
        if halving:
            middles = cells.mean(axis=0)
            cells = np.stack([[cells[0], middles], [middles, cells[1]]], axis=2).reshape(2, -1)
        low, high = np.broadcast_to(fold([node], enclose, {variable: cells})[node], cells.shape)
        cells = cells[:, (low <= 0) & (high >= 0)]
        if cells.shape[1] > _MAX_CELLS:
            return None
        if not cells.size:
            break
    return cells
