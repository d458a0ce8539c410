"""The posterior of a Vecchia process, by sparse elimination in a nested-dissection order.

The prior precision (I − W)′·diag(1/v)·(I − W) can be taken in two ways.

- *By cliques*: each family adds its term, and a node belongs to the smallest box that holds all
  its children. This suits any graph, provided that 1/v does not dwarf the data.
- *By innovations*: on a grid 1/v reaches 10²⁵. So each node is replaced by its innovation,
  f = w·parents + √v·z, just before it is eliminated, and 1/v never appears. That requires children
  to go before their parents, so a node's box holds all its descendants. In a layered graph the
  separators grow by only a constant factor.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.memory import aligned_zeros
from theorykit.gp.vecchia import _dissection, _fronts
from theorykit.gp.vecchia.families import Families
from theorykit.gp.vecchia.graph import inverse

MAX_FACTOR_BYTES = 16e9

#: The weights of each shape of family, or the coefficients of each clique; and its variance.
Laws: TypeAlias = tuple[Floats, Floats]


class Elimination:
    """An order of elimination for one graph, used for all its parameters.

    Space is cut into numbered cells, such that those whose numbers share their leading bits form
    a box. Each box is a front, and is eliminated after the boxes inside it.

    Notes
    -----
    The methods take the `Laws`; ``precision``, the data's at each node; and ``B``, precision times
    data with a column for each response. Their rows are in the order of elimination: node i is row
    ``position[i]``, and row k is node ``order[k]``.
    """

    @classmethod
    def of_families(cls, families: Families, cells: Ints) -> "Elimination":
        """Prepare to eliminate by innovations, given each node's cell."""
        low, high = _dissection.spans(families.parents, cells, n=len(cells), inherit=True)
        return cls(families.parents, low, high, shape=families.shape)

    @classmethod
    def of_cliques(cls, cliques: Ints, cells: Ints, n: int) -> "Elimination":
        """Prepare to eliminate n nodes by cliques, given each clique's members and cell."""
        low, high = _dissection.spans(cliques, cells, n=n, inherit=False)
        return cls(cliques, low, high, shape=None)

    def __init__(self, members: Ints, low: Ints, high: Ints, shape: Ints | None) -> None:
        n = len(low)
        free = (1 << np.frexp(low ^ high)[1].astype(int)) - 1  # the bits that vary in each box
        self.order = np.lexsort((-np.arange(n), free, high | free))
        self.position = inverse(self.order)
        low = (low & ~free)[self.order]
        free = free[self.order]
        first = np.flatnonzero(np.r_[True, (np.diff(low) != 0) | (np.diff(free) != 0), True])
        members = np.append(self.position, -1)[members]
        if shape is None:  # a clique enters where its first member is eliminated
            earliest = members.min(axis=1, where=members >= 0, initial=n)
            rows = np.argsort(earliest, kind="stable")
            owned = np.searchsorted(earliest[rows], first)
        else:
            rows = self.order
            owned = first
        self.fronts = _linked_fronts(
            members=members[rows],
            owned=owned,
            first=first,
            low=low[first[:-1]],
            shape=rows if shape is None else shape[rows],
            innovations=shape is not None,
        )

        own = np.diff(first)
        rim = np.diff(self.fronts.edge)
        self.sizes = own + rim
        self.entries = int((own * (own + 1) // 2 + own * rim).sum())
        self.operations = float((self.sizes**3.0 - rim**3.0).sum() / 6)
        self._widest = int(self.sizes.max()) + 16
        # Room for the fronts' remainders: their triangles, and their share of each column of B.
        self._stack = _dissection.stack_height(self.fronts.above, rim * (rim + 1) // 2)
        self._stack_per_column = _dissection.stack_height(self.fronts.above, rim)

    def _run(self, laws: Laws, precision: Floats, B: Floats, *, keep: bool) -> "Factor":
        need = 8 * max(self.entries, 3 * self._widest**2)
        if need > MAX_FACTOR_BYTES:
            raise InputError(
                f"these {len(B):,} sites need a factor of {need / 1e9:.0f} GB, over the limit of "
                f"{MAX_FACTOR_BYTES / 1e9:.0f} GB; use fewer parents, or NNGP with latent=False"
            )
        front = aligned_zeros(self._widest * (self._widest + B.shape[1] + 16))
        stack = np.empty(self._stack + self._stack_per_column * B.shape[1])
        U = np.empty(self.entries if keep else 0)
        weights, variances = laws
        roots = np.sqrt(variances)
        logdet = _fronts.eliminate(self.fronts, weights, roots, precision, B, front, stack, U)
        return Factor(self, weights, roots, U, logdet)

    def whiten(self, laws: Laws, precision: Floats, B: Floats) -> float:
        """Overwrite B with a T such that T′T = B′ΣB, for the posterior covariance Σ.

        Returns log det Σ⁻¹; by innovations, plus the log-determinant of the prior covariance.
        """
        return self._run(laws, precision, B, keep=False).logdet

    def factor(self, laws: Laws, precision: Floats, B: Floats) -> "Factor":
        """Whiten B, and keep the factor."""
        return self._run(laws, precision, B, keep=True)

    def means(self, laws: Laws, precision: Floats, B: Floats) -> Floats:
        """Overwrite B with the posterior means ΣB, and return it."""
        return self.factor(laws, precision, B).back(B)


def _linked_fronts(
    *, members: Ints, owned: Ints, first: Ints, low: Ints, shape: Ints, innovations: bool
) -> _fronts.Fronts:
    """Find each front's border and the front above it, doubling the room until the borders fit."""
    edge = np.zeros_like(first)
    above = np.full(len(first) - 1, -1)
    local = np.empty_like(members)
    room = first[-1] * (members.shape[1] + 2)
    while True:
        room *= 2
        border, lifted = np.empty((2, room), dtype=int)
        if _dissection.link(members, owned, first, low, border, lifted, edge, above, local):
            break
    return _fronts.Fronts(
        first=first,
        edge=edge,
        border=border[: edge[-1]].copy(),
        lifted=lifted[: edge[-1]].copy(),
        above=above,
        owned=owned,
        parents=local,
        shape=shape,
        innovations=innovations,
    )


class Factor(NamedTuple):
    """The triangular factor of a posterior precision."""

    elimination: Elimination
    weights: Floats
    roots: Floats
    U: Floats
    logdet: float

    def forward(self, B: Floats) -> Floats:
        """Whiten B in place. Only for elimination by cliques."""
        _fronts.forward_substitute(self.elimination.fronts, self.U, B)
        return B

    def back(self, T: Floats) -> Floats:
        """Turn a whitened B into ΣB, in place."""
        work = np.empty(self.elimination.sizes.max() * T.shape[1])
        _fronts.back_substitute(self.elimination.fronts, self.weights, self.roots, self.U, T, work)
        return T

    def covariances(self) -> tuple[Floats, Floats]:
        """Return the diagonal of Σ; and by cliques, each one's Σ times its coefficients."""
        fronts = self.elimination.fronts
        sizes = (self.elimination.sizes + 7) // 8 * 8
        stack = np.zeros(_dissection.deepest_path(fronts.above, sizes**2) + 8)
        reach = np.zeros((0, 0) if fronts.innovations else self.weights.shape)
        work = aligned_zeros(24 * (int(sizes.max()) + 8))
        variances = _fronts.marginal_variances(
            fronts, self.weights, self.roots, self.U, stack, work, reach
        )
        return variances, reach
