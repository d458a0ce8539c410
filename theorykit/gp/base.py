"""Gaussian process regression with a Matérn prior, whatever represents that prior."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.labels import Columns
from theorykit.core.threads import serial_blas
from theorykit.fields.matern import Matern
from theorykit.gp.inference import scoring
from theorykit.gp.inference.estimate import Estimate
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.resolution import Resolution
from theorykit.gp.inference.trend import Trend
from theorykit.gp.inference.tuning import G_RANGE, NU_RANGE, Prior, theorem_tau, tune
from theorykit.gp.parameters import KernelEstimator

MAX_DRAWN = 10**9  # values
_CHUNK = 2**17  # new sites at a time


class GaussianProcess(KernelEstimator, ABC):
    """Regression with a Matérn prior.

    Parameters
    ----------
    kernel
        The prior covariance. Its metric is kept, and so is its ν unless ``estimate_nu``; the
        default is 2.5.
    noise_variance
        Held fixed if given, and otherwise learned.
    mean
        ``"constant"``, ``"zero"`` or ``"linear"`` in the sites, by generalised least squares.
    tune
        How the kernel's scale is set.

        - True: length scale and variance maximise the marginal likelihood (empirical Bayes).
        - False: both are the kernel's.
        - ``"theory"``: τ is the slides' τₙ for the given ``beta``.
        - ``"hyperprior"``: τ is averaged over its posterior under a hyperprior.

        In the last two the variance is the kernel's, or with no kernel that of y, and τ is
        measured against the longest side of the sites' box.
    estimate_nu, per_axis
        Whether to learn ν too, and a length scale for each axis. Both need ``tune=True``. A
        kernel with several length scales implies the second.
    site_columns
        The columns of X that are sites, by position or name; by default all. The others enter
        the mean linearly.
    beta
        The truth's smoothness. Only for ``tune="theory"``.
    tol
        The search stops within about this much of the highest log-likelihood. By default 0.1 on
        the lattice that responses share, and at most 0.01 with gradients.

    Attributes
    ----------
    kernel_, noise_variance_
        The fitted parameters; under a hyperprior, their posterior mode.
    mean_, coef_
        The intercept; and the slopes of the covariates, then of the sites.
    """

    kernel: Matern | None
    has_gradients: ClassVar[bool] = True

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
    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        """Represent the prior correlation, judging nearness with the axes stretched."""

    def _final_model(self, model: Model, shape: Shape) -> Model:
        """Return the model to finish on, with the same rows, given estimates under the first."""
        return model

    def _facts(self, model: Model, shape: Shape) -> dict[str, Any]:
        """Return further diagnostics."""
        return {}

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 40 if dim == 1 else 12

    @property
    def _given(self) -> Matern:
        return self.kernel or self.default_kernel

    @property
    def _anisotropic(self) -> bool:
        return self.per_axis or isinstance(self._given.length_scale, tuple)

    @property
    def _largest_nu(self) -> float:
        return max(NU_RANGE[1], self._given.nu)

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        _check_given(self.kernel, self.noise_variance)
        arguments.one_of("mean", self.mean, ("constant", "zero", "linear"))
        if self.tol is not None:
            arguments.positive("tol", self.tol)
        if self.tune not in (True, False, "theory", "hyperprior"):
            raise InputError(
                f"tune must be True, False, 'theory' or 'hyperprior', got {self.tune!r}"
            )
        for name in ("estimate_nu", "per_axis"):
            if arguments.flag(name, getattr(self, name)) and self.tune not in (True,):
                raise InputError(f"{name} needs tune=True, got tune={self.tune!r}")
        if self._anisotropic and (isinstance(self.tune, str) or self._given.metric == "lonlat"):
            raise InputError("a length scale for each axis needs tune=True or False, and no lonlat")
        if self._anisotropic and self.tune and not self.has_gradients:
            raise InputError(
                f"{type(self).__name__} learns one length scale; several need tune=False"
            )
        if (self.tune == "theory") != (self.beta is not None):
            raise InputError("beta and tune='theory' go together: give both or neither")
        if self.beta is not None and arguments.positive("beta", self.beta) > (nu := self._given.nu):
            raise InputError(f"the theorem's τₙ needs beta ≤ nu, got {self.beta} > {nu:g}")
        if not self.tune and self.kernel is None:
            raise InputError("tune=False keeps the kernel that you give, but kernel is None")

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return None if self.beta is None else f"the scale is the theorem's τₙ for β = {self.beta}"

    def _split(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the sites, in Euclidean space, and the trend's features."""
        sites, covariates = self._sites_and_covariates(X, self._given.metric)
        sites = self._given.embed(sites)
        return sites, np.column_stack([covariates, sites]) if self.mean == "linear" else covariates

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune the prior and condition it on ``y``, or on each column of ``y`` separately."""
        X, Y = self._training_data(X, y)
        sites, features = self._split(X)
        self._axes = X.shape[1] if self.site_columns is None else len(self.site_columns)
        with serial_blas():
            self._trend = Trend(features, self.mean != "zero")
            self._estimates = estimates = self._infer(sites, self._trend.basis(features), Y)
            facts = [e.diagnostics(self._facts(e.posterior.model, e.mode.shape)) for e in estimates]
        coefficients = np.array([e.coefficients for e in estimates])
        self.kernel_ = self._by_column([e.kernel for e in estimates])
        self.noise_variance_ = self._by_column([e.noise_variance for e in estimates])
        self.mean_ = self._by_column(coefficients[:, 0])
        self.coef_ = self._by_column(coefficients[:, 1:])
        self.diagnostics_ = self._by_column(facts)
        return self

    def _infer(self, sites: Floats, H: Floats, Y: Floats) -> list[Estimate]:
        """Tune all the responses on one lattice if they can share it, and otherwise each alone."""
        sides = np.ptp(sites, axis=0)
        stretch = 1 / np.where(sides > 0, sides, 1) if self._anisotropic else 1.0
        if self._anisotropic and not self.tune:
            stretch = np.array(self._given.taus)
        model = self._build_model(sites, stretch)
        resolution = Resolution(model.resolving(sites))
        if not model.on_lattice or self.estimate_nu or (self._anisotropic and self.tune):
            return [self._infer_one(sites, H, y[None], model, stretch, resolution) for y in Y]
        likelihood = Likelihood(model, H, Y)
        priors = [self._prior(sites, square) for square in likelihood.mean_squares.tolist()]
        priors, atoms = resolution.tune(likelihood, priors, self.tol or 0.1)
        posterior = Posterior(likelihood, atoms)
        return [
            Estimate(posterior, j, prior, self._trend, self._given)
            for j, prior in enumerate(priors)
        ]

    def _infer_one(
        self,
        sites: Floats,
        H: Floats,
        Y: Floats,
        model: Model,
        stretch: Any,
        resolution: Resolution,
    ) -> Estimate:
        """Climb by Fisher scoring on a first model, and go on from there on the final one."""
        likelihood = Likelihood(model, H, Y)
        prior = self._prior(sites, float(likelihood.mean_squares[0]))
        tol = self.tol or min(1e-14 * len(sites) ** 2, 0.01)
        shape = scoring.approach(likelihood, prior, prior.starts())
        for _ in range(3 if self._anisotropic else 0):  # neighbours should suit the fitted metric
            shape = scoring.climb(likelihood, prior, shape, 1)[0].shape
            if np.ptp(np.log(np.array(shape.tau) / stretch)) < 0.4:
                break
            likelihood = Likelihood(self._build_model(sites, stretch := np.array(shape.tau)), H, Y)
        prior, atom, converged = resolution.climb(likelihood, prior, shape, tol)
        atoms, final = [[atom]], self._final_model(likelihood.model, atom.shape)
        changed, likelihood = final is not likelihood.model, likelihood.under(final)
        if prior.hyperprior:
            atoms, converged = [tune(likelihood, {0: prior}, self.tol or 0.1)[0]], True
        elif not final.tunable:
            atoms = [[atom._replace(fit=scoring.best_of(likelihood, prior, [atom.shape]).fit)]]
        elif changed:
            tol = self.tol or min(1e-7 * len(sites) ** 1.25, 0.1)
            prior, atoms[0][0], converged = resolution.climb(likelihood, prior, atom.shape, tol)
        form = replace(self._given, length_scale=prior.extents) if self.per_axis else self._given
        return Estimate(Posterior(likelihood, atoms), 0, prior, self._trend, form, converged)

    def _prior(self, sites: Floats, square: float) -> Prior:
        sides, nu = np.ptp(sites, axis=0), self._given.nu
        n, dim, extent = len(sites), max(int((sides > 0).sum()), 1), float(sides.max()) or 1.0
        tau = None if self.tune else self._given.taus
        if self.beta is not None:
            tau = (theorem_tau(n, nu, float(self.beta), dim) / extent,)
        variance = square if self.kernel is None else self.kernel.variance
        # Start g at a power of two near the noise's share, so that responses still share.
        share = (self.noise_variance or square / 4) / (square if self.tune else variance)
        g = 2.0 ** round(math.log2(min(max(share, G_RANGE[0]), G_RANGE[1])))
        extents = tuple(np.where(sides > 0, sides, 1).tolist()) if self._anisotropic else (extent,)
        return Prior(
            nu, dim, n, extents, tau, None if self.tune in (True,) else variance,
            self.noise_variance, self.tune == "hyperprior", g,
            self._largest_nu if self.estimate_nu else None,
        )  # fmt: skip

    @property
    def _posteriors(self) -> list[Posterior]:
        check_is_fitted(self, "diagnostics_")
        return list(dict.fromkeys(estimate.posterior for estimate in self._estimates))

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the posterior mean at ``X``, and on request its standard deviation.

        The deviation is that of the noise-free function, unless ``include_noise``. It includes the
        uncertainty of the trend, and under a hyperprior that of τ.
        """
        sites, features = self._split(self._new_points(X))
        with serial_blas():
            H, count = self._trend.basis(features), len(sites) // _CHUNK + 1
            chunks = list(zip(*(np.array_split(a, count) for a in (sites, H)), strict=True))
            moments = np.block([
                [posterior.moments(x, h, return_std) for x, h in chunks]
                for posterior in self._posteriors
            ])  # fmt: skip
        return self._prediction(moments, return_std, include_noise)

    def sample_posterior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Draw the noise-free function jointly at ``X``, with shape (size, n) for each response."""
        X, generator = self._new_points(X), np.random.default_rng(arguments.seed(rng))
        size = arguments.whole(
            "size", size, most=MAX_DRAWN // (len(X) + self._estimates[0].prior.n)
        )
        sites, features = self._split(X)
        with serial_blas():
            H = self._trend.basis(features)
            draws = [posterior.draws(sites, H, size, generator) for posterior in self._posteriors]
        return np.asarray(self._by_column(np.concatenate(draws)))

    def sample_prior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Draw the centred prior process on a graph of ``X``, with shape (size, n).

        The kernel is the fitted one, or before a fit the one given.
        """
        self.check_parameters()
        kernel = getattr(self, "kernel_", self.kernel)
        if not isinstance(kernel, Matern):
            raise InputError("sample_prior needs a kernel, or a fit to one response")
        sites = self._given.embed(self._sites_and_covariates(X, self._given.metric)[0])
        size = arguments.whole("size", size, most=MAX_DRAWN // len(sites))
        shape, generator = Shape(kernel.nu, kernel.taus, 0.0), arguments.seed(rng)
        with serial_blas():
            model = self._build_model(sites, np.array(kernel.taus) if self._anisotropic else 1.0)
            values = model.prior(shape, sites[:0], size, np.random.default_rng(generator))[0]
        return math.sqrt(kernel.variance) * values[model.site].T

    def log_marginal_likelihood(
        self, kernel: Matern | None = None, noise_variance: float | None = None
    ) -> Any:
        """Evaluate the log-likelihood on the fitted graph, by default at the fitted parameters.

        The trend is estimated afresh.
        """
        check_is_fitted(self, "diagnostics_")
        _check_given(kernel, noise_variance)
        if kernel is not None:
            if kernel.metric != self._given.metric:
                raise InputError(f"kernel must have the fitted metric, {self._given.metric!r}")
            kernel.embed(np.zeros((1, self._axes)))
        with serial_blas():
            values = [e.log_likelihood(kernel, noise_variance) for e in self._estimates]
        return self._by_column(np.array(values))

    def summary(self) -> Any:
        """Tabulate each parameter's estimate and standard error, which is zero if it was fixed.

        The errors come from the information at the estimates. They are asymptotic, and on a fixed
        domain the variance and the length scale are poorly determined apart.
        """
        check_is_fitted(self, "diagnostics_")
        with serial_blas():
            return self._by_column([estimate.summary() for estimate in self._estimates])


def _check_given(kernel: Matern | None, noise_variance: float | None) -> None:
    if kernel is not None and not isinstance(kernel, Matern):
        raise InputTypeError(f"kernel must be a theorykit.Matern, got {kernel!r}")
    if noise_variance is not None:
        arguments.positive("noise_variance", noise_variance)
