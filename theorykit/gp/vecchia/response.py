"""Vecchia's approximation of the responses themselves: the nugget is inside each family."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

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
from theorykit.gp.vecchia.prediction import ParentPredictor

_SAMPLE = 4 * CHUNK  # families in a sample, roughly
_PROBES = 128  # sites at which the shortfall is measured


class _Chunk(NamedTuple):
    """Some families, and how many of the whole each stands for."""

    rows: Ints
    weight: float = 1.0


def _chunks(rows: Ints, weight: float = 1.0) -> list[_Chunk]:
    return [_Chunk(part, weight) for part in np.array_split(rows, math.ceil(len(rows) / CHUNK))]


class ResponseModel(Model):
    """A product of small kriging problems, so that nothing larger than a family is ever solved.

    With ``loadings``, the process is a sum of fields, each multiplied by one column of those.
    """

    def __init__(self, graph: Graph, loadings: Floats | None = None) -> None:
        self.graph = graph
        self.site = graph.site
        self.counts = graph.counts
        self.n_loadings = 0 if loadings is None else loadings.shape[1]
        points = graph.points if loadings is None else np.column_stack([graph.points, loadings])
        self.sources = described(points, 1 / self.counts, self.n_loadings)
        self.cost = 1e-9 * len(points) * graph.parents.shape[1] ** 2
        self._chunks = _chunks(graph.tree.rows)  # near sites in turn, for the cache

    def sample(self) -> Self:
        """See `Model.sample`. It keeps the coarsest families, and weights a share of the rest."""
        step = len(self.counts) // _SAMPLE
        if step < 2:
            return self
        rows = self.graph.tree.rows
        fine = rows[rows >= CHUNK]
        picked = fine[::step].copy()
        sample = copy.copy(self)
        sample._chunks = [_Chunk(np.arange(CHUNK)), *_chunks(picked, len(fine) / len(picked))]
        return sample

    def _sums(
        self,
        shape: Shape,
        Z: Floats,
        terms: Callable[[Conditionals, Floats], list[Floats]],
        slots: int = 0,
    ) -> list[Any]:
        """Return the log-determinant, and then the sum over the chunks of each of ``terms``.

        That function gets a chunk's laws, and the errors of predicting Z from the parents, over
        their standard deviations. The errors have shape (families, 1 + slots, columns of Z): their
        values come first, and then the derivatives of their numerators.
        """
        parents = self.graph.parents
        kriger = Kriger(self.sources, self.sources, parents, shape, slots=slots)

        def work(chunk: _Chunk) -> list[Any]:
            rows, weight = chunk
            laws = kriger(rows)
            variances = laws.variances[:, 0]
            errors = combine(laws.weights, parents, rows, Z)
            errors[:, 0] -= Z.take(rows, axis=0)
            errors /= np.sqrt(variances)[:, None, None]
            logdet = np.log(variances * self.counts[rows] / shape.g).sum()
            return [weight * term for term in (logdet, *terms(laws, errors))]

        parts = thread_map(work, self._chunks, worthwhile=self.cost * (1 + slots) > 5e-4)
        return [sum(term) for term in zip(*parts, strict=True)]

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""

        def terms(_: Conditionals, errors: Floats) -> list[Floats]:
            return [column_products(errors[:, 0], errors[:, 0], p)]

        logdet, products = self._sums(shape, Z, terms)
        return float(logdet), products

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is Fisher's, family by family."""

        def terms(laws: Conditionals, errors: Floats) -> list[Floats]:
            e = errors[:, 0]
            growth = laws.variances[:, 1:] / laws.variances[:, :1]  # ∂ log variance
            changes = 2 * errors[:, 1:] - growth[:, :, None] * e[:, None]  # 2·∂e
            d_gram = e.T @ changes.reshape(len(e), -1)
            return [e.T @ e, d_gram, growth.sum(axis=0), laws.information]

        logdet, gram, d_gram, d_logdet, fisher = self._sums(shape, Z, terms, slots)
        c = mix(gram)
        return Score(
            logdet=logdet,
            gram=gram,
            d_logdet=d_logdet,
            d_quadratic=(c @ d_gram).reshape(slots, -1) @ c,
            information=np.block([[len(Z) / 2, d_logdet / 2], [d_logdet[:, None] / 2, fisher]]),
        )

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the data, which new sites are kriged from."""
        return Z

    def predictor(self, X: Floats) -> "ResponsePredictor":
        """See `Model.predictor`. Any loadings follow the coordinates."""
        coordinates = X[:, : X.shape[1] - self.n_loadings]
        return ResponsePredictor(self, X, self.graph.attach(coordinates))

    def prior(
        self, shape: Shape, X: Floats, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """See `Model.prior`. This form has no noise-free process, so draw the latent one."""
        return LatentModel(self.graph).prior(shape, X, size, rng)

    def shortfall(self, shape: Shape) -> float:
        """Return the variance of kriging from a family, over that from three times as many sites.

        On dense noisy data it exceeds one, since a family cannot average enough noise away.
        """
        graph = self.graph
        m = max(graph.parents.shape[1], 1)
        X = graph.points[graph.tree.rows[:: len(graph.points) // _PROBES + 1]]
        nearest = neighbours.nearest(graph.tree, X * graph.stretch, min(3 * m, m + 100))
        few = ResponsePredictor(self, X, np.array(nearest[:, :m]))
        many = ResponsePredictor(self, X, np.array(nearest))
        return float(few.variance(shape).sum() / many.variance(shape).sum())


class ResponsePredictor(ParentPredictor):
    """Kriging from the responses at each new site's parents."""

    def __init__(self, model: ResponseModel, X: Floats, parents: Ints) -> None:
        super().__init__(parents)
        self._sources = model.sources
        self._targets = described(X, 0.0, model.n_loadings)

    def _condition(self, shape: Shape) -> Conditionals:
        return Kriger(self._sources, self._targets, self.parents, shape).all()

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        return self.laws(shape).variances[:, 0].copy()
