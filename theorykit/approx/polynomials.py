"""Polynomials of bounded total degree in several variables."""

import itertools

import numpy as np

from theorykit.core.arguments import Floats, Ints


def multi_indices(degree: int, dim: int) -> Ints:
    """List the γ ∈ ℕ^dim with γ₁ + … + γ_dim ≤ degree, lowest total first.

    As exponents they give the monomials; as positions along each axis, a corner set, on which
    those monomials always interpolate uniquely.

    Examples
    --------
    >>> multi_indices(1, 2).tolist()
    [[0, 0], [0, 1], [1, 0]]
    """
    return np.array([
        [axes.count(h) for h in range(dim)]
        for total in range(degree + 1)
        for axes in reversed(list(itertools.combinations_with_replacement(range(dim), total)))
    ])  # fmt: skip


def vandermonde(nodes: Floats, degree: int) -> Floats:
    """Evaluate the monomials of `multi_indices` at nodes of shape (…, d), along the last axis."""
    exponents = multi_indices(degree, nodes.shape[-1])
    powers = np.ones((*nodes.shape, degree + 1))
    for k in range(degree):
        powers[..., k + 1] = powers[..., k] * nodes
    return np.asarray(powers[..., np.arange(nodes.shape[-1]), exponents].prod(axis=-1))
