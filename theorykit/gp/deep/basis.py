"""A norming Vecchia GP on a dyadic grid over [−1, 1]ᵗ, and its local basis.

Raise one node of the grid Gⱼ, keep the rest of Gⱼ, and krige the finer layers from them. That
changes the function only on a patch a few of Gⱼ's steps wide, and changes only a few innovations.
Moves along all these directions, level by level, mix as a multigrid method converges.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from theorykit.core.arguments import Floats, Ints
from theorykit.fields.sites import Grid
from theorykit.gp.inference.model import Shape
from theorykit.gp.vecchia.factor import Kriger, described
from theorykit.gp.vecchia.norming_dag import NormingDAG

FINEST = {1: 10, 2: 6, 3: 4}  # levels, by the number of arguments


class Basis(NamedTuple):
    """Nodes are numbered as the grid's, the last axis fastest. Between them f is multilinear."""

    dim: int
    side: int  # cells along each axis
    order: Ints  # the nodes, layer by layer; the next three follow this order
    parents: Ints
    weights: Floats
    roots: Floats  # of the conditional variances
    counts: Ints  # nodes up to each layer
    boxes: Ints  # for each direction, its patch's first node and number of nodes on three axes
    patch_starts: Ints
    patches: Floats
    starts: Ints  # each direction's run of the next two
    touched: Ints  # innovations, in the order of layers
    changes: Floats


def levels(n: int, dim: int) -> int:
    """Return the finest layer, which resolves several times more detail than n rows can."""
    return min(max(math.ceil(math.log2(n) / 2) + 2 - dim, 2), FINEST[dim])


@lru_cache(32)
def basis(dim: int, level: int, nu: float, tau: float) -> Basis:
    """Build the process with 2^level cells a side. ν = ∞ is the squared exponential."""
    side, shape = 2**level, (2**level + 1,) * dim
    dag = NormingDAG(Grid(shape, 2.0).points, min(nu, 4))
    sites, n = described(dag.points, 0.0), len(dag.points)
    laws = Kriger(sites, sites, dag.parents, Shape(nu, (tau,), 1.0)).all()
    weights, roots = np.ascontiguousarray(laws.weights[:, 0]), np.sqrt(laws.variances[:, 0])
    index = np.rint(dag.points * side / 2).astype(int)
    order, counts = np.ravel_multi_index(tuple(index.T), shape), np.bincount(dag.layers).cumsum()
    rows, m = np.arange(n).repeat(weights.shape[1]), dag.parents.clip(0).ravel()
    W = sparse.csr_array((weights.ravel(), (rows, m)), (n, n))
    W.eliminate_zeros()

    boxes, patches, changes = [], [], []
    for j, count in enumerate(counts):
        values = sparse.eye_array(count, format="csr")
        changes.append(sparse.csr_array((values - W[:count, :count]).T / roots[:count], (count, n)))
        for low, high in zip(counts[j:], counts[j + 1 :], strict=False):
            values = sparse.vstack([values, W[low:high, :low] @ values], format="csr")
        values = values.tocsc()
        for start, stop in zip(values.indptr, values.indptr[1:], strict=False):
            nodes = index[values.indices[start:stop]]
            first, last = (nodes.min(axis=0) - 1).clip(0), (nodes.max(axis=0) + 1).clip(0, side)
            patch = np.zeros(last - first + 1)
            patch[tuple((nodes - first).T)] = values.data[start:stop]
            boxes.append([*[0] * (3 - dim), *first, *[1] * (3 - dim), *patch.shape])
            patches.append(patch.ravel())
    A = sparse.vstack(changes, format="csr")
    return Basis(
        dim, side, order, order[dag.parents.clip(0)], weights, roots, counts, np.array(boxes),
        np.cumsum([0, *map(len, patches)]), np.concatenate(patches), A.indptr.astype(int),
        A.indices.astype(int), A.data,
    )  # fmt: skip
