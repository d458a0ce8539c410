"""ReLU networks as sparse matrices, and the ways of joining them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.threads import thread_map

MAX_NONZEROS = 50_000_000


class Affine(NamedTuple):
    """A hidden layer h ↦ (Wh + b)₊."""

    weights: sparse.csr_array
    biases: Floats


#: Hidden layers in turn. The last one's units are its outputs, so they are never negative.
Block: TypeAlias = list[Affine]


def layer(weights: Any, biases: Any = 0.0) -> Affine:
    """Build a layer from any matrix, with one row an output."""
    if not sparse.issparse(weights):
        weights = np.atleast_2d(arguments.finite("weights", weights))
    matrix = sparse.csr_array(weights, dtype=float)
    matrix.eliminate_zeros()
    return Affine(matrix, np.zeros(matrix.shape[0]) + biases)


def identity(width: int) -> Affine:
    """Hand nonnegative values on."""
    return layer(sparse.eye_array(width))


def parallel(*blocks: Block) -> Block:
    """Run blocks side by side on consecutive inputs; the shorter hand their outputs on."""
    depth = max(map(len, blocks))
    padded = [block + [identity(len(block[-1].biases))] * (depth - len(block)) for block in blocks]
    joined = []
    for row in zip(*padded, strict=True):
        weights = sparse.block_diag([a.weights for a in row], format="csr")
        joined.append(layer(weights, np.concatenate([a.biases for a in row])))
    return joined


def copies(block: Block, count: int) -> Block:
    """Run one block on ``count`` consecutive groups of inputs."""
    eye = sparse.eye_array(count)
    return [
        layer(sparse.kron(eye, a.weights, format="csr"), np.tile(a.biases, count)) for a in block
    ]


def reading(block: Block, inputs: ArrayLike, width: int) -> Block:
    """Feed a block from these of ``width`` values. They may repeat."""
    chosen = sparse.eye_array(width, format="csr")[np.ravel(inputs).astype(int)]
    return [layer(block[0].weights @ chosen, block[0].biases), *block[1:]]


def within_limit(what: str, nonzeros: float) -> None:
    """Refuse a network that is too large to build."""
    if nonzeros > MAX_NONZEROS:
        raise InputError(
            f"{what} needs about {nonzeros:.2g} nonzeros, over the limit of {MAX_NONZEROS:.0g}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A network of Li's form: hidden layers h ↦ (Wh + b)₊, then an output matrix with no bias.

    Call it on points of shape (n, d). It returns shape (n,), or (n, outputs) if it has several.
    `relu_approximation` and `SparseReLU.to_network` make one.

    Parameters
    ----------
    layers
        The hidden layers, each a pair ``(weights, biases)``: a sparse matrix with one row a unit,
        and a vector.
    output
        The sparse output matrix, with one row an output.
    box
        If given, the box of shape (d, 2) that is mapped onto the unit cube before the first layer.

    Attributes
    ----------
    dim, depth, width
        The numbers of inputs, of hidden layers, and of units in the widest of them.
    nonzeros, max_parameter
        The number of nonzero weights and biases, and the largest magnitude among them.
    """

    layers: Sequence[Affine]
    output: sparse.csr_array
    box: Floats | None = None

    @classmethod
    def of(cls, block: Block) -> "Network":
        """Return the network whose outputs are a block's."""
        return cls(block, identity(len(block[-1].biases)).weights)

    @property
    def dim(self) -> int:
        """The number of inputs."""
        return int(self.layers[0].weights.shape[1])

    @property
    def depth(self) -> int:
        """The number of hidden layers, L."""
        return len(self.layers)

    @property
    def width(self) -> int:
        """The units in the widest hidden layer."""
        return max(len(a.biases) for a in self.layers)

    def _parameters(self) -> list[Floats]:
        return [self.output.data, *(p for a in self.layers for p in (a.weights.data, a.biases))]

    @property
    def nonzeros(self) -> int:
        """The nonzero weights and biases, τ."""
        return sum(int(np.count_nonzero(p)) for p in self._parameters())

    @property
    def max_parameter(self) -> float:
        """The largest magnitude of a weight or bias."""
        return max(float(np.abs(p).max(initial=0)) for p in self._parameters())

    def __call__(self, X: ArrayLike) -> Floats:
        """Evaluate the network."""
        X = arguments.points("X", X, self.dim)
        if self.box is not None:
            X = (X - self.box[:, 0]) / (self.box[:, 1] - self.box[:, 0])

        def run(points: Floats) -> Floats:
            H = np.ascontiguousarray(points.T)
            for weights, biases in self.layers:
                H = weights @ H
                H += biases[:, None]
                np.maximum(H, 0, out=H)
            return np.asarray(self.output @ H).T

        blocks = np.array_split(X, len(X) // max(2**17 // self.width, 8) + 1)
        values = np.concatenate(list(thread_map(run, blocks)))
        return values[:, 0] if values.shape[1] == 1 else values

    def __repr__(self) -> str:
        return f"<Network: depth {self.depth}, width {self.width}, {self.nonzeros} nonzeros>"
