"""The Matérn correlation at any ν for the price of an exponential: a table of polynomials."""

import math
from functools import lru_cache

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.compiled.simd import LANES, OCTAVES, PIECES
from theorykit.core.memory import aligned_zeros
from theorykit.fields.matern import matern_correlation
from theorykit.gp._pairs import fill
from theorykit.gp.inference.model import Shape


@lru_cache(16)
def matern_table(nu: float) -> Floats:
    """Tabulate M_ν(√u) for `simd.lookup`, to a few units of round-off. ν = ∞ is exp(−u/2).

    Each octave of u is cut into pieces, and each piece has a row: the coefficients of the
    polynomial that interpolates there at eight Chebyshev nodes.
    """
    t = np.cos(np.pi * (np.arange(8) + 0.5) / 8)
    octave, piece = np.divmod(np.arange((OCTAVES[1] - OCTAVES[0]) * PIECES + 1), PIECES)
    u = np.ldexp(1 + (piece[:, None] + (t + 1) / 2) / PIECES, octave[:, None] + OCTAVES[0])
    values = (u < 1).astype(float)  # where it does not vary, it is 1 near by and 0 far away
    varying = (u[:, 0] ** min(nu, 1) > 1e-20) & (u[:, 0] < 1e4 + 500 * nu)
    varying[[0, -1]] = False
    u = u[varying]
    values[varying] = np.exp(-u / 2) if nu == math.inf else matern_correlation(nu, np.sqrt(u))
    values[values[:, 0] < 1e-40] = 0  # products of these would be slow denormals
    table = aligned_zeros(values.size).reshape(values.shape)
    table[:] = (values - values[:, :1]) @ np.linalg.inv(np.vander(t, increasing=True)).T
    table[:, 0] += values[:, 0]
    return table


@lru_cache(4)
def nu_table(nu: float, step: float = 1e-4) -> Floats:
    """Tabulate ∂M_ν/∂log ν, for which the Bessel function has no closed form."""
    return (matern_table(nu * math.exp(step)) - matern_table(nu * math.exp(-step))) / (2 * step)


def in_lanes(rows: Floats, padding: float = 0.0) -> Floats:
    """Lay rows out for `simd.vectors`: eight at a time, a vector for each column."""
    missing = -len(rows) % LANES
    padded = np.vstack([rows, np.full((missing, rows.shape[1]), padding)])
    laid = aligned_zeros(padded.size)
    laid[:] = padded.reshape(-1, LANES, rows.shape[1]).mT.ravel()
    return laid


def correlations(shape: Shape, A: Floats, B: Floats, slope: bool = False) -> Floats:
    """Return the correlations between two sets of sites, or their derivatives in log τ."""
    origin = B[0]
    laid = in_lanes((B - origin) * shape.tau)
    out = np.empty((len(A), len(B)))
    fill(np.ascontiguousarray((A - origin) * shape.tau), laid, matern_table(shape.nu), slope, out)
    return out
