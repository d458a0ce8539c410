"""Vecchia's approximation of the noise-free process; the noise is added afterwards.

The posterior then couples all the sites, and comes from a sparse Cholesky factor. That needs the
prior precision, whose terms 1/v would swamp the data where sites are close. So in those families
10⁻⁸ of the noise is counted inside. It changes the covariance by that share of its nugget.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats, Ints
from theorykit.gp.inference.model import Model, Score, Shape
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._fronts import column_products
from theorykit.gp.vecchia._lanes import ascend, combine, descend
from theorykit.gp.vecchia.elimination import Elimination
from theorykit.gp.vecchia.factor import ROUND_OFF, Conditionals, Kriger, described, simulate
from theorykit.gp.vecchia.graph import Graph, inverse
from theorykit.gp.vecchia.prediction import ParentPredictor

INSIDE = 1e-8  # the share of the noise that close families keep inside


def _condition(
    sources: Floats, targets: Floats, parents: Ints, shape: Shape, slots: int = 0
) -> Conditionals:
    """Return the laws of the targets given their parents among the sources."""
    floor = max(INSIDE * shape.g, ROUND_OFF)
    return Kriger(sources, targets, parents, shape, slots=slots, floor=floor).all()


def _contrasts(laws: Conditionals) -> tuple[Floats, Floats]:
    """Return the coefficients of each family's innovation, the child's last, and its variance."""
    weights = laws.weights[:, 0]
    return np.column_stack([-weights, np.ones(len(weights))]), laws.variances[:, 0]


class LatentModel(Model):
    """The Vecchia correlation at the nodes of any graph.

    With kriging weights W and conditional variances v, it is C = (I − W)⁻¹·diag(v)·(I − W)′⁻¹.
    With the data's precisions P = counts/g and the posterior covariance Σ, K⁻¹ = P − PΣP.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.site = graph.site
        self.counts = graph.counts
        self.cost = 1e-7 * graph.parents.size
        self.sources = described(graph.points, 0.0)
        self._cliques = np.column_stack([graph.parents, np.arange(len(graph.points))])

    @cached_property
    def _cells(self) -> Ints:
        """The cell of space that holds each node, for the nested dissection."""
        leaves = neighbours.leaves(self.graph.tree)
        if self.graph.parents.shape[1] > 15:  # large families make large fronts: better fewer
            return leaves >> 1
        return leaves

    @cached_property
    def elimination(self) -> Elimination:
        """The order in which the nodes are eliminated."""
        return Elimination.of_cliques(self._cliques, self._cells, len(self._cells))

    def laws(self, shape: Shape, slots: int = 0) -> Conditionals:
        """Condition each node on its parents, with ``slots`` derivatives."""
        return _condition(self.sources, self.sources, self.graph.parents, shape, slots)

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        contrasts, v = _contrasts(self.laws(shape))
        order = self.elimination.order
        P = self.counts / shape.g
        B = Z * P[:, None]
        total = column_products(B, Z, p)
        B = B[order]
        logdet = self.elimination.whiten((contrasts, v), P[order], B) + np.log(v).sum()
        return float(logdet), total - column_products(B, B, p)  # B was whitened in place

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the posterior means at the nodes."""
        prior = _contrasts(self.laws(shape))
        order = self.elimination.order
        P = self.counts / shape.g
        means = self.elimination.means(prior, P[order], (Z * P[:, None])[order])
        return means[self.elimination.position]

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is the average of observed and expected."""
        laws = self.laws(shape, slots)
        contrasts, v = _contrasts(laws)
        order = self.elimination.order
        position = self.elimination.position
        g_slot = len(shape.tau)

        P = self.counts / shape.g
        B = (Z * P[:, None])[order]
        gram = Z[order].T @ B
        factor = self.elimination.factor((contrasts, v), P[order], B)  # whitens B in place
        gram -= B.T @ B
        c = mix(gram)
        r = Z @ c
        mean = factor.back((B @ c)[:, None])[position]
        alpha = P * (r - mean[:, 0])  # K⁻¹r

        # Each column of V is ∂K·α: for log s², and then for each slot.
        changes = self._changes_times(laws, alpha, mean)
        changes[:, g_slot] = r - mean[:, 0]
        V = np.column_stack([r, changes])
        T = factor.forward((V * P[:, None])[order])
        information = (V.T @ (V * P[:, None]) - T.T @ T) / 2

        variances, reach = factor.covariances()  # the latter is Σ·contrast, on each family
        dW = laws.weights[:, 1:]
        dv = laws.variances[:, 1:]
        explained = 1 - np.einsum("ik,ik->i", contrasts, reach) / v
        d_logdet = (explained / v) @ dv - 2 * np.einsum("isk,ik->s", dW, reach[:, :-1] / v[:, None])
        d_logdet[g_slot] = np.count_nonzero(P) - P @ variances[position]
        return Score(
            logdet=factor.logdet + np.log(v).sum(),
            gram=gram,
            d_logdet=d_logdet,
            d_quadratic=-alpha @ V[:, 1:],
            information=information,
            empirical=True,
        )

    def _changes_times(self, laws: Conditionals, alpha: Floats, mean: Floats) -> Floats:
        """Return ∂C·α, with a column for each derivative of the laws, given ``mean`` = Cα.

        With a = (I − W)′⁻¹α, that is (I − W)⁻¹[v·(I − W)′⁻¹·∂W′·a + ∂v·a + ∂W·mean].
        """
        parents = self.graph.parents
        n = len(parents)
        W = np.ascontiguousarray(laws.weights[:, 0])
        dW = laws.weights[:, 1:]
        v = laws.variances[:, :1]
        dv = laws.variances[:, 1:]
        a = alpha[:, None].copy()
        ascend(W, parents, a)
        V = np.empty(dv.shape)
        for slot in range(dv.shape[1]):
            V[:, slot] = np.bincount(parents.clip(0).ravel(), (dW[:, slot] * a).ravel(), n)
        ascend(W, parents, V)
        V = v * V + dv * a + combine(laws.weights, parents, np.arange(n), mean)[:, 1:, 0]
        descend(W, parents, V)
        return V

    def predictor(self, X: Floats) -> "LatentPredictor":
        """See `Model.predictor`."""
        return LatentPredictor(self, X)

    def prior(
        self, shape: Shape, X: Floats, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """See `Model.prior`."""
        graph = self.graph
        n = len(self.counts)
        values = simulate(self.laws(shape), graph.parents, np.empty((0, size)), rng)
        node = neighbours.nearest(graph.tree, X * graph.stretch, 1)[:, 0]
        new = (graph.points[node] != X).any(axis=1)
        if new.any():
            order, parents = graph.extend(X[new])
            targets = described(X[new][order], 0.0)
            laws = _condition(np.vstack([self.sources, targets]), targets, parents, shape)
            values = simulate(laws, parents, values, rng)
            node[new] = n + inverse(order)
        return values[:n], values[node]

    def note(self, shape: Shape) -> str | None:
        """See `Model.note`."""
        if not self.laws(shape).repaired:
            return None
        return "close sites kept a nugget of 1e-8 of the noise (or 1e-13 of the variance) inside"

    def leaf_variances(self, shape: Shape, parents: Ints, weights: Floats) -> Floats:
        """Return the posterior variance of each weighted sum of parents.

        The sums join the prior as contrasts of infinite variance. So they tell nothing, but the
        elimination computes their covariances.
        """
        contrasts, v = _contrasts(self.laws(shape))
        n = len(v)
        cliques = _stacked(self._cliques, parents, padding=-1)
        cells = np.append(self._cells, self._cells[parents[:, 0]])
        elimination = Elimination.of_cliques(cliques, cells, n)
        contrasts = _stacked(contrasts, weights, padding=0.0)
        v = np.append(v, np.full(len(parents), np.inf))
        P = self.counts / shape.g
        factor = elimination.factor((contrasts, v), P[elimination.order], np.empty((n, 0)))
        _, reach = factor.covariances()
        return np.asarray(np.einsum("ik,ik->i", contrasts[n:], reach[n:])).clip(0)


def _stacked(top: NDArray[Any], bottom: NDArray[Any], padding: float) -> NDArray[Any]:
    """Stack two tables, padding the narrower on its right."""
    table = np.full((len(top) + len(bottom), max(top.shape[1], bottom.shape[1])), padding)
    table[: len(top), : top.shape[1]] = top
    table[len(top) :, : bottom.shape[1]] = bottom
    return table


class LatentPredictor(ParentPredictor):
    """New sites, as leaves of the graph. One that lies on a node is that node."""

    def __init__(self, model: LatentModel, X: Floats) -> None:
        super().__init__(model.graph.attach(X))
        self._model = model
        self._targets = described(X, 0.0)
        self._on_node = (model.graph.points[self.parents[:, 0]] == X).all(axis=1)
        self.parents[self._on_node, 1:] = -1

    def _condition(self, shape: Shape) -> Conditionals:
        laws = _condition(self._model.sources, self._targets, self.parents, shape)
        laws.weights[self._on_node, 0, 0] = 1
        laws.variances[self._on_node] = 0
        return laws

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        laws = self.laws(shape)
        inherited = self._model.leaf_variances(shape, self.parents, laws.weights[:, 0])
        return inherited + laws.variances[:, 0]
