"""The Vecchia process on the layered norming DAG."""

import math
from dataclasses import dataclass
from typing import Any

from theorykit.core.arguments import Floats
from theorykit.core.labels import Columns
from theorykit.evidence.rate import exact
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.docstrings import with_shared_sections
from theorykit.gp.inference.ascent import Ascent
from theorykit.gp.inference.estimate import Estimate
from theorykit.gp.inference.model import Model
from theorykit.gp.inference.problem import Problem
from theorykit.gp.inference.solver import GradientSolver, Solver, fit_on_lattice
from theorykit.gp.vecchia.grid import GridModel
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.norming_dag import NormingDAG
from theorykit.gp.vecchia.response import ResponseModel


@with_shared_sections
class NormingGP(GaussianProcess):
    """Regression with the Vecchia prior of Szabó (2025), on any sites.

    Each site is conditioned on a norming set in coarser layers. An estimated ν stays at or below
    the kernel's ⌈ν⌉, for which those sets are norming.

    Parameters
    ----------
    $parameters
    $gradient_parameters
    n_parents
        By default binom(⌈ν⌉ − 1 + d, d), which is enough for the minimax rate. More bring the
        process nearer the Matérn, and predict better on real data.

    Attributes
    ----------
    $attributes
    dag_
        The `NormingDAG` of the sites.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 1025)[:, None]
    >>> y = np.sin(6 * X[:, 0]) + 0.1 * np.random.default_rng(0).standard_normal(1025)
    >>> gp = NormingGP().fit(X, y)
    >>> mean, sd = gp.predict([[0.3]], return_std=True)
    >>> bool(abs(mean[0] - np.sin(1.8)) < 3 * sd[0] < 0.05)
    True
    """

    shares_work = True

    def __init__(
        self,
        kernel: Matern | None = None,
        noise_variance: float | None = None,
        mean: str = "constant",
        tune: bool | str = True,
        *,
        n_parents: int | None = None,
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
        self.n_parents = n_parents

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        if design == "grid":
            return {1: (2**7, 2**14), 2: (2**8, 2**16)}.get(dim, (2**9, 2**15))
        return {1: (2**7, 2**14), 2: (2**11, 2**16)}.get(dim, (2**8, 2**12))

    @property
    def dag_(self) -> Any:
        """The fitted `NormingDAG`; for a 2-D y, that of its first column."""
        model = self._posteriors[0].model
        assert isinstance(model, GridModel | LatentModel)
        return model.graph

    def _largest_nu(self) -> float:
        return math.ceil(exact("nu", self._kernel().nu))

    def _solver(self) -> Solver:
        tuning = self._tuning()
        return NormingSolver(
            nu=tuning.kernel.nu,
            n_parents=self.n_parents,
            use_grid=not (tuning.needs_gradients or tuning.anisotropic),
        )


@dataclass(frozen=True, kw_only=True)
class NormingSolver(GradientSolver):
    """The latent form on a norming DAG.

    A grid has few distinct families, so that form is cheap enough to tune on directly, provided
    that ν is fixed and there is one length scale. Elsewhere the response form is tuned first.
    """

    nu: float
    n_parents: int | None
    use_grid: bool

    def model(self, sites: Floats, stretch: Floats | float) -> Model:
        """See `Solver.model`."""
        dag = NormingDAG(sites, self.nu, self.n_parents, stretch=stretch, use_grid=self.use_grid)
        return GridModel(dag) if dag.grid else ResponseModel(dag)

    def fit(self, problem: Problem, model: Model) -> list[Estimate]:
        """See `Solver.fit`."""
        if isinstance(model, GridModel):
            return fit_on_lattice(problem, model)
        return super().fit(problem, model)

    def finish(self, ascent: Ascent) -> Estimate:
        """See `GradientSolver.finish`."""
        assert isinstance(ascent.model, ResponseModel)
        return ascent.finish_on(LatentModel(ascent.model.graph), retune=True)
