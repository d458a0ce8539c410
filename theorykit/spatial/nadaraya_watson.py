"""The Nadaraya–Watson kernel smoother."""

import math
from typing import Any, Self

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
        One for each covariate; infinite for a constant one.

    Examples
    --------
    >>> NadarayaWatson(1.0).fit([[0], [1]], [0, 1]).predict([[0.5], [99]])
    array([0.5, 1. ])
    """

    def __init__(self, bandwidth: Any = None) -> None:
        self.bandwidth = bandwidth

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        for value in [] if self.bandwidth is None else np.ravel(self.bandwidth).tolist():
            arguments.positive("bandwidth", value)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the data, and choose the bandwidth for ``y`` or for each of its columns."""
        X, Y = self._training_data(X, y)
        unit = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        if self.bandwidth is not None:
            if np.size(self.bandwidth) not in (1, len(unit)):
                raise InputError(
                    f"bandwidth must have 1 or {len(unit)} entries, got {self.bandwidth}"
                )
            unit = np.full(len(unit), self.bandwidth, float)
        self._centre, self._unit = X.mean(axis=0), unit
        U = (X - self._centre) / unit
        self._rows = [np.column_stack([U, y]) for y in Y]
        tuned = self.bandwidth is None and len(X) > 1
        self._h = [_tune(*pair, U) if tuned else 1.0 for pair in zip(self._rows, Y, strict=True)]
        self.bandwidth_ = self._by_column([h * unit for h in self._h])
        self.diagnostics_ = self._by_column([{"bandwidth": h} if tuned else {} for h in self._h])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Average the responses near each row; far from all, that is the nearest one."""
        U = (self._new_points(X) - self._centre) / self._unit
        fits = zip(self._rows, self._h, strict=True)
        means = [_averages(rows, U, np.full(len(U), -1), np.array([h]))[:, 0] for rows, h in fits]
        return np.transpose(self._by_column(means))


def _averages(rows: Floats, queries: Floats, skip: Ints, bandwidths: Floats) -> Floats:
    out, queries = np.empty((len(queries), len(bandwidths))), np.ascontiguousarray(queries)
    rows = in_lanes(rows, 1e100)
    n, table = len(rows) // (queries.shape[1] + 1), matern_table(math.inf)

    def work(part: slice) -> None:
        smooth(rows, queries[part], skip[part], bandwidths**-2, table, aligned_zeros(n), out[part])

    parts = [slice(k, k + 256) for k in range(0, len(queries), 256)]
    list(thread_map(work, parts, worthwhile=n * out.size > 1e6))
    return out


def _tune(rows: Floats, y: Floats, U: Floats) -> float:
    """Scan the bandwidths in factors of two, then refine about the best."""
    picked = np.sort(np.random.default_rng(0).permutation(len(y))[:_LEFT_OUT])
    best, finest = 1.0, math.ceil(math.log2(len(y)) / U.shape[1]) + 2
    for octaves in (np.arange(-finest, 4.0), np.linspace(-0.75, 0.75, 7)):
        bandwidths = best * 2**octaves
        errors = _averages(rows, U[picked], picked, bandwidths) - y[picked, None]
        best = float(bandwidths[(errors**2).sum(axis=0).argmin()])
    return best
