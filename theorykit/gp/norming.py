"""The Vecchia process on the layered norming DAG."""

import math
from typing import Any

from theorykit.core.arguments import Floats
from theorykit.core.labels import Columns
from theorykit.evidence.rate import exact
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.vecchia.grid import GridModel
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.norming_dag import NormingDAG
from theorykit.gp.vecchia.response import ResponseModel


class NormingGP(GaussianProcess):
    """Regression with the slides' Vecchia prior, on any sites.

    Each site is conditioned on a norming set in coarser layers. Takes the parameters of
    `GaussianProcess`; an estimated ν stays at or below the kernel's ⌈ν⌉, for which those sets are
    norming.

    Parameters
    ----------
    n_parents
        By default binom(⌈ν⌉ − 1 + d, d), which is enough for the minimax rate. More bring the
        process nearer the Matérn, and predict better on real data.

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
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, *, n_parents: int | None = None,
        estimate_nu: bool = False, per_axis: bool = False,
        site_columns: Columns | None = None, beta: float | None = None,
        tol: float | None = None,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, estimate_nu=estimate_nu, per_axis=per_axis,
            site_columns=site_columns, beta=beta, tol=tol,
        )  # fmt: skip
        self.n_parents = n_parents

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        if design == "grid":
            return {1: (2**7, 2**14), 2: (2**8, 2**16)}.get(dim, (2**9, 2**15))
        return {1: (2**7, 2**14), 2: (2**11, 2**16)}.get(dim, (2**8, 2**12))

    @property
    def dag_(self) -> Any:
        """The fitted `NormingDAG`; for a 2-D y, that of its first column."""
        return vars(self._posteriors[0].model)["graph"]

    @property
    def _largest_nu(self) -> float:
        return math.ceil(exact("nu", self._given.nu))

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        plain = not (self.estimate_nu or self._anisotropic)
        dag = NormingDAG(sites, self._given.nu, self.n_parents, stretch=stretch, use_grid=plain)
        return GridModel(dag) if dag.grid else ResponseModel(dag)

    def _final_model(self, model: Model, shape: Shape) -> Model:
        assert isinstance(model, ResponseModel)
        return LatentModel(model.graph)
