"""One response's fitted parameters, in the terms that users know them by."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.fields.matern import Matern
from theorykit.gp.inference import scoring
from theorykit.gp.inference.likelihood import Atom
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.space import Optimum
from theorykit.gp.inference.trend import Trend
from theorykit.gp.inference.tuning import Tuning


class Report(NamedTuple):
    """What a solver has to say of a fit: entries for ``diagnostics_``, and perhaps a caution."""

    details: dict[str, int | str]
    note: str | None = None


@dataclass(frozen=True)
class Estimate:
    """Response ``j`` of a posterior, with the optimum that its tuning found."""

    posterior: Posterior
    j: int
    optimum: Optimum
    trend: Trend
    tuning: Tuning

    @property
    def model(self) -> Model:
        """The model that predicts."""
        return self.posterior.model

    @property
    def mode(self) -> Atom:
        """The parameters; under a hyperprior, the most probable."""
        return self.optimum.mode

    @property
    def kernel(self) -> Matern:
        """The fitted kernel."""
        given = self.tuning.kernel
        shape = self.mode.shape
        variance = self.mode.variance
        if shape.tau == given.taus and variance == given.variance:
            return given  # going through τ and back could change its last digit
        scales = tuple(math.sqrt(2 * shape.nu) / tau for tau in shape.tau)
        length_scale = scales if self.tuning.anisotropic else scales[0]
        return Matern(shape.nu, length_scale=length_scale, variance=variance, metric=given.metric)

    @property
    def noise_variance(self) -> float:
        """The variance of the noise."""
        return self.tuning.noise_variance or self.mode.variance * self.mode.shape.g

    @property
    def coefficients(self) -> Floats:
        """The intercept, and then the slopes."""
        return self.trend.to_features @ self.posterior.beta(self.j, self.mode)

    def _length_scales(self) -> dict[str, float]:
        scales = self.kernel.length_scale
        if isinstance(scales, tuple):
            return {f"length_scale_{h}": scale for h, scale in enumerate(scales, start=1)}
        return {"length_scale": scales}

    def diagnostics(self, report: Report) -> dict[str, Any]:
        """Return the parameters, the solver's details, and all the notes as one."""
        shape = self.mode.shape
        space = self.optimum.space
        parameters = self._length_scales()
        parameters["variance"] = self.mode.variance
        parameters["noise_sd"] = math.sqrt(self.noise_variance)
        if space.largest_nu is not None:
            parameters["nu"] = shape.nu
        notes = [space.limit_reached(shape), self.model.note(shape), report.note]
        if not self.optimum.converged:
            notes.append(f"the search stopped after {scoring.MAX_STEPS} steps")
        return {**parameters, **report.details, "note": "; ".join(filter(None, notes)) or None}

    def log_likelihood(self, kernel: Matern | None, noise_variance: float | None) -> float:
        """Evaluate the likelihood; None stands for the fitted value."""
        if kernel is None and noise_variance is None:
            return self.mode.fit.log_likelihood(self.mode.variance)
        kernel = kernel or self.kernel
        noise_variance = noise_variance or self.noise_variance
        shape = Shape(kernel.nu, kernel.taus, g=noise_variance / kernel.variance)
        likelihood = self.posterior.likelihood.under(
            self.model
        )  # a copy, so the fit stays as it is
        likelihood.evaluate([(shape, self.j)])
        return likelihood.fits[shape, self.j].log_likelihood(kernel.variance)

    def summary(self) -> pd.DataFrame:
        """Tabulate the estimates and their standard errors."""
        mode = self.mode
        parameters = {
            "variance": mode.variance,
            **self._length_scales(),
            "noise_variance": self.noise_variance,
            "nu": mode.shape.nu,
        }
        likelihood = self.posterior.likelihood
        covariance = scoring.log_covariance(likelihood, self.j, self.optimum.space, mode)
        J = np.eye(len(covariance))  # from the logs of s², τ, g and ν to the logs of the parameters
        J[1:-2, -1] = -0.5  # a length scale is √(2ν)/τ; the row's sign does not matter
        J[-2, 0] = 1  # the noise variance is s²·g
        errors = np.sqrt(np.diagonal(J @ covariance @ J.T).clip(0)) * list(parameters.values())

        to_features = self.trend.to_features
        names = ["mean", *(f"coef_{k}" for k in range(1, len(to_features)))]
        coefficients = dict(zip(names, self.coefficients, strict=True))
        spread = mode.variance * np.diagonal(to_features @ mode.fit.beta_covariance @ to_features.T)
        table = pd.DataFrame({"estimate": parameters | coefficients})
        return table.assign(se=[*errors, *np.sqrt(spread.clip(0))])
