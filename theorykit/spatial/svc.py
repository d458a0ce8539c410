"""Spatially varying coefficients, with a Matérn field for each."""

import math
from typing import Any, Self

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
from theorykit.gp.inference.trend import Trend
from theorykit.gp.inference.tuning import Prior
from theorykit.gp.nngp import MAX_NEIGHBOURS
from theorykit.gp.vecchia.graph import NeighbourGraph
from theorykit.gp.vecchia.response import ResponseModel

MAX_FIELDS = 50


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
        Each coefficient's field, the intercept's first.
    mean_, coef_, noise_variance_, log_likelihood_
        The fixed effects μ, and the rest of the fit.

    Examples
    --------
    >>> s, x = np.random.default_rng(0).random((2, 300))
    >>> svc = GPSVC(site_columns=[0]).fit(np.column_stack([s, x]), np.sin(4 * s) * x)
    >>> svc.predict([[np.pi / 8, 0.5]]).round(2)
    array([0.5])
    """

    def __init__(
        self, site_columns: Columns = (0, 1), nu: float = 1.5, *, metric: str = "euclidean",
        intercept: bool = True, n_neighbors: int = 30, tol: float = 0.05,
    ) -> None:  # fmt: skip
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
        graph = NeighbourGraph(sites, int(self.n_neighbors), merge=False)
        model = ResponseModel(graph, (loadings / self._scale)[np.argsort(graph.site)])
        extents = (float(np.ptp(sites, axis=0).max()) or 1.0,) * fields
        # With one field the core takes no shares, and that field's variance is s² as usual.
        prior = Prior(float(self.nu), sites.shape[1], len(X), extents, None, None, None, False,
                      fields=fields * (fields > 1))  # fmt: skip
        self._trend, self._posteriors, facts = Trend(covariates, self.intercept), [], []
        resolution = Resolution(sites)
        with serial_blas():
            for response in Y:
                likelihood = Likelihood(model, self._trend.basis(covariates), response[None])
                start = scoring.approach(likelihood, prior, prior.starts())
                kept, atom, converged = resolution.climb(likelihood, prior, start, self.tol)
                self._posteriors.append(Posterior(likelihood, [[atom]]))
                note = kept.limit_reached(atom.shape) if converged else "the search did not settle"
                facts.append({"noise_sd": math.sqrt(atom.variance * atom.shape.g), "note": note})
        results = zip(*map(self._estimates, self._posteriors), strict=True)
        self.kernels_, self.mean_, self.coef_, self.noise_variance_, self.log_likelihood_ = (
            self._by_column(list(values)) for values in results
        )
        self.diagnostics_ = self._by_column(facts)
        return self

    def _estimates(self, posterior: Posterior) -> tuple[Any, ...]:
        shape, variance, _, fit = atom = posterior.modes[0]
        kernels = [
            Matern(
                shape.nu, math.sqrt(2 * shape.nu) / tau, variance * share / scale**2, self.metric
            )
            for tau, share, scale in zip(shape.tau, shape.shares or [1], self._scale, strict=True)
        ]
        beta = self._trend.to_features @ posterior.beta(0, atom)
        return kernels, beta[0], beta[1:], variance * shape.g, fit.log_likelihood(variance)

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the mean at ``X``, fields and all, and on request its standard deviation."""
        sites, covariates, loadings = self._split(self._new_points(X))
        rows, H = np.column_stack([sites, loadings / self._scale]), self._trend.basis(covariates)
        with serial_blas():
            moments = np.block([[p.moments(rows, H, return_std)] for p in self._posteriors])
        return self._prediction(moments, return_std, include_noise)

    def predict_trend(self, X: ArrayLike) -> Floats:
        """Return the fixed effects Σ μⱼ·xⱼ alone, which do not depend on the sites in ``X``."""
        covariates = self._split(self._new_points(X))[1]
        return np.asarray(covariates @ np.transpose(self.coef_) + self.mean_)
