"""The exact Gaussian process: dense, cubic in n, and the reference for the others."""

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.spatial.distance import cdist, pdist, squareform

from theorykit.core.arguments import Floats
from theorykit.fields.matern import matern_correlation
from theorykit.fields.sites import distinct_rows
from theorykit.gp.base import GaussianProcess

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

    def default_range(self, dim: int) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**5, 2**11

    def _build_model(self, X: Floats, nu: float) -> "DenseModel":
        return DenseModel(X, nu)


class DenseModel:
    """The Matérn correlation matrix, factored by Cholesky."""

    def __init__(self, X: Floats, nu: float) -> None:
        first, self.site = distinct_rows(X)
        if len(first) > MAX_SITES:
            raise ValueError(
                f"ExactGP takes at most {MAX_SITES:,} distinct sites, got {len(first):,}; "
                "use NormingGP"
            )
        self.nu, self.sites, self.counts = nu, X[first], np.bincount(self.site).astype(float)
        self.cost = 1e-8 * len(first) ** 2
        # Grids repeat their distances, and the kernel costs more than a look-up.
        self._distances, pairs = np.unique(pdist(self.sites), return_inverse=True)
        self._pairs = squareform(pairs.astype(np.int32) + 1)

    def factor(self, tau: float, g: float) -> Floats:
        """Return the lower Cholesky factor of C + g/counts."""
        C = np.append(1, matern_correlation(self.nu, tau * self._distances))[self._pairs]
        C[C < 1e-40] = 0  # products of these would be slow denormals
        C.flat[:: len(C) + 1] += g / self.counts
        try:
            L = np.linalg.cholesky(C.T)
            if np.diagonal(L).min() ** 2 > 1e-13:
                return L
        except np.linalg.LinAlgError:
            pass
        raise np.linalg.LinAlgError(
            f"the covariance is singular in double precision with nu={self.nu:g} and a noise "
            f"variance {g:.3g} times the kernel's; raise noise_variance or shorten length_scale"
        )

    def forms(self, tau: float, g: float, Z: Floats) -> tuple[float, Floats, Floats]:
        """See `Model.forms`."""
        L = self.factor(tau, g)
        T = solve_triangular(L, Z, lower=True, check_finite=False)
        logdet = np.log(np.diagonal(L) ** 2 * self.counts / g).sum()
        return float(logdet), (T**2).sum(axis=0), T[:, 0] @ T

    def coefficients(self, tau: float, g: float, Z: Floats) -> Floats:
        """Return K⁻¹Z."""
        return np.asarray(cho_solve((self.factor(tau, g).T, False), Z, check_finite=False))

    def predictor(self, X: Floats) -> "DensePredictor":
        """See `Model.predictor`."""
        return DensePredictor(self, X)


class DensePredictor:
    """Kriging from all the sites, a block of new sites at a time."""

    def __init__(self, model: DenseModel, X: Floats) -> None:
        self.model, self.blocks = model, np.array_split(X, len(X) // 256 + 1)

    def _cross(self, tau: float, block: Floats) -> Floats:
        return matern_correlation(self.model.nu, tau * cdist(block, self.model.sites))

    def mean(self, tau: float, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return np.concatenate([self._cross(tau, x) @ coefficients for x in self.blocks])

    def variance(self, tau: float, g: float) -> Floats:
        """See `Predictor.variance`."""
        L = self.model.factor(tau, g)
        parts = (solve_triangular(L, self._cross(tau, x).T, lower=True) for x in self.blocks)
        return np.asarray(1 - np.concatenate([(T**2).sum(axis=0) for T in parts])).clip(0)
