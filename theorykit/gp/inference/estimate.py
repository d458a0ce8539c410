"""One response's fitted parameters, in the terms that users know them by."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.fields.matern import Matern
from theorykit.gp.inference import scoring
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.trend import Trend
from theorykit.gp.inference.tuning import Atom, Prior


@dataclass(frozen=True)
class Estimate:
    """Response ``j`` of a posterior. ``form`` is the kernel as given, or if learned its pattern."""

    posterior: Posterior
    j: int
    prior: Prior
    trend: Trend
    form: Matern
    converged: bool = True

    @property
    def mode(self) -> Atom:
        """The parameters; under a hyperprior, the most probable."""
        return self.posterior.modes[self.j]

    @property
    def kernel(self) -> Matern:
        """The fitted kernel."""
        shape, variance = self.mode[:2]
        if (shape.tau, variance) == (self.form.taus, self.form.variance):
            return self.form
        scales = tuple(math.sqrt(2 * shape.nu) / tau for tau in shape.tau)
        scale = scales if isinstance(self.form.length_scale, tuple) else scales[0]
        return Matern(shape.nu, scale, variance, self.form.metric)

    @property
    def noise_variance(self) -> float:
        """The variance of the noise."""
        return self.prior.noise or self.mode.variance * self.mode.shape.g

    @property
    def coefficients(self) -> Floats:
        """The intercept, and then the slopes."""
        return self.trend.to_features @ self.posterior.beta(self.j, self.mode)

    def _length_scales(self) -> dict[str, float]:
        if isinstance(scales := self.kernel.length_scale, tuple):
            return {f"length_scale_{h + 1}": scale for h, scale in enumerate(scales)}
        return {"length_scale": scales}

    def diagnostics(self, facts: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters, an estimator's own ``facts``, and all the notes as one."""
        shape, facts = self.mode.shape, dict(facts)
        notes = [
            self.prior.limit_reached(shape),
            self.posterior.model.note(shape),
            facts.pop("note", None),
            None if self.converged else f"the search stopped after {scoring.MAX_STEPS} steps",
        ]
        return {
            **self._length_scales(),
            "variance": self.mode.variance,
            "noise_sd": math.sqrt(self.noise_variance),
            **({"nu": shape.nu} if self.prior.largest_nu else {}),
            **facts,
            "note": "; ".join(filter(None, notes)) or None,
        }

    def log_likelihood(self, kernel: Matern | None, noise_variance: float | None) -> float:
        """Evaluate the likelihood; None stands for the fitted value."""
        if kernel is None and noise_variance is None:
            return self.mode.fit.log_likelihood(self.mode.variance)
        kernel = kernel or self.kernel
        g = (noise_variance or self.noise_variance) / kernel.variance
        request = Shape(kernel.nu, kernel.taus, g), self.j
        likelihood = self.posterior.likelihood.under(self.posterior.model)  # remembers nothing
        likelihood.evaluate([request])
        return likelihood.fits[request].log_likelihood(kernel.variance)

    def summary(self) -> pd.DataFrame:
        """Tabulate the estimates and their standard errors."""
        mode, to_features = self.mode, self.trend.to_features
        estimates = {
            "variance": mode.variance,
            **self._length_scales(),
            "noise_variance": self.noise_variance,
            "nu": mode.shape.nu,
        }
        covariance = scoring.log_covariance(self.posterior.likelihood, self.j, self.prior, mode)
        J = np.eye(len(covariance))  # from the logs of s², τ, g and ν to the logs of these
        J[1:-2, -1], J[-2, 0] = -0.5, 1
        errors = np.sqrt(np.diagonal(J @ covariance @ J.T).clip(0)) * list(estimates.values())
        names = ["mean", *(f"coef_{k}" for k in range(1, len(to_features)))]
        estimates |= dict(zip(names, self.coefficients, strict=True))
        spread = mode.variance * np.diagonal(to_features @ mode.fit.beta_covariance @ to_features.T)
        return pd.DataFrame({"estimate": estimates}).assign(se=[*errors, *np.sqrt(spread.clip(0))])
