"""Exact maximin order, and exact nearest neighbours among earlier points."""

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map
from theorykit.gp.vecchia import _tree
from theorykit.gp.vecchia._tree import Tree

_LEAF = 24
_QUERIES = 2048  # for one thread at a time


def plant(points: Floats) -> Tree:
    """Build a k-d tree."""
    n, dim = points.shape
    nodes = 2 << ((n - 1) // _LEAF).bit_length()
    tree = Tree(
        np.array(points, order="C"), np.arange(n), np.zeros((nodes, 3), int),
        np.zeros((nodes, 2 * dim)),
    )  # fmt: skip
    _tree.build(*tree)
    return tree


def leaves(tree: Tree) -> Ints:
    """Return each point's leaf. A shared prefix of bits is a shared box."""
    runs = tree.runs[len(tree.runs) // 2 :]
    leaf = np.empty_like(tree.rows)
    leaf[tree.rows] = np.repeat(np.arange(len(runs)), runs[:, 1] - runs[:, 0])
    return leaf


def maximin(points: Floats) -> tuple[Ints, Floats]:
    """Order points so that each is the farthest from those before it, from the most central.

    Returns the order, and those distances.

    Examples
    --------
    >>> maximin(np.array([[0.0], [1.0], [3.0], [7.0]]))
    (array([2, 3, 0, 1]), array([inf,  4.,  3.,  1.]))
    """
    tree = plant(points)
    first = int(((tree.points - points.mean(axis=0)) ** 2).sum(axis=1).argmin())
    order, squares = np.empty(len(points), int), np.empty(len(points))
    _tree.farthest_first(tree, first, order, squares)
    return order, np.sqrt(squares)


def _run(tasks: list[tuple[Tree, Ints]], queries: Floats, limits: Ints, m: int) -> Ints:
    out, queries = np.full((len(queries), m), -1), np.ascontiguousarray(queries)
    parts = [
        (tree, rows[k : k + _QUERIES])
        for tree, rows in tasks
        for k in range(0, len(rows) if m else 0, _QUERIES)
    ]
    work = thread_map(
        lambda part: _tree.search(part[0], queries, limits, part[1], out),
        parts,
        worthwhile=len(queries) > _QUERIES,
    )
    list(work)
    return out


def nearest(tree: Tree, queries: Floats, m: int) -> Ints:
    """List the m points of the tree nearest to each query, nearest first."""
    n = len(tree.rows)
    return _run([(tree, np.arange(len(queries)))], queries, np.full(len(queries), n), min(m, n))


def nearest_earlier(points: Floats, m: int, start: int = 0) -> Ints:
    """List the m nearest earlier points of each from ``start`` on, padded with −1."""
    n = len(points)
    stops = [n >> k for k in range(n.bit_length()) if not k or n >> k > max(start, 256)]
    # Each half of the points searches a tree of which at least half precedes it.
    trees = thread_map(lambda stop: plant(points[:stop]), stops, worthwhile=n > _QUERIES)
    tasks = [
        (tree, tree.rows[tree.rows >= low] - start)
        for tree, low in zip(trees, [*stops[1:], start], strict=True)
    ]
    return _run(tasks, points[start:], np.arange(start, n), min(m, n - 1))
