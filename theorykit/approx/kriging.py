"""Kriging weights and variances that stay accurate however close the nodes are.

On a stencil of width r the conditional variance is of order r^(2ν), far below the round-off in
covariances near one. But the Matérn kernel is an even polynomial plus a remainder of that very
order. In a basis of contrasts that annihilate polynomials, the polynomial part drops out exactly,
so it is left out instead of cancelled. Each answer comes with an error estimate, and the few
stencils that fail it are solved again in mpmath.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx._graded import graded_covariances, regress_last
from theorykit.approx.polynomials import basis_values, multi_indices
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError, InputTypeError
from theorykit.fields.matern import Matern, matern_correlation

MAX_NODES = 200
_SERIES_REACH = 4.0  # beyond this τ·diameter the series cancels more than the kernel does


@dataclass(frozen=True)
class Kriging:
    """The law of Z(x) given Z at the nodes: mean ``weights @ Z``, and ``variance``."""

    weights: Floats
    variance: float


def kriging_weights(kernel: Matern, nodes: ArrayLike, x: ArrayLike) -> Kriging:
    """Condition a Matérn process at ``x`` on its values at ``nodes``, to about 12 digits.

    Parameters
    ----------
    kernel
        The process's covariance.
    nodes
        At most 200 distinct points, of shape (m, d). They may lie as close together as you like.
    x
        The point to predict, of shape (d,).

    Examples
    --------
    >>> law = kriging_weights(Matern(nu=1.5), [[0], [1e-9]], [0.25e-9])
    >>> law.weights.round(6), f"{law.variance:.3e}"
    (array([0.75, 0.25]), '2.436e-28')
    """
    if not isinstance(kernel, Matern):
        raise InputTypeError(f"kernel must be a theorykit.Matern, got {kernel!r}")
    nodes = arguments.points("nodes", nodes)
    arguments.whole("the number of nodes", len(nodes), most=MAX_NODES)
    child = arguments.points("x", np.reshape(x, (1, -1)), nodes.shape[1])
    if len(np.unique(nodes, axis=0)) < len(nodes):
        raise InputError("nodes must be distinct; drop the repeated ones")
    weights, variance = Stencils(nodes[None], child, kernel.nu).solve(kernel.tau, tolerance=1e-12)
    return Kriging(weights[0], kernel.variance * float(variance[0]))


class Stencils:
    """A batch of kriging problems of one size, prepared once for any inverse length τ.

    ``parents`` has shape (count, m, d), and ``children`` (count, d).
    """

    def __init__(self, parents: Floats, children: Floats, nu: float) -> None:
        count, m, dim = parents.shape
        self.nu = nu
        self.points = np.concatenate([parents, children[:, None]], axis=1)
        gaps = self.points[:, :, None] - self.points[:, None]
        self.distances = np.sqrt(np.einsum("sabh,sabh->sab", gaps, gaps))
        self.diameters = self.distances.max(axis=(1, 2))

        # The contrasts annihilate polynomials up to the highest degree that the parents can fit.
        degree = max(k for k in range(min(math.ceil(nu), m)) if math.comb(k + dim, dim) <= m)
        totals = multi_indices(degree, dim).sum(axis=1)
        k = len(totals)
        self.degrees = np.concatenate([totals, np.full(m + 1 - k, degree + 1)])
        offsets = self.points - parents[:, :1]
        offsets -= offsets[:, :m].mean(axis=1, keepdims=True)
        extent = np.abs(offsets).max(axis=1, keepdims=True)
        V = basis_values(offsets / np.where(extent > 0, extent, 1), degree)
        Q, R = np.linalg.qr(V[:, :m], mode="complete")
        pivots = np.abs(np.diagonal(R, axis1=1, axis2=2))
        self.contrast_error = 2.0**-52 / np.maximum(pivots.min(axis=1), 1e-20)
        R = np.where(self.contrast_error[:, None, None] < 1e-6, R[:, :k], np.eye(k))
        interpolation = Q[:, :, :k] @ np.linalg.solve(R.mT, V[:, m, :, None])
        # Contrasts of the parents, then the child less its polynomial interpolant.
        self.T = np.zeros((count, m + 1, m + 1))
        self.T[:, :m, :m] = Q.mT
        self.T[:, m, :m] = -interpolation[..., 0]
        self.T[:, m, m] = 1

    def solve(self, tau: float, tolerance: float, *, floor: float = 0.0) -> tuple[Floats, Floats]:
        """Return the weights and the conditional variances, for unit prior variance.

        Both are right to about the relative ``tolerance``, except variances below ``floor``.
        """
        count = len(self.T)
        m = self.T.shape[1] - 1
        weights = np.zeros((count, m))
        variances = np.zeros(count)
        on_node = self.distances[:, m, :m] == 0
        weights[on_node] = 1
        pending = ~on_node.any(axis=1)

        def offer(index: Ints, w: Floats, v: Floats, w_error: Floats, v_error: Floats) -> None:
            """Keep those of the answers for these stencils that are accurate enough."""
            good = w_error <= tolerance * np.maximum(np.abs(w).sum(axis=1), 1e-300)
            good &= v_error <= tolerance * np.maximum(v, floor)
            weights[index[good]] = w[good]
            variances[index[good]] = np.maximum(v[good], 0)
            pending[index[good]] = False

        # Try contrasts, then the plain covariances, and last mpmath.
        near = (tau * self.diameters <= _SERIES_REACH) & (self.contrast_error <= tolerance)
        index = np.flatnonzero(pending & near)
        if len(index):
            T = self.T[index]
            series, taylor, delta = _expansion(self.nu)
            z = tau * self.distances[index]
            G, magnitude = graded_covariances(T, z, self.degrees, series, taylor, delta)
            c, v, w_error, v_error = regress_last(G, magnitude)
            w = np.einsum("si,sia->sa", c, T[:, :m, :m]) - T[:, m, :m]
            offer(index, w, v, w_error, v_error)
        index = np.flatnonzero(pending)
        if len(index):
            K = matern_correlation(self.nu, tau * self.distances[index])
            w, v, w_error, v_error = regress_last(K, 4 * K)
            offer(index, w, v, w_error, v_error)
        for s in np.flatnonzero(pending):
            weights[s], variances[s] = solve_precisely(self.points[s], self.nu, tau)
        return weights, variances


@cache
def _expansion(nu: float) -> tuple[Floats, Floats, float]:
    """Expand M_ν(z) = Σ_{j≤l} aⱼz^(2j) + Σ_{j>l} z^(2j)·(Aⱼ + Bⱼ·(z^(2δ) − 1)/(2δ)).

    Pairing the two series of K_ν like this removes their poles at whole ν. Returns (A, B), a
    and δ = ν − l − 1.
    """
    mp = mpmath.MPContext()
    mp.dps = 80
    top = math.ceil(nu)
    v = mp.mpf(nu) - mp.mpf(10) ** -30
    terms = range(top + 30)
    even = [1 / (4**j * mp.factorial(j) * mp.rf(1 - v, j)) for j in terms]
    ratio = mp.gamma(-v) / mp.gamma(v)
    odd = [ratio / (4 ** (j + v) * mp.factorial(j) * mp.rf(1 + v, j)) for j in terms]
    series = [(a + b, 2 * (v - top) * b) for a, b in zip(even[top:], odd, strict=False)]
    return np.array(series, dtype=float), np.array(even[:top], dtype=float), nu - top


def solve_precisely(points: Any, nu: float, tau: float, spare: int = 25) -> tuple[Any, Any]:
    """Krige the last point from the others in mpmath, until every pivot keeps ``spare`` digits."""
    mp = mpmath.MPContext()
    v = mp.mpf(nu)
    for digits in (60 * 2**k for k in range(7)):
        mp.dps = digits

        @cache
        def correlation(square: Any) -> Any:
            z = tau * mp.sqrt(square)
            return 2 ** (1 - v) / mp.gamma(v) * z**v * mp.besselk(v, z) if z else mp.one

        P = np.array([[mp.mpf(float(x)) for x in point] for point in points])
        K = np.array([[correlation(sum((p - q) ** 2)) for q in P] for p in P])
        if _eliminate(K, least_pivot=mp.mpf(10) ** (spare - digits)):
            return K[:-1, -1], K[-1, -1]
    raise InputError(
        f"kriging with nu={nu:g} on these nodes needs over {mp.dps} digits; "
        "use a smaller nu, fewer nodes or a shorter length_scale"
    )


def _eliminate(K: Any, least_pivot: Any) -> bool:
    """Run Gauss–Jordan in place, so that the last column holds the weights and then the variance.

    Return False as soon as a pivot is too small, allowing for the growth of the entries.
    """
    smallest = 1
    growth = 1
    for k in range(len(K)):
        smallest = min(smallest, K[k, k])
        if smallest < growth**2 * least_pivot:
            return False
        if k < len(K) - 1:
            row = K[k, k + 1 :] / K[k, k]
            K[:, k + 1 :] -= np.outer(K[:, k], row)
            K[k, k + 1 :] = row
            growth = max(growth, np.abs(K[: k + 1, k + 1 :]).max())
    return True
