"""Networks for products, monomials and hats on the unit cube, with all parameters in [−1, 1].

With g(u) = u(1 − u), xy = g((x − y + 1)/2) − g((x + y)/2) + (x + y)/2 − ¼. A sum of m ever finer
rows of teeth interpolates g on the grid of step 2^(−m), and each row costs one layer.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import sparse

from theorykit.approx.polynomials import multi_indices, space_size
from theorykit.approx.relu.network import (
    Block,
    Network,
    copies,
    identity,
    layer,
    parallel,
    reading,
    within_limit,
)
from theorykit.core import arguments

MAX_DIGITS = 200


def digits(m: int) -> int:
    """Check the accuracy parameter."""
    return arguments.whole("m", m, most=MAX_DIGITS)


def product_cost(m: int, factors: int) -> int:
    """Bound the nonzeros of `product`."""
    return (16 * m + 30) * factors


@lru_cache(maxsize=8)
def _pair(m: int) -> Block:
    """Multiply two inputs. Networks hold only copies of this block."""
    # Two triples (p, q, h): p − q is the current tooth, and h the running sum.
    first = layer(
        np.array([[1, -1], [2, -2], [2, 2], [1, 1], [2, 2], [0, 0]]) / 4,
        [0.25, 0, 0, 0, -0.5, 0.25],
    )
    tooth = [[0.5, -0.5, 0], [1, -1, 0], [1, -1, 1]]
    teeth = [layer(tooth, [0, -(2.0 ** (1 - 2 * k)), 0]) for k in range(2, m + 2)]
    return [first, *copies([*teeth, layer([1, -1, 1])], 2), layer([-1, 1], 1), layer([-1], 1)]


def product(m: int, factors: int) -> Block:
    """Multiply inputs pairwise, in a tree."""
    pair = _pair(m)
    block = []
    while factors > 1:
        products = copies(pair, factors // 2)
        if factors % 2:  # the last factor waits for the next round
            products = parallel(products, [identity(1)])
        block += products
        factors = (factors + 1) // 2
    return block or [identity(1)]


def monomials(m: int, degree: int, dim: int) -> Block:
    """Compute each monomial of `multi_indices`."""
    exponents = multi_indices(degree, dim)
    totals = np.bincount(exponents.sum(axis=1))
    trees = [copies(product(m, k), count) for k, count in enumerate(totals) if k]
    constant = [layer(np.zeros((1, 1)), 1)]
    inputs = [0, *(int(h) for powers in exponents for h in np.arange(dim).repeat(powers))]
    return reading(parallel(constant, *trees), inputs, dim)


def hats(m: int, cells: int, dim: int) -> Block:
    """Compute ∏ⱼ (1/cells − |xⱼ − aⱼ|)₊ for each point a of the grid, the last axis fastest."""
    knots = np.arange(cells + 1) / cells
    sides = layer(np.tile([[1], [-1]], (cells + 1, 1)), np.ravel([-knots, knots], order="F"))
    tents = layer(sparse.kron(sparse.eye_array(cells + 1), [[-1, -1]]), 1 / cells)
    block = copies([sides, tents], dim)
    if dim == 1:
        return block
    index = np.indices((cells + 1,) * dim).reshape(dim, -1).T + (cells + 1) * np.arange(dim)
    return block + reading(copies(product(m, dim), len(index)), index, dim * (cells + 1))


def relu_product(m: int, factors: int = 2) -> Network:
    """Return a network for the product of numbers in [0, 1].

    For two factors it has depth m + 4 and width 6, and its largest error is exactly 4^(−m−2); for
    r, at most r − 1 times that. It is exactly zero if a factor is.

    Parameters
    ----------
    m
        The accuracy: each further m costs a layer for each product, and quarters its error.
    factors
        How many numbers are multiplied.

    Examples
    --------
    >>> net = relu_product(m=4)
    >>> net, net([[0.5, 0.25]])
    (<Network: depth 8, width 6, 89 nonzeros>, array([0.125]))
    """
    factors = arguments.whole("factors", factors)
    within_limit("this product", product_cost(digits(m), factors))
    return Network.of(product(digits(m), factors))


def relu_monomials(m: int, degree: int, dim: int) -> Network:
    """Return a network for the monomials up to ``degree``, in the order of `vandermonde`.

    Parameters
    ----------
    m
        The accuracy of each product, as in `relu_product`.
    degree
        The greatest total degree.
    dim
        The number of inputs, which lie in [0, 1].
    """
    within_limit("these monomials", space_size(degree, dim) * product_cost(digits(m), degree))
    return Network.of(monomials(digits(m), int(degree), int(dim)))


def relu_hats(m: int, cells: int, dim: int) -> Network:
    """Return a network for the hats ∏ⱼ (1/cells − |xⱼ − aⱼ|)₊, one for each a of the `Grid`.

    Parameters
    ----------
    m
        The accuracy of each product, as in `relu_product`.
    cells
        The number of cells along each axis of the unit cube.
    dim
        The number of inputs.
    """
    cells = arguments.whole("cells", cells, most=10**9)
    dim = arguments.whole("dim", dim, most=30)
    within_limit("these hats", math.pow(cells + 1, dim) * product_cost(digits(m), dim))
    return Network.of(hats(digits(m), cells, dim))
