"""The layered norming DAG on a grid (Szabó 2025; parents as in the R package GPDAG).

Layer j adds the points of the dyadic grid Gⱼ that Gⱼ₋₁ lacks. A child lists, on each axis, the
l + 1 nearest coordinates of Gⱼ₋₁, and takes as parents the corner set that those lists span, where
l = ⌈ν⌉ − 1. An axis whose length is not 2ᴶ + 1 spreads its dyadic coordinates evenly, and the
leftovers form one last layer.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.polynomials import multi_indices
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.fields.matern import Matern
from theorykit.fields.sites import distinct_rows
from theorykit.gp.graph import Families, join

MAX_PARENTS = 64


class _Axis:
    """The sorted coordinates of one axis, in units that make equal gaps exactly equal."""

    def __init__(self, coordinates: Floats) -> None:
        self.coordinates, count = coordinates, len(coordinates)
        self.unit = float(np.ptp(coordinates) / (count - 1)) if count > 1 else 1.0
        self.ticks = (coordinates - coordinates[0]) / self.unit
        self.slack = min(1e-9 + 1e-15 * np.abs(coordinates).max() / self.unit, 1e-3)
        if np.abs(self.ticks - np.arange(count)).max() <= self.slack:
            self.ticks = np.arange(count, dtype=float)
        else:
            self.unit, self.ticks, self.slack = 1.0, coordinates - coordinates[0], 0.0
        self.last_layer = max(count - 2, 0).bit_length()

    def layer(self, j: int) -> Ints:
        """Return the indices of the coordinates of Gⱼ."""
        if j >= self.last_layer:
            return np.arange(len(self.ticks))
        return np.arange((1 << j) + 1) * (len(self.ticks) - 1) >> j

    def locate(self, coordinates: Floats) -> Floats:
        """Convert to ticks, snapping round-off so that it breaks no tie."""
        ticks: Floats = (coordinates - self.coordinates[0]) / self.unit
        halves = np.rint(2 * ticks) / 2
        return np.where(np.abs(ticks - halves) <= self.slack, halves, ticks)

    def nearest(self, ticks: Floats, among: Ints, count: int) -> Ints:
        """List the ``count`` of ``among`` nearest to each tick, the smaller first on ties."""
        known, width = self.ticks[among], min(2 * count, len(among))
        first = np.clip(np.searchsorted(known, ticks) - count, 0, len(among) - width)
        window = first[:, None] + np.arange(width)
        order = np.argsort(np.abs(known[window] - ticks[:, None]), axis=1, kind="stable")
        return np.asarray(among[np.take_along_axis(window, order[:, :count], axis=1)])


class NormingDAG:
    """The layered norming DAG on the grid that ``sites`` lie on, for a Matérn of smoothness ``nu``.

    Attributes
    ----------
    points
        The nodes, layer by layer, of shape (n, d).
    layers
        The layer of each node.
    parents
        One row of node numbers for each node, padded with −1.

    Examples
    --------
    >>> dag = NormingDAG(np.linspace(0, 1, 5), nu=1.5)
    >>> dag.points[:, 0], dag.parents[3]
    (array([0.  , 1.  , 0.5 , 0.25, 0.75]), array([0, 2]))
    """

    def __init__(self, sites: ArrayLike, nu: float) -> None:
        sites = arguments.points("sites", sites)
        self.nu, dim = arguments.positive("nu", nu), sites.shape[1]
        self._axes = [_Axis(np.unique(column)) for column in sites.T]
        shape = tuple(len(axis.ticks) for axis in self._axes)
        if math.prod(shape) > max(2 * len(sites), 64):
            raise ValueError(
                f"NormingGP needs sites on a grid, but these {len(sites)} sites have "
                f"{' × '.join(map(str, shape))} distinct coordinates; use a grid design, or ExactGP"
            )
        if dim > 32 or sum(count > 1 for count in shape) > 3:
            raise ValueError(f"NormingGP needs a grid in 1, 2 or 3 dimensions, got {dim}")
        if max(math.prod(min(k, math.ceil(nu) - 1) for k in shape), self._corner()) > MAX_PARENTS:
            raise ValueError(
                f"nu={nu:g} needs over {MAX_PARENTS} parents a site here; lower it, or use ExactGP"
            )
        self._node = np.full(shape, -1)
        layers, families, count = [], [], 0
        for j in range(max(axis.last_layer for axis in self._axes) + 1):
            grid = [axis.layer(j) for axis in self._axes]
            new = np.nonzero(self._node[np.ix_(*grid)] < 0)
            layers.append(np.column_stack([g[i] for g, i in zip(grid, new, strict=True)]))
            self._node[tuple(layers[-1].T)] = count + np.arange(len(new[0]))
            count += len(new[0])
            ticks = [axis.ticks[g] for axis, g in zip(self._axes, grid, strict=True)]
            families.append(self._families(ticks, new, j - 1))
        self._index = np.concatenate(layers)
        self.families = join(families)
        self.parents = self.families.parents
        self.layers = np.repeat(np.arange(len(layers)), list(map(len, layers)))
        self.points = np.column_stack(
            [axis.coordinates[i] for axis, i in zip(self._axes, self._index.T, strict=True)]
        )

    def _corner(self) -> int:
        dim = sum(len(axis.ticks) > 1 for axis in self._axes)
        return math.comb(math.ceil(self.nu) - 1 + dim, dim)

    def _families(self, ticks: list[Floats], index: tuple[Ints, ...], j: int) -> Families:
        """Find parents in Gⱼ for the children at ``ticks[h][index[h]]`` on each axis h."""
        count, dim, degree = len(index[0]), len(ticks), math.ceil(self.nu) - 1
        if j < 0:
            empty = np.zeros((count, 0), dtype=int)
            return Families(empty, np.zeros(count, dtype=int), [np.zeros((1, 0, dim))], self.nu)
        lists, gaps, kind = [], [], np.zeros(count, dtype=int)
        for axis, t, i in zip(self._axes, ticks, index, strict=True):
            lists.append(axis.nearest(t, axis.layer(j), degree + 1))
            gaps.append((axis.ticks[lists[-1]] - t[:, None]) * axis.unit)
            pattern = distinct_rows(gaps[-1])[1]
            kind = np.unique(kind * len(t) + pattern[i], return_inverse=True)[1]
        example = np.zeros(kind.max() + 1, dtype=int)
        example[kind] = np.arange(count)

        lengths = np.array([near.shape[1] for near in lists])
        if lengths.max() <= degree:  # too few coordinates for a corner set: take them all
            corner = np.argwhere(np.ones(lengths))
        else:
            spread = multi_indices(degree, int((lengths > 1).sum()))
            corner = np.zeros((len(spread), dim), dtype=int)
            corner[:, lengths > 1] = spread
            corner = corner[(corner < lengths).all(axis=1)]
        parents = self._node[tuple(lists[h][index[h]][:, corner[:, h]] for h in range(dim))]
        offsets = np.stack([gaps[h][index[h][example]][:, corner[:, h]] for h in range(dim)], -1)
        return Families(parents, kind, [offsets], self.nu)

    def conditionals(self, kernel: Matern) -> tuple[Floats, Floats]:
        """Return each node's kriging weights on its parents, and its conditional variance."""
        if kernel.nu != self.nu:
            raise ValueError(f"the graph was built for nu={self.nu:g}, got nu={kernel.nu:g}")
        weights, variances = self.families.conditionals(kernel.tau)
        return weights[self.families.shape], kernel.variance * variances[self.families.shape]

    def norming_constants(self) -> Floats:
        """Estimate each node's, as `parent_norming_constants` does, for degree ⌈ν⌉ − 1."""
        from theorykit.approx.norming import parent_norming_constants

        varying = np.ptp(self.points, axis=0) > 0
        points = self.points[:, varying] if varying.any() else self.points
        return parent_norming_constants(points, self.parents, math.ceil(self.nu) - 1)

    def attach(self, X: Floats) -> Families:
        """Give new sites their parents on the whole grid."""
        ticks, index = zip(
            *(
                np.unique(axis.locate(column), return_inverse=True)
                for axis, column in zip(self._axes, X.T, strict=True)
            ),
            strict=True,
        )
        return self._families(list(ticks), index, int(self.layers[-1]))

    def nodes_at(self, X: Floats) -> Ints:
        """Return the node at each site, or −1 for a site off the grid."""
        index, found = [], np.ones(len(X), dtype=bool)
        for axis, column in zip(self._axes, X.T, strict=True):
            ticks = axis.locate(column)
            index.append(np.searchsorted(axis.ticks, ticks).clip(max=len(axis.ticks) - 1))
            found &= axis.ticks[index[-1]] == ticks
        return np.where(found, self._node[tuple(index)], -1)

    def cells(self) -> Ints:
        """Number the nodes along a Z-curve: a shared prefix of bits is a shared box."""
        code = np.zeros(len(self._index), dtype=int)
        counts = [max(len(axis.ticks) - 1, 1) for axis in self._axes]
        for bit in reversed(range((max(counts) - 1).bit_length())):
            for count, i in zip(counts, self._index.T, strict=True):
                if count > 2**bit:
                    code = 2 * code + (np.minimum(i, count - 1) >> bit & 1)
        return code
