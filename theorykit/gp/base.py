"""Gaussian process regression, composed of a kernel, a trend, a tuning and a solver."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.labels import Columns
from theorykit.core.threads import serial_blas
from theorykit.fields.matern import Matern
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.problem import Problem
from theorykit.gp.inference.solver import GradientSolver, Solver
from theorykit.gp.inference.space import NU_RANGE
from theorykit.gp.inference.trend import Mean, Trend
from theorykit.gp.inference.tuning import EmpiricalBayes, Fixed, Hyperprior, TheoremScale, Tuning
from theorykit.gp.parameters import KernelEstimator

MAX_DRAWN = 10**9  # values
_CHUNK = 2**17  # new sites at a time


class GaussianProcess(KernelEstimator, ABC):
    """Regression with a Matérn prior.

    This class turns the shared parameters into a kernel, a `Trend` and a `Tuning`. A subclass adds
    the `Solver`. `theorykit.gp.docstrings` describes the parameters and the fitted attributes.
    """

    kernel: Matern | None

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        *,
        estimate_nu: bool = False,
        per_axis: bool = False,
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.noise_variance = noise_variance
        self.mean = mean
        self.tune = tune
        self.estimate_nu = estimate_nu
        self.per_axis = per_axis
        self.site_columns = site_columns
        self.beta = beta
        self.tol = tol

    @abstractmethod
    def _solver(self) -> Solver:
        """Check the subclass's own parameters, and return the solver that they describe."""

    def _kernel(self) -> Matern:
        return self.kernel or self.default_kernel

    def _tuning(self) -> Tuning:
        """Return the tuning that the parameters describe, once they have been checked."""
        kernel = self._kernel()
        noise = self.noise_variance
        variance = None if self.kernel is None else kernel.variance
        if self.beta is not None:  # which goes with tune="theory"
            return TheoremScale(kernel, noise, beta=float(self.beta), variance=variance)
        if self.tune == "hyperprior":
            return Hyperprior(kernel, noise, variance=variance)
        if self.tune:
            largest_nu = self._largest_nu() if self.estimate_nu else None
            return EmpiricalBayes(kernel, noise, per_axis=self.per_axis, largest_nu=largest_nu)
        return Fixed(kernel, noise)

    def _largest_nu(self) -> float:
        return max(NU_RANGE[1], self._kernel().nu)

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        _check_covariance(self.kernel, self.noise_variance)
        arguments.member("mean", self.mean, Mean)
        if self.tol is not None:
            arguments.positive("tol", self.tol)
        self._check_tune()
        solver = self._solver()
        if self._tuning().needs_gradients and not isinstance(solver, GradientSolver):
            name = type(self).__name__
            raise InputError(f"{name} learns one length scale; several need tune=False")

    def _check_tune(self) -> None:
        """Raise unless ``tune`` and the parameters that go with it describe one tuning."""
        tune = self.tune
        kernel = self._kernel()
        if tune not in (True, False, "theory", "hyperprior"):
            raise InputError(f"tune must be True, False, 'theory' or 'hyperprior', got {tune!r}")
        empirical_bayes = bool(tune) and not isinstance(tune, str)
        for name in ("estimate_nu", "per_axis"):
            if arguments.flag(name, getattr(self, name)) and not empirical_bayes:
                raise InputError(f"{name} needs tune=True, got tune={tune!r}")
        anisotropic = self.per_axis or isinstance(kernel.length_scale, tuple)
        if anisotropic and (isinstance(tune, str) or kernel.metric == "lonlat"):
            raise InputError("a length scale for each axis needs tune=True or False, and no lonlat")
        if (tune == "theory") != (self.beta is not None):
            raise InputError("beta and tune='theory' go together: give both or neither")
        if self.beta is not None and arguments.positive("beta", self.beta) > kernel.nu:
            raise InputError(f"the theorem's τₙ needs beta ≤ nu, got {self.beta} > {kernel.nu:g}")
        if not tune and self.kernel is None:
            raise InputError("tune=False keeps the kernel that you give, but kernel is None")

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 40 if dim == 1 else 12

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return None if self.beta is None else f"the scale is the theorem's τₙ for β = {self.beta}"

    def _split(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Return the sites, in the space where the kernel measures distance, and the covariates."""
        kernel = self._kernel()
        sites, covariates = self._sites_and_covariates(X, kernel.metric)
        return kernel.embed(sites), covariates

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune the prior and condition it on ``y``, or on each column of ``y`` separately."""
        X, Y = self._training_data(X, y)
        sites, covariates = self._split(X)
        tuning = self._tuning()
        solver = self._solver()
        with serial_blas():
            trend = Trend(Mean(self.mean), sites, covariates)
            H = trend.basis(sites, covariates)
            problem = Problem(sites=sites, H=H, Y=Y, trend=trend, tuning=tuning, tol=self.tol)
            estimates = solver.fit(problem, solver.model(sites, tuning.stretch(sites)))
            diagnostics = [estimate.diagnostics(solver.report(estimate)) for estimate in estimates]

        self._axes = X.shape[1] if self.site_columns is None else len(self.site_columns)
        self._trend = trend
        self._estimates = estimates
        coefficients = np.array([estimate.coefficients for estimate in estimates])
        self.kernel_ = self._by_column([estimate.kernel for estimate in estimates])
        self.noise_variance_ = self._by_column([estimate.noise_variance for estimate in estimates])
        self.mean_ = self._by_column(coefficients[:, 0])
        self.coef_ = self._by_column(coefficients[:, 1:])
        self.diagnostics_ = self._by_column(diagnostics)
        return self

    @property
    def _posteriors(self) -> list[Posterior]:
        """The distinct posteriors: one that all the responses share, or one for each."""
        check_is_fitted(self, "diagnostics_")
        return list(dict.fromkeys(estimate.posterior for estimate in self._estimates))

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the posterior mean at ``X``, and on request its standard deviation.

        The deviation is that of the noise-free function, unless ``include_noise``. It includes the
        uncertainty of the trend, and under a hyperprior that of τ.
        """
        sites, covariates = self._split(self._new_points(X))
        count = len(sites) // _CHUNK + 1
        with serial_blas():
            H = self._trend.basis(sites, covariates)
            chunks = list(zip(np.array_split(sites, count), np.array_split(H, count), strict=True))
            blocks = [
                [posterior.moments(x, h, with_variance=return_std) for x, h in chunks]
                for posterior in self._posteriors
            ]
        return self._prediction(np.block(blocks), return_std, include_noise)

    def sample_posterior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Draw the noise-free function jointly at ``X``, with shape (size, n) for each response."""
        X = self._new_points(X)
        generator = np.random.default_rng(arguments.seed(rng))
        posteriors = self._posteriors
        values_a_draw = len(X) + posteriors[0].likelihood.n
        size = arguments.whole("size", size, most=MAX_DRAWN // values_a_draw)
        sites, covariates = self._split(X)
        with serial_blas():
            H = self._trend.basis(sites, covariates)
            draws = [posterior.draws(sites, H, size, generator) for posterior in posteriors]
        return np.asarray(self._by_column(np.concatenate(draws)))

    def sample_prior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Draw the centred prior process on a graph of ``X``, with shape (size, n).

        The kernel is the fitted one, or before a fit the one given.
        """
        self.check_parameters()
        kernel = getattr(self, "kernel_", self.kernel)
        if not isinstance(kernel, Matern):
            raise InputError("sample_prior needs a kernel, or a fit to one response")
        sites, _ = self._split(X)
        size = arguments.whole("size", size, most=MAX_DRAWN // len(sites))
        generator = np.random.default_rng(arguments.seed(rng))
        stretch = np.array(kernel.taus) if self._tuning().anisotropic else 1.0
        with serial_blas():
            model = self._solver().model(sites, stretch)
            values, _ = model.prior(
                Shape(kernel.nu, kernel.taus, g=0.0), sites[:0], size, generator
            )
        return math.sqrt(kernel.variance) * values[model.site].T

    def log_marginal_likelihood(
        self, kernel: Matern | None = None, noise_variance: float | None = None
    ) -> Any:
        """Evaluate the log-likelihood on the fitted graph, by default at the fitted parameters.

        The trend is estimated afresh.
        """
        check_is_fitted(self, "diagnostics_")
        _check_covariance(kernel, noise_variance)
        if kernel is not None:
            metric = self._kernel().metric
            if kernel.metric != metric:
                raise InputError(f"kernel must have the fitted metric, {metric!r}")
            kernel.embed(np.zeros((1, self._axes)))  # raises if its length scales miss the axes
        with serial_blas():
            values = [each.log_likelihood(kernel, noise_variance) for each in self._estimates]
        return self._by_column(np.array(values))

    def summary(self) -> Any:
        """Tabulate each parameter's estimate and standard error, which is zero if it was fixed.

        The errors come from the information at the estimates. They are asymptotic, and on a fixed
        domain the variance and the length scale are poorly determined apart.
        """
        check_is_fitted(self, "diagnostics_")
        with serial_blas():
            return self._by_column([estimate.summary() for estimate in self._estimates])


def _check_covariance(kernel: Matern | None, noise_variance: float | None) -> None:
    if kernel is not None and not isinstance(kernel, Matern):
        raise InputTypeError(f"kernel must be a theorykit.Matern, got {kernel!r}")
    if noise_variance is not None:
        arguments.positive("noise_variance", noise_variance)
