"""Computation-aware Gaussian processes: conjugate gradients and Lanczos."""

from dataclasses import dataclass

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.labels import Columns
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.ascent import Ascent
from theorykit.gp.inference.estimate import Estimate, Report
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.solver import GradientSolver, Solver
from theorykit.gp.scalable.krylov import KrylovModel, Method
from theorykit.gp.vecchia.graph import NeighbourGraph
from theorykit.gp.vecchia.response import ResponseModel

MAX_ITERATIONS = 5000
_NEIGHBOURS = 30  # in the likelihood that tunes


@with_shared_sections
class IterativeGP(GaussianProcess):
    """The exact model, solved by a few matrix products; its variance holds what they miss.

    Parameters are learned on a Vecchia likelihood with 30 neighbours, which also gives
    `log_marginal_likelihood` its determinant. It solves for one kernel, so it takes no hyperprior.

    Parameters
    ----------
    $parameters
    $gradient_parameters
    n_iter
        Directions, besides the trend's. By default until ``rtol``, or with Lanczos 4√n. The rate
        needs about n^(d/(2β + d)).
    method
        ``"cg"``, conjugate gradients; or ``"lanczos"``, the leading eigenvectors as found in twice
        as many steps from a random start.
    rtol
        The residual at which conjugate gradients stop, relative to y.

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> gp = IterativeGP(Matern(1.5, 0.3), 1e-3, tune=False).fit(X, np.sin(6 * X[:, 0]))
    >>> gp.predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        n_iter: int | None = None,
        *,
        method: str = "cg",
        rtol: float = 1e-3,
        estimate_nu: bool = False,
        per_axis: bool = False,
        site_columns: Columns | None = None,
        beta: float | None = None,
        tol: float | None = None,
    ) -> None:
        super().__init__(
            kernel=kernel,
            noise_variance=noise_variance,
            mean=mean,
            tune=tune,
            estimate_nu=estimate_nu,
            per_axis=per_axis,
            site_columns=site_columns,
            beta=beta,
            tol=tol,
        )
        self.n_iter = n_iter
        self.method = method
        self.rtol = rtol

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**12

    def _solver(self) -> Solver:
        method = arguments.member("method", self.method, Method)
        rtol = arguments.positive("rtol", self.rtol, most=0.5)
        n_iter = self.n_iter
        if n_iter is not None:
            n_iter = arguments.whole("n_iter", n_iter, most=MAX_ITERATIONS)
        if self.tune == "hyperprior":
            raise InputError("IterativeGP solves for one kernel, so tune cannot be 'hyperprior'")
        return IterativeSolver(method=method, n_iter=n_iter, rtol=rtol)


@dataclass(frozen=True, kw_only=True)
class IterativeSolver(GradientSolver):
    """Tune on a Vecchia likelihood, and then iterate on the exact covariance."""

    method: Method
    n_iter: int | None
    rtol: float

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        return ResponseModel(NeighbourGraph(sites, _NEIGHBOURS, stretch=stretch))

    def finish(self, ascent: Ascent) -> Estimate:
        """See `GradientSolver.finish`."""
        assert isinstance(ascent.model, ResponseModel)
        model = KrylovModel(ascent.model, self.method, n_iter=self.n_iter, rtol=self.rtol)
        return ascent.finish_on(model, retune=False)

    def report(self, estimate: Estimate) -> Report:
        """See `Solver.report`."""
        assert isinstance(estimate.model, KrylovModel)
        return Report({"iterations": len(estimate.model.S)})
