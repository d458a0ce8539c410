"""The posterior of a Vecchia process, by sparse elimination that never forms its precision.

The prior precision (I − W)′·diag(1/v)·(I − W) holds terms 1/v of up to 10²⁵, beside which the data
vanish in round-off. So each node is replaced by its innovation, f = w·parents + √v·z, just before
it is eliminated, and 1/v never appears. That requires children to go before their parents. Nested
dissection allows it when a node belongs to the smallest box that holds all its descendants: the
separators grow by only a constant factor.
"""

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.memory import aligned_zeros
from theorykit.gp import _fronts
from theorykit.gp.graph import Families

MAX_FACTOR_BYTES = 16e9


class Elimination:
    """An order of elimination for one graph, used for all its parameters.

    Parameters
    ----------
    families
        The parents of each node, all of which come before it.
    cells
        Each node's place along a curve that nests boxes by the leading bits.

    Notes
    -----
    The methods take ``conditionals``, the weights and variances of each shape; ``precision``, the
    data's at each node; and ``B``, precision times data with a column for each response. Their
    rows are in the order of elimination: node i is row ``position[i]``.
    """

    def __init__(self, families: Families, cells: Ints) -> None:
        n = len(cells)
        low, high = _fronts.spans(families.parents, cells)
        free = (1 << np.frexp(low ^ high)[1].astype(int)) - 1  # the bits that vary in each box
        order = np.lexsort((-np.arange(n), free, high | free))
        self.position = np.empty(n, dtype=int)
        self.position[order] = np.arange(n)
        low, free = (low & ~free)[order], free[order]
        first = np.flatnonzero(np.r_[True, (np.diff(low) != 0) | (np.diff(free) != 0), True])
        parents = np.append(self.position, -1)[families.parents[order]]

        edge, above = np.zeros_like(first), np.full(len(first) - 1, -1)
        local, room = np.empty_like(parents), n * (parents.shape[1] + 2)
        while True:
            border, lifted = np.empty((2, room := 2 * room), dtype=int)
            if _fronts.link(parents, first, low[first[:-1]], border, lifted, edge, above, local):
                break
        border, lifted = border[: edge[-1]].copy(), lifted[: edge[-1]].copy()
        self.fronts = _fronts.Fronts(
            first, edge, border, lifted, above, local, families.shape[order]
        )

        own, rim = np.diff(first), np.diff(edge)
        self.entries = int((own * (own + 1) // 2 + own * rim).sum())
        if 8 * self.entries > MAX_FACTOR_BYTES:
            raise ValueError(
                f"these {n:,} sites need a factor of {8e-9 * self.entries:.0f} GB, over the limit "
                f"of {MAX_FACTOR_BYTES / 1e9:.0f} GB; use fewer sites or a smaller nu"
            )
        self._sizes = own + rim
        self._widest = int(self._sizes.max()) + 16
        self._stack = [_fronts.stack_height(above, k) for k in (rim * (rim + 1) // 2, rim)]

    def _run(
        self, conditionals: tuple[Floats, Floats], precision: Floats, B: Floats, factor: Floats
    ) -> tuple[float, Floats]:
        front = aligned_zeros(self._widest * (self._widest + B.shape[1]))
        stack = np.empty(self._stack[0] + self._stack[1] * B.shape[1])
        weights, roots = conditionals[0], np.sqrt(conditionals[1])
        return _fronts.eliminate(
            self.fronts, weights, roots, precision, B, front, stack, factor
        ), front

    def whiten(self, conditionals: tuple[Floats, Floats], precision: Floats, B: Floats) -> float:
        """Overwrite B with a T such that T′T = B′ΣB, for the posterior covariance Σ.

        Returns log det(I + K·diag(precision)), for the prior covariance K.
        """
        return self._run(conditionals, precision, B, np.empty(0))[0]

    def means(self, conditionals: tuple[Floats, Floats], precision: Floats, B: Floats) -> Floats:
        """Overwrite B with the posterior means ΣB, and return it."""
        factor = np.empty(self.entries)
        _, front = self._run(conditionals, precision, B, factor)
        weights, roots = conditionals[0], np.sqrt(conditionals[1])
        _fronts.back_substitute(self.fronts, weights, roots, factor, B, front)
        return B

    def variances(self, conditionals: tuple[Floats, Floats], precision: Floats) -> Floats:
        """Return the diagonal of the posterior covariance."""
        factor = np.empty(self.entries)
        _, front = self._run(conditionals, precision, np.empty((len(precision), 0)), factor)
        above, squares = self.fronts.above, ((self._sizes + 7) // 8 * 8) ** 2
        stack = np.zeros(_fronts.deepest_path(above, squares) + 8)
        weights, roots = conditionals[0], np.sqrt(conditionals[1])
        return _fronts.marginal_variances(self.fronts, weights, roots, factor, stack, front)
