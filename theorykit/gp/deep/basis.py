"""A norming Vecchia GP on a dyadic grid over [−1, 1]ᵗ, and its local basis.

Raise one node of the grid Gⱼ, keep the rest of Gⱼ, and krige the finer layers from them. That
changes the function only on a patch a few of Gⱼ's steps wide, and changes only a few innovations.
Moves along all these directions, level by level, mix as a multigrid method converges.
"""

import itertools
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
    """The process on a grid, and the local directions in which the sampler moves it.

    Nodes are numbered as the grid's, the last axis fastest. Between them f is multilinear.
    """

    dim: int
    side: int  # cells along each axis
    order: Ints  # the nodes, layer by layer; the next three follow this order
    parents: Ints
    weights: Floats
    roots: Floats  # of the conditional variances
    counts: Ints  # nodes up to each layer
    boxes: Ints  # for each direction, its patch's first node and number of nodes on three axes
    patch_starts: Ints  # each direction's run of the next
    patches: Floats  # how the values on its patch change
    starts: Ints  # each direction's run of the next two
    touched: Ints  # the innovations that it changes, in the order of layers
    changes: Floats  # and by how much


def levels(n: int, dim: int) -> int:
    """Return the finest layer, which resolves several times more detail than n rows can."""
    return min(max(math.ceil(math.log2(n) / 2) + 2 - dim, 2), FINEST[dim])


@lru_cache(32)
def basis(dim: int, level: int, nu: float, tau: float) -> Basis:
    """Build the process with 2^level cells a side. ν = ∞ is the squared exponential."""
    side = 2**level
    shape = (side + 1,) * dim
    dag = NormingDAG(Grid(shape, side=2.0).points, min(nu, 4))
    n = len(dag.points)
    sites = described(dag.points, nugget=0.0)
    laws = Kriger(sites, sites, dag.parents, Shape(nu, tau=(tau,), g=1.0)).all()
    weights = np.ascontiguousarray(laws.weights[:, 0])
    roots = np.sqrt(laws.variances[:, 0])
    parents = dag.parents.clip(0)  # a missing parent has no weight
    children = np.arange(n).repeat(weights.shape[1])
    W = sparse.csr_array((weights.ravel(), (children, parents.ravel())), (n, n))
    W.eliminate_zeros()
    index = np.rint(dag.points * side / 2).astype(int)  # of each node, along each axis
    counts = np.bincount(dag.layers).cumsum()

    boxes = []
    patches = []
    innovations = []
    for j, count in enumerate(counts):
        values = sparse.eye_array(count, format="csr")  # a column for each direction
        changes = (values - W[:count, :count]).T / roots[:count]
        innovations.append(sparse.csr_array(changes, (count, n)))
        for low, high in itertools.pairwise(counts[j:]):  # krige each finer layer
            values = sparse.vstack([values, W[low:high, :low] @ values], format="csr")
        values = values.tocsc()
        for start, stop in itertools.pairwise(values.indptr):
            box, patch = _patch(index[values.indices[start:stop]], values.data[start:stop], side)
            boxes.append(box)
            patches.append(patch)
    A = sparse.vstack(innovations, format="csr")
    order = np.ravel_multi_index(tuple(index.T), shape)
    return Basis(
        dim=dim,
        side=side,
        order=order,
        parents=order[parents],
        weights=weights,
        roots=roots,
        counts=counts,
        boxes=np.array(boxes),
        patch_starts=np.cumsum([0, *map(len, patches)]),
        patches=np.concatenate(patches),
        starts=A.indptr.astype(int),
        touched=A.indices.astype(int),
        changes=A.data,
    )


def _patch(nodes: Ints, values: Floats, side: int) -> tuple[list[int], Floats]:
    """Return the box that holds these nodes with a margin of zeros, and the values over it."""
    first = (nodes.min(axis=0) - 1).clip(0)
    last = (nodes.max(axis=0) + 1).clip(0, side)
    patch = np.zeros(last - first + 1)
    patch[tuple((nodes - first).T)] = values
    unused_axes = 3 - patch.ndim
    corner = [0] * unused_axes + list(first)
    extent = [1] * unused_axes + list(patch.shape)
    return corner + extent, patch.ravel()
