"""The compiled product of a correlation matrix with a vector."""

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats
from theorykit.core.compiled.jit import at, jit
from theorykit.core.compiled.simd import LANES, filled, lane, lookup, vectors, widened


@jit
def accumulate(
    sites: Floats,
    dim: int,
    table: Floats,
    x: Floats,
    first: int,
    stride: int,
    stored: NDArray[np.float32],
    known: bool,
    out: Floats,
) -> None:
    """Add to ``out`` what every ``stride``-th block of rows of the lower triangle adds to Cx.

    All the arrays are laid out as vectors. Each entry is used twice. Unless ``stored`` is empty,
    the entries go through it: written if not yet ``known``, and then read.
    """
    P = vectors(at(sites, 0))
    X = vectors(at(x, 0))
    Y = vectors(at(out, 0))
    for block in range(first, len(x) // LANES, stride):
        for k in range(LANES):
            own = at(sites, block * dim * LANES + k)
            weight = x[block * LANES + k]
            row = at(stored, LANES * (block + 1) * (LANES * block // 2 + k))
            total = filled(0.0)
            for j in range(block + 1):
                value = filled(0.0)
                if not known:
                    for h in range(dim):
                        gap = P[j * dim + h] - own[h * LANES]
                        value += gap * gap
                    value = lookup(at(table, 0), value)[0]
                    if len(stored):
                        for h in range(LANES):
                            row[j * LANES + h] = lane(value, h)
                if len(stored):
                    value = widened(at(row, j * LANES))
                total += value * X[j]
                Y[j] += value * (weight if j < block else 0.0)
            for h in range(LANES):
                out[block * LANES + k] += lane(total, h)
