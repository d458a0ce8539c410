"""Exact draws of a Gaussian field.

A grid's covariance is embedded in a circulant, which a Fourier transform diagonalises. When the
range is long that circulant has negative eigenvalues, and clipping them would change the
covariance. But the built-in kernels are mixtures of Gaussians. The long components are so smooth
that a few Chebyshev nodes carry them exactly, and what is left has a short range and embeds.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial import chebyshev
from scipy import fft

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.fields import dense
from theorykit.fields.kernels import Kernel
from theorykit.fields.sites import Grid
from theorykit.fields.toeplitz import even_transform, lag_values, mirrored, workers

#: Draws one field, as a flat array.
Sampler: TypeAlias = Callable[[np.random.Generator], Floats]

MAX_VALUES = 2**30
_MAX_PERIOD = 2**27  # cells of an embedding
_ROUND_OFF = 1e-12  # of the variance: the most by which any covariance may be off
_REACH = 8.5  # lengths within which a Gaussian dies out
_NODES = 56  # Chebyshev nodes that resolve a Gaussian over that many lengths


def sample_field(kernel: Any, sites: Any = None, size: int = 1, rng: arguments.Seed = 0) -> Floats:
    """Draw a centred Gaussian field, whose covariance is exact to round-off.

    Parameters
    ----------
    kernel
        A `Kernel`, a function of distance, a scikit-learn kernel, or a covariance matrix.
    sites
        A `Grid`, or up to 20,000 points. None for a matrix.
    size
        The number of independent fields.
    rng
        Seed or generator.

    Returns
    -------
    Values of shape (size, n), in the order of the sites.

    Examples
    --------
    >>> import theorykit as tk
    >>> sample_field(tk.Matern(nu=2.5, length_scale=1), Grid((64, 64)), size=3).shape
    (3, 4096)
    """
    size = arguments.whole("size", size)
    generator = np.random.default_rng(arguments.seed(rng))
    draw = sampler(kernel, sites)
    first = draw(generator)
    arguments.whole("size times the number of sites", size * len(first), most=MAX_VALUES)
    return np.array([first, *(draw(generator) for _ in range(size - 1))])


def sampler(kernel: Any, sites: Any) -> Sampler:
    """Prepare to draw many fields."""
    covariance = dense.read_covariance(kernel, sites)
    if isinstance(covariance, dense.KernelOnSites):
        kernel, sites = covariance
        if isinstance(sites, Grid) and len(sites) > 64:
            embedded = _embedded(kernel, sites)
            if embedded is not None:
                return embedded
        covariance = dense.covariance_matrix(kernel, sites)
    root = dense.square_root(covariance)
    return lambda rng: root @ rng.standard_normal(root.shape[1])


def _embedded(kernel: Kernel, grid: Grid) -> Sampler | None:
    """Embed the grid's covariance, if any period within the limit will do."""
    shape, spacing = grid.axes
    variance = float(kernel(0))
    padding = 1
    while True:
        halves = [fft.next_fast_len(padding * (k - 1), real=True) for k in shape]
        small = padding > 1 and len(grid) <= 4096  # a dense factor is then the cheaper way
        if math.prod(2 * k for k in halves) > (2**22 if small else _MAX_PERIOD):
            return None
        values = lag_values(kernel, [k + 1 for k in halves], spacing)
        periodic = _periodic(values, shape, variance)
        if periodic is not None:
            return periodic
        sides = [k * h for k, h in zip(halves, spacing, strict=True)]
        lengths, weights = kernel.long_range_part(min(sides) / _REACH)
        if len(weights) and len(shape) <= 3:
            smooth = _Smooth(lengths, weights, sides, halves)
            rest = values - smooth.covariances()
            level = max(float(rest[(-1,) * len(shape)]), 0)  # components too long to have listed
            rough = _periodic(rest - level, shape, variance)
            if rough is not None:
                return lambda rng: (
                    rough(rng) + smooth.draw(rng, shape) + math.sqrt(level) * rng.standard_normal()
                )
        padding *= 2


def _periodic(values: Floats, shape: tuple[int, ...], variance: float) -> Sampler | None:
    """Return a sampler of the circulant with these lags, unless it is indefinite."""
    dim = values.ndim
    eigenvalues = even_transform(values, [k - 1 for k in values.shape])
    periods = [2 * (k - 1) for k in values.shape]
    # No covariance moves by more than the mean of the eigenvalues that are clipped.
    if 2**dim * np.maximum(-eigenvalues, 0).sum() > _ROUND_OFF * variance * math.prod(periods):
        return None
    roots = mirrored(np.sqrt(np.maximum(eigenvalues, 0) / math.prod(periods)), range(dim))

    def draw(rng: np.random.Generator) -> Floats:
        # The Hartley transform, Re − Im of Fourier's, diagonalises an even circulant in reals.
        z = rng.standard_normal(roots.shape)
        z *= roots
        z = fft.rfft(z, workers=workers(z))[..., : shape[-1]]
        for axis in range(dim - 1):
            z = fft.fft(z, axis=axis, workers=workers(z)).take(range(shape[axis]), axis)
        return np.ravel(z.real - z.imag)

    return draw


def _gaussian_roots(nodes: Floats) -> list[Floats]:
    """Return, for each row of nodes, a thin square root of the unit Gaussian kernel's matrix."""
    spectra, bases = np.linalg.eigh(np.exp(-0.5 * (nodes[:, :, None] - nodes[:, None]) ** 2))
    roots = []
    for spectrum, basis in zip(spectra, bases, strict=True):
        kept = spectrum > 1e-15 * spectrum[-1]
        roots.append(basis[:, kept] * np.sqrt(spectrum[kept]))
    return roots


class _Smooth:
    """A sum of long Gaussian kernels on a box, each of them a product over the axes."""

    def __init__(
        self, lengths: Floats, weights: Floats, sides: list[float], halves: list[int]
    ) -> None:
        nodes = chebyshev.chebpts1(_NODES)
        self.halves = halves
        self.weights = weights
        self._to_series = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))
        #: For each axis, each component's nodes in units of its length.
        self._nodes = [np.outer(side / lengths, (nodes + 1) / 2) for side in sides]
        self._roots = [_gaussian_roots(x) for x in self._nodes]

    def _on_grid(self, values: Floats, counts: list[int] | tuple[int, ...]) -> Floats:
        """Interpolate from the nodes to the first ``counts`` grid points of each axis."""
        for half, count in zip(self.halves, counts, strict=True):
            series = np.tensordot(self._to_series, values, 1)
            x = 2 * np.arange(count) / half - 1
            blocks = np.array_split(x, count // 8192 + 1)
            parts = [
                np.tensordot(series, chebyshev.chebvander(b, _NODES - 1), (0, 1)) for b in blocks
            ]
            values = np.concatenate(parts, axis=-1)
        return values

    def covariances(self) -> Floats:
        """Return the covariance at each lag of half a period."""
        factors = zip(*(np.exp(-0.5 * x**2) for x in self._nodes), strict=True)
        terms = (
            w * reduce(np.multiply.outer, f) for w, f in zip(self.weights, factors, strict=True)
        )
        return self._on_grid(np.asarray(sum(terms)), [half + 1 for half in self.halves])

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draw the field on the grid."""
        total = np.zeros((_NODES,) * len(shape))
        for weight, *roots in zip(self.weights, *self._roots, strict=True):
            z = math.sqrt(weight) * rng.standard_normal([root.shape[1] for root in roots])
            for root in roots:
                z = np.tensordot(z, root, (0, 1))
            total += z
        return self._on_grid(total, shape).ravel()
