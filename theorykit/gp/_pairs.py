"""The compiled kernel between all pairs of two sets of sites."""

from theorykit.core.arguments import Floats
from theorykit.core.compiled.jit import at, jit
from theorykit.core.compiled.simd import LANES, filled, lane, lookup, vectors


@jit
def fill(A: Floats, B: Floats, table: Floats, slope: bool, out: Floats) -> None:
    """Write the kernel between the rows of A and the sites of B, which is laid out as vectors.

    With ``slope``, write its derivative in log τ instead.
    """
    dim = A.shape[1]
    n = out.shape[1]
    sites = vectors(at(B, 0))
    for i in range(len(A)):
        row = at(out, i * n)
        for j in range(0, n, LANES):
            x = at(sites, j // LANES * dim)
            square = filled(0.0)
            for h in range(dim):
                square += (x[h] - A[i, h]) * (x[h] - A[i, h])
            if slope:
                value = 2.0 * lookup(at(table, 0), square)[1]
            else:
                value = lookup(at(table, 0), square)[0]
            if j + LANES <= n:  # a loop of constant length becomes one store
                for k in range(LANES):
                    row[j + k] = lane(value, k)
            else:
                for k in range(n - j):
                    row[j + k] = lane(value, k)
