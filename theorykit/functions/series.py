"""Random series that are β-smooth at every point and scale, and no smoother.

A lone cusp is learned faster than its exponent suggests. These series instead put an amplitude
ω^(−β) in every octave of frequency ω, down to scales that no sample resolves. Each is a function
on all of ℝᵗ, of variance near one, with proved bounds on its derivatives.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.functions._sums import cosine_sum, spline_sum

FINEST = 2.0**24  # cycles in the unit interval
_DENSE = 2048  # slow terms of a Fourier series
_PER_OCTAVE = 48  # and fast ones


class Series(ABC):
    """A sum of terms whose k-th partial derivatives are at most amplitude·steepnessᵏ."""

    amplitudes: Floats
    steepness: Floats

    @abstractmethod
    def __init__(self, beta: float, dim: int, cycles: float, rng: np.random.Generator) -> None:
        """Draw a series whose slowest term has about ``cycles`` cycles in the unit interval."""

    @abstractmethod
    def __call__(self, X: Floats) -> Floats:
        """Evaluate the series at the rows of ``X``."""

    def sup_bound(self, order: int) -> float:
        """Bound every partial derivative of this order."""
        return float(self.amplitudes @ self.steepness**order)

    def holder_bound(self, beta: float, dim: int) -> float:
        """Bound the Hölder seminorm of the derivatives of order ⌈β⌉ − 1."""
        order = math.ceil(beta) - 1
        rank = np.argsort(self.steepness)
        steepness = self.steepness[rank]
        size = self.amplitudes[rank] * steepness**order
        # Over a distance h a term moves by at most size·min(2, slope·h). Between the kinks of
        # that sum its ratio to h^(β − order) has no interior maximum, so only the kinks matter.
        slope = steepness * math.sqrt(dim)
        h = 2 / slope
        moved = 2 * (size.sum() - np.cumsum(size)) + h * np.cumsum(size * slope)
        return float(np.max(moved / h ** (beta - order)))


class FourierSeries(Series):
    """Cosines with random phases and a fixed, isotropic power spectrum |ω|^(−2β−t).

    Each of the slowest few thousand unit cells of frequency holds one term, at a random place in
    it, so that the series has no period. Beyond them, 48 random frequencies an octave carry the
    same power. Where the dimension leaves few such cells, the first octave makes up the number.
    """

    def __init__(self, beta: float, dim: int, cycles: float, rng: np.random.Generator) -> None:
        cells = np.zeros((0, dim))
        edge = cycles
        half_sphere = 1.0
        if dim <= 8:
            ball = math.pi ** (dim / 2) / math.gamma(dim / 2 + 1)
            half_sphere = ball * dim / 2  # weighs the continuum against the cells
            cells = _half_lattice(dim, (2 * _DENSE / ball) ** (1 / dim))
            # Radius of the ball that holds as many cells: where the continuum takes over.
            edge = max(((2 * len(cells) + 1) / ball) ** (1 / dim), cycles)
            cells = cells[np.linalg.norm(cells, axis=1) >= cycles]
        first = max(_DENSE - len(cells), _PER_OCTAVE)
        later = math.ceil((math.log2(FINEST / edge) - 1) * _PER_OCTAVE)
        steps = math.log(2) / np.repeat([first, _PER_OCTAVE], [first, later])
        radii = edge * np.exp(np.cumsum(steps) - steps / 2)
        directions = rng.standard_normal((len(radii), dim))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        dense = cells + rng.uniform(-0.5, 0.5, cells.shape)
        self.frequencies = np.vstack([dense, radii[:, None] * directions])
        self.phases = rng.random(len(self.frequencies))
        norms = np.linalg.norm(self.frequencies, axis=1)
        cell_power = np.linalg.norm(cells, axis=1) ** (-2 * beta - dim)
        power = np.concatenate([cell_power, half_sphere * steps * radii ** (-2 * beta)])
        self.amplitudes = np.sqrt(2 * power / power.sum())
        self.steepness = math.tau * norms

    def __call__(self, X: Floats) -> Floats:
        """Evaluate the series at the rows of ``X``."""
        return cosine_sum(np.ascontiguousarray(X), self.frequencies, self.phases, self.amplitudes)


def _half_lattice(dim: int, radius: float) -> Floats:
    """List one of each pair ±k of nonzero integer vectors within ``radius``, shortest first."""
    axis = np.arange(-int(radius), int(radius) + 1.0)
    lattice = np.zeros((1, 0))
    for _ in range(dim):
        lattice = np.column_stack([lattice.repeat(len(axis), axis=0), np.tile(axis, len(lattice))])
        lattice = lattice[(lattice**2).sum(axis=1) <= radius**2]
    lattice = lattice[len(lattice) // 2 + 1 :]
    return lattice[np.argsort((lattice**2).sum(axis=1), kind="stable")]


class SplineSeries(Series):
    """Tensor B-splines with random signs, on shifted grids that are each √2 times finer."""

    def __init__(self, beta: float, dim: int, cycles: float, rng: np.random.Generator) -> None:
        self.degree = max(2, math.floor(beta) + 1)
        if (self.degree + 1) ** dim > 5000:
            raise InputError(
                f"a spline series with beta={beta:g} in {dim} active variables needs "
                f"{self.degree + 1}^{dim} terms a scale; use family='fourier'"
            )
        self.scales = 2.0 ** np.arange(math.log2(4 * cycles), math.log2(FINEST), 0.5)
        self.shifts = rng.random((len(self.scales), dim))
        self.keys = rng.integers(2**62, size=self.shifts.shape) | 1
        self.amplitudes = self.scales**-beta / np.linalg.norm(self.scales**-beta)
        self.amplitudes *= (math.pi * (self.degree + 1) / 3) ** (dim / 4)  # about 1/‖B‖₂
        self.steepness = 2 * self.scales  # a derivative differences the coefficients

    def __call__(self, X: Floats) -> Floats:
        """Evaluate the series at the rows of ``X``."""
        X = np.ascontiguousarray(X)
        return spline_sum(X, self.degree, self.scales, self.shifts, self.keys, self.amplitudes)


FAMILIES: dict[str, type[Series]] = {"fourier": FourierSeries, "spline": SplineSeries}
