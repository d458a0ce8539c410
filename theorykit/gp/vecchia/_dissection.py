"""Compiled symbolic analysis of an elimination; see `theorykit.gp.vecchia.elimination`."""

import numpy as np

from theorykit.core.arguments import Ints
from theorykit.core.compiled.jit import jit


@jit
def spans(members: Ints, cells: Ints, n: int, inherit: bool) -> tuple[Ints, Ints]:
    """Return the lowest and highest cell of each node's children; with ``inherit``, descendants."""
    low, high = cells[:n].copy(), cells[:n].copy()
    for i in range(len(cells) - 1, -1, -1):
        if inherit:
            least, most = low[i], high[i]
        else:
            least = most = cells[i]
        for k in range(members.shape[1]):
            p = members[i, k]
            if p >= 0:
                low[p] = min(low[p], least)
                high[p] = max(high[p], most)
    return low, high


@jit
def link(
    members: Ints,
    owned: Ints,
    first: Ints,
    low: Ints,
    border: Ints,
    lifted: Ints,
    edge: Ints,
    above: Ints,
    local: Ints,
) -> bool:
    """Fill in the last five arrays; return False if ``border`` is too short.

    The arrays are those of `Fronts`, whose ``parents`` is ``local``. ``low`` holds the lowest cell
    of each front's box.
    """
    n = first[-1]
    seen = np.full(n, -1)  # the last front on whose border each node lies
    place = np.full(n, -1)  # where each node stands in the current front
    waiting = np.full(n, -1)  # a stack of the fronts that have none above them yet
    top = 0
    for f in range(len(low)):
        start, stop = first[f], first[f + 1]
        end = edge[f]
        bottom = top
        if end + n > len(border):
            return False
        while bottom > 0 and low[waiting[bottom - 1]] >= low[f]:
            bottom -= 1
        for source in range(bottom, top + 1):  # the waiting fronts inside this box, then its own
            g = waiting[source]
            own = members[owned[f] : owned[f + 1]].ravel()
            nodes = border[edge[g] : edge[g + 1]] if source < top else own
            for node in nodes:
                if node >= stop and seen[node] != f:  # insert it in the sorted border
                    seen[node] = f
                    k = end
                    while k > edge[f] and border[k - 1] > node:
                        border[k] = border[k - 1]
                        k -= 1
                    border[k] = node
                    end += 1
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
        waiting[bottom] = f
        top = bottom + 1
    return True


@jit
def stack_height(above: Ints, sizes: Ints) -> int:
    """Return the most that the fronts' remainders, of these sizes, ever hold at once."""
    released = np.zeros_like(sizes)
    height = 0
    most = 0
    for f in range(len(above)):
        height += sizes[f] - released[f]
        most = max(most, height)
        if above[f] >= 0:
            released[above[f]] += sizes[f]
    return most


@jit
def deepest_path(above: Ints, sizes: Ints) -> int:
    """Return the largest sum of ``sizes`` over a front and those above it."""
    total = sizes.copy()
    most = 0
    for f in range(len(above) - 1, -1, -1):
        if above[f] >= 0:
            total[f] += total[above[f]]
        most = max(most, total[f])
    return most
