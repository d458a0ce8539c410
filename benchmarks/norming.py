"""Certified norming constants, beside a grid search that is as accurate; and batches of them."""

import itertools
import math
from functools import partial

import harness
import numpy as np
from scipy.optimize import linprog

import theorykit as tk

ACCURACY = 1e-6


def grid_search(nodes, degree, count):
    axes = [np.linspace(0, 1, count)] * nodes.shape[1]
    points = np.stack(np.meshgrid(*axes), -1).reshape(-1, len(axes))
    V = tk.vandermonde(nodes, degree)
    if len(V) == len(V.T):
        inverse = np.linalg.inv(V)
        blocks = np.array_split(points, len(points) // 4096 + 1)
        return max(np.abs(tk.vandermonde(x, degree) @ inverse).sum(axis=1).max() for x in blocks)
    sides = np.hstack([V.T, -V.T])
    return max(
        linprog(np.ones(2 * len(V)), A_eq=sides, b_eq=v).fun for v in tk.vandermonde(points, degree)
    )


def jittered(degree, dim, side, rng):
    """Nodes that include the box's corners, so that the maximum is not at one of them.

    They are a grid of ``side`` points a side; or if that is None, as few random ones as can norm.
    """
    if side is None:
        nodes = rng.random((math.comb(degree + dim, dim), dim))
        corners = tk.Grid([2] * dim).points
        nodes[: len(corners)] = corners
    else:
        nodes = tk.Grid([side] * dim).points
    return np.where(nodes % 1 == 0, nodes, nodes + 0.1 * rng.uniform(-1, 1, nodes.shape)).clip(0, 1)


def main():
    rng = np.random.default_rng(0)
    for dim, degree in [(1, 4), (2, 2), (2, 3), (2, 4), (3, 2), (3, 3)]:
        sets = [rng.random((math.comb(degree + dim, dim), dim)) for _ in range(10)]
        sets += [jittered(degree, dim, None, rng) for _ in range(10)] + [tk.corner_set(degree, dim)]
        runs = [harness.timed(partial(tk.norming_constant, nodes, degree)) for nodes in sets]
        gap = max(c.upper / c.lower - 1 for _, c in runs)
        print(f"d = {dim}, degree {degree}: at most {max(t for t, _ in runs):.4f} s, gap {gap:.0e}")
    for dim, degree, side in [(1, 4, None), (2, 4, None), (3, 3, None), (1, 4, 8), (2, 3, 5)]:
        nodes = jittered(degree, dim, side, rng)
        ours, c = harness.timed(partial(tk.norming_constant, nodes, degree, rtol=ACCURACY), 3)
        for k in itertools.count(2):  # the coarsest grid that happens to be as accurate
            theirs, value = harness.timed(partial(grid_search, nodes, degree, 2**k + 1))
            error = 1 - value / c.lower
            if error < ACCURACY or theirs > 3:
                break
        print(
            f"{len(nodes)} nodes, d = {dim}, degree {degree}: {ours:.4f} s; "
            f"{2**k + 1} points a side {theirs:.4f} s, off by {error:.0e}: {theirs / ours:.1f}×"
        )
    for dim, degree in [(2, 1), (2, 2), (3, 2)]:
        points = rng.random((10**5, dim))
        parents = rng.integers(len(points), size=(len(points), math.comb(degree + dim, dim)))
        seconds, _ = harness.timed(partial(tk.parent_norming_constants, points, parents, degree))
        print(f"10⁵ parent sets, d = {dim}, degree {degree}: {seconds:.2f} s")


if __name__ == "__main__":
    harness.run(globals())
