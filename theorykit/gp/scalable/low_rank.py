"""A correlation of low rank through inducing points, with Titsias's bound as its likelihood."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.fields.sites import distinct_rows
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Model, Shape, partial_gram
from theorykit.gp.vecchia import neighbours

_BLOCK = 1024  # sites at a time
_REMEMBERED = 8  # sets of features


class Features(NamedTuple):
    """The features φ(x) = k(x, points)·map, for which ΦΦ′ ≤ C.

    They are orthogonal on the data, with squared norms ``sizes``.
    """

    points: Floats
    map: Floats
    sizes: Floats


def _by_block(
    shape: Shape, X: Floats, points: Floats, use: Callable[[Floats, slice], Floats]
) -> Iterator[Floats]:
    """Yield ``use`` of each block's correlations with the points, and of its rows in ``X``."""
    blocks = [slice(k, k + _BLOCK) for k in range(0, len(X), _BLOCK)]
    return thread_map(lambda rows: use(correlations(shape, X[rows], points), rows), blocks)


class LowRankModel(Model):
    """The leading ``rank`` features of the first ``n_points`` sites in maximin order.

    The likelihood is the evidence lower bound, which charges for the variance left out.
    """

    def __init__(self, sites: Floats, stretch: Floats | float, *, rank: int, n_points: int) -> None:
        first, self.site = distinct_rows(sites)
        self.sites = sites[first]
        self.counts = np.bincount(self.site).astype(float)
        self.rank = rank
        order = neighbours.maximin(self.sites * stretch)[0]
        self.points = self.sites[order[:n_points]]
        self.cost = 1e-9 * len(first) * len(self.points)
        self._features: dict[tuple[float, ...], Features] = {}

    def features(self, shape: Shape) -> Features:
        """Return the leading eigenfunctions of the Nyström approximation."""
        key = (shape.nu, *shape.tau)
        features = self._features.get(key)
        if features is None:
            features = self._find_features(shape)
            # Other threads may be reading the dict, so replace it whole.
            entries = [*self._features.items(), (key, features)]
            self._features = dict(entries[-_REMEMBERED:])
        return features

    def _find_features(self, shape: Shape) -> Features:
        among_points = correlations(shape, self.points, self.points)
        L, order, rank, _ = lapack.dpstrf(among_points, tol=1e-12, lower=True)
        points = self.points[order[:rank] - 1]
        whiten = lapack.dtrtri(np.tril(L[:rank, :rank]), lower=True)[0].T

        def gram(C: Floats, rows: slice) -> Floats:
            F = C @ whiten * np.sqrt(self.counts[rows, None])
            return np.asarray(F.T @ F)

        sizes, axes = np.linalg.eigh(sum(_by_block(shape, self.sites, points, gram)))
        leading = slice(-self.rank, None)
        return Features(points, map=whiten @ axes[:, leading], sizes=sizes[leading].clip(0))

    def _project(self, shape: Shape, Z: Floats) -> tuple[Features, Floats]:
        """Return the features, and their products with the observations."""
        features = self.features(shape)
        totals = Z * self.counts[:, None]
        parts = _by_block(shape, self.sites, features.points, lambda C, rows: C.T @ totals[rows])
        return features, features.map.T @ sum(parts)

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        features, projected = self._project(shape, Z)
        sizes = features.sizes
        total = partial_gram(Z * np.sqrt(self.counts)[:, None], p)
        explained = partial_gram(projected / np.sqrt(sizes + shape.g)[:, None], p)
        left_out = max(self.counts.sum() - sizes.sum(), 0) / shape.g
        return float(np.log1p(sizes / shape.g).sum() + left_out), (total - explained) / shape.g

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return the weights of the inducing points."""
        features, projected = self._project(shape, Z)
        return np.asarray(features.map @ (projected / (features.sizes + shape.g)[:, None]))

    def predictor(self, X: Floats) -> "LowRankPredictor":
        """See `Model.predictor`."""
        return LowRankPredictor(self, X)


class LowRankPredictor(NamedTuple):
    """The features' posterior, plus the prior of all that they miss."""

    model: LowRankModel
    X: Floats

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        points = self.model.features(shape).points
        return np.concatenate(list(_by_block(shape, self.X, points, lambda C, _: C @ coefficients)))

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        points, to_features, sizes = self.model.features(shape)
        learned = sizes / (sizes + shape.g)
        parts = _by_block(shape, self.X, points, lambda C, _: (C @ to_features) ** 2 @ learned)
        return np.asarray(1 - np.concatenate(list(parts))).clip(0)
