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
        start, stop, axis = runs[k, 0], runs[k, 1], 0
        runs[k, 2] = len(points)
        for i in range(start, stop):
            runs[k, 2] = min(runs[k, 2], index[i])
        for h in range(dim):
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                low, high = min(low, points[i, h]), max(high, points[i, h])
            boxes[k, h], boxes[k, dim + h] = low, high
            if high - low > boxes[k, dim + axis] - boxes[k, axis]:
                axis = h
        if 2 * k >= len(runs):
            continue
        middle, left, right = (start + stop) // 2, start, stop - 1
        runs[2 * k, 0], runs[2 * k, 1] = start, middle
        runs[2 * k + 1, 0], runs[2 * k + 1, 1] = middle, stop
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
                    i, j = i + 1, j - 1
            left, right = (i if j < middle else left), (j if middle < i else right)


@jit
def _to_box(x: Pointer, box: Pointer, dim: int) -> float:
    total = 0.0
    for h in range(dim):
        total += max(max(box[h] - x[h], x[h] - box[dim + h]), 0.0) ** 2
    return total


@jit
def _to_point(x: Pointer, y: Pointer, dim: int) -> float:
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
    dim, m = points.shape[1], out.shape[1]
    squares, stack, bounds = np.empty(m), np.empty(128, np.int64), np.empty(128)
    best = at(squares, 0)
    for row in rows:
        x, found, limit = at(queries, row * dim), at(out, row * m), limits[row]
        for j in range(m):
            best[j], found[j] = np.inf, -1
        stack[0], bounds[0], height, count = 1, 0.0, 1, 0
        while height:
            height -= 1
            k, bound, worst = stack[height], bounds[height], best[m - 1]
            if runs[k, 2] >= (limit if bound < worst else found[m - 1]) or bound > worst:
                continue
            if 2 * k < len(runs):
                left = _to_box(x, at(boxes, 4 * k * dim), dim)
                right = _to_box(x, at(boxes, (4 * k + 2) * dim), dim)
                near = 2 * k + (right < left)
                stack[height], bounds[height] = near ^ 1, max(left, right)
                stack[height + 1], bounds[height + 1] = near, min(left, right)
                height += 2
                continue
            for i in range(runs[k, 0], runs[k, 1]):
                square, p = _to_point(x, at(points, i * dim), dim), index[i]
                if (square > worst) | (p >= limit) or (square == worst and p > found[m - 1]):
                    continue
                j = min(count, m - 1)
                while j and (best[j - 1] > square or (best[j - 1] == square and found[j - 1] > p)):
                    best[j], found[j], j = best[j - 1], found[j - 1], j - 1
                best[j], found[j], count = square, p, count + 1
                worst = best[m - 1]
    squares[0] = 0  # keeps it alive while ``best`` points into it


@jit
def farthest_first(tree: Tree, first: int, order: Ints, squares: Floats) -> None:
    """Order the points exactly by maximin, from the one at position ``first`` of the tree.

    Each node keeps its point farthest from those chosen, so a choice visits only the boxes that it
    can change. ``squares`` receives each point's squared distance from those before it.
    """
    points, index, runs, boxes = tree
    (n, dim), chosen = points.shape, first
    gap, top = np.full(n, np.inf), np.full(len(runs), np.inf)
    holder, visited = np.zeros(len(runs), np.int64), np.empty(len(runs), np.int64)
    for step in range(n):
        if gap[chosen] == 0:  # only repeats are left
            for i in range(n):
                if gap[i] == 0:
                    order[step], squares[step], step = index[i], 0.0, step + 1
            return
        order[step], squares[step], gap[chosen] = index[chosen], gap[chosen], -1.0
        x, visited[0], done, count = at(points, chosen * dim), 1, 0, 1
        while done < count:
            k, done = visited[done], done + 1
            for child in range(2 * k, min(2 * k + 2, len(runs))):
                if _to_box(x, at(boxes, 2 * child * dim), dim) < top[child]:
                    visited[count], count = child, count + 1
        for j in range(count - 1, -1, -1):
            k = visited[j]
            if 2 * k < len(runs):
                child = 2 * k + (top[2 * k + 1] > top[2 * k])
                top[k], holder[k] = top[child], holder[child]
                continue
            most, where = -2.0, 0
            for i in range(runs[k, 0], runs[k, 1]):
                gap[i] = min(gap[i], _to_point(x, at(points, i * dim), dim))
                if gap[i] > most:
                    most, where = gap[i], i
            top[k], holder[k] = most, where
        chosen = holder[1]
