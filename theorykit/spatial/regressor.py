"""A trend in the covariates, plus a Vecchia field over the sites."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.estimator import Estimator, seeded
from theorykit.core.labels import Columns
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.inference.model import Shape
from theorykit.gp.nngp import NNGP
from theorykit.gp.vecchia.factor import Kriger, described
from theorykit.gp.vecchia.graph import NeighbourGraph, inverse
from theorykit.networks.data import Contrasts
from theorykit.networks.sparse_relu import SparseReLU

_PARENTS = 10  # in a contrast; each costs a pass through the network
_ROUNDS = 8  # of backfitting


def decorrelate(sites: Floats, field: GaussianProcess) -> Contrasts:
    """Return each row's error of prediction from earlier ones, under a fitted field and noise."""
    kernel = field.kernel_
    points = kernel.embed(sites) * kernel.taus
    graph, n = NeighbourGraph(points, _PARENTS, merge=False), len(sites)
    shape = Shape(kernel.nu, (1.0,), field.noise_variance_ / kernel.variance)
    rows = described(graph.points, 1.0)
    laws = Kriger(rows, rows, graph.parents, shape).all()
    coefficients = np.column_stack([np.ones(n), -laws.weights[:, 0]]) / np.sqrt(laws.variances)
    coefficients /= np.sqrt((coefficients**2).sum() / n)  # so that penalties keep their meaning
    members = inverse(graph.site)[np.column_stack([np.arange(n), graph.parents.clip(0)])]
    return Contrasts(members[graph.tree.rows], coefficients[graph.tree.rows])


class SpatialRegressor(Estimator):
    """y = f(covariates) + field(site) + noise, with f fitted in the light of the dependence.

    A `SparseReLU` trend is trained on the decorrelated (generalised least squares) loss. Any other
    is backfitted: to y less the field's prediction from the other rows. The trend is then trained
    once more without each of some folds. Their average is the estimate and their jackknife its
    variance, and the field is fitted to held-out residuals, so that it inherits no overfitting.

    Parameters
    ----------
    trend
        Any scikit-learn regressor; by default `SparseReLU`. It sees only the covariates.
    site_columns
        The columns of X that are sites, by position or name. The others are the covariates.
    field
        One of our Gaussian processes; by default an `NNGP` with estimated ν.
    n_folds
        Copies of the trend.
    random_state
        Seed of the folds, and of a trend that has none.

    Attributes
    ----------
    trends_, field_
        The copies of the trend, and the fitted field.
    pilot_
        The trend as first fitted to all the rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((400, 3))
    >>> y = np.sin(5 * X[:, 0]) + np.abs(X[:, 2] - 0.5)
    >>> model = SpatialRegressor(random_state=0).fit(X, y)
    >>> np.diff(model.predict_trend([[0, 0, 0.5], [0, 0, 0.9]])).round(1)
    array([0.4])
    """

    def __init__(
        self, trend: Any = None, site_columns: Columns = (0, 1), *,
        field: GaussianProcess | None = None, n_folds: int = 5, random_state: Any = None,
    ) -> None:  # fmt: skip
        self.trend = trend
        self.site_columns = site_columns
        self.field = field
        self.n_folds = n_folds
        self.random_state = random_state

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        if not (self.trend is None or hasattr(self.trend, "fit")):
            raise InputTypeError(f"trend must be a scikit-learn regressor, got {self.trend!r}")
        if not isinstance(self.field, GaussianProcess | None):
            raise InputTypeError(f"field must be like tk.NNGP(), got {self.field!r}")
        arguments.whole("n_folds", self.n_folds, least=2, most=100)

    def _split(self, X: Floats) -> tuple[Floats, Floats]:
        kernel = getattr(self.field, "kernel", None)
        sites, covariates = self._sites_and_covariates(X, getattr(kernel, "metric", "euclidean"))
        return sites, covariates if covariates.size else np.zeros((len(X), 1))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the trend and the field to ``y``, or to each of its columns separately."""
        X, Y = self._training_data(X, y)
        if len(X) < self.n_folds:
            raise InputError(f"n_folds={self.n_folds} needs as many rows, got n_samples={len(X)}")
        seed = int(check_random_state(self.random_state).randint(2**31))
        with serial_blas():
            self._fits = [self._fit(*self._split(X), y, seed) for y in Y]
        self.pilot_, self.trends_, self.field_, self.noise_variance_ = (
            self._by_column(list(part)) for part in zip(*self._fits, strict=True)
        )
        self.diagnostics_ = self._by_column([
            {**getattr(pilot, "diagnostics_", {}), **field.diagnostics_}
            for pilot, _, field, _ in self._fits
        ])  # fmt: skip
        return self

    def _fit(
        self, sites: Floats, X: Floats, y: Floats, seed: int
    ) -> tuple[Any, list[Any], GaussianProcess, float]:
        field = NNGP(Matern(1.0), estimate_nu=True) if self.field is None else self.field
        field = clone(field).set_params(site_columns=None)
        pilot = seeded(SparseReLU() if self.trend is None else self.trend, seed)
        first = clone(field).set_params(site_columns=range(sites.shape[1]))
        first.fit(np.column_stack([sites, X]), y)
        if network := isinstance(pilot, SparseReLU):
            pilot.fit(X, y, decorrelate(sites, first))
            first = clone(field).fit(sites, y - pilot.predict(X))
        else:
            target = _backfit(pilot, decorrelate(sites, first), X, y, X @ first.coef_[: X.shape[1]])

        def without(out: Ints) -> Any:
            kept = np.delete(np.arange(len(y)), out)
            if not network:
                return clone(pilot).fit(X[kept], target[kept])
            net = copy.copy(pilot).set_params(random_state=seed + int(out[0]))
            if isinstance(pilot.cv, list):
                net.cv = None
            return net.refit(X[kept], y[kept], decorrelate(sites[kept], first))

        folds = np.array_split(np.random.default_rng(seed).permutation(len(y)), self.n_folds)
        trends = list((thread_map if network else map)(without, folds))
        values = np.array([trend.predict(X) for trend in trends])
        levels = values.mean(axis=1) - values.mean()  # which the loss hardly determines
        residuals = y.copy()
        for out, row, level in zip(folds, values, levels, strict=True):
            residuals[out] -= row[out] - level
        field = clone(field).fit(sites, residuals)
        members = [_Levelled(*pair) for pair in zip(trends, levels - field.mean_, strict=True)]
        doubt = (self.n_folds - 1) * (values - levels[:, None]).var(axis=0).mean()
        return pilot, members, field, max(field.noise_variance_ - doubt, field.noise_variance_ / 2)

    def _moments(self, X: ArrayLike, with_field: bool, with_variance: bool) -> Floats:
        (sites, covariates), moments = self._split(self._new_points(X)), []
        for _, trends, field, _ in self._fits:
            values = np.array([trend.predict(covariates) for trend in trends])
            mean, variance = values.mean(axis=0), (len(trends) - 1) * values.var(axis=0)
            if with_field:
                local, sd = (
                    field.predict(sites, True) if with_variance else (field.predict(sites), 0)
                )
                mean, variance = mean + local - field.mean_, variance + sd**2
            elif with_variance:
                variance += field.summary().loc["mean", "se"] ** 2
            moments.append((mean, variance))
        return np.swapaxes(moments, 0, 1)

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return trend plus field, and on request the standard deviation."""
        return self._prediction(self._moments(X, True, return_std), return_std, include_noise)

    def predict_trend(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the trend alone. Its deviation includes that of its level, but not its bias."""
        return self._prediction(self._moments(X, False, return_std), return_std, False)


class _Levelled:
    """A fitted regressor, less a constant."""

    def __init__(self, model: Any, level: float) -> None:
        self.model, self.level = model, level

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.model.predict(X) - self.level)


def _backfit(trend: Any, contrasts: Contrasts, X: Floats, y: Floats, fitted: Floats) -> Floats:
    """Fit ``trend`` by damped Jacobi steps on the decorrelated loss; return its last target."""
    members, coefficients = contrasts
    diagonal = np.bincount(members.ravel(), (coefficients**2).ravel())
    field = np.zeros(len(y))
    for k in range(_ROUNDS):
        residuals = y - fitted
        residuals -= residuals.mean()
        pull = np.bincount(members.ravel(), (coefficients * contrasts(residuals)[:, None]).ravel())
        from_others = residuals - pull / diagonal
        field += (from_others - field) * (0.5 if k else 1)
        fitted = trend.fit(X, y - field).predict(X)
    return y - field
