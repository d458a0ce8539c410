"""The Nadaraya–Watson kernel smoother."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.estimator import Estimator
from theorykit.core.memory import aligned_zeros
from theorykit.core.threads import thread_map
from theorykit.gp.covariance import in_lanes, matern_table
from theorykit.spatial._smoother import smooth

_LEFT_OUT = 4096  # rows that tune the bandwidth
_BLOCK = 256  # queries for one thread at a time


class NadarayaWatson(Estimator):
    """A local average with a Gaussian kernel.

    Parameters
    ----------
    bandwidth
        The kernel's standard deviation in the covariates' units: one number, or one for each. By
        default one multiple of each covariate's standard deviation, with the least leave-one-out
        error on up to 4096 rows.

    Attributes
    ----------
    bandwidth_
        One for each covariate; infinite for a constant one. For a 2-D y this and ``diagnostics_``
        are lists, with one entry for each column.
    diagnostics_
        If the bandwidth was tuned, holds it as ``"bandwidth"``, in standard deviations.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

    Examples
    --------
    >>> NadarayaWatson(1.0).fit([[0], [1]], [0, 1]).predict([[0.5], [99]])
    array([0.5, 1. ])
    """

    def __init__(self, bandwidth: ArrayLike | None = None) -> None:
        self.bandwidth = bandwidth

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        check_bandwidth(self.bandwidth)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the data, and choose the bandwidth for ``y`` or for each of its columns."""
        X, Y = self._training_data(X, y)
        self._unit = bandwidth_units(self.bandwidth, X)
        self._centre = X.mean(axis=0)
        U = (X - self._centre) / self._unit
        self._rows = [np.column_stack([U, response]) for response in Y]
        tuned = self.bandwidth is None and len(X) > 1
        self._h = [_tune(rows) if tuned else 1.0 for rows in self._rows]
        self.bandwidth_ = self._by_column([h * self._unit for h in self._h])
        self.diagnostics_ = self._by_column([{"bandwidth": h} if tuned else {} for h in self._h])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Average the responses near each row; far from all, that is the nearest one."""
        U = (self._new_points(X) - self._centre) / self._unit
        no_rows = np.full(len(U), -1)
        means = [
            _averages(rows, U, skip=no_rows, bandwidths=np.array([h]))[:, 0]
            for rows, h in zip(self._rows, self._h, strict=True)
        ]
        return np.transpose(self._by_column(means))


def check_bandwidth(bandwidth: ArrayLike | None) -> None:
    """Raise unless a kernel smoother's ``bandwidth`` is None, or all positive."""
    if bandwidth is not None:
        for value in np.ravel(bandwidth).tolist():
            arguments.positive("bandwidth", value)


def bandwidth_units(bandwidth: ArrayLike | None, X: Floats) -> Floats:
    """Return what each covariate is divided by: its given bandwidth, or its deviation."""
    dim = X.shape[1]
    if bandwidth is None:
        return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    if np.size(bandwidth) not in (1, dim):
        raise InputError(f"bandwidth must have 1 or {dim} entries, got {bandwidth!s}")
    return np.full(dim, bandwidth, float)


def _averages(rows: Floats, queries: Floats, *, skip: Ints, bandwidths: Floats) -> Floats:
    """Smooth the last column of ``rows``; the result has shape (queries, bandwidths)."""
    queries = np.ascontiguousarray(queries)
    laid = in_lanes(rows, padding=1e100)  # so far away that it has no weight
    n = len(laid) // rows.shape[1]
    table = matern_table(math.inf)
    out = np.empty((len(queries), len(bandwidths)))

    def work(part: slice) -> None:
        smooth(laid, queries[part], skip[part], bandwidths**-2, table, aligned_zeros(n), out[part])

    parts = [slice(k, k + _BLOCK) for k in range(0, len(queries), _BLOCK)]
    list(thread_map(work, parts, worthwhile=n * out.size > 1e6))
    return out


def _tune(rows: Floats) -> float:
    """Minimise the leave-one-out error: scan in factors of two, then refine about the best."""
    U, y = rows[:, :-1], rows[:, -1]
    picked = np.sort(np.random.default_rng(0).permutation(len(y))[:_LEFT_OUT])
    finest = math.ceil(math.log2(len(y)) / U.shape[1]) + 2
    best = 1.0
    for octaves in (np.arange(-finest, 4.0), np.linspace(-0.75, 0.75, 7)):
        bandwidths = best * 2**octaves
        errors = _averages(rows, U[picked], skip=picked, bandwidths=bandwidths) - y[picked, None]
        best = float(bandwidths[(errors**2).sum(axis=0).argmin()])
    return best
