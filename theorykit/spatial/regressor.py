"""A trend in the covariates, plus a Vecchia field over the sites."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.estimator import Estimator, RandomState, seeded
from theorykit.core.labels import Columns
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.nngp import NNGP
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.spatial.decorrelation import backfit, decorrelate


class _Levelled:
    """A fitted regressor, less a constant."""

    def __init__(self, model: Any, level: float) -> None:
        self.model = model
        self.level = level

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.model.predict(X) - self.level)


class _Fit(NamedTuple):
    """What was learned from one response."""

    pilot: Any
    trends: list[_Levelled]
    field: GaussianProcess
    noise_variance: float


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
        The copies of the trend, and the fitted field. For a 2-D y these are lists with one entry
        for each column, as are the next three.
    pilot_
        The trend as first fitted to all the rows.
    noise_variance_
        The field's noise variance, less the part that is the trend's own error.
    diagnostics_
        Those of the pilot and of the field, in one dict.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((400, 3))
    >>> y = np.sin(5 * X[:, 0]) + np.abs(X[:, 2] - 0.5)
    >>> model = SpatialRegressor(random_state=0).fit(X, y)
    >>> np.diff(model.predict_trend([[0, 0, 0.5], [0, 0, 0.9]])).round(1)
    array([0.4])
    """

    def __init__(
        self,
        trend: Any = None,
        site_columns: Columns = (0, 1),
        *,
        field: GaussianProcess | None = None,
        n_folds: int = 5,
        random_state: RandomState = None,
    ) -> None:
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
        """Return the sites and the covariates; if there are none, a constant stands in."""
        kernel = getattr(self.field, "kernel", None)
        sites, covariates = self._sites_and_covariates(X, getattr(kernel, "metric", "euclidean"))
        if not covariates.size:
            covariates = np.zeros((len(X), 1))
        return sites, covariates

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the trend and the field to ``y``, or to each of its columns separately."""
        X, Y = self._training_data(X, y)
        if len(X) < self.n_folds:
            raise InputError(f"n_folds={self.n_folds} needs as many rows, got n_samples={len(X)}")
        seed = int(check_random_state(self.random_state).randint(2**31))
        sites, covariates = self._split(X)
        with serial_blas():
            fits = [self._fit(sites, covariates, response, seed) for response in Y]
        self._fits = fits
        self.pilot_ = self._by_column([fit.pilot for fit in fits])
        self.trends_ = self._by_column([fit.trends for fit in fits])
        self.field_ = self._by_column([fit.field for fit in fits])
        self.noise_variance_ = self._by_column([fit.noise_variance for fit in fits])
        self.diagnostics_ = self._by_column(
            [{**getattr(fit.pilot, "diagnostics_", {}), **fit.field.diagnostics_} for fit in fits]
        )
        return self

    def _new_field(self, site_columns: Columns | None = None) -> GaussianProcess:
        """Return an unfitted copy of the field."""
        field = NNGP(Matern(1.0), estimate_nu=True) if self.field is None else self.field
        fresh: GaussianProcess = clone(field)
        return fresh.set_params(site_columns=site_columns)

    def _fit(self, sites: Floats, X: Floats, y: Floats, seed: int) -> _Fit:
        pilot = seeded(SparseReLU() if self.trend is None else self.trend, seed)
        folds = np.array_split(np.random.default_rng(seed).permutation(len(y)), self.n_folds)
        trends = self._fit_trends(pilot, sites, X, y, folds, seed)

        values = np.array([trend.predict(X) for trend in trends])
        levels = values.mean(axis=1) - values.mean()  # which the loss hardly determines
        residuals = y.copy()
        for held_out, row, level in zip(folds, values, levels, strict=True):
            residuals[held_out] -= row[held_out] - level
        field = self._new_field().fit(sites, residuals)
        levelled = [
            _Levelled(trend, level - field.mean_)
            for trend, level in zip(trends, levels, strict=True)
        ]

        # The residuals hold the trend's own error, which the jackknife estimates.
        jackknife = (self.n_folds - 1) * (values - levels[:, None]).var(axis=0).mean()
        noise_variance = max(field.noise_variance_ - jackknife, field.noise_variance_ / 2)
        return _Fit(pilot, levelled, field, noise_variance)

    def _fit_trends(
        self, pilot: Any, sites: Floats, X: Floats, y: Floats, folds: list[Ints], seed: int
    ) -> list[Any]:
        """Fit the pilot to all the rows, and return a copy that was fitted without each fold."""
        linear = self._new_field(range(sites.shape[1])).fit(np.column_stack([sites, X]), y)
        contrasts = decorrelate(sites, linear)
        rests = [np.delete(np.arange(len(y)), fold) for fold in folds]
        if not isinstance(pilot, SparseReLU):
            target = backfit(pilot, contrasts, X, y, start=X @ linear.coef_[: X.shape[1]])
            return [clone(pilot).fit(X[rest], target[rest]) for rest in rests]

        pilot.fit(X, y, contrasts)
        field = self._new_field().fit(sites, y - pilot.predict(X))

        def retrained(k: int) -> Any:
            network = copy.copy(pilot).set_params(random_state=seed + int(folds[k][0]))
            if isinstance(pilot.cv, list):  # those splits number all the rows
                network.cv = None
            rest = rests[k]
            return network.refit(X[rest], y[rest], decorrelate(sites[rest], field))

        return list(thread_map(retrained, range(len(folds))))

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return trend plus field, and on request the standard deviation."""
        sites, covariates = self._split(self._new_points(X))
        moments = []
        for fit in self._fits:
            mean, variance = _jackknife(fit.trends, covariates)
            if return_std:
                local, sd = fit.field.predict(sites, return_std=True)
                variance += sd**2
            else:
                local = fit.field.predict(sites)
            moments.append((mean + local - fit.field.mean_, variance))
        return self._prediction(np.swapaxes(moments, 0, 1), return_std, include_noise)

    def predict_trend(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the trend alone. Its deviation includes that of its level, but not its bias."""
        _, covariates = self._split(self._new_points(X))
        moments = []
        for fit in self._fits:
            mean, variance = _jackknife(fit.trends, covariates)
            if return_std:
                variance += fit.field.summary().loc["mean", "se"] ** 2
            moments.append((mean, variance))
        return self._prediction(np.swapaxes(moments, 0, 1), return_std, include_noise=False)


def _jackknife(trends: list[_Levelled], X: Floats) -> tuple[Floats, Floats]:
    """Return the average of the trends' predictions, and its jackknife variance."""
    values = np.array([trend.predict(X) for trend in trends])
    return values.mean(axis=0), (len(trends) - 1) * values.var(axis=0)
