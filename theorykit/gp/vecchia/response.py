"""Vecchia's approximation of the responses themselves: the nugget is inside each family."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map
from theorykit.gp.inference.model import Model, Score, Shape
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._fronts import column_products
from theorykit.gp.vecchia._lanes import combine
from theorykit.gp.vecchia.factor import CHUNK, Conditionals, Kriger, described
from theorykit.gp.vecchia.graph import Graph
from theorykit.gp.vecchia.latent import LatentModel

_SAMPLE = 8  # chunks' worth of families, beyond which a search starts on a sample


class ResponseModel(Model):
    """A product of small kriging problems, so that nothing larger than a family is ever solved.

    With ``loadings``, a column for each, the process is a sum of fields with known multipliers.
    """

    def __init__(self, graph: Graph, loadings: Floats | None = None) -> None:
        self.graph, self.site, self.counts = graph, graph.site, graph.counts
        self.parts = 0 if loadings is None else loadings.shape[1]
        points = graph.points if loadings is None else np.column_stack([graph.points, loadings])
        self.sources = described(points, 1 / self.counts, self.parts)
        self.cost = 1e-9 * len(points) * graph.parents.shape[1] ** 2
        self._chunks = _split(graph.tree.rows, 1.0)  # near sites in turn, for the cache

    def sample(self) -> Self:
        """See `Model.sample`. It keeps the coarsest families, and weights a share of the rest."""
        if (step := len(self.counts) // (_SAMPLE // 2 * CHUNK)) < 2:
            return self
        sample, rows = copy.copy(self), self.graph.tree.rows
        fine = rows[rows >= CHUNK]
        sample._chunks = [
            (np.arange(CHUNK), 1.0), *_split(fine[::step].copy(), len(fine) / len(fine[::step]))
        ]  # fmt: skip
        return sample

    def _sums(
        self, shape: Shape, Z: Floats, slots: int,
        terms: Callable[[Conditionals, Floats], Iterator[Any]],
    ) -> list[Any]:  # fmt: skip
        """Sum the ``terms`` of each chunk's laws and its standardised errors with their changes."""
        parents = self.graph.parents
        kriger = Kriger(self.sources, self.sources, parents, shape, slots)

        def work(chunk: tuple[Ints, float]) -> list[Any]:
            rows, weight = chunk
            laws = kriger(rows)
            errors, v = combine(laws.weights, parents, rows, Z), laws.variances[:, 0]
            errors[:, 0] -= Z.take(rows, axis=0)
            errors /= np.sqrt(v)[:, None, None]
            logdet = np.log(v * self.counts[rows] / shape.g).sum()
            return [weight * term for term in (logdet, *terms(laws, errors))]

        parts = thread_map(work, self._chunks, worthwhile=self.cost * (1 + slots) > 5e-4)
        return [sum(term) for term in zip(*parts, strict=True)]

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""

        def terms(_: Conditionals, errors: Floats) -> Iterator[Floats]:
            yield column_products(errors[:, 0], errors[:, 0], p)

        logdet, products = self._sums(shape, Z, 0, terms)
        return float(logdet), products

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is Fisher's, family by family."""

        def terms(laws: Conditionals, errors: Floats) -> Iterator[Floats]:
            e, growth = errors[:, 0], laws.variances[:, 1:] / laws.variances[:, :1]
            changes = 2 * errors[:, 1:] - growth[:, :, None] * e[:, None]
            yield from (e.T @ e, e.T @ changes.reshape(len(e), -1))
            yield from (growth.sum(axis=0), laws.information)

        logdet, gram, d_gram, d_logdet, fisher = self._sums(shape, Z, slots, terms)
        c = mix(gram)
        information = np.block([[len(Z) / 2, d_logdet / 2], [d_logdet[:, None] / 2, fisher]])
        return Score(logdet, gram, d_logdet, (c @ d_gram).reshape(slots, -1) @ c, information)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the data, which new sites are kriged from."""
        return Z

    def predictor(self, X: Floats) -> "ResponsePredictor":
        """See `Model.predictor`. Any loadings follow the coordinates."""
        return ResponsePredictor(self, X, self.graph.attach(X[:, : X.shape[1] - self.parts]))

    def prior(self, shape: Shape, X: Floats, size: int, rng: Any) -> tuple[Floats, Floats]:
        """See `Model.prior`. This form has no noise-free process, so draw the latent one."""
        return LatentModel(self.graph).prior(shape, X, size, rng)

    def shortfall(self, shape: Shape) -> float:
        """Return the variance of kriging from a family, over that from three times as many sites.

        On dense noisy data it exceeds one, since a family cannot average enough noise away.
        """
        graph, m = self.graph, max(self.graph.parents.shape[1], 1)
        X = graph.points[graph.tree.rows[:: len(graph.points) // 128 + 1]]
        wide = neighbours.nearest(graph.tree, X * graph.stretch, min(3 * m, m + 100))
        few, many = (ResponsePredictor(self, X, np.array(p)) for p in (wide[:, :m], wide))
        return float(few.variance(shape).sum() / many.variance(shape).sum())


class ResponsePredictor:
    """Kriging from each new site's parents."""

    def __init__(self, model: ResponseModel, X: Floats, parents: Ints) -> None:
        self._sites = model.sources, described(X, 0.0, model.parts), parents
        self._solved: tuple[Shape, Conditionals] | None = None

    def _laws(self, shape: Shape) -> Conditionals:
        if self._solved is None or self._solved[0] != shape:
            self._solved = shape, Kriger(*self._sites, shape).all()
        return self._solved[1]

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        parents = self._sites[2]
        rows = np.arange(len(parents))
        return combine(self._laws(shape).weights, parents, rows, coefficients)[:, 0]

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        return self._laws(shape).variances[:, 0].copy()


def _split(rows: Ints, weight: float) -> list[tuple[Ints, float]]:
    return [(part, weight) for part in np.array_split(rows, -(-len(rows) // CHUNK))]
