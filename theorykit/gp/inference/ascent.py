"""Tune one response with gradients: on a first model, and from there on the final one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.gp.inference import lattice, scoring
from theorykit.gp.inference.estimate import Estimate
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.problem import Problem
from theorykit.gp.inference.resolution import Resolution
from theorykit.gp.inference.space import Optimum
from theorykit.gp.inference.tuning import Hyperprior

_REBUILDS = 3  # at most, to bring a model's metric near the fitted one
_NEAR_METRIC = 0.4  # the spread over the axes of log(τ/stretch)


@dataclass(frozen=True)
class Ascent:
    """The top of one response's likelihood under a first model."""

    problem: Problem
    resolution: Resolution
    likelihood: Likelihood
    optimum: Optimum

    @property
    def model(self) -> Model:
        """The model that was climbed."""
        return self.likelihood.model

    @property
    def shape(self) -> Shape:
        """The parameters at the top."""
        return self.optimum.mode.shape

    def finish_on(self, model: Model, *, retune: bool) -> Estimate:
        """Return the estimate under a final model, which has the rows of the first.

        With ``retune`` the climb goes on under that model, and otherwise the parameters are kept.
        A hyperprior's posterior is always that of the final model.
        """
        problem = self.problem
        space = self.optimum.space
        likelihood = self.likelihood.under(model)
        if isinstance(problem.tuning, Hyperprior):
            optimum = lattice.search(likelihood, {0: space}, problem.tol)[0]
        elif retune:
            tol = problem.tol or min(1e-7 * len(problem.sites) ** 1.25, 0.1)
            optimum = self.resolution.climb(likelihood, space, self.shape, tol)
        elif model is self.model:
            optimum = self.optimum
        else:
            fit = scoring.best_of(likelihood, space, [self.shape]).fit
            optimum = self.optimum._replace(atoms=[self.optimum.mode._replace(fit=fit)])
        posterior = Posterior(likelihood, [optimum.atoms])
        return Estimate(posterior, 0, optimum, problem.trend, problem.tuning)


def ascents(
    problem: Problem, model: Model, rebuild: Callable[[Floats, Floats], Model]
) -> Iterator[Ascent]:
    """Climb each response's likelihood in turn, starting on ``model``.

    Neighbours should be near in the fitted metric. So if each axis has its own length scale,
    ``rebuild(sites, stretch)`` replaces the model while that metric is still changing.
    """
    sites = problem.sites
    tuning = problem.tuning
    resolution = Resolution(model.resolving(sites))
    tol = problem.tol or min(1e-14 * len(sites) ** 2, 0.01)
    for y in problem.Y:
        likelihood = Likelihood(model, problem.H, y[None])
        space = tuning.space(sites, float(likelihood.mean_squares[0]))
        shape = scoring.approach(likelihood, space)
        if tuning.anisotropic:
            stretch = tuning.stretch(sites)
            for _ in range(_REBUILDS):
                shape = scoring.climb(likelihood, space, shape, tol=1).mode.shape
                if np.ptp(np.log(np.array(shape.tau) / stretch)) < _NEAR_METRIC:
                    break
                stretch = np.array(shape.tau)
                likelihood = Likelihood(rebuild(sites, stretch), problem.H, y[None])
        optimum = resolution.climb(likelihood, space, shape, tol)
        yield Ascent(problem, resolution, likelihood, optimum)
