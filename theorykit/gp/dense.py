"""The correlation matrix itself, factored by Cholesky."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.spatial.distance import cdist

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Model, Score, Shape, partial_gram

MAX_SITES = 15_000
_BLOCK = 256  # new sites at a time
_NU_STEP = 1e-4  # of the central difference in log ν


class DenseModel(Model):
    """The Matérn correlation between all pairs of distinct ``sites``.

    ``site`` is the row of each observation.
    """

    def __init__(self, sites: Floats, site: Ints) -> None:
        if len(sites) > MAX_SITES:
            raise InputError(
                f"an exact GP takes at most {MAX_SITES:,} distinct sites, got {len(sites):,}; "
                "use NNGP"
            )
        self.sites = sites
        self.site = site
        self.counts = np.bincount(site).astype(float)
        self.cost = 1e-8 * len(sites) ** 2

    def covariance(self, shape: Shape) -> Floats:
        """Return K = C + g/counts."""
        K = correlations(shape, self.sites, self.sites)
        K.flat[:: len(K) + 1] += shape.g / self.counts
        return K

    def factor(self, shape: Shape) -> Floats:
        """Return the lower Cholesky factor of K."""
        L, failed = lapack.dpotrf(self.covariance(shape).T, lower=True, overwrite_a=True)
        if failed or np.diagonal(L).min() ** 2 <= 1e-13:
            raise np.linalg.LinAlgError(
                f"the covariance is singular in double precision with nu={shape.nu:g} and a noise "
                f"variance {shape.g:.3g} times the kernel's; raise noise_variance or shorten "
                "length_scale"
            )
        return np.asarray(L)

    def _logdet(self, shape: Shape, L: Floats) -> float:
        return float(np.log(np.diagonal(L) ** 2 * self.counts / shape.g).sum())

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        L = self.factor(shape)
        whitened = solve_triangular(L, Z, lower=True, check_finite=False)
        return self._logdet(shape, L), partial_gram(whitened, p)

    def _changes(self, shape: Shape) -> Iterator[Floats]:
        """Yield the derivative of K in each of `Shape.logs`."""
        slope = correlations(shape, self.sites, self.sites, slope=True)
        if len(shape.tau) == 1:
            yield slope
        else:  # each axis takes its share of the squared distance
            scaled = self.sites * shape.tau
            slope /= cdist(scaled, scaled, "sqeuclidean") + 1e-300
            for x in scaled.T:
                yield slope * (x[:, None] - x) ** 2
        yield np.diag(shape.g / self.counts)
        smoother = shape._replace(nu=shape.nu * math.exp(_NU_STEP))
        rougher = shape._replace(nu=shape.nu * math.exp(-_NU_STEP))
        yield (self.covariance(smoother) - self.covariance(rougher)) / (2 * _NU_STEP)

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is the average of observed and expected."""
        L = self.factor(shape)
        logdet = self._logdet(shape, L)
        precision = lapack.dpotri(L, lower=True, overwrite_c=True)[0].T
        precision += np.triu(precision, 1).T
        gram = Z.T @ precision @ Z
        r = Z @ mix(gram)
        alpha = precision @ r

        traces = np.empty(slots)
        V = np.empty((slots + 1, len(r)))  # ∂K·α, for log s² and then each slot
        V[0] = r
        for k, change in enumerate(itertools.islice(self._changes(shape), slots)):
            traces[k] = np.vdot(precision, change)
            V[k + 1] = change @ alpha
        return Score(
            logdet=logdet,
            gram=gram,
            d_logdet=traces,
            d_quadratic=-V[1:] @ alpha,
            information=V @ precision @ V.T / 2,
            empirical=True,
        )

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return K⁻¹Z."""
        return np.asarray(cho_solve((self.factor(shape), True), Z, check_finite=False))

    def predictor(self, X: Floats) -> "DensePredictor":
        """See `Model.predictor`."""
        return DensePredictor(self, X)

    def prior(
        self, shape: Shape, X: Floats, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """See `Model.prior`. A pivoted factor stops where only round-off is left."""
        points = np.concatenate([self.sites, X])
        if len(points) > MAX_SITES:
            raise InputError(f"exact draws take at most {MAX_SITES:,} sites in all; use NNGP")
        L, order, rank, _ = lapack.dpstrf(correlations(shape, points, points).T, lower=True)
        values = np.empty((len(points), size))
        values[order - 1] = np.tril(L[:, :rank]) @ rng.standard_normal((rank, size))
        return values[: len(self.sites)], values[len(self.sites) :]


class DensePredictor:
    """Kriging from all the sites, a block of new sites at a time."""

    def __init__(self, model: DenseModel, X: Floats) -> None:
        self._model = model
        self._blocks = np.array_split(X, len(X) // _BLOCK + 1)

    def _crosses(self, shape: Shape) -> Iterator[Floats]:
        """Yield each block's correlations with the sites."""
        return (correlations(shape, block, self._model.sites) for block in self._blocks)

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return np.concatenate([C @ coefficients for C in self._crosses(shape)])

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        L = self._model.factor(shape)
        explained = []
        for C in self._crosses(shape):
            whitened = solve_triangular(L, C.T, lower=True, check_finite=False)
            explained.append((whitened**2).sum(axis=0))
        return np.asarray(1 - np.concatenate(explained)).clip(0)
