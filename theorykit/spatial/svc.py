"""Spatially varying coefficients, with a Matérn field for each."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.estimator import Estimator
from theorykit.core.labels import Columns
from theorykit.core.threads import serial_blas
from theorykit.fields.matern import MAX_NU, Matern
from theorykit.gp.inference import scoring
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.resolution import Resolution
from theorykit.gp.inference.space import Domain, SearchSpace
from theorykit.gp.inference.trend import Mean, Trend
from theorykit.gp.nngp import MAX_NEIGHBOURS
from theorykit.gp.vecchia.graph import NeighbourGraph
from theorykit.gp.vecchia.response import ResponseModel

MAX_FIELDS = 50


class _Fit(NamedTuple):
    """What was learned from one response."""

    posterior: Posterior
    kernels: list[Matern]
    effects: Floats  # the intercept, and then the slopes
    noise_variance: float
    log_likelihood: float
    note: str | None


class GPSVC(Estimator):
    """y = Σ (μⱼ + ηⱼ(s))·xⱼ + noise, for independent Matérn fields ηⱼ.

    Every field's range and variance maximise a Vecchia likelihood of the responses.

    Parameters
    ----------
    site_columns
        The columns of X that are sites. The others are the covariates.
    nu, metric
        Of the fields; see `Matern`.
    intercept
        Whether a constant is a covariate too.
    n_neighbors
        Parents of each row: the nearest before it in the sites' maximin order.
    tol
        The search stops within about this much of the highest log-likelihood.

    Attributes
    ----------
    kernels_
        Each coefficient's field, the intercept's first. For a 2-D y this is a list with one entry
        for each column, as are the attributes down to ``diagnostics_``.
    mean_, coef_
        The fixed effects μ: the intercept, and the slopes.
    noise_variance_, log_likelihood_
        The variance of the noise, and the log-likelihood at the estimates.
    diagnostics_
        Holds ``"noise_sd"``, and a ``"note"`` if the search reached a limit or did not settle.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

    Examples
    --------
    >>> s, x = np.random.default_rng(0).random((2, 300))
    >>> svc = GPSVC(site_columns=[0]).fit(np.column_stack([s, x]), np.sin(4 * s) * x)
    >>> svc.predict([[np.pi / 8, 0.5]]).round(2)
    array([0.5])
    """

    def __init__(
        self,
        site_columns: Columns = (0, 1),
        nu: float = 1.5,
        *,
        metric: str = "euclidean",
        intercept: bool = True,
        n_neighbors: int = 30,
        tol: float = 0.05,
    ) -> None:
        self.site_columns = site_columns
        self.nu = nu
        self.metric = metric
        self.intercept = intercept
        self.n_neighbors = n_neighbors
        self.tol = tol

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        Matern(arguments.positive("nu", self.nu, most=MAX_NU), metric=self.metric)
        arguments.flag("intercept", self.intercept)
        arguments.whole("n_neighbors", self.n_neighbors, most=MAX_NEIGHBOURS)
        arguments.positive("tol", self.tol)

    def _split(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the sites, the covariates, and what each field multiplies."""
        sites, covariates = self._sites_and_covariates(X, self.metric)
        loadings = np.column_stack([np.ones((len(X), int(self.intercept))), covariates])
        return Matern(metric=self.metric).embed(sites), covariates, loadings

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the model for ``y``, or for each of its columns separately."""
        X, Y = self._training_data(X, y)
        sites, covariates, loadings = self._split(X)
        fields = arguments.whole("the number of coefficients", loadings.shape[1], most=MAX_FIELDS)
        self._scale = np.where(loadings.any(axis=0), np.sqrt((loadings**2).mean(axis=0)), 1)
        self._trend = Trend(Mean.CONSTANT if self.intercept else Mean.ZERO, sites, covariates)
        graph = NeighbourGraph(sites, int(self.n_neighbors), merge=False)
        model = ResponseModel(graph, (loadings / self._scale)[np.argsort(graph.site)])
        extent = float(np.ptp(sites, axis=0).max()) or 1.0
        space = SearchSpace(
            domain=Domain(n=len(X), dim=sites.shape[1], extents=(extent,) * fields),
            nu=float(self.nu),
            fields=fields if fields > 1 else 0,  # a lone field has the variance s², as in any GP
        )
        resolution = Resolution(sites)
        with serial_blas():
            H = self._trend.basis(sites, covariates)
            fits = [self._fit(Likelihood(model, H, y[None]), space, resolution) for y in Y]

        self._posteriors = [fit.posterior for fit in fits]
        self.kernels_ = self._by_column([fit.kernels for fit in fits])
        self.mean_ = self._by_column([fit.effects[0] for fit in fits])
        self.coef_ = self._by_column([fit.effects[1:] for fit in fits])
        self.noise_variance_ = self._by_column([fit.noise_variance for fit in fits])
        self.log_likelihood_ = self._by_column([fit.log_likelihood for fit in fits])
        self.diagnostics_ = self._by_column(
            [{"noise_sd": math.sqrt(fit.noise_variance), "note": fit.note} for fit in fits]
        )
        return self

    def _fit(self, likelihood: Likelihood, space: SearchSpace, resolution: Resolution) -> _Fit:
        optimum = resolution.climb(likelihood, space, scoring.approach(likelihood, space), self.tol)
        posterior = Posterior(likelihood, [optimum.atoms])
        mode = optimum.mode
        shape = mode.shape
        kernels = [
            Matern(
                shape.nu,
                length_scale=math.sqrt(2 * shape.nu) / tau,
                variance=mode.variance * share / scale**2,
                metric=self.metric,
            )
            for tau, share, scale in zip(shape.tau, shape.shares or [1], self._scale, strict=True)
        ]
        if optimum.converged:
            note = optimum.space.limit_reached(shape)
        else:
            note = "the search did not settle"
        return _Fit(
            posterior=posterior,
            kernels=kernels,
            effects=self._trend.to_features @ posterior.beta(0, mode),
            noise_variance=mode.variance * shape.g,
            log_likelihood=mode.fit.log_likelihood(mode.variance),
            note=note,
        )

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the mean at ``X``, fields and all, and on request its standard deviation."""
        sites, covariates, loadings = self._split(self._new_points(X))
        rows = np.column_stack([sites, loadings / self._scale])
        H = self._trend.basis(sites, covariates)
        with serial_blas():
            moments = [each.moments(rows, H, with_variance=return_std) for each in self._posteriors]
        return self._prediction(np.concatenate(moments, axis=1), return_std, include_noise)

    def predict_trend(self, X: ArrayLike) -> Floats:
        """Return the fixed effects Σ μⱼ·xⱼ alone, which do not depend on the sites in ``X``."""
        _, covariates, _ = self._split(self._new_points(X))
        return np.asarray(covariates @ np.transpose(self.coef_) + self.mean_)
