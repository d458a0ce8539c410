"""The latent Vecchia process on a grid's norming DAG, exact however fine the grid is."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.gp.inference.model import Model, Score, Shape
from theorykit.gp.vecchia._fronts import column_products
from theorykit.gp.vecchia.elimination import Elimination, Laws
from theorykit.gp.vecchia.factor import Conditionals, simulate
from theorykit.gp.vecchia.families import Families, join
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.norming_dag import NormingDAG


class GridModel(Model):
    """Each distinct family is solved once. Rows are in the order of elimination."""

    def __init__(self, graph: NormingDAG) -> None:
        assert graph.grid
        self.graph = graph
        self.dag = graph.grid
        self.elimination = Elimination.of_families(self.dag.families, self.dag.cells())
        self.site = self.elimination.position[graph.site]
        self.counts = graph.counts[self.elimination.order]
        self.cost = 1e-8 * self.elimination.entries
        self._laws: dict[float, Laws] = {}

    @cached_property
    def _general(self) -> LatentModel:
        """The same process, for derivatives and for kernels that the families were not made for."""
        return LatentModel(self.graph)

    def _system(self, shape: Shape, Z: Floats) -> tuple[Laws, Floats, Floats]:
        """Return the laws, the precision and the right-hand sides that `Elimination` takes."""
        (tau,) = shape.tau
        precision = self.counts / shape.g
        if tau not in self._laws:
            self._laws[tau] = self.dag.families.conditionals(tau)
        return self._laws[tau], precision, Z * precision[:, None]

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`. With P = counts/g, K⁻¹ = P − PΣP."""
        if shape.nu != self.dag.nu or len(shape.tau) > 1:
            return self._general.forms(shape, Z[self.elimination.position], p)
        laws, precision, B = self._system(shape, Z)
        total = column_products(B, Z, p)
        return self.elimination.whiten(laws, precision, B), total - column_products(B, B, p)

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`."""
        return self._general.score(shape, slots, Z[self.elimination.position], mix)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the posterior means at the nodes."""
        laws, precision, B = self._system(shape, Z)
        return self.elimination.means(laws, precision, B)

    def predictor(self, X: Floats) -> "GridPredictor":
        """See `Model.predictor`."""
        return GridPredictor(self, X)

    def prior(self, shape: Shape, X: Floats, size: int, rng: Any) -> tuple[Floats, Floats]:
        """See `Model.prior`."""
        families, nodes = GridPredictor(self, X).joined()
        weights, variances = (a[families.shape, None] for a in _solve(families, shape))
        laws = Conditionals(weights, variances, information=np.empty(0), repaired=0)
        values = simulate(laws, families.parents, np.empty((0, size)), rng)
        return values[self.elimination.order], values[nodes]


def _solve(families: Families, shape: Shape) -> Laws:
    """Solve the families to the accuracy that predictions and draws need."""
    return families.conditionals(shape.tau[0], tolerance=1e-8, floor=1e-8)


class GridPredictor:
    """New sites: nodes of the graph where they lie on the grid, and otherwise new leaves."""

    def __init__(self, model: GridModel, X: Floats) -> None:
        self.model = model
        self.nodes = model.dag.nodes_at(X)
        self.off_grid = self.nodes < 0
        self.leaves = model.dag.attach(X[self.off_grid]) if self.off_grid.any() else None
        self._tau: tuple[float, ...] = ()

    def joined(self) -> tuple[Families, Ints]:
        """Return the families of the nodes and then the leaves, and each new site's row there."""
        dag = self.model.dag
        nodes = self.nodes.copy()
        nodes[self.off_grid] = len(dag.points) + np.arange(self.off_grid.sum())
        families = join([dag.families, self.leaves]) if self.leaves else dag.families
        return families, nodes

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        position = self.model.elimination.position
        means = coefficients[position[self.nodes]]
        if self.leaves:
            if shape.tau != self._tau:  # shapes arrive sorted by τ
                self._weights, _ = _solve(self.leaves, shape)
                self._tau = shape.tau
            weights = self._weights[self.leaves.shape]
            terms = zip(weights.T, position[self.leaves.parents].T, strict=True)
            means[self.off_grid] = sum(w[:, None] * coefficients[rows] for w, rows in terms)
        return means

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        families, nodes = self.joined()
        model = self.model
        elimination = model.elimination
        if self.leaves:
            cells = model.dag.cells()
            cells = np.append(cells, cells[self.leaves.parents[:, 0]])
            elimination = Elimination.of_families(families, cells)
        n = len(families.shape)
        precision = np.zeros(n)
        precision[elimination.position[: len(model.counts)]] = model.graph.counts / shape.g
        factor = elimination.factor(_solve(families, shape), precision, np.empty((n, 0)))
        return factor.covariances()[0].take(elimination.position[nodes])
