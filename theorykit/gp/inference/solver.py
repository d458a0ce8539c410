"""The ways to solve: each represents the covariance by a `Model`, and fits responses with it."""

from abc import ABC, abstractmethod

from theorykit.core.arguments import Floats
from theorykit.gp.inference.ascent import Ascent, ascents
from theorykit.gp.inference.estimate import Estimate, Report
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.posterior import Posterior
from theorykit.gp.inference.problem import Problem
from theorykit.gp.inference.resolution import Resolution


class Solver(ABC):
    """A way to solve. It holds its options, such as a number of neighbours, but no data."""

    @abstractmethod
    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """Represent the prior correlation, judging nearness with the axes times ``stretch``."""

    @abstractmethod
    def fit(self, problem: Problem, model: Model) -> list[Estimate]:
        """Tune and condition each response, starting from this solver's `model` of the sites."""

    def report(self, estimate: Estimate) -> Report:
        """Return what this solver adds to the diagnostics of one of its estimates."""
        return Report(details={})


class LatticeSolver(Solver):
    """A solver whose model has no derivatives, so that it can learn only one length scale."""

    def fit(self, problem: Problem, model: Model) -> list[Estimate]:
        """See `Solver.fit`."""
        return fit_on_lattice(problem, model)


class GradientSolver(Solver):
    """A solver whose model has `Model.score`, so that it can learn ν and several length scales."""

    def fit(self, problem: Problem, model: Model) -> list[Estimate]:
        """See `Solver.fit`. Each response is tuned alone, by Fisher scoring."""
        return [self.finish(ascent) for ascent in ascents(problem, model, rebuild=self.model)]

    @abstractmethod
    def finish(self, ascent: Ascent) -> Estimate:
        """Choose the model to predict with, and return `Ascent.finish_on` it."""


def fit_on_lattice(problem: Problem, model: Model) -> list[Estimate]:
    """Tune all the responses on one lattice, where they share most factorisations."""
    likelihood = Likelihood(model, problem.H, problem.Y)
    squares = likelihood.mean_squares.tolist()
    spaces = [problem.tuning.space(problem.sites, square) for square in squares]
    optima = Resolution(model.resolving(problem.sites)).search(likelihood, spaces, problem.tol)
    posterior = Posterior(likelihood, [optimum.atoms for optimum in optima])
    return [
        Estimate(posterior, j, optimum, problem.trend, problem.tuning)
        for j, optimum in enumerate(optima)
    ]
