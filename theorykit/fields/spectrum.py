"""The traces and leading eigenvalues of a covariance matrix, without forming it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import fft, linalg
from scipy.sparse.linalg import eigsh

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.threads import serial_blas
from theorykit.fields import dense, scattered
from theorykit.fields.eigen import leading_eigenvalues
from theorykit.fields.kernels import Kernel
from theorykit.fields.sites import Grid, distinct_rows, points_of, varying_axes
from theorykit.fields.toeplitz import Toeplitz, even_transform, lag_shares, lag_values, workers

MAX_SITES = 2**25
EXACT_SITES = 5000
_FEW_SITES = 200  # so many get all their eigenvalues
_MAX_BLOCK = 2**25  # sites times leading eigenvalues


@dataclass(frozen=True, eq=False)
class Spectrum:
    """What the risk bounds need to know of a covariance matrix Γ. `spectrum` computes one.

    Parameters
    ----------
    n, trace, trace_sq
        Its size, tr Γ and tr Γ².
    eigenvalues
        The leading eigenvalues, largest first.
    errors
        Relative errors of ``trace_sq`` and ``lambda_max``, if they are more than round-off.

    Attributes
    ----------
    lambda_max
        The largest eigenvalue.
    """

    n: int
    trace: float
    trace_sq: float
    eigenvalues: Floats = field(repr=False)
    errors: Mapping[str, float] = field(default_factory=dict)

    @property
    def lambda_max(self) -> float:
        """The largest eigenvalue."""
        return float(self.eigenvalues[0])

    def __repr__(self) -> str:
        parts = []
        for name in ("trace", "trace_sq", "lambda_max"):
            part = f"{name}={getattr(self, name):.6g}"
            if name in self.errors:
                part += f" ± {self.errors[name]:.2%}"
            parts.append(part)
        return f"Spectrum(n={self.n}, {', '.join(parts)})"


def spectrum(kernel: Any, sites: Any = None, leading: int = 1) -> Spectrum:
    """Compute tr Γ, tr Γ² and the leading eigenvalues of Γ.

    They are exact on grids and for up to 5000 scattered sites. For more sites, in up to three
    dimensions, the result states its errors.

    Parameters
    ----------
    kernel
        A `Kernel`, a function of distance, a scikit-learn kernel, or a covariance matrix.
    sites
        A `Grid`, or points. None for a matrix.
    leading
        How many eigenvalues. More of them sharpen the best-t bound.

    Examples
    --------
    >>> import theorykit as tk
    >>> spectrum(tk.Matern(nu=0.5, length_scale=0.5), Grid(100))
    Spectrum(n=100, trace=100, trace_sq=3747.26, lambda_max=57.2041)
    """
    covariance = dense.read_covariance(kernel, sites)
    n = len(covariance.sites if isinstance(covariance, dense.KernelOnSites) else covariance)
    arguments.whole("the number of sites", n, most=MAX_SITES)
    leading = min(arguments.whole("leading", leading), n)
    if n > _FEW_SITES:
        dense.refuse_indefinite_parts(covariance)
    if not isinstance(covariance, dense.KernelOnSites):
        return _of_matrix(covariance, n, leading)

    kernel, sites = covariance
    if n > EXACT_SITES:
        arguments.whole(f"leading, for {n:,} sites,", leading, most=min(_MAX_BLOCK // n, 500))
    worth_iterating = n > EXACT_SITES or n > max(_FEW_SITES, 60 * leading)
    if isinstance(sites, Grid) and worth_iterating:
        with serial_blas():
            return _on_grid(kernel, sites, leading)
    return _at_points(kernel, points_of(sites), leading)


def _at_points(kernel: Kernel, points: Floats, leading: int) -> Spectrum:
    """Take a repeated site as one site of greater weight."""
    n = len(points)
    first, site = distinct_rows(points)
    X = points[first]
    counts = np.bincount(site)
    if len(X) > EXACT_SITES and varying_axes(X) <= 3:
        trace_sq, top, errors = scattered.estimate(kernel, X, counts, leading)
        trace = n * float(kernel(0))
        return Spectrum(n, trace=trace, trace_sq=trace_sq, eigenvalues=top, errors=errors)
    matrix = dense.covariance_matrix(kernel, X)
    if len(X) < n:
        matrix *= np.sqrt(np.outer(counts, counts))
    return _of_matrix(matrix, n, leading)


def _of_matrix(matrix: Floats, n: int, leading: int) -> Spectrum:
    if len(matrix) > max(1000, 20 * leading) and matrix.any():
        start = np.random.default_rng(0).random(len(matrix))
        top = eigsh(matrix, leading, which="LA", v0=start, ncv=2 * leading + 60, tol=1e-12)[0]
    else:
        top = linalg.eigvalsh(matrix)
        if top[0] < -1e-10 * np.abs(top).max():
            raise InputError(f"that is not a covariance: it has the eigenvalue {top[0]:.3g}")
    top = np.sort(np.append(top, np.zeros(leading)))[::-1][:leading]
    trace_sq = float(np.einsum("ij,ij", matrix, matrix))
    return Spectrum(n, trace=float(np.trace(matrix)), trace_sq=trace_sq, eigenvalues=top)


def grid_trace_sq(values: Floats) -> float:
    """Return tr Γ² from the covariance at a grid's lags. On each axis, lag h stands for ±h."""
    total = values**2 * lag_shares(values.shape) * values.size
    while total.ndim:
        total = 2 * total.sum(axis=-1) - total[..., 0]
    return float(total)


def _on_grid(kernel: Kernel, grid: Grid, leading: int) -> Spectrum:
    """Iterate in the basis of sines, in which a Toeplitz matrix is nearly diagonal.

    On a large domain the top eigenvalues crowd together, and plain Lanczos iteration would need
    as many steps as the grid has points a side. That diagonal, as a preconditioner, parts them.
    """
    n = len(grid)
    shape, spacing = grid.axes
    values = lag_values(kernel, shape, spacing)
    if not values.any():
        return Spectrum(n, trace=0.0, trace_sq=0.0, eigenvalues=np.zeros(leading))
    # Sines that vanish half a step beyond each end have fast transforms whenever the grid does.
    sines = (slice(1, None),) * len(shape)
    diagonal = even_transform(values * lag_shares(shape), shape)[sines].ravel()
    # With no negative covariance the top eigenvector is positive; otherwise any symmetry may win.
    count = leading
    if leading > 1 or values.min() < 0:
        count += 2 ** len(shape) + leading // 8
    order = np.argpartition(-diagonal, count)[: count + 1]
    order = order[np.argsort(-diagonal[order])]
    if count == 1:
        order = np.array([0, order[order != 0][0]])
    operator = Toeplitz(values)
    axes = range(1, len(shape) + 1)
    scale = float(diagonal.max())
    gap = max(scale - diagonal[order[count]], 1e-14 * scale)
    preconditioner = gap / (scale - diagonal + gap)

    def multiply(C: Floats) -> Floats:
        x = fft.idstn(C.reshape(-1, *shape), 2, axes=axes, norm="ortho", workers=workers(C))
        y = fft.dstn(operator(x), 2, axes=axes, norm="ortho", workers=workers(C))
        return np.asarray(y.reshape(-1, n))

    start = np.zeros((count, n))
    start[np.arange(count), order[:count]] = 1
    if count > 1:  # the iteration keeps each sine's symmetry, and the start may lack one
        noise = np.random.default_rng(0).standard_normal((count, n)) * preconditioner**2
        start += 0.1 * noise / np.linalg.norm(noise, axis=1, keepdims=True)
    top, residual = leading_eigenvalues(multiply, start, preconditioner, leading)
    return Spectrum(
        n,
        trace=n * float(values.flat[0]),
        trace_sq=grid_trace_sq(values),
        eigenvalues=np.maximum(top, 0),
        errors={"lambda_max": residual} if residual > 1e-8 else {},
    )
