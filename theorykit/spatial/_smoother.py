"""Compiled kernel smoothing; see `theorykit.spatial.nadaraya_watson`."""

from theorykit.core.arguments import Floats, Ints
from theorykit.core.compiled.jit import at, jit
from theorykit.core.compiled.simd import LANES, filled, lane, lookup, minimum, vectors


@jit
def smooth(
    rows: Floats,
    queries: Floats,
    skip: Ints,
    scales: Floats,
    table: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """Average y about each query, for each of ``scales``, the inverse squared bandwidths.

    ``rows`` holds the covariates and then y, in lanes. Query i leaves out row ``skip[i]``, unless
    that is negative. Weights are relative to the nearest row's, so that they cannot all underflow.
    """
    dim = queries.shape[1]
    data = vectors(at(rows, 0))
    squares = vectors(at(work, 0))
    blocks = len(work) // LANES
    for i in range(len(queries)):
        for j in range(blocks):
            x = at(data, j * (dim + 1))
            square = filled(0.0)
            for h in range(dim):
                square += (x[h] - queries[i, h]) * (x[h] - queries[i, h])
            squares[j] = square
        if skip[i] >= 0:
            work[skip[i]] = 1e200
        least = squares[0]
        for j in range(blocks):
            least = minimum(least, squares[j])
        nearest = lane(least, 0)
        for k in range(LANES):
            nearest = min(nearest, lane(least, k))
        for s in range(len(scales)):
            mass = filled(0.0)
            total = filled(0.0)
            for j in range(blocks):
                weight = lookup(at(table, 0), scales[s] * (squares[j] - nearest))[0]
                mass += weight
                total += weight * data[j * (dim + 1) + dim]
            numerator = 0.0
            denominator = 0.0
            for k in range(LANES):
                numerator += lane(total, k)
                denominator += lane(mass, k)
            out[i, s] = numerator / denominator
