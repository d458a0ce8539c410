"""The exact Gaussian process: dense, cubic in n, and the reference for the others."""

from theorykit.core.arguments import Floats
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess
from theorykit.gp.dense import DenseModel
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.ascent import Ascent
from theorykit.gp.inference.estimate import Estimate
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.problem import Problem
from theorykit.gp.inference.solver import GradientSolver, Solver, fit_on_lattice


@with_shared_sections
class ExactGP(GaussianProcess):
    """Regression with the exact Matérn prior, on up to 15,000 distinct sites.

    Parameters
    ----------
    $parameters
    $gradient_parameters

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> ExactGP(noise_variance=1e-4).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    shares_work = True

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**5, 2**11

    def _solver(self) -> Solver:
        return DenseSolver()


class DenseSolver(GradientSolver):
    """Factor the whole covariance matrix."""

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        first, site = distinct_rows(sites)
        return DenseModel(sites[first], site)

    def fit(self, problem: Problem, model: Model) -> list[Estimate]:
        """See `Solver.fit`. Sharing factorisations saves more here than gradients do."""
        if problem.tuning.needs_gradients:
            return super().fit(problem, model)
        return fit_on_lattice(problem, model)

    def finish(self, ascent: Ascent) -> Estimate:
        """See `GradientSolver.finish`."""
        return ascent.finish_on(ascent.model, retune=False)
