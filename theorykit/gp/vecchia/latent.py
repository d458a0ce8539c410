"""Vecchia's approximation of the noise-free process; the noise is added afterwards.

The posterior then couples all the sites, and comes from a sparse Cholesky factor. That needs the
prior precision, whose terms 1/v would swamp the data where sites are close. So in those families
10⁻⁸ of the noise is counted inside. It changes the covariance by that share of its nugget.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.gp.inference.model import Model, Score, Shape
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._fronts import column_products
from theorykit.gp.vecchia._lanes import ascend, combine, descend
from theorykit.gp.vecchia.elimination import Elimination
from theorykit.gp.vecchia.factor import ROUND_OFF, Conditionals, Kriger, described, simulate
from theorykit.gp.vecchia.graph import Graph, inverse

INSIDE = 1e-8


class LatentModel(Model):
    """The Vecchia correlation at the nodes of any graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.site, self.counts = graph, graph.site, graph.counts
        self.sources = described(graph.points, 0.0)
        self.cost = 1e-7 * graph.parents.size
        self._cliques = np.column_stack([graph.parents, np.arange(len(graph.points))])

    @cached_property
    def _cells(self) -> Ints:
        # Large families make large fronts, which are better fewer.
        return neighbours.leaves(self.graph.tree) >> int(self.graph.parents.shape[1] > 15)

    @cached_property
    def elimination(self) -> Elimination:
        """The order in which the nodes are eliminated."""
        return Elimination.of_cliques(self._cliques, self._cells, len(self._cells))

    def laws(self, shape: Shape, slots: int = 0, new: Any = None) -> Conditionals:
        """Condition the nodes, or the ``new`` (sources, targets, parents)."""
        sources, targets, parents = new or (self.sources, self.sources, self.graph.parents)
        return Kriger(
            sources, targets, parents, shape, slots, max(INSIDE * shape.g, ROUND_OFF)
        ).all()

    def _system(self, shape: Shape, laws: Conditionals) -> tuple[tuple[Floats, Floats], Floats]:
        """Return each family's contrast with its variance, and the data's precisions."""
        contrasts = np.column_stack([-laws.weights[:, 0], np.ones(len(self.counts))])
        return (contrasts, laws.variances[:, 0]), self.counts / shape.g

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`. With P = counts/g, K⁻¹ = P − PΣP."""
        prior, P = self._system(shape, self.laws(shape))
        order, B = self.elimination.order, Z * P[:, None]
        total, B = column_products(B, Z, p), B[order]
        logdet = self.elimination.whiten(prior, P[order], B) + np.log(prior[1]).sum()
        return float(logdet), total - column_products(B, B, p)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the posterior means at the nodes."""
        prior, P = self._system(shape, self.laws(shape))
        order, position = self.elimination.order, self.elimination.position
        return self.elimination.means(prior, P[order], (Z * P[:, None])[order])[position]

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is the average of observed and expected."""
        laws, parents, g_slot = self.laws(shape, slots), self.graph.parents, len(shape.tau)
        prior, P = self._system(shape, laws)
        (contrasts, v), order, position = prior, self.elimination.order, self.elimination.position
        W, dW, dv = -contrasts[:, :-1], laws.weights[:, 1:], laws.variances[:, 1:]
        B = (Z * P[:, None])[order]
        gram = Z[order].T @ B
        factor = self.elimination.factor(prior, P[order], B)
        gram -= B.T @ B
        c = mix(gram)
        r, mean = Z @ c, factor.back((B @ c)[:, None])[position]

        # With α = K⁻¹r and C = (I − W)⁻¹·diag(v)·(I − W)′⁻¹, each column of V is ∂K·α.
        alpha = P * (r - mean[:, 0])
        ascend(W, parents, a := alpha[:, None].copy())
        V = np.column_stack([
            np.bincount(parents.clip(0).ravel(), (dW[:, s] * a).ravel(), len(v))
            for s in range(slots)
        ]).astype(float)  # fmt: skip
        ascend(W, parents, V)
        V = (
            v[:, None] * V
            + dv * a
            + combine(laws.weights, parents, np.arange(len(v)), mean)[:, 1:, 0]
        )
        descend(W, parents, V)
        V[:, g_slot] = r - mean[:, 0]
        V = np.column_stack([r, V])
        T = factor.forward((V * P[:, None])[order])
        information = (V.T @ (V * P[:, None]) - T.T @ T) / 2

        variances, reach = factor.covariances()  # the latter is Σ·contrast, on each family
        explained = 1 - np.einsum("ik,ik->i", contrasts, reach) / v
        d_logdet = (explained / v) @ dv - 2 * np.einsum("isk,ik->s", dW, reach[:, :-1] / v[:, None])
        d_logdet[g_slot] = np.count_nonzero(P) - P @ variances[position]
        logdet = factor.logdet + np.log(v).sum()
        return Score(logdet, gram, d_logdet, -alpha @ V[:, 1:], information, empirical=True)

    def predictor(self, X: Floats) -> "LatentPredictor":
        """See `Model.predictor`."""
        return LatentPredictor(self, X)

    def prior(self, shape: Shape, X: Floats, size: int, rng: Any) -> tuple[Floats, Floats]:
        """See `Model.prior`."""
        graph, n = self.graph, len(self.counts)
        values = simulate(self.laws(shape), graph.parents, np.empty((0, size)), rng)
        node = neighbours.nearest(graph.tree, X * graph.stretch, 1)[:, 0]
        if (new := (graph.points[node] != X).any(axis=1)).any():
            order, parents = graph.extend(X[new])
            targets = described(X[new][order], 0.0)
            laws = self.laws(shape, new=(np.vstack([self.sources, targets]), targets, parents))
            values, node[new] = simulate(laws, parents, values, rng), n + inverse(order)
        return values[:n], values[node]

    def note(self, shape: Shape) -> str | None:
        """See `Model.note`."""
        if not self.laws(shape).repaired:
            return None
        return "close sites kept a nugget of 1e-8 of the noise (or 1e-13 of the variance) inside"

    def leaf_variances(self, shape: Shape, parents: Ints, weights: Floats) -> Floats:
        """Return the posterior variance of each weighted sum of parents."""
        (contrasts, v), P = self._system(shape, self.laws(shape))
        n, width = len(v), max(contrasts.shape[1], parents.shape[1])
        cliques, table = np.full((n + len(parents), width), -1), np.zeros((n + len(parents), width))
        cliques[:n, : contrasts.shape[1]], cliques[n:, : parents.shape[1]] = self._cliques, parents
        table[:n, : contrasts.shape[1]], table[n:, : parents.shape[1]] = contrasts, weights
        # As contrasts of infinite variance they tell nothing, but their covariances get computed.
        homes = np.append(self._cells, self._cells[parents[:, 0]])
        elimination = Elimination.of_cliques(cliques, homes, n)
        prior = table, np.append(v, np.full(len(parents), np.inf))
        reach = elimination.factor(prior, P[elimination.order], np.empty((n, 0))).covariances()[1]
        return np.asarray(np.einsum("ik,ik->i", table[n:], reach[n:])).clip(0)


class LatentPredictor:
    """New sites, as leaves of the graph."""

    def __init__(self, model: LatentModel, X: Floats) -> None:
        self.model, self.targets, self.parents = model, described(X, 0.0), model.graph.attach(X)
        self.on_node = (model.graph.points[self.parents[:, 0]] == X).all(axis=1)
        self.parents[self.on_node, 1:] = -1
        self._solved: tuple[Shape, Conditionals] | None = None

    def _laws(self, shape: Shape) -> Conditionals:
        if self._solved is None or self._solved[0] != shape:
            laws = self.model.laws(shape, new=(self.model.sources, self.targets, self.parents))
            laws.weights[self.on_node, 0, 0], laws.variances[self.on_node] = 1, 0
            self._solved = shape, laws
        return self._solved[1]

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        rows = np.arange(len(self.parents))
        return combine(self._laws(shape).weights, self.parents, rows, coefficients)[:, 0]

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        laws = self._laws(shape)
        inherited = self.model.leaf_variances(shape, self.parents, laws.weights[:, 0])
        return inherited + laws.variances[:, 0]
