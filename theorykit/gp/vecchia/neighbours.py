"""Exact maximin order, and exact nearest neighbours among earlier points."""

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map
from theorykit.gp.vecchia import _tree
from theorykit.gp.vecchia._tree import Tree

_LEAF = 24  # points, at most
_QUERIES = 2048  # for one thread at a time


def plant(points: Floats) -> Tree:
    """Build a k-d tree."""
    n, dim = points.shape
    nodes = 2 << ((n - 1) // _LEAF).bit_length()
    tree = Tree(
        points=np.array(points, order="C"),
        rows=np.arange(n),
        runs=np.zeros((nodes, 3), int),
        boxes=np.zeros((nodes, 2 * dim)),
    )
    _tree.build(tree.points, tree.rows, tree.runs, tree.boxes)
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
    order = np.empty(len(points), int)
    squares = np.empty(len(points))
    _tree.farthest_first(tree, first, order, squares)
    return order, np.sqrt(squares)


def _search(tasks: list[tuple[Tree, Ints]], queries: Floats, *, limits: Ints, m: int) -> Ints:
    """Search each task's tree for its rows of ``queries``; see `_tree.search`."""
    out = np.full((len(queries), m), -1)
    if m == 0:
        return out
    queries = np.ascontiguousarray(queries)
    parts = [
        (tree, rows[k : k + _QUERIES])
        for tree, rows in tasks
        for k in range(0, len(rows), _QUERIES)
    ]

    def search(part: tuple[Tree, Ints]) -> None:
        tree, rows = part
        _tree.search(tree, queries, limits, rows, out)

    list(thread_map(search, parts, worthwhile=len(queries) > _QUERIES))
    return out


def nearest(tree: Tree, queries: Floats, m: int) -> Ints:
    """List the m points of the tree nearest to each query, nearest first."""
    n = len(tree.rows)
    tasks = [(tree, np.arange(len(queries)))]
    return _search(tasks, queries, limits=np.full(len(queries), n), m=min(m, n))


def nearest_earlier(points: Floats, m: int, start: int = 0) -> Ints:
    """List the m nearest earlier points of each from ``start`` on, padded with −1."""
    n = len(points)
    stops = [n >> k for k in range(n.bit_length()) if not k or n >> k > max(start, 256)]
    # Points n/2 to n search a tree of all n, points n/4 to n/2 one of the first n/2, and so on.
    # So at least half of each tree precedes those that search it.
    trees = thread_map(lambda stop: plant(points[:stop]), stops, worthwhile=n > _QUERIES)
    tasks = [
        (tree, tree.rows[tree.rows >= low] - start)
        for tree, low in zip(trees, [*stops[1:], start], strict=True)
    ]
    return _search(tasks, points[start:], limits=np.arange(start, n), m=min(m, n - 1))
