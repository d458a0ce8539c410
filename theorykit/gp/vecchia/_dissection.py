"""Compiled symbolic analysis of an elimination; see `theorykit.gp.vecchia.elimination`."""

import numpy as np

from theorykit.core.arguments import Ints
from theorykit.core.compiled.jit import jit


@jit
def spans(members: Ints, cells: Ints, n: int, inherit: bool) -> tuple[Ints, Ints]:
    """Return the lowest and highest cell of each node's children, or of all its descendants."""
    low, high = cells[:n].copy(), cells[:n].copy()
    for i in range(len(cells) - 1, -1, -1):
        least, most = (low[i], high[i]) if inherit else (cells[i], cells[i])
        for k in range(members.shape[1]):
            p = members[i, k]
            if p >= 0:
                low[p], high[p] = min(low[p], least), max(high[p], most)
    return low, high


@jit
def link(members: Ints, owned: Ints, first: Ints, low: Ints, border: Ints, lifted: Ints,
         edge: Ints, above: Ints, local: Ints) -> bool:  # fmt: skip
    """Fill in the `Fronts` arrays; return False if ``border`` is too short for them."""
    n = first[-1]
    seen, place, waiting = np.full(n, -1), np.full(n, -1), np.full(n, -1)
    top = 0
    for f in range(len(low)):
        start, stop, end, bottom = first[f], first[f + 1], edge[f], top
        if end + n > len(border):
            return False
        while bottom > 0 and low[waiting[bottom - 1]] >= low[f]:
            bottom -= 1
        for source in range(bottom, top + 1):  # the waiting fronts inside this box, then its own
            g = waiting[source]
            own = members[owned[f] : owned[f + 1]].ravel()
            for node in border[edge[g] : edge[g + 1]] if source < top else own:
                if node >= stop and seen[node] != f:
                    seen[node], k = f, end
                    while k > edge[f] and border[k - 1] > node:
                        border[k], k = border[k - 1], k - 1
                    border[k], end = node, end + 1
        edge[f + 1] = end
        for i in range(start, stop):
            place[i] = i - start
        for k in range(edge[f], end):
            place[border[k]] = stop - start + k - edge[f]
        for i in range(owned[f], owned[f + 1]):
            for k in range(members.shape[1]):
                local[i, k] = place[members[i, k]] if members[i, k] >= 0 else -1
        for source in range(bottom, top):
            g = waiting[source]
            above[g] = f
            for k in range(edge[g], edge[g + 1]):
                lifted[k] = place[border[k]]
        waiting[bottom], top = f, bottom + 1
    return True


@jit
def stack_height(above: Ints, sizes: Ints) -> int:
    """Return the most that the fronts' remainders, of these sizes, ever hold at once."""
    released, height, most = np.zeros_like(sizes), 0, 0
    for f in range(len(above)):
        height += sizes[f] - released[f]
        most = max(most, height)
        if above[f] >= 0:
            released[above[f]] += sizes[f]
    return most


@jit
def deepest_path(above: Ints, sizes: Ints) -> int:
    """Return the largest sum of ``sizes`` over a front and those above it."""
    total, most = sizes.copy(), 0
    for f in range(len(above) - 1, -1, -1):
        total[f] += total[above[f]] if above[f] >= 0 else 0
        most = max(most, total[f])
    return most
