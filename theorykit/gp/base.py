"""Gaussian process regression with a Matérn prior, whatever represents that prior."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.estimator import Estimator
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.likelihood import Likelihood, Model, Shape
from theorykit.gp.tuning import G_RANGE, Atom, Prior, theorem_tau, tune

DEFAULT_NU = 2.5
_CHUNK = 2**17  # new sites at a time


class GaussianProcess(Estimator, ABC):
    """Regression with a Matérn prior.

    Parameters
    ----------
    kernel
        The prior covariance. Its ν is always kept; the default is 2.5.
    noise_variance
        Held fixed if given, and otherwise learned.
    mean
        ``"constant"`` (estimated by generalised least squares) or ``"zero"``.
    tune
        How the kernel's scale is set.

        - True: length scale and variance maximise the marginal likelihood (empirical Bayes).
        - False: both are the kernel's.
        - ``"theory"``: τ is the slides' τₙ for the given ``beta``.
        - ``"hyperprior"``: τ is averaged over its posterior under a hyperprior.

        In the last two the variance is the kernel's, or with no kernel that of y, and τ is
        measured against the longest side of the sites' box.
    beta
        The truth's smoothness. Only for ``tune="theory"``.
    tol
        The search stops within about this much of the highest log-likelihood.

    Attributes
    ----------
    kernel_, noise_variance_, mean_
        The fitted parameters; under a hyperprior, their posterior mode.
    """

    shares_work = True

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        *,
        beta: float | None = None,
        tol: float = 0.1,
    ) -> None:
        self.kernel = kernel
        self.noise_variance = noise_variance
        self.mean = mean
        self.tune = tune
        self.beta = beta
        self.tol = tol

    @abstractmethod
    def _build_model(self, X: Floats, nu: float) -> Model:
        """Represent the prior correlation at the sites."""

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 40 if dim == 1 else 12

    @property
    def _nu(self) -> float:
        return DEFAULT_NU if self.kernel is None else self.kernel.nu

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        _check_given(self.kernel, self.noise_variance)
        arguments.one_of("mean", self.mean, ("constant", "zero"))
        arguments.positive("tol", self.tol)
        if self.tune not in (True, False, "theory", "hyperprior"):
            raise ValueError(
                f"tune must be True, False, 'theory' or 'hyperprior', got {self.tune!r}"
            )
        if (self.tune == "theory") != (self.beta is not None):
            raise ValueError("beta and tune='theory' go together: give both or neither")
        if self.beta is not None and arguments.positive("beta", self.beta) > self._nu:
            raise ValueError(f"the theorem's τₙ needs beta ≤ nu, got {self.beta} > {self._nu:g}")
        if not self.tune and self.kernel is None:
            raise ValueError("tune=False keeps the kernel that you give, but kernel is None")

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return None if self.beta is None else f"the scale is the theorem's τₙ for β = {self.beta}"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune the prior and condition it on ``y``, or on each column of ``y`` separately."""
        X, Y = self._training_data(X, y)
        self._data = X.copy(), Y
        with serial_blas():
            likelihood = Likelihood(self._build_model(X, self._nu), Y, self.mean == "constant")
            priors = self._priors(X, likelihood.mean_squares)
            atoms = tune(likelihood, priors, self.tol)
            self._condition(likelihood, atoms)
        self._modes = [max(mixture, key=lambda atom: atom.weight) for mixture in atoms]
        kernels = [
            Matern.from_tau(self._nu, a.shape[0], a.variance) if self.tune else self.kernel
            for a in self._modes
        ]
        noises = [self.noise_variance or a.variance * a.shape[1] for a in self._modes]
        self.kernel_, self.noise_variance_ = self._by_column(kernels), self._by_column(noises)
        self.mean_ = self._by_column(likelihood.centres + [a.fit.mean for a in self._modes])
        self.diagnostics_ = self._by_column([
            {"length_scale": math.sqrt(2 * self._nu) / a.shape[0], "variance": a.variance,
             "noise_sd": math.sqrt(noise), "note": prior.limit_reached(a.shape)}
            for a, noise, prior in zip(self._modes, noises, priors, strict=True)
        ])  # fmt: skip
        return self

    def _priors(self, X: Floats, mean_squares: Floats) -> list[Prior]:
        sides = np.ptp(X, axis=0)
        n, dim, extent = len(X), max(int((sides > 0).sum()), 1), float(sides.max()) or 1.0
        tau = None if self.tune or self.kernel is None else self.kernel.tau
        if self.beta is not None:
            tau = theorem_tau(n, self._nu, float(self.beta), dim) / extent
        priors = []
        for square in mean_squares.tolist():
            variance = square if self.kernel is None else self.kernel.variance
            # Start g at a power of two near the noise's share, so that responses still share.
            share = (self.noise_variance or square / 4) / (square if self.tune else variance)
            g = 2.0 ** round(math.log2(min(max(share, G_RANGE[0]), G_RANGE[1])))
            priors.append(
                Prior(self._nu, dim, n, extent, tau, None if self.tune in (True,) else variance,
                      self.noise_variance, self.tune == "hyperprior", g)
            )  # fmt: skip
        return priors

    def _condition(self, likelihood: Likelihood, atoms: list[list[Atom]]) -> None:
        """Solve for the posterior mean, once for each shape that some response uses."""
        users: dict[Shape, list[tuple[int, Atom]]] = {}
        for j, mixture in enumerate(atoms):
            for atom in mixture:
                users.setdefault(atom.shape, []).append((j, atom))

        def solve(shape: Shape) -> tuple[Shape, list[tuple[int, Atom]], Floats]:
            Z = likelihood.columns(j for j, _ in users[shape])
            Z[:, 1:] -= [atom.fit.mean for _, atom in users[shape]]
            return shape, users[shape], likelihood.model.coefficients(*shape, Z)

        worthwhile = likelihood.model.cost > 1e-3
        self._posteriors = list(thread_map(solve, sorted(users), worthwhile=worthwhile))
        self._likelihood = likelihood
        likelihood.fits.clear()

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the posterior mean at ``X``, and on request its standard deviation.

        The deviation is that of the noise-free function, unless ``include_noise``. It includes the
        uncertainty of a constant mean, and under a hyperprior that of τ.
        """
        X = self._new_points(X)
        with serial_blas():
            chunks = np.array_split(X, len(X) // _CHUNK + 1)
            mean, variance = np.concatenate([self._moments(x, return_std) for x in chunks], axis=2)
        mean = self._by_column(mean + self._likelihood.centres[:, None]).T
        if not return_std:
            return mean
        noise = np.reshape(self.noise_variance_, (-1, 1)) * include_noise
        return mean, np.sqrt(self._by_column(variance + noise).T)

    def _moments(self, X: Floats, with_variance: bool) -> Floats:
        """Return the mean and variance of each response's mixture, by Welford's updates."""
        predictor = self._likelihood.model.predictor(X)
        moments = np.zeros((2, len(self._modes), len(X)))
        (mean, variance), mass = moments, np.zeros(len(self._modes))
        for (tau, g), users, coefficients in self._posteriors:
            of_ones, *means = predictor.mean(tau, coefficients).T
            if with_variance:
                spread = predictor.variance(tau, g)
                if self._likelihood.constant_mean:
                    spread += (1 - of_ones) ** 2 / users[0][1].fit.information
            for (j, atom), centred in zip(users, means, strict=True):
                gap = centred + atom.fit.mean - mean[j]
                mass[j] += atom.weight
                mean[j] += gap * (atom.weight / mass[j])
                if with_variance:
                    between = gap**2 * (1 - atom.weight / mass[j])
                    variance[j] += atom.weight * (atom.variance * spread + between)
        return moments

    def log_marginal_likelihood(
        self, kernel: Matern | None = None, noise_variance: float | None = None
    ) -> Any:
        """Evaluate the log-likelihood of the training data, by default at the fitted parameters.

        A constant mean is estimated afresh.
        """
        check_is_fitted(self, "diagnostics_")
        _check_given(kernel, noise_variance)
        likelihood, values = self._likelihood, []
        if kernel is not None and kernel.nu != likelihood.model.nu:
            X, Y = self._data
            likelihood = Likelihood(self._build_model(X, kernel.nu), Y, likelihood.constant_mean)
        for j, mode in enumerate(self._modes):
            tau, variance = (
                (kernel.tau, kernel.variance) if kernel else (mode.shape[0], mode.variance)
            )
            g = (noise_variance or mode.variance * mode.shape[1]) / variance
            values.append((((tau, g), j), variance))
        with serial_blas():
            likelihood.evaluate(key for key, _ in values)
        return self._by_column(np.array([likelihood.fits[k].log_likelihood(v) for k, v in values]))


def _check_given(kernel: Matern | None, noise_variance: float | None) -> None:
    if kernel is not None and not isinstance(kernel, Matern):
        raise TypeError(f"kernel must be a theorykit.Matern, got {kernel!r}")
    if noise_variance is not None:
        arguments.positive("noise_variance", noise_variance)
