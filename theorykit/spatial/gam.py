"""Generalised additive models, by penalised splines."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.estimator import Estimator
from theorykit.core.threads import serial_blas
from theorykit.fields.sites import bounding_box

MAX_COEFFICIENTS = 5000


class GAM(Estimator):
    """Ψ(g₁(x₁) + … + g_d(x_d)), each function a cubic P-spline.

    Beyond the data each gⱼ is straight, and an estimated Ψ is flat.

    Parameters
    ----------
    link
        ``"identity"``, or ``"estimated"`` by Gauss–Newton steps that alternate with fits of Ψ.
    n_splines
        B-splines for each function, on even knots.
    penalty
        The weight of each function's squared second differences. By default each has its own, by
        restricted maximum likelihood.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((500, 2))
    >>> gam = GAM("estimated").fit(X, np.exp(X[:, 0] + X[:, 1] ** 2))
    >>> gam.predict([[0.75, 0.5]]).round(2)
    array([2.72])
    """

    def __init__(
        self, link: str = "identity", n_splines: int = 20, penalty: float | None = None
    ) -> None:
        self.link = link
        self.n_splines = n_splines
        self.penalty = penalty

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        arguments.one_of("link", self.link, ("identity", "estimated"))
        arguments.whole("n_splines", self.n_splines, least=4, most=MAX_COEFFICIENTS)
        if self.penalty is not None:
            arguments.positive("penalty", self.penalty)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit ``y``, or each of its columns separately."""
        X, Y = self._training_data(X, y)
        k = int(self.n_splines)
        arguments.whole("n_splines times the covariates", k * X.shape[1], most=MAX_COEFFICIENTS)
        with serial_blas():
            B = _basis(X, box := bounding_box(X), k)
            self._fits = [self._fit(B, box, y) for y in Y]
        self.diagnostics_ = self._by_column(
            [{"freedom": sum(part.freedom for part in fit)} for fit in self._fits]
        )
        return self

    def _fit(self, B: sparse.csr_array, box: Floats, y: Floats) -> list["_Additive"]:
        inner = _penalised(B, box, y, np.ones(len(y)), self.penalty)
        if self.link == "identity":
            return [inner]
        best, least, k = [inner], np.inf, max(int(self.n_splines) // 2, 4)
        for _ in range(20):
            index = inner.level + B @ inner.coefficients[:, None]
            span = bounding_box(index)
            link = _penalised(_basis(index, span, k), span, y, np.ones(len(y)), self.penalty)
            residual = y - link(index)
            spare = max(len(y) - 1.4 * (inner.freedom + link.freedom), 1)
            if (gcv := residual @ residual / spare**2) >= least * (1 - 1e-4):
                break
            best, least, step = [inner, link], float(gcv), 1e-6 * np.ptp(span)
            slope = (link(index + step) - link(index - step)) / (2 * step)
            weights = slope**2 + 0.01 * np.mean(slope**2) + 1e-100  # damped where Ψ is flat
            working = index[:, 0] + slope * residual / weights
            inner = _penalised(B, box, working, weights / weights.mean(), self.penalty)
        return best

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the fitted function."""
        X = self._new_points(X)
        means = [
            fit[1](fit[0](X)[:, None].clip(*fit[1].box[0])) if fit[1:] else fit[0](X)
            for fit in self._fits
        ]
        return np.transpose(self._by_column(means))


class _Additive(NamedTuple):
    box: Floats
    level: float
    coefficients: Floats
    freedom: float

    def __call__(self, X: Floats) -> Floats:
        B = _basis(X, self.box, len(self.coefficients) // len(self.box))
        return np.asarray(self.level + B @ self.coefficients)


def _basis(X: Floats, box: Floats, k: int) -> sparse.csr_array:
    """Evaluate k B-splines in each covariate, continued by their tangents."""
    knots, blocks = np.arange(-3.0, k + 1), []
    for u in ((X - box[:, 0]) / np.ptp(box, axis=1) * (k - 3)).T:
        B = BSpline.design_matrix(inside := u.clip(0, k - 3), knots, 3)
        tangent = np.where(u[:, None] < 0, [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5])
        B.data += (tangent * (u - inside)[:, None]).ravel()
        blocks.append(B)
    return sparse.hstack(blocks, format="csr")


def _penalised(
    B: sparse.csr_array, box: Floats, y: Floats, weights: Floats, penalty: float | None
) -> _Additive:
    """Solve weighted least squares, with the penalties by Fellner and Schall's iteration."""
    dim, level = len(box), float(np.average(y, weights=weights))
    k, y, weighted = B.shape[1] // dim, y - level, B.T * weights
    gram, cross = (weighted @ B).toarray(), weighted @ y
    rough = np.diff(np.eye(k), 2, axis=0).T @ np.diff(np.eye(k), 2, axis=0)
    # Each function's constant is the others' too; a slight ridge picks one of the equal fits.
    ridge, lambdas = 1e-8 * len(y) * np.eye(dim * k), np.full(dim, penalty or 1.0)
    for _ in range(1 if penalty else 30):
        inverse = linalg.inv(gram + np.kron(np.diag(lambdas), rough) + ridge)
        theta = inverse @ cross
        theta += inverse @ (ridge @ theta)
        freedom, parts = float(np.vdot(inverse, gram)), theta.reshape(dim, k)
        noise = weights @ (y - B @ theta) ** 2 / max(len(y) - freedom, 1)
        used = k - 2 - lambdas * np.einsum("jajb,ab->j", inverse.reshape(dim, k, dim, k), rough)
        bends = (np.diff(parts, 2) ** 2).sum(axis=1) + 1e-200
        old, lambdas = lambdas, np.clip(noise * used.clip(1e-6) / bends, 1e-6, 1e4 * len(y))
        if np.abs(np.log(lambdas / old) * used.clip(0, 1)).max() < 0.01:
            break
    return _Additive(box, level, theta, freedom)
