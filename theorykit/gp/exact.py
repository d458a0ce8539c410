"""The exact Gaussian process: dense, cubic in n, and the reference for the others."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular
from scipy.spatial.distance import cdist

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Model, Score, Shape

MAX_SITES = 15_000


class ExactGP(GaussianProcess):
    """Regression with the exact Matérn prior, on any sites.

    Takes the parameters of `GaussianProcess`.

    Examples
    --------
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> ExactGP(noise_variance=1e-4).fit(X, np.sin(6 * X[:, 0])).predict([[0.25]]).round(2)
    array([1.])
    """

    shares_work = True

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**5, 2**11

    def _build_model(self, sites: Floats, stretch: Floats | float) -> "DenseModel":
        first, site = distinct_rows(sites)
        model = DenseModel(sites[first], np.bincount(site).astype(float))
        model.site = site
        return model


def cholesky(K: Floats, shape: Shape) -> Floats:
    """Overwrite a covariance with its lower factor."""
    L, failed = lapack.dpotrf(K.T, lower=True, overwrite_a=True)
    if failed or np.diagonal(L).min() ** 2 <= 1e-13:
        raise np.linalg.LinAlgError(
            f"the covariance is singular in double precision with nu={shape.nu:g} and a noise "
            f"variance {shape.g:.3g} times the kernel's; raise noise_variance or shorten "
            "length_scale"
        )
    return np.asarray(L)


class DenseModel(Model):
    """The Matérn correlation matrix, factored by Cholesky."""

    on_lattice = True

    def __init__(self, sites: Floats, counts: Floats) -> None:
        if len(sites) > MAX_SITES:
            raise InputError(
                f"an exact GP takes at most {MAX_SITES:,} distinct sites, got {len(sites):,}; "
                "use NNGP"
            )
        self.sites, self.counts = sites, counts
        self.cost = 1e-8 * len(sites) ** 2

    def covariance(self, shape: Shape) -> Floats:
        """Return C + g/counts."""
        K = correlations(shape, self.sites, self.sites)
        K.flat[:: len(K) + 1] += shape.g / self.counts
        return K

    def factor(self, shape: Shape) -> Floats:
        """Return its lower Cholesky factor."""
        return cholesky(self.covariance(shape), shape)

    def _logdet(self, shape: Shape, L: Floats) -> float:
        return float(np.log(np.diagonal(L) ** 2 * self.counts / shape.g).sum())

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        T = solve_triangular(L := self.factor(shape), Z, lower=True, check_finite=False)
        return self._logdet(shape, L), np.vstack([(T**2).sum(axis=0), T[:, :p].T @ T])

    def _changes(self, shape: Shape) -> Iterator[Floats]:
        """Yield the derivative of K in each of `Shape.logs`."""
        slope, P = correlations(shape, self.sites, self.sites, slope=True), self.sites * shape.tau
        if len(shape.tau) == 1:
            yield slope
        else:
            slope /= cdist(P, P, "sqeuclidean") + 1e-300
            yield from (slope * (x[:, None] - x) ** 2 for x in P.T)
        yield np.diag(shape.g / self.counts)
        up, down = (shape._replace(nu=shape.nu * math.exp(h)) for h in (1e-4, -1e-4))
        yield (self.covariance(up) - self.covariance(down)) / 2e-4

    def score(self, shape: Shape, slots: int, Z: Floats, mix: Callable[[Floats], Floats]) -> Score:
        """See `Model.score`. The information is the average one."""
        logdet = self._logdet(shape, L := self.factor(shape))
        precision = lapack.dpotri(L, lower=True, overwrite_c=True)[0].T
        precision += np.triu(precision, 1).T
        gram = Z.T @ precision @ Z
        alpha = precision @ (r := Z @ mix(gram))
        parts = [
            (np.vdot(precision, change), change @ alpha)
            for _, change in zip(range(slots), self._changes(shape), strict=False)
        ]
        V, traces = np.array([r, *(v for _, v in parts)]), np.array([t for t, _ in parts])
        return Score(logdet, gram, traces, -V[1:] @ alpha, V @ precision @ V.T / 2, empirical=True)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return K⁻¹Z."""
        return np.asarray(cho_solve((self.factor(shape), True), Z, check_finite=False))

    def predictor(self, X: Floats) -> "DensePredictor":
        """See `Model.predictor`."""
        return DensePredictor(self, X)

    def prior(self, shape: Shape, X: Floats, size: int, rng: Any) -> tuple[Floats, Floats]:
        """See `Model.prior`. A pivoted factor stops where only round-off is left."""
        if len(points := np.concatenate([self.sites, X])) > MAX_SITES:
            raise InputError(f"exact draws take at most {MAX_SITES:,} sites in all; use NNGP")
        L, order, rank, _ = lapack.dpstrf(correlations(shape, points, points).T, lower=True)
        values = np.empty((len(points), size))
        values[order - 1] = np.tril(L[:, :rank]) @ rng.standard_normal((rank, size))
        return values[: len(self.sites)], values[len(self.sites) :]


class DensePredictor:
    """Kriging from all the sites, a block of new sites at a time."""

    def __init__(self, model: DenseModel, X: Floats) -> None:
        self.model, self.blocks = model, np.array_split(X, len(X) // 256 + 1)

    def crosses(self, shape: Shape) -> Iterator[Floats]:
        """Yield each block's correlations with the sites."""
        return (correlations(shape, block, self.model.sites) for block in self.blocks)

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return np.concatenate([C @ coefficients for C in self.crosses(shape)])

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        L = self.model.factor(shape)
        parts = (
            solve_triangular(L, C.T, lower=True, check_finite=False) for C in self.crosses(shape)
        )
        return np.asarray(1 - np.concatenate([(T**2).sum(axis=0) for T in parts])).clip(0)
