"""The exact correlation, known only through its products with a few directions S.

After the products K·S the posterior is exactly that given S′y. Its variance therefore holds
whatever the iterations have not yet learned.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.compiled.simd import LANES
from theorykit.core.memory import aligned_zeros
from theorykit.core.threads import thread_map
from theorykit.gp.covariance import correlations, in_lanes, matern_table
from theorykit.gp.inference.model import Model, Shape, partial_gram
from theorykit.gp.scalable._product import accumulate
from theorykit.gp.vecchia.response import ResponseModel

MAX_SITES = 200_000
_MOST_BY_DEFAULT = 1000  # directions
_MANY_SITES = 2000  # beyond which threads and a stored matrix pay
_MOST_STORED = 22_000  # sites whose correlations fit in a gigabyte
_PARTS = 8  # of a product, whatever the number of cores, so that its sums keep their order
_BLOCK = 128  # new sites at a time


class Method(StrEnum):
    """How the directions are chosen."""

    CG = "cg"
    LANCZOS = "lanczos"


class KrylovModel(Model):
    """Holds directions S with S′KS = I, so that SS′ stands in for K⁻¹.

    The first call of `forms` finds them, and they are the rows of the attribute ``S``. The
    log-determinant is the ``pilot``'s.
    """

    def __init__(
        self, pilot: ResponseModel, method: Method, *, n_iter: int | None, rtol: float
    ) -> None:
        self.sites = pilot.graph.points
        arguments.whole("the number of distinct sites", len(self.sites), most=MAX_SITES)
        self.site = pilot.site
        self.counts = pilot.counts
        self.cost = 0.0
        self.S = np.empty((0, 0))
        self._pilot = pilot
        self._method = method
        self._n_iter = n_iter
        self._rtol = rtol
        self._solved_shape: Shape | None = None
        self._converged = False

    def _product(self, shape: Shape, rough: bool) -> Callable[[Floats], Floats]:
        """Return the function s ↦ Ks; if ``rough``, perhaps to single precision only."""
        n, dim = self.sites.shape
        table = matern_table(shape.nu)
        laid = in_lanes((self.sites - self.sites[0]) * shape.tau)

        # Reading the triangle in single precision is much quicker than computing it. That
        # moves eigenvalues by under 10⁻⁵, so it needs a nugget well above that.
        store = rough and _MANY_SITES < n <= _MOST_STORED and shape.g > 1e-3 * self.counts.max()
        rows = len(laid) // dim
        stored = np.empty(rows * (rows + LANES) // 2 if store else 0, np.float32)
        known = False

        def product(s: Floats) -> Floats:
            nonlocal known
            x = in_lanes(s[:, None])

            def part(first: int) -> Floats:
                out = aligned_zeros(len(x))
                accumulate(laid, dim, table, x, first, _PARTS, stored, known, out)
                return out[:n]

            parts = list(thread_map(part, range(_PARTS), worthwhile=n > _MANY_SITES))
            known = bool(store)
            return np.asarray(sum(parts, shape.g / self.counts * s))

        return product

    def _conjugate(
        self, shape: Shape, H: Floats, y: Floats, *, most: int, rtol: float
    ) -> tuple[Floats, bool]:
        """Take the columns of H as directions, then at ``most`` so many conjugate gradients on y.

        Returns S, and whether the residual fell below ``rtol`` or the directions span everything.
        """
        n = len(y)
        p = H.shape[1]
        most = min(most + p, n)
        rng = np.random.default_rng(0)
        product = self._product(shape, rough=rtol >= 1e-4)
        S, KS = np.empty((2, most, n))
        R = np.column_stack([H, y])  # less what the directions so far explain
        T = np.empty((most, p + 1))  # S′[H, y]
        start = float(np.linalg.norm(y))
        for k in range(most):
            # Chase the residual from the trend as estimated so far, so that both converge.
            residual = R[:, -1] - R[:, :-1] @ np.linalg.lstsq(T[:k, :-1], T[:k, -1])[0]
            left = float(np.linalg.norm(residual))
            if k < p:
                s = H[:, k].copy()
            elif left < rtol * start:
                return S[:k], True
            elif left > 1e-13 * start:
                s = residual
            else:  # y has no more to give
                s = rng.standard_normal(n)
            s = _conjugate_to(S[:k], KS[:k], s, rng)
            pushed = product(s)
            norm = np.sqrt(s @ pushed)
            S[k] = s / norm
            KS[k] = pushed / norm
            T[k] = S[k] @ R
            R -= np.outer(KS[k], T[k])
        return S, most == n

    def _directions(self, shape: Shape, Z: Floats, p: int) -> tuple[Floats, bool]:
        """Return S, and whether it is all that was asked for."""
        if self._method is Method.LANCZOS:
            count = self._n_iter or min(int(4 * len(Z) ** 0.5) + 1, _MOST_BY_DEFAULT)
            start = np.random.default_rng(0).standard_normal(len(Z))
            S, _ = self._conjugate(shape, Z[:, :0], start, most=2 * count, rtol=0)
            # Ritz vectors diagonalise S′S too, and the largest eigenvalues of K are its smallest.
            _, axes = np.linalg.eigh(S @ S.T)
            return axes[:, : count + p].T @ S, True
        H, y = Z[:, :p], Z[:, -1]
        if self._n_iter is None:
            return self._conjugate(shape, H, y, most=_MOST_BY_DEFAULT, rtol=self._rtol)
        S, _ = self._conjugate(shape, H, y, most=self._n_iter, rtol=0)
        return S, True

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        if self._solved_shape is None:
            self.S, self._converged = self._directions(shape, Z, p)
            self._solved_shape = shape
        S = self.S if shape == self._solved_shape else self._directions(shape, Z, p)[0]
        logdet, _ = self._pilot.forms(shape, Z, p)
        return logdet, partial_gram(S @ Z, p)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return SS′Z."""
        return np.asarray(self.S.T @ (self.S @ Z))

    def predictor(self, X: Floats) -> "KrylovPredictor":
        """See `Model.predictor`."""
        return KrylovPredictor(self, X)

    def note(self, shape: Shape) -> str | None:
        """See `Model.note`."""
        return None if self._converged else f"{_MOST_BY_DEFAULT} iterations did not reach rtol"


def _conjugate_to(S: Floats, KS: Floats, s: Floats, rng: np.random.Generator) -> Floats:
    """Make ``s`` conjugate to the rows of S. If nothing of it is left, try a random direction."""
    while True:
        size = np.linalg.norm(s)
        for _ in range(2):  # the second pass removes the round-off of the first
            s -= KS @ s @ S
        if np.linalg.norm(s) > 1e-8 * size:
            return s
        s = rng.standard_normal(len(s))


class KrylovPredictor(NamedTuple):
    """Kriging from S′y."""

    model: KrylovModel
    X: Floats

    def _by_block(self, shape: Shape, use: Callable[[Floats], Floats]) -> Floats:
        """Join what ``use`` makes of each block's correlations with the sites."""
        blocks = np.array_split(self.X, len(self.X) // _BLOCK + 1)
        parts = thread_map(lambda x: use(correlations(shape, x, self.model.sites)), blocks)
        return np.concatenate(list(parts))

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return self._by_block(shape, lambda C: C @ coefficients)

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        S = self.model.S
        return self._by_block(shape, lambda C: 1 - ((C @ S.T) ** 2).sum(axis=1)).clip(0)
