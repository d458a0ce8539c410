"""The Vecchia process on the layered norming DAG."""

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.gp._fronts import column_products
from theorykit.gp.base import GaussianProcess
from theorykit.gp.elimination import Elimination
from theorykit.gp.graph import join
from theorykit.gp.norming_dag import NormingDAG


class NormingGP(GaussianProcess):
    """Regression with the slides' Vecchia prior, on a grid in one to three dimensions.

    Each site is conditioned on a norming set of binom(⌈ν⌉ − 1 + d, d) sites in coarser layers. The
    grid may have any size, box, spacing and row order, repeated sites, and up to half its sites
    missing. Takes the parameters of `GaussianProcess`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 1025)[:, None]
    >>> y = np.sin(6 * X[:, 0]) + 0.1 * np.random.default_rng(0).standard_normal(1025)
    >>> gp = NormingGP().fit(X, y)
    >>> mean, sd = gp.predict([[0.3]], return_std=True)
    >>> bool(abs(mean[0] - np.sin(1.8)) < 3 * sd[0] < 0.05)
    True
    """

    needs_grid = True

    def default_range(self, dim: int) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return {1: (2**7, 2**14), 2: (2**8, 2**16)}.get(dim, (2**9, 2**15))

    @property
    def dag_(self) -> NormingDAG:
        """The fitted graph."""
        model = self._likelihood.model
        assert isinstance(model, NormingModel)
        return model.dag

    def _build_model(self, X: Floats, nu: float) -> "NormingModel":
        return NormingModel(X, nu)


class NormingModel:
    """The Vecchia correlation at the nodes of the DAG, with rows in the order of elimination."""

    def __init__(self, X: Floats, nu: float) -> None:
        self.nu, self.dag = nu, NormingDAG(X, nu)
        self.elimination = Elimination(self.dag.families, self.dag.cells())
        self.site = self.elimination.position[self.dag.nodes_at(X)]
        self.counts = np.bincount(self.site, minlength=len(self.dag.points)).astype(float)
        self.cost = 1e-8 * self.elimination.entries
        self._conditionals: dict[float, tuple[Floats, Floats]] = {}

    def _system(
        self, tau: float, g: float, Z: Floats
    ) -> tuple[tuple[Floats, Floats], Floats, Floats]:
        if tau not in self._conditionals:
            self._conditionals[tau] = self.dag.families.conditionals(tau)
        return self._conditionals[tau], self.counts / g, Z * (self.counts / g)[:, None]

    def forms(self, tau: float, g: float, Z: Floats) -> tuple[float, Floats, Floats]:
        """See `Model.forms`. With P = counts/g, K⁻¹ = P − PΣP."""
        conditionals, precision, B = self._system(tau, g, Z)
        total = column_products(B, Z)
        logdet = self.elimination.whiten(conditionals, precision, B)
        squares, crosses = total - column_products(B, B)
        return logdet, squares, crosses

    def coefficients(self, tau: float, g: float, Z: Floats) -> Floats:
        """Return the posterior means at the nodes."""
        return self.elimination.means(*self._system(tau, g, Z))

    def predictor(self, X: Floats) -> "NormingPredictor":
        """See `Model.predictor`."""
        return NormingPredictor(self, X)


class NormingPredictor:
    """New sites: nodes of the graph where they lie on the grid, and otherwise new leaves."""

    def __init__(self, model: NormingModel, X: Floats) -> None:
        self.model, self.nodes = model, model.dag.nodes_at(X)
        self.off_grid = self.nodes < 0
        self.leaves = model.dag.attach(X[self.off_grid]) if self.off_grid.any() else None
        self._tau = np.nan

    def _kriging(self, tau: float) -> tuple[Floats, Floats]:
        if tau != self._tau and self.leaves:  # shapes arrive sorted by τ
            self._tau, self._solved = tau, self.leaves.conditionals(tau, 1e-8, floor=1e-8)
        return self._solved

    def mean(self, tau: float, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        position = self.model.elimination.position
        means = coefficients[position[self.nodes]]
        if self.leaves:
            weights = self._kriging(tau)[0][self.leaves.shape]
            terms = zip(weights.T, position[self.leaves.parents].T, strict=True)
            means[self.off_grid] = sum(w[:, None] * coefficients[rows] for w, rows in terms)
        return means

    def variance(self, tau: float, g: float) -> Floats:
        """See `Predictor.variance`."""
        model, dag, nodes = self.model, self.model.dag, self.nodes.copy()
        families, cells, n = dag.families, dag.cells(), len(dag.points)
        if self.leaves:
            families = join([families, self.leaves])
            cells = np.append(cells, cells[self.leaves.parents[:, 0]])
            nodes[self.off_grid] = np.arange(n, len(cells))
        elimination = Elimination(families, cells)
        precision = np.zeros(len(cells))
        precision[elimination.position[:n]] = model.counts[model.elimination.position] / g
        variances = elimination.variances(families.conditionals(tau, 1e-8, floor=1e-8), precision)
        return variances[elimination.position[nodes]]
