"""Computation-aware Gaussian processes: conjugate gradients and Lanczos.

After the products K·S the posterior is exactly that given S′y. Its variance therefore holds
whatever the iterations have not yet learned.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.labels import Columns
from theorykit.core.memory import aligned_zeros
from theorykit.core.threads import thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.base import GaussianProcess
from theorykit.gp.covariance import correlations, in_lanes, matern_table
from theorykit.gp.inference.model import Model, Shape
from theorykit.gp.scalable._product import accumulate
from theorykit.gp.vecchia.graph import NeighbourGraph
from theorykit.gp.vecchia.response import ResponseModel

MAX_SITES = 200_000
MAX_ITERATIONS = 5000
_USUAL_MOST = 1000
_MOST_KEPT = 22_000  # sites whose correlations fit in a gigabyte
_PARTS = 8  # of a product, whatever the number of cores, so that its sums keep their order


class KrylovModel(Model):
    """Holds directions S with S′KS = I, so that SS′ stands in for K⁻¹.

    The first call of `forms` finds them. The log-determinant is the ``pilot``'s.
    """

    tunable = False

    def __init__(self, pilot: ResponseModel, lanczos: bool, count: int | None, rtol: float) -> None:
        self.pilot, self.site, self.counts = pilot, pilot.site, pilot.counts
        self.sites, self.cost = pilot.graph.points, 0.0
        arguments.whole("the number of distinct sites", len(self.sites), most=MAX_SITES)
        self.lanczos, self.count, self.rtol = lanczos, count, rtol
        self.shape: Shape | None = None
        self.S, self.converged = np.empty((0, 0)), False

    def _conjugate(
        self, shape: Shape, H: Floats, y: Floats, most: int, rtol: float
    ) -> tuple[Floats, bool]:
        """Return S, from the columns of H and then conjugate gradients on y; and if it finished."""
        n, rng, product = len(y), np.random.default_rng(0), self._product(shape, rough=rtol >= 1e-4)
        most = min(most + H.shape[1], n)
        S, KS = np.empty((2, most, n))
        R = np.column_stack([H, y])
        T = np.empty((most, H.shape[1] + 1))
        start = float(np.linalg.norm(y))
        for k in range(most):
            # Chase the residual from the trend as now estimated, so that both converge.
            residual = R[:, -1] - R[:, :-1] @ np.linalg.lstsq(T[:k, :-1], T[:k, -1])[0]
            left = float(np.linalg.norm(residual))
            if k < H.shape[1]:
                s = H[:, k].copy()
            elif left < rtol * start:
                return S[:k], True
            else:  # once y has no more to give, go on at random
                s = residual if left > 1e-13 * start else rng.standard_normal(n)
            while True:
                size = np.linalg.norm(s)
                for _ in range(2):
                    s -= KS[:k] @ s @ S[:k]
                if np.linalg.norm(s) > 1e-8 * size:
                    break
                s = rng.standard_normal(n)
            pushed = product(s)
            S[k], KS[k] = np.array([s, pushed]) / np.sqrt(s @ pushed)
            T[k] = S[k] @ R
            R -= np.outer(KS[k], T[k])
        return S, most == n

    def _product(self, shape: Shape, rough: bool) -> Callable[[Floats], Floats]:
        """Return the function s ↦ Ks; if ``rough``, perhaps to single precision only."""
        (n, dim), table = self.sites.shape, matern_table(shape.nu)
        laid = in_lanes((self.sites - self.sites[0]) * shape.tau)

        # Reading the triangle in single precision is much quicker than computing it. That
        # moves eigenvalues by under 10⁻⁵, so it needs a nugget well above that.
        keep = bool(rough and 2000 < n <= _MOST_KEPT and shape.g > 1e-3 * self.counts.max())
        rows = len(laid) // dim
        kept, known = np.empty(keep * rows * (rows + 8) // 2, np.float32), False

        def product(s: Floats) -> Floats:
            nonlocal known
            x = in_lanes(s[:, None])

            def part(first: int) -> Floats:
                out = aligned_zeros(len(x))
                accumulate(laid, dim, table, x, first, _PARTS, kept, known, out)
                return out[:n]

            parts = list(thread_map(part, range(_PARTS), worthwhile=n > 2000))
            known = keep
            return np.asarray(sum(parts, shape.g / self.counts * s))

        return product

    def _directions(self, shape: Shape, Z: Floats, p: int) -> tuple[Floats, bool]:
        if not self.lanczos:
            rtol = 0 if self.count else self.rtol
            S, done = self._conjugate(shape, Z[:, :p], Z[:, -1], self.count or _USUAL_MOST, rtol)
            return S, done or bool(self.count)
        count = self.count or min(int(4 * len(Z) ** 0.5) + 1, _USUAL_MOST)
        start = np.random.default_rng(0).standard_normal(len(Z))
        S = self._conjugate(shape, Z[:, :0], start, 2 * count, 0)[0]
        # Ritz vectors diagonalise S′S too, and the largest eigenvalues of K are its smallest.
        return np.linalg.eigh(S @ S.T)[1][:, : count + p].T @ S, True

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`."""
        S, converged = (
            (self.S, self.converged) if shape == self.shape else self._directions(shape, Z, p)
        )
        if self.shape is None:
            self.shape, self.S, self.converged = shape, S, converged
        T = S @ Z
        return self.pilot.forms(shape, Z, p)[0], np.vstack([(T**2).sum(axis=0), T[:, :p].T @ T])

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return SS′Z."""
        return np.asarray(self.S.T @ (self.S @ Z))

    def predictor(self, X: Floats) -> "KrylovPredictor":
        """See `Model.predictor`."""
        return KrylovPredictor(self, X)

    def note(self, shape: Shape) -> str | None:
        """See `Model.note`."""
        return None if self.converged else f"{_USUAL_MOST} iterations did not reach rtol"


class KrylovPredictor(NamedTuple):
    """Kriging from S′y."""

    model: KrylovModel
    X: Floats

    def _over(self, shape: Shape, use: Any) -> Floats:
        blocks = np.array_split(self.X, len(self.X) // 128 + 1)
        return np.concatenate(
            [*thread_map(lambda x: use(correlations(shape, x, self.model.sites)), blocks)]
        )

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        return self._over(shape, lambda C: C @ coefficients)

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        return self._over(shape, lambda C: 1 - ((C @ self.model.S.T) ** 2).sum(axis=1)).clip(0)


class IterativeGP(GaussianProcess):
    """The exact model, solved by a few matrix products; its variance holds what they miss.

    Takes the parameters of `GaussianProcess`, and these. Parameters are learned on a Vecchia
    likelihood with 30 neighbours, which also gives `log_marginal_likelihood` its determinant.

    Parameters
    ----------
    n_iter
        Directions, besides the trend's. By default until ``rtol``, or with Lanczos 4√n. The rate
        needs about n^(d/(2β + d)).
    method
        ``"cg"``, conjugate gradients; or ``"lanczos"``, the leading eigenvectors as found in twice
        as many steps from a random start.
    rtol
        The residual at which conjugate gradients stop, relative to y.

    Examples
    --------
    >>> X = np.linspace(0, 1, 400)[:, None]
    >>> gp = IterativeGP(Matern(1.5, 0.3), 1e-3, tune=False).fit(X, np.sin(6 * X[:, 0]))
    >>> gp.predict([[0.25]]).round(2)
    array([1.])
    """

    def __init__(
        self, kernel: Matern | None = None, noise_variance: float | None = None,
        mean: str = "constant", tune: bool | str = True, n_iter: int | None = None, *,
        method: str = "cg", rtol: float = 1e-3, estimate_nu: bool = False, per_axis: bool = False,
        site_columns: Columns | None = None, beta: float | None = None,
        tol: float | None = None,
    ) -> None:  # fmt: skip
        super().__init__(
            kernel, noise_variance, mean, tune, estimate_nu=estimate_nu, per_axis=per_axis,
            site_columns=site_columns, beta=beta, tol=tol,
        )  # fmt: skip
        self.n_iter = n_iter
        self.method = method
        self.rtol = rtol

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**12

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        arguments.one_of("method", self.method, ("cg", "lanczos"))
        arguments.positive("rtol", self.rtol, most=0.5)
        if self.n_iter is not None:
            arguments.whole("n_iter", self.n_iter, most=MAX_ITERATIONS)
        if self.tune == "hyperprior":
            raise InputError("IterativeGP solves for one kernel, so tune cannot be 'hyperprior'")

    def _build_model(self, sites: Floats, stretch: Floats | float) -> Model:
        return ResponseModel(NeighbourGraph(sites, 30, stretch=stretch))

    def _final_model(self, model: Model, shape: Shape) -> Model:
        assert isinstance(model, ResponseModel)
        count = None if self.n_iter is None else int(self.n_iter)
        return KrylovModel(model, self.method == "lanczos", count, self.rtol)

    def _facts(self, model: Model, shape: Shape) -> dict[str, Any]:
        assert isinstance(model, KrylovModel)
        return {"iterations": len(model.S)}
