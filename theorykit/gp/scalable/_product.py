"""The compiled product of a correlation matrix, never stored, with a vector."""

from theorykit.core.arguments import Floats
from theorykit.core.jit import at, jit
from theorykit.core.simd import LANES, filled, lane, lookup, vectors


@jit
def accumulate(sites: Floats, dim: int, table: Floats, x: Floats, first: int, stride: int,
               out: Floats) -> None:  # fmt: skip
    """Add to ``out`` what every ``stride``-th block of rows of the lower triangle adds to Cx.

    All the arrays are laid out as vectors. Each entry is computed once and used twice.
    """
    P, X, Y = vectors(at(sites, 0)), vectors(at(x, 0)), vectors(at(out, 0))
    for block in range(first, len(x) // LANES, stride):
        for k in range(LANES):
            own, weight = at(sites, block * dim * LANES + k), x[block * LANES + k]
            total = filled(0.0)
            for j in range(block + 1):
                square = filled(0.0)
                for h in range(dim):
                    gap = P[j * dim + h] - own[h * LANES]
                    square += gap * gap
                value = lookup(at(table, 0), square)[0]
                total += value * X[j]
                Y[j] += value * (weight if j < block else 0.0)
            for h in range(LANES):
                out[block * LANES + k] += lane(total, h)
