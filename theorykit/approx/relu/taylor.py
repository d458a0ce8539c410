"""The local Taylor network of one function on the unit cube: Σₐ Pₐ(x)·∏ⱼ (1 − M|xⱼ − aⱼ|)₊."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse, special

from theorykit.approx.polynomials import basis_values, multi_indices
from theorykit.approx.relu import gadgets
from theorykit.approx.relu.network import (
    Block,
    copies,
    identity,
    layer,
    parallel,
    reading,
    within_limit,
)
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.fields.sites import Grid

Function: TypeAlias = Callable[[Floats], Floats]


class SignedBlock(NamedTuple):
    """Hidden layers, and the row of signs that sums the last of them to a value of either sign."""

    hidden: Block
    signs: sparse.csr_array


def taylor_coefficients(func: Function, centres: Floats, degree: int) -> Floats:
    """Return the coefficients of (x − a)^γ at each centre a.

    They come from interpolation on a small stencil inside the cube, so any function will do. The
    stencil has a degree to spare, and is as small as round-off allows.
    """
    dim = centres.shape[1]
    if not degree:
        return func(centres)[:, None]
    stencil = multi_indices(degree + 1, dim)
    step = 2.0 ** -(46 // (degree + 2))
    steps = np.where(centres > 0.5, -1, 1) * min(step, 0.5 / (degree + 1))
    points = centres[:, None] + steps[:, None] * stencil
    values = func(points.reshape(-1, dim)).reshape(len(centres), -1)
    V = basis_values(stencil.astype(float), degree + 1, basis="monomial")
    fitted = np.linalg.solve(V, (values - values[:, :1]).T).T
    fitted[:, 0] = values[:, 0]
    size = math.comb(degree + dim, dim)
    return np.asarray(fitted[:, :size] / basis_values(steps, degree, basis="monomial"))


def summed_norm(func: Function, beta: float, dim: int) -> float:
    """Estimate the summed Hölder norm from below, at random points and pairs of them."""
    rng = np.random.default_rng(0)
    top = math.ceil(beta) - 1
    X = rng.uniform(-0.05, 1.05, (8192, dim)).clip(0, 1)
    moves = 10 ** rng.uniform(-2.5, 0, (len(X), 1)) * rng.choice([-1, 0, 1], X.shape)
    Y = (X + moves).clip(0, 1)
    exponents = multi_indices(top, dim)
    factorials = special.factorial(exponents).prod(axis=1)
    here = taylor_coefficients(func, X, top) * factorials
    there = taylor_coefficients(func, Y, top) * factorials
    distances = np.maximum(np.abs(X - Y).max(axis=1, keepdims=True), 1e-3)
    quotients = np.abs(here - there)[:, exponents.sum(axis=1) == top] / distances ** (beta - top)
    return float(np.abs(here).max(axis=0).sum() + quotients.max(axis=0).sum())


def cells_for(N: int, dim: int) -> int:
    """Return the largest M with (M + 1)^dim ≤ N."""
    side = round(N ** (1 / dim))
    if side**dim > N:
        side -= 1
    if side < 2:
        raise InputError(
            f"a layer with {dim} active variables needs N of at least {2**dim}, got {N}"
        )
    return int(side) - 1


def cost(beta: float, dim: int, N: int, m: int) -> float:
    """Bound the nonzeros of a `LocalTaylor` network, before its rescaling."""
    terms = math.comb(math.ceil(beta) - 1 + dim, dim)
    return N * (terms + gadgets.product_cost(m, dim + 1) + (m + 5) * 4)


class LocalTaylor:
    """Taylor polynomials of degree ⌈β⌉ − 1 on a grid of at most N points, blended by hats."""

    def __init__(self, func: Function, beta: float, dim: int, N: int) -> None:
        self.dim = dim
        self.degree = math.ceil(beta) - 1
        self.cells = cells_for(N, dim)
        self.centres = Grid([self.cells + 1] * dim).points
        self.local = taylor_coefficients(func, self.centres, self.degree)

    def __call__(self, X: Floats) -> Floats:
        """Evaluate the blend itself, which the network follows but for its products' error."""
        corner = np.minimum(X * self.cells, self.cells - 1).astype(int)
        total = np.zeros(len(X))
        for offset in itertools.product((0, 1), repeat=self.dim):
            a = np.ravel_multi_index(tuple((corner + offset).T), (self.cells + 1,) * self.dim)
            gaps = X - self.centres[a]
            monomials = basis_values(gaps, self.degree, basis="monomial")
            values = (monomials * self.local[a]).sum(axis=1)
            total += values * (1 - self.cells * np.abs(gaps)).prod(axis=1)
        return total

    def _in_powers_of_x(self) -> Floats:
        """Return each local polynomial's coefficients on the monomials in x, and not in x − a."""
        exponents = multi_indices(self.degree, self.dim)
        powers = np.zeros_like(self.local)
        for local, gamma in zip(self.local.T, exponents, strict=True):
            shifts = (-self.centres[:, None]) ** np.maximum(gamma - exponents, 0)
            powers += local[:, None] * (special.binom(gamma, exponents) * shifts).prod(axis=2)
        return powers

    def block(self, m: int) -> SignedBlock:
        """Return the network of the blend, with products of accuracy m."""
        powers = self._in_powers_of_x()
        count, terms = powers.shape
        volume = self.cells**self.dim
        B = max(math.ceil(2 * np.abs(powers).sum(axis=1).max()), 1)  # so that Pₐ/B + ½ ∈ [0, 1]
        within_limit(f"a function whose Taylor polynomials reach {B / 2:.2g}", 6 * B)
        monomials = gadgets.monomials(m, self.degree, self.dim)
        hats = gadgets.hats(m, self.cells, self.dim)
        # The few monomials wait for the hats, and only then spread into N polynomials.
        waiting = [identity(terms)] * (len(hats) - len(monomials) - 1)
        both = parallel([*monomials, *waiting, layer(powers / B, 0.5)], hats)
        pairs = np.arange(2 * count).reshape(2, count).T
        signs = np.array([[1.0], [-1.0]])
        hidden = [
            *reading(both, inputs=[*range(self.dim)] * 2, width=self.dim),
            *reading(copies(gadgets.product(m, 2), count), inputs=pairs, width=2 * count),
            layer(signs * np.ones(count), -signs[:, 0] / (2 * volume)),
            # No weight may exceed 1, so multiplying by volume·B takes that many copies.
            layer(_fan(volume)),
            layer(_fan(volume).T),
            layer(_fan(B)),
        ]
        return SignedBlock(hidden, sparse.csr_array(signs.T.repeat(B, axis=1)))


def _fan(count: int) -> sparse.sparray:
    """Return the matrix that copies a positive and a negative part ``count`` times each."""
    return sparse.kron(sparse.eye_array(2), np.ones((count, 1)))
