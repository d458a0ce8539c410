"""The local polynomial estimator."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.estimator import Estimator
from theorykit.spatial.local.bandwidth import choose_bandwidth
from theorykit.spatial.local.monomials import monomials
from theorykit.spatial.local.windows import MOST_VARIANCE, Direct, Lattice, Rows
from theorykit.spatial.nadaraya_watson import bandwidth_units, check_bandwidth

MAX_DEGREE = 5
MAX_TERMS = 70

_WIDEST = 8  # times the rows' range; a point that no such window can predict gets one global fit


class _Smoother(NamedTuple):
    """One response's fit. The ``varying`` covariates are (X − origin)/unit, and y has no level."""

    varying: NDArray[np.bool_]
    origin: Floats
    unit: Floats
    level: float
    bandwidth: float
    rows: Rows | None = None
    window: Direct | Lattice | None = None


class LocalPolynomial(Estimator):
    """A polynomial fitted about each point by least squares, with Gaussian weights.

    Where the data are so sparse that a fit's variance could exceed twice the noise's, the bandwidth
    is doubled there until it cannot. Far from all the data, that leaves one global polynomial.

    With over 500 rows of up to three covariates, it fits at nodes a third of a bandwidth apart and
    blends those fits, in time nearly linear in the rows. That changes an estimate by a few percent
    of its standard error, and still reproduces polynomials exactly.

    Parameters
    ----------
    degree
        From 0 to 5, with at most 70 coefficients. It can attain the minimax rate for smoothness up
        to ``degree + 1``.
    bandwidth
        The kernel's standard deviation in the covariates' units: one number, or one for each. By
        default one multiple of each covariate's standard deviation, with the least leave-one-out
        error.

    Attributes
    ----------
    bandwidth_
        One for each covariate; infinite for a constant one. For a 2-D y this, ``learned_`` and
        ``diagnostics_`` are lists, with one entry for each column.
    learned_
        The data and their local fits.
    diagnostics_
        If the bandwidth was tuned, holds it as ``"bandwidth"``, in standard deviations.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

    Examples
    --------
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> LocalPolynomial(degree=2).fit(X, X[:, 0] ** 2).predict([[0.5], [1.0]]).round(6)
    array([0.25, 1.  ])
    """

    def __init__(self, degree: int = 1, bandwidth: ArrayLike | None = None) -> None:
        self.degree = degree
        self.bandwidth = bandwidth

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        arguments.whole("degree", self.degree, least=0, most=MAX_DEGREE)
        check_bandwidth(self.bandwidth)

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n of a default check."""
        return (2**10, 2**16) if dim <= 2 else (2**8, 2**12)

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 40 if dim == 1 else 12

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the data, and choose the bandwidth for ``y`` or for each of its columns."""
        super().fit(X, y)
        self.bandwidth_ = self._by_column([fit.bandwidth * fit.unit for fit in self._learned])
        return self

    def fit_response(self, X: Floats, y: Floats) -> _Smoother:
        """Choose one response's bandwidth, and prepare its local fits."""
        unit = bandwidth_units(self.bandwidth, X)
        origin = X.min(axis=0)
        points = (X - origin) / unit
        varying = points.any(axis=0)
        level = float(y.mean())
        flat = _Smoother(varying, origin, unit, level=level, bandwidth=1.0)
        if not varying.any():
            return flat

        dim, degree = int(varying.sum()), int(self.degree)
        terms = math.comb(dim + degree, degree)
        if terms > MAX_TERMS:
            raise InputError(
                f"degree {degree} in {dim} covariates has {terms} coefficients, and the limit is "
                f"{MAX_TERMS}; lower the degree, or use fewer covariates"
            )
        rows = Rows(np.ascontiguousarray(points[:, varying]), y - level, monomials(dim, degree))
        bandwidth = choose_bandwidth(rows) if self.bandwidth is None else 1.0
        return flat._replace(bandwidth=bandwidth, rows=rows, window=rows.window(bandwidth))

    def diagnose(self, learned: _Smoother, /) -> dict[str, Any]:
        """Report the bandwidth, if it was tuned."""
        tuned = self.bandwidth is None and learned.rows is not None
        return {"bandwidth": learned.bandwidth} if tuned else {}

    def predict_response(self, learned: _Smoother, X: Floats, /) -> Floats:
        """Predict each row from the narrowest window that is safe there."""
        rows, window, bandwidth = learned.rows, learned.window, learned.bandwidth
        if rows is None or window is None:
            return np.full(len(X), learned.level)
        queries = ((X - learned.origin) / learned.unit)[:, learned.varying]
        values = np.empty(len(X))
        pending = np.arange(len(X))
        while True:
            found = window.at(queries[pending])
            values[pending] = found.values
            pending = pending[~(found.variances <= MOST_VARIANCE)]
            bandwidth *= 2
            if not len(pending) or bandwidth > _WIDEST * rows.extents.max():
                break
            window = rows.window(bandwidth)
        if len(pending):
            values[pending] = _global_fit(rows, queries[pending])
        return learned.level + values


def _global_fit(rows: Rows, queries: Floats) -> Floats:
    """Predict from one polynomial, fitted to all the rows with equal weights."""

    def monomials_at(points: Floats) -> Floats:
        return rows.basis.at(2 * points / rows.extents - 1)

    coefficients = np.linalg.lstsq(monomials_at(rows.points), rows.y, rcond=1e-10)[0]
    return np.asarray(monomials_at(queries) @ coefficients)
