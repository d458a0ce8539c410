"""The layered norming DAG on a grid (Szabó 2025; parents as in the R package GPDAG).

Layer j adds the points of the dyadic grid Gⱼ that Gⱼ₋₁ lacks. A child lists, on each axis, the
l + 1 nearest coordinates of Gⱼ₋₁, and takes as parents the corner set that those lists span, where
l = ⌈ν⌉ − 1. An axis whose length is not 2ᴶ + 1 spreads its dyadic coordinates evenly, and the
leftovers form one last layer.
"""

import math

import numpy as np

from theorykit.approx.polynomials import multi_indices
from theorykit.core.arguments import Floats, Ints
from theorykit.fields.sites import distinct_rows
from theorykit.gp.vecchia.families import Families, join


class _Axis:
    """The sorted coordinates of one axis, in units that make equal gaps exactly equal."""

    def __init__(self, coordinates: Floats) -> None:
        count = len(coordinates)
        self.coordinates = coordinates
        self.ticks = np.arange(count, dtype=float)
        self.unit = float(np.ptp(coordinates) / (count - 1)) if count > 1 else 1.0
        self.slack = min(1e-9 + 1e-15 * np.abs(coordinates).max() / self.unit, 1e-3)  # round-off
        in_units = (coordinates - coordinates[0]) / self.unit
        self.even = np.abs(in_units - self.ticks).max() <= self.slack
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
        known = self.ticks[among]
        width = min(2 * count, len(among))
        first = np.clip(np.searchsorted(known, ticks) - count, 0, len(among) - width)
        window = first[:, None] + np.arange(width)
        order = np.argsort(np.abs(known[window] - ticks[:, None]), axis=1, kind="stable")
        return np.asarray(among[np.take_along_axis(window, order[:, :count], axis=1)])


def on_grid(sites: Floats) -> bool:
    """Tell whether the sites fill over half of an evenly spaced grid, in up to three axes."""
    axes = [_Axis(np.unique(column)) for column in sites.T]
    counts = [len(axis.ticks) for axis in axes]
    small = len(axes) <= 32 and sum(count > 1 for count in counts) <= 3
    if not (small and math.prod(counts) < 2 * len(sites) and all(axis.even for axis in axes)):
        return False
    index = tuple(np.rint(a.locate(x)).astype(int) for a, x in zip(axes, sites.T, strict=True))
    filled = np.count_nonzero(np.bincount(np.ravel_multi_index(index, counts)))
    return bool(2 * filled > math.prod(counts))


def _corner_set(lengths: Ints, degree: int) -> Ints:
    """Return a row for each parent: its place in the list of coordinates of each axis."""
    if lengths.max() <= degree:  # too few coordinates for a corner set: take them all
        return np.argwhere(np.ones(lengths))
    spread = multi_indices(degree, int((lengths > 1).sum()))
    corner = np.zeros((len(spread), len(lengths)), dtype=int)
    corner[:, lengths > 1] = spread
    return np.asarray(corner[(corner < lengths).all(axis=1)])


class GridDAG:
    """The nodes, layers and families of the grid that ``sites`` lie on. Holes are nodes too."""

    def __init__(self, sites: Floats, nu: float) -> None:
        self.nu = nu
        self._axes = [_Axis(np.unique(column)) for column in sites.T]
        shape = tuple(len(axis.ticks) for axis in self._axes)
        self._node = np.full(shape, -1)
        layers = []
        families = []
        count = 0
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
        self.layers = np.repeat(np.arange(len(layers)), list(map(len, layers)))
        self.points = np.column_stack(
            [axis.coordinates[i] for axis, i in zip(self._axes, self._index.T, strict=True)]
        )

    def _families(self, ticks: list[Floats], index: tuple[Ints, ...], j: int) -> Families:
        """Find parents in Gⱼ for the children at ``ticks[h][index[h]]`` on each axis h."""
        count = len(index[0])
        dim = len(ticks)
        degree = math.ceil(self.nu) - 1
        kind = np.zeros(count, dtype=int)  # children with the same gaps on every axis share one
        if j < 0:
            no_parents = np.zeros((count, 0), dtype=int)
            return Families(no_parents, shape=kind, offsets=[np.zeros((1, 0, dim))], nu=self.nu)
        lists = []
        gaps = []
        for axis, t, i in zip(self._axes, ticks, index, strict=True):
            lists.append(axis.nearest(t, axis.layer(j), degree + 1))
            gaps.append((axis.ticks[lists[-1]] - t[:, None]) * axis.unit)
            pattern = distinct_rows(gaps[-1])[1]
            kind = np.unique(kind * len(t) + pattern[i], return_inverse=True)[1]
        example = np.zeros(kind.max() + 1, dtype=int)
        example[kind] = np.arange(count)

        corner = _corner_set(np.array([near.shape[1] for near in lists]), degree)
        parents = self._node[tuple(lists[h][index[h]][:, corner[:, h]] for h in range(dim))]
        offsets = np.stack([gaps[h][index[h][example]][:, corner[:, h]] for h in range(dim)], -1)
        return Families(parents, shape=kind, offsets=[offsets], nu=self.nu)

    def attach(self, X: Floats) -> Families:
        """Give new sites their parents on the whole grid."""
        located = (axis.locate(column) for axis, column in zip(self._axes, X.T, strict=True))
        ticks, index = zip(*(np.unique(t, return_inverse=True) for t in located), strict=True)
        return self._families(list(ticks), index, int(self.layers[-1]))

    def nodes_at(self, X: Floats) -> Ints:
        """Return the node at each site, or −1 for a site off the grid."""
        index = []
        found = np.ones(len(X), dtype=bool)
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
