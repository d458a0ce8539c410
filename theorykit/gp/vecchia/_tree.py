"""Compiled searches on a k-d tree; see `theorykit.gp.vecchia.neighbours`."""

from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import Pointer, at, jit


class Tree(NamedTuple):
    """A complete binary tree of boxes. The root is 1, and node k has children 2k and 2k + 1."""

    points: Floats  # rearranged so that each node holds a run of them
    rows: Ints  # their indices as given
    runs: Ints  # each node's start, stop and least index
    boxes: Floats  # each node's lower corner, then its upper one


@jit
def build(points: Floats, index: Ints, runs: Ints, boxes: Floats) -> None:
    """Fill in a `Tree`, by halving each box across its longest side."""
    dim = points.shape[1]
    runs[1, 0], runs[1, 1] = 0, len(points)
    for k in range(1, len(runs)):
        start, stop = runs[k, 0], runs[k, 1]
        runs[k, 2] = len(points)
        for i in range(start, stop):
            runs[k, 2] = min(runs[k, 2], index[i])
        axis = 0
        for h in range(dim):
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                low, high = min(low, points[i, h]), max(high, points[i, h])
            boxes[k, h], boxes[k, dim + h] = low, high
            if high - low > boxes[k, dim + axis] - boxes[k, axis]:
                axis = h
        if 2 * k >= len(runs):
            continue
        middle = (start + stop) // 2
        runs[2 * k, 0], runs[2 * k, 1] = start, middle
        runs[2 * k + 1, 0], runs[2 * k + 1, 1] = middle, stop
        left, right = start, stop - 1
        while left < right:  # Hoare's selection, with a scrambled pivot
            pivot = points[left + (left * 7919 + right * 104729) % (right - left + 1), axis]
            i, j = left, right
            while i <= j:
                while points[i, axis] < pivot:
                    i += 1
                while points[j, axis] > pivot:
                    j -= 1
                if i <= j:
                    for h in range(dim):
                        points[i, h], points[j, h] = points[j, h], points[i, h]
                    index[i], index[j] = index[j], index[i]
                    i += 1
                    j -= 1
            if j < middle:
                left = i
            if middle < i:
                right = j


@jit
def _to_box(x: Pointer, box: Pointer, dim: int) -> float:
    """Return the squared distance from a point to a box."""
    total = 0.0
    for h in range(dim):
        total += max(max(box[h] - x[h], x[h] - box[dim + h]), 0.0) ** 2
    return total


@jit
def _to_point(x: Pointer, y: Pointer, dim: int) -> float:
    """Return the squared distance between two points."""
    total = 0.0
    for h in range(dim):
        total += (x[h] - y[h]) ** 2
    return total


@jit
def search(tree: Tree, queries: Floats, limits: Ints, rows: Ints, out: Ints) -> None:
    """For each of ``rows``, list the nearest points whose index is below its limit.

    They come nearest first, the lower index on ties, padded with −1.
    """
    points, index, runs, boxes = tree
    dim = points.shape[1]
    m = out.shape[1]
    stack = np.empty(128, np.int64)  # boxes still to visit,
    bounds = np.empty(128)  # and their squared distances
    squares = np.empty(m)
    best = at(squares, 0)  # the squared distances of the points found
    for row in rows:
        x = at(queries, row * dim)
        found = at(out, row * m)
        limit = limits[row]
        for j in range(m):
            best[j] = np.inf
            found[j] = -1
        count = 0
        stack[0] = 1
        bounds[0] = 0.0
        height = 1
        while height:
            height -= 1
            k = stack[height]
            bound = bounds[height]
            worst = best[m - 1]
            # A box that only ties with the worst point found must hold a lower index to matter.
            needed = limit if bound < worst else found[m - 1]
            if runs[k, 2] >= needed or bound > worst:
                continue
            if 2 * k < len(runs):
                left = _to_box(x, at(boxes, 4 * k * dim), dim)
                right = _to_box(x, at(boxes, (4 * k + 2) * dim), dim)
                near = 2 * k + (right < left)
                stack[height] = near ^ 1
                bounds[height] = max(left, right)
                stack[height + 1] = near
                bounds[height + 1] = min(left, right)
                height += 2
                continue
            for i in range(runs[k, 0], runs[k, 1]):
                square = _to_point(x, at(points, i * dim), dim)
                p = index[i]
                if (square > worst) | (p >= limit) or (square == worst and p > found[m - 1]):
                    continue
                j = min(count, m - 1)
                while j and (best[j - 1] > square or (best[j - 1] == square and found[j - 1] > p)):
                    best[j] = best[j - 1]
                    found[j] = found[j - 1]
                    j -= 1
                best[j] = square
                found[j] = p
                count += 1
                worst = best[m - 1]
    squares[0] = 0  # keeps it alive while ``best`` points into it


@jit
def farthest_first(tree: Tree, first: int, order: Ints, squares: Floats) -> None:
    """Order the points exactly by maximin, from the one at position ``first`` of the tree.

    Each node keeps its point farthest from those chosen, so a choice visits only the boxes that it
    can change. ``squares`` receives each point's squared distance from those before it.
    """
    points, index, runs, boxes = tree
    n, dim = points.shape
    gap = np.full(n, np.inf)  # each point's squared distance from those chosen; −1 once it is
    top = np.full(len(runs), np.inf)  # each node's largest gap,
    holder = np.zeros(len(runs), np.int64)  # and the point that has it
    visited = np.empty(len(runs), np.int64)
    chosen = first
    for step in range(n):
        if gap[chosen] == 0:  # only repeats are left
            for i in range(n):
                if gap[i] == 0:
                    order[step] = index[i]
                    squares[step] = 0.0
                    step += 1
            return
        order[step] = index[chosen]
        squares[step] = gap[chosen]
        gap[chosen] = -1.0

        x = at(points, chosen * dim)
        visited[0] = 1
        count = 1
        done = 0
        while done < count:  # list the nodes that it can change, from the root down
            k = visited[done]
            done += 1
            for child in range(2 * k, min(2 * k + 2, len(runs))):
                if _to_box(x, at(boxes, 2 * child * dim), dim) < top[child]:
                    visited[count] = child
                    count += 1

        for j in range(count - 1, -1, -1):  # update them, from the leaves up
            k = visited[j]
            if 2 * k < len(runs):
                child = 2 * k + (top[2 * k + 1] > top[2 * k])
                top[k] = top[child]
                holder[k] = holder[child]
                continue
            most = -2.0
            where = 0
            for i in range(runs[k, 0], runs[k, 1]):
                gap[i] = min(gap[i], _to_point(x, at(points, i * dim), dim))
                if gap[i] > most:
                    most = gap[i]
                    where = i
            top[k] = most
            holder[k] = where
        chosen = holder[1]
