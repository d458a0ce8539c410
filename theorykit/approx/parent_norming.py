"""Quick estimates of the norming constants of all the parent sets in a graph."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.polynomials import basis_values, space_size
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import distinct_rows

_MAX_BATCH = 2e11  # multiplications for a graph's estimates


def parent_norming_constants(points: ArrayLike, parents: ArrayLike, degree: int) -> Floats:
    """Estimate the norming constant of each node's parent set in a graph.

    Each is taken on the smallest cube centred on the box about the child and its parents, as a
    maximum over a grid that is at most 8% too low. For more parents than the polynomials need it
    uses least-squares weights, which err high. It is infinite for parents that are not norming in
    double precision, too few ones included.

    Parameters
    ----------
    points
        The nodes, of shape (n, d).
    parents
        One row of node numbers for each node, padded with −1.
    degree
        The polynomials' greatest total degree.

    Examples
    --------
    >>> parent_norming_constants([0, 1, 0.5, 2], [[-1, -1], [0, -1], [0, 1], [0, 2]], 1).round(9)
    array([inf, inf,  1.,  7.])
    """
    points = arguments.points("points", points)
    parents = np.ma.filled(parents, -1)
    n, dim = points.shape
    size = space_size(degree, dim)
    if (
        parents.dtype.kind not in "iu"
        or parents.ndim != 2
        or len(parents) != n
        or parents.max(initial=0) >= n
    ):
        raise InputError(f"parents must hold one row of node numbers below {n} for each node")
    present = (parents >= 0)[:, :, None]
    offsets = (points[parents] - points[:, None]) * present
    # Parent sets of one shape share an estimate. The zeros give a set of no parents a column.
    shapes = np.hstack([offsets.reshape(n, -1), present[:, :, 0], np.zeros((n, 1))])
    first, kind = distinct_rows(shapes)
    count = 2 if degree <= 1 else 4 * degree + 1
    if len(first) * count**dim * size * parents.shape[1] > _MAX_BATCH or count**dim * size > 1e7:
        raise InputError(
            f"{len(first):,} parent sets on {count}^{dim} points each are too many; use fewer "
            "nodes or a lower degree"
        )
    grid = np.array(list(itertools.product(np.cos(np.linspace(0, math.pi, count)), repeat=dim)))
    targets = basis_values(grid, degree)

    def estimate(rows: Ints) -> Floats:
        low, high = offsets[rows].min(axis=1, initial=0), offsets[rows].max(axis=1, initial=0)
        half = np.maximum((high - low).max(axis=1) / 2, 1e-300)[:, None, None]
        V = basis_values((offsets[rows] - (low + high)[:, None] / 2) / half, degree) * present[rows]
        Q, R = np.linalg.qr(V)
        resolution = 1e-13 * (1 + np.abs(points[rows]).max(axis=1) / half[:, 0, 0] / 50)
        norming = np.abs(np.diagonal(R, axis1=1, axis2=2)).min(axis=1) > resolution
        inverse = np.linalg.solve(np.where(norming[:, None, None], R, np.eye(size)), Q.mT)
        weights = np.abs(inverse.mT.reshape(-1, size) @ targets.T).reshape(len(rows), -1, len(grid))
        return np.where(norming, weights.sum(axis=1).max(axis=1), np.inf)

    if parents.shape[1] < size:
        return np.full(n, np.inf)
    entries = len(first) * len(grid) * parents.shape[1]
    blocks = np.array_split(first, min(entries // 2**19 + 1, len(first)))
    with serial_blas(), np.errstate(over="ignore"):
        return np.asarray(np.concatenate(list(thread_map(estimate, blocks)))[kind])
