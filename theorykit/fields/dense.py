"""Covariance matrices in full, for sites that are few enough."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.threads import thread_map
from theorykit.fields.kernels import Kernel, as_kernel, is_built_in, takes_points
from theorykit.fields.sites import Grid, points_of, varying_axes

MAX_SITES = 20_000
_PART = 128  # sites in each part of a matrix that is tested
_BLOCK = 128  # rows of a matrix for one thread at a time


class KernelOnSites(NamedTuple):
    """A covariance matrix that has not been formed. The kernel takes plain distances."""

    kernel: Kernel
    sites: Grid | Floats


def read_covariance(kernel: Any, sites: Any) -> KernelOnSites | Floats:
    """Return a kernel with its sites, or the matrix that was given or that they define."""
    if not callable(kernel):
        if sites is not None:
            raise InputError("a covariance matrix needs no sites; leave them out")
        return _symmetric_matrix(kernel)
    if sites is None:
        raise InputError("a kernel needs sites: a Grid, or points of shape (n, d)")
    if not isinstance(sites, Grid):
        sites = arguments.points("sites", sites)
        arguments.whole("the number of sites", len(sites))
    if takes_points(kernel):
        _within_limit(len(sites))
        return _symmetric_matrix(kernel(points_of(sites)))
    kernel, sites = as_kernel(kernel).isotropic(sites)
    kernel.check_dim(varying_axes(sites))
    return KernelOnSites(kernel, sites)


def _symmetric_matrix(values: Any) -> Floats:
    matrix = arguments.finite("the covariance matrix", values)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0
    if not square or np.abs(matrix - matrix.T).max() > 1e-10 * np.abs(matrix).max():
        raise InputError(f"a covariance matrix must be square and symmetric, got {matrix.shape}")
    return matrix


def refuse_indefinite_parts(covariance: KernelOnSites | Floats) -> None:
    """Test parts of a matrix, or of a user's kernel, that is too large to test whole."""
    if not isinstance(covariance, KernelOnSites):
        for step in _steps(len(covariance), _PART):
            square_root(covariance[::step, ::step][:_PART, :_PART])
    elif not is_built_in(covariance.kernel):
        for part in _neighbourhoods(covariance.sites):
            square_root(covariance_matrix(covariance.kernel, part))


def _neighbourhoods(sites: Grid | Floats) -> Iterator[Floats]:
    """Yield small sets of neighbouring sites, each four times as sparse as the one before."""
    if isinstance(sites, Grid):
        shape, spacing = sites.axes
        side = round(_PART ** (1 / len(shape)))
        for step in _steps(max(shape), side):
            lines = (np.arange(0, k, step)[:side] * h for k, h in zip(shape, spacing, strict=True))
            yield np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, len(shape))
    else:
        nearest = np.argsort(((sites - sites[0]) ** 2).sum(axis=1))
        for step in _steps(len(sites), _PART):
            yield sites[nearest[::step][:_PART]]


def _steps(count: int, taken: int) -> list[int]:
    """Return the powers of four at which ``taken`` of ``count`` items first span them all."""
    return [4**k for k in range(math.ceil(math.log(max(count / taken, 1), 4)) + 1)]


def _within_limit(n: int) -> None:
    if n > MAX_SITES:
        raise InputError(
            f"this needs the full covariance matrix, which is limited to {MAX_SITES:,} sites, "
            f"got {n:,}; use a Grid of at most 2²⁴ sites and one of theorykit's kernels"
        )


def covariance_matrix(kernel: Kernel, sites: Grid | Floats) -> Floats:
    """Return the kernel's matrix on the sites."""
    _within_limit(len(sites))
    X = points_of(sites)
    matrix = np.empty((len(X), len(X)))

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        matrix[rows, start:] = kernel(cdist(X[rows], X[start:]))
        matrix[start:, rows] = matrix[rows, start:].T

    list(thread_map(fill, range(0, len(X), _BLOCK), worthwhile=len(X) > 1000))
    return matrix


def square_root(matrix: Floats) -> Floats:
    """Return an R with RR′ = matrix, to round-off. Pivoting copes with a singular matrix."""
    scale = np.abs(matrix).max()
    cleaned = np.where(np.abs(matrix) > 1e-40 * scale, matrix, 0)  # no slow denormals
    upper, pivots, rank, _ = lapack.dpstrf(cleaned.T, tol=1e-14 * scale, overwrite_a=True)
    root = np.empty((len(matrix), rank))
    root[pivots - 1] = np.triu(upper[:rank]).T
    # The factor stops at the last positive pivot. What it leaves out must be round-off.
    left = pivots[rank:] - 1
    probe = np.random.default_rng(0).standard_normal(len(left))
    missed = matrix[np.ix_(left, left)] @ probe - root[left] @ (probe @ root[left])
    if np.abs(missed).max(initial=0) > 1e-9 * scale:
        raise InputError("that is not a covariance on these sites: it has a negative eigenvalue")
    return root
