"""Generalised additive models, by penalised splines."""

from dataclasses import dataclass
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
_LINK_ROUNDS = 20  # at most
_PENALTY_ROUNDS = 30  # at most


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

    Attributes
    ----------
    diagnostics_
        Holds ``"freedom"``, the effective degrees of freedom. For a 2-D y, a list of such dicts.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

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
            splines = _Splines(bounding_box(X), k)
            B = splines(X)
            self._fits = [self._fit(splines, B, response) for response in Y]
        self.diagnostics_ = self._by_column([{"freedom": fit.freedom} for fit in self._fits])
        return self

    def _fit(self, splines: "_Splines", B: sparse.csr_array, y: Floats) -> "_Fit":
        """Fit one response, given the splines' values ``B`` at the training rows."""
        even = np.ones(len(y))
        inner = _penalised(splines, B, y, weights=even, penalty=self.penalty)
        best = _Fit(inner)
        if self.link == "identity":
            return best
        least_gcv = np.inf
        for _ in range(_LINK_ROUNDS):
            index = inner.level + B @ inner.coefficients[:, None]
            outer = _Splines(bounding_box(index), max(splines.count // 2, 4))
            link = _penalised(outer, outer(index), y, weights=even, penalty=self.penalty)
            fit = _Fit(inner, link)
            residual = y - link(index)
            gcv = float(residual @ residual / max(len(y) - 1.4 * fit.freedom, 1) ** 2)
            if gcv >= least_gcv * (1 - 1e-4):
                break
            best = fit
            least_gcv = gcv

            # A Gauss–Newton step for the sum inside Ψ.
            step = 1e-6 * np.ptp(outer.box)
            slope = (link(index + step) - link(index - step)) / (2 * step)
            weights = slope**2 + 0.01 * np.mean(slope**2) + 1e-100  # damped where Ψ is flat
            working = index[:, 0] + slope * residual / weights
            weights /= weights.mean()
            inner = _penalised(splines, B, working, weights=weights, penalty=self.penalty)
        return best

    def predict(self, X: ArrayLike) -> Floats:
        """Evaluate the fitted function."""
        X = self._new_points(X)
        return np.transpose(self._by_column([fit(X) for fit in self._fits]))


@dataclass(frozen=True)
class _Splines:
    """``count`` cubic B-splines across each side of a box, continued beyond it by tangents."""

    box: Floats
    count: int

    def __call__(self, X: Floats) -> sparse.csr_array:
        """Evaluate them, with a block of columns for each covariate."""
        intervals = self.count - 3
        knots = np.arange(-3.0, self.count + 1)
        blocks = []
        for u in ((X - self.box[:, 0]) / np.ptp(self.box, axis=1) * intervals).T:
            inside = u.clip(0, intervals)
            B = BSpline.design_matrix(inside, knots, 3)
            # The slopes of the four splines that reach the lower end, or the upper.
            tangent = np.where(u[:, None] < 0, [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5])
            B.data += (tangent * (u - inside)[:, None]).ravel()
            blocks.append(B)
        return sparse.hstack(blocks, format="csr")


class _Additive(NamedTuple):
    """A constant plus a spline in each covariate, and its effective degrees of freedom."""

    splines: _Splines
    level: float
    coefficients: Floats
    freedom: float

    def __call__(self, X: Floats) -> Floats:
        return np.asarray(self.level + self.splines(X) @ self.coefficients)


class _Fit(NamedTuple):
    """The sum g₁ + … + g_d, and the link Ψ unless that is the identity."""

    inner: _Additive
    link: _Additive | None = None

    @property
    def freedom(self) -> float:
        if self.link is None:
            return self.inner.freedom
        return self.inner.freedom + self.link.freedom

    def __call__(self, X: Floats) -> Floats:
        index = self.inner(X)
        if self.link is None:
            return index
        low, high = self.link.splines.box[0]
        return self.link(index[:, None].clip(low, high))


def _penalised(
    splines: _Splines, B: sparse.csr_array, y: Floats, *, weights: Floats, penalty: float | None
) -> _Additive:
    """Solve weighted least squares, with the penalties by Fellner and Schall's iteration."""
    n = len(y)
    dim = len(splines.box)
    k = splines.count
    level = float(np.average(y, weights=weights))
    y = y - level
    weighted = B.T * weights
    gram = (weighted @ B).toarray()
    cross = weighted @ y
    differences = np.diff(np.eye(k), 2, axis=0)
    rough = differences.T @ differences
    # Each function's constant is the others' too; a slight ridge picks one of the equal fits.
    ridge = 1e-8 * n * np.eye(dim * k)
    lambdas = np.full(dim, penalty or 1.0)
    for _ in range(_PENALTY_ROUNDS):
        inverse = linalg.inv(gram + np.kron(np.diag(lambdas), rough) + ridge)
        theta = inverse @ cross
        theta += inverse @ (ridge @ theta)  # undo the ridge's shrinkage
        freedom = float(np.vdot(inverse, gram))
        if penalty is not None:
            break
        noise = weights @ (y - B @ theta) ** 2 / max(n - freedom, 1)
        # For each function, the degrees of freedom beyond a line's, and the roughness.
        used = k - 2 - lambdas * np.einsum("jajb,ab->j", inverse.reshape(dim, k, dim, k), rough)
        bends = (np.diff(theta.reshape(dim, k), 2) ** 2).sum(axis=1) + 1e-200
        previous = lambdas
        lambdas = np.clip(noise * used.clip(1e-6) / bends, 1e-6, 1e4 * n)
        if np.abs(np.log(lambdas / previous) * used.clip(0, 1)).max() < 0.01:
            break
    return _Additive(splines, level=level, coefficients=theta, freedom=freedom)
