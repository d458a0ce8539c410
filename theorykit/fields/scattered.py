"""The spectrum of a covariance on very many scattered sites.

The kernel is split at a small radius. The part inside is summed exactly over neighbouring pairs,
and the smooth rest is applied on a grid by Fourier transforms. A few rows of the true matrix then
correct what remains of the error, and measure it.
"""

import itertools
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial import KDTree
from scipy.special import stdtrit

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.kernels import Kernel, as_kernel
from theorykit.fields.toeplitz import Toeplitz, lag_values

Function: TypeAlias = Callable[[Floats], Floats]

_MAX_PAIRS = 2e7  # of neighbours; with the next, it bounds the memory
_MAX_CELLS = 2e6  # of the grid
_ROWS = 64  # of the true matrix, for the correction
_TABLE = 2**18  # steps in the table of the kernel
_SAMPLE = 2000  # sites from which the radius is chosen
_BLOCK = 4096  # sites whose pairs one thread takes at a time


def estimate(
    kernel: Kernel, X: Floats, counts: Ints, leading: int
) -> tuple[float, Floats, dict[str, float]]:
    """Return tr Γ², the leading eigenvalues, and relative errors at about 99% confidence.

    The sites ``X`` are distinct, and ``counts`` says how often each occurs.
    """
    X = (X - X.min(axis=0))[:, np.ptp(X, axis=0) > 0]
    order = KDTree(X, balanced_tree=False).indices  # neighbours in space become so in memory
    X = X[order]
    weights = counts[order].astype(float)
    rng = np.random.default_rng(0)
    split = _Split(X, rng)
    k = _tabulated(kernel, float(np.linalg.norm(X.max(axis=0))))
    roots = np.sqrt(weights)

    def corrected(f: Function, apply: Function, v: Floats, chance: Floats) -> tuple[float, float]:
        """Return Σ vᵢ·f(rᵢⱼ)·vⱼ and its error, from rows drawn with about these chances."""
        rough = apply(v)
        chance = chance / chance.sum()
        rows = rng.choice(len(v), _ROWS, p=chance)
        exact = np.array(list(thread_map(lambda i: _row(f, X, i, v), rows.tolist())))
        gaps = v[rows] * (exact - rough[rows]) / chance[rows]
        error = stdtrit(_ROWS - 1, 0.995) * gaps.std(ddof=1) / _ROWS**0.5
        return float(v @ rough + gaps.mean()), float(error)

    def square(r: Floats) -> Floats:
        return k(r) ** 2

    with serial_blas():
        apply = split.operator(square)
        chance = weights * np.abs(apply(weights)) + 1e-300
        trace_sq, error_sq = corrected(square, apply, weights, chance)
        del apply, chance  # frees the first operator before the second is built
        apply = split.operator(k)
        operator = LinearOperator((len(X),) * 2, lambda v: roots * apply(roots * v), dtype=float)
        start = roots * (1 + rng.random(len(X)))
        top, vectors = eigsh(
            operator, leading, which="LA", v0=start, ncv=leading + max(leading, 19), tol=1e-3
        )
        v = vectors[:, -1]
        residual = np.linalg.norm(operator @ v - top[-1] * v)
        largest, error = corrected(k, apply, roots * v, v**2)
    drift = abs(largest - top[-1])  # a correction means that the eigenvector is off as well
    top = top[::-1] * largest / top[-1]
    errors = {"trace_sq": error_sq / trace_sq, "lambda_max": (error + residual + drift) / largest}
    return trace_sq, top, {name: float(size) + 1e-6 for name, size in errors.items()}


def _row(f: Function, X: Floats, i: int, v: Floats) -> float:
    """Return Σⱼ f(rᵢⱼ)·vⱼ, exactly."""
    total = np.zeros(())
    for start in range(0, len(X), 2**15):
        gaps = X[start : start + 2**15] - X[i]
        total += f(np.sqrt(np.einsum("ij,ij->i", gaps, gaps))) @ v[start : start + 2**15]
    return float(total)


def _tabulated(kernel: Kernel, diameter: float) -> Function:
    """Interpolate the kernel in the fourth root of distance, which is fine wherever it is steep."""
    table = kernel(1.01 * diameter * (np.arange(_TABLE + 1) / _TABLE) ** 4)
    steps = np.append(np.diff(table), 0)

    def look_up(r: Floats) -> Floats:
        position = np.minimum(np.sqrt(np.sqrt(r / (1.01 * diameter))), 1) * _TABLE
        index = position.astype(int)
        return np.asarray(table[index] + (position - index) * steps[index])

    return look_up


class _Split:
    """The neighbouring pairs and the grid, for any kernel."""

    def __init__(self, X: Floats, rng: np.random.Generator) -> None:
        n, dim = X.shape
        self.X = X
        tree = KDTree(X, balanced_tree=False)
        sample = KDTree(X[rng.integers(n, size=_SAMPLE)])
        self.radius = float(np.median(tree.query(sample.data, min(100, n))[0][:, -1]))
        while (sample.count_neighbors(tree, self.radius) / _SAMPLE - 1) * n / 2 > _MAX_PAIRS:
            self.radius *= 0.9
        i, j = tree.query_pairs(self.radius, output_type="ndarray").astype(np.int32).T
        pattern = sparse.csr_array((np.ones(len(i), np.int8), (i, j)), shape=(n, n))
        del i, j
        self._pairs = pattern.indices, pattern.indptr

        # Each site is spread multilinearly over the corners of its cell.
        sides = X.max(axis=0)
        self.step = self.radius / 8
        while np.prod(sides / self.step + 3) > min(_MAX_CELLS, 300 * n):
            self.step *= 1.05
        self.shape = tuple((sides / self.step + 3).astype(int).tolist())
        cell, offset = np.divmod(X / self.step, 1)
        corners = np.array(list(itertools.product((0, 1), repeat=dim)))
        columns = [
            np.ravel_multi_index(tuple((cell + c).astype(int).T), self.shape) for c in corners
        ]
        weights = [np.where(c, offset, 1 - offset).prod(axis=1) for c in corners]
        starts = np.arange(0, len(corners) * n + 1, len(corners), dtype=np.int32)
        self._spread = sparse.csr_array(
            (np.ravel(weights, "F"), np.ravel(columns, "F").astype(np.int32), starts),
            shape=(n, math.prod(self.shape)),
        )

    def operator(self, f: Function) -> Function:
        """Return the product with the matrix of f at the sites' distances."""
        R = self.radius
        columns, starts = self._pairs
        value, inside = f(np.array([R, 0.999 * R]))
        slope = (value - inside) / (R**2 * (1 - 0.999**2))

        def smooth(r: Floats) -> Floats:  # within R, the tangent in r²
            return np.where(r < R, value + slope * (r**2 - R**2), f(r))

        near = np.empty(len(columns))

        def fill(start: int) -> None:
            bounds: Ints = starts[start : start + _BLOCK + 1]
            part = slice(bounds[0], bounds[-1])
            block = self.X[start : start + _BLOCK]
            gaps = block.repeat(np.diff(bounds), axis=0) - self.X[columns[part]]
            squares = np.einsum("ij,ij->i", gaps, gaps)
            near[part] = f(np.sqrt(squares)) - value - slope * (squares - R**2)

        list(thread_map(fill, range(0, len(self.X), _BLOCK)))
        upper = sparse.csr_array((near, columns, starts), shape=(len(self.X),) * 2)
        own = float(f(np.zeros(1))[0] - value + slope * R**2)
        far = Toeplitz(lag_values(as_kernel(smooth), self.shape, [self.step] * len(self.shape)))

        def multiply(v: Floats) -> Floats:
            on_grid = far((v @ self._spread).reshape(self.shape))
            return np.asarray(own * v + upper @ v + v @ upper + self._spread @ on_grid.ravel())

        return multiply
