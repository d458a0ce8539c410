"""The layered norming DAG (Szabó 2025), on any sites.

Off a grid, the sites go in maximin order, and a new layer starts whenever their spacing halves.
Each takes its parents from coarser layers, by a pivoted QR of the candidates' monomials that
discounts distance. Unlike a scan with a threshold, that needs no constant and always ends.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.polynomials import multi_indices
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.evidence.rate import exact
from theorykit.fields.matern import Matern
from theorykit.fields.sites import distinct_rows
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._selection import choose
from theorykit.gp.vecchia._tree import Tree
from theorykit.gp.vecchia.families import Families, join
from theorykit.gp.vecchia.graph import Graph, inverse
from theorykit.gp.vecchia.grid_dag import GridDAG, on_grid

MAX_PARENTS = 128
_WEAK = 0.03  # a pivot below this sends a child to look further afield
_CANDIDATES = 2**21  # held at a time


class NormingDAG(Graph):
    """The layered norming DAG of Szabó (2025), on any sites.

    Parameters
    ----------
    sites
        Points, of shape (n, d). Repeated ones are one node.
    nu
        The smoothness of the Matérn kernel that the graph is for.
    n_parents
        By default the least that can be norming, binom(⌈ν⌉ − 1 + d, d). Further parents are the
        nearest left in the coarser layers.
    stretch
        Multiplies each axis, in choosing layers and parents.
    use_grid
        Whether sites on a grid get its corner sets, as in GPDAG.

    Attributes
    ----------
    points
        The nodes, layer by layer, of shape (n, d).
    layers
        The layer of each node.
    parents
        One row of node numbers for each node, padded with −1.
    site
        The node of each of ``sites``.
    degree
        That of the polynomials for which the parents are norming, ⌈ν⌉ − 1.

    Examples
    --------
    >>> dag = NormingDAG(np.linspace(0, 1, 5), nu=1.5)
    >>> dag.points[:, 0], dag.parents[3]
    (array([0.  , 1.  , 0.5 , 0.25, 0.75]), array([0, 2]))
    """

    def __init__(
        self,
        sites: ArrayLike,
        nu: float,
        n_parents: int | None = None,
        *,
        stretch: Floats | float = 1.0,
        use_grid: bool = True,
    ) -> None:
        sites = arguments.points("sites", sites)
        self.nu = float(exact("nu", arguments.positive("nu", nu)))  # round-off adds no degree
        self.degree = math.ceil(self.nu) - 1
        self.stretch = stretch
        self._varying = np.ptp(sites, axis=0) > 0
        if not self._varying.any():
            self._varying[0] = True
        dim = int(self._varying.sum())
        least = math.comb(self.degree + dim, dim)
        if least > MAX_PARENTS:
            raise InputError(
                f"nu={self.nu:g} needs over {MAX_PARENTS} parents a site in {dim} dimensions; "
                "lower it, or use NNGP"
            )
        wanted = least if n_parents is None else n_parents
        self._m = arguments.whole("n_parents", wanted, least=least, most=MAX_PARENTS)
        plain = use_grid and self._m == least and self.degree**dim <= MAX_PARENTS
        self.grid = GridDAG(sites, self.nu) if plain and on_grid(sites) else None
        if self.grid:
            self.points = self.grid.points
            self.layers = self.grid.layers
            self.parents = self.grid.families.parents
            self.site = self.grid.nodes_at(sites)
        else:
            self._powers = np.zeros((least, sites.shape[1]), int)  # of the monomials
            self._powers[:, self._varying] = multi_indices(self.degree, dim)
            self._build_scattered(sites)

    def _build_scattered(self, sites: Floats) -> None:
        """Put the sites in layers, and give each layer parents among those before it."""
        first, kind = distinct_rows(sites)
        order, spacing = neighbours.maximin(sites[first] * self.stretch)
        self.points = sites[first[order]]
        self.site = inverse(order)[kind]
        halvings = np.floor(np.log2(spacing[1:2] / np.maximum(spacing[1:], 1e-200)) + 1e-9)
        self.layers = np.unique(np.append(-1, halvings), return_inverse=True)[1]
        self.parents = np.full((len(first), min(self._m, len(first) - 1)), -1)
        P = self.points * self.stretch
        starts = np.flatnonzero(np.diff(self.layers, append=-1)) + 1
        for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True):
            found = self._select(neighbours.plant(P[:start]), P, children=P[start:stop])
            self.parents[start:stop, : found.shape[1]] = found

    def _select(self, tree: Tree, points: Floats, children: Floats, breadth: int = 4) -> Ints:
        """Choose the children's parents from the tree, with ``breadth`` candidates for each place.

        A child whose parents are barely norming chooses again, among four times as many.
        """
        count = max(breadth * len(self._powers), self._m)
        if len(children) * count > _CANDIDATES:
            halves = np.array_split(children, 2)
            return np.concatenate([self._select(tree, points, x, breadth) for x in halves])
        candidates = neighbours.nearest(tree, children, count)
        parents = np.empty((len(children), min(self._m, candidates.shape[1])), int)
        pivots = np.empty(len(children))
        choose(points, children, candidates, self._powers, parents, pivots)
        # On a sphere or a line no set is norming for the space around it, however wide.
        flat = len(points) > count and self._on_variety(points)
        weak = pivots < _WEAK
        if weak.any() and count < min(len(tree.rows), 200) and not flat:
            parents[weak] = self._select(tree, points, children[weak], 4 * breadth)
        return parents

    def _on_variety(self, points: Floats) -> bool:
        """Tell whether some polynomial of the degree vanishes at all the first points."""
        P = points[: 20 * len(self._powers)]
        P = (P - P.mean(axis=0)) / np.ptp(P, axis=0).max()
        sizes = np.linalg.svd((P[:, None] ** self._powers).prod(axis=2), compute_uv=False)
        return bool(sizes[-1] < 1e-9 * sizes[0])

    def attach(self, X: Floats) -> Ints:
        """See `Graph.attach`."""
        if self.grid:
            return self.grid.attach(X).parents
        children = np.ascontiguousarray(X * self.stretch)
        return self._select(self.tree, self.points * self.stretch, children)

    def _peers(self, child: int) -> tuple[int, int]:
        start, stop = np.searchsorted(self.layers, self.layers[child] + np.arange(2))
        return int(start), int(stop)

    def conditionals(self, kernel: Matern) -> tuple[Floats, Floats]:
        """Return each node's kriging weights on its parents, and its conditional variance."""
        if kernel.nu != self.nu:
            raise InputError(f"the graph was built for nu={self.nu:g}, got nu={kernel.nu:g}")
        families = self.grid.families if self.grid else self._families()
        weights, variances = families.conditionals(kernel.tau)
        padding = (0, 0), (0, self.parents.shape[1] - weights.shape[1])
        return np.pad(weights, padding)[families.shape], kernel.variance * variances[families.shape]

    def _families(self) -> Families:
        sizes = (self.parents >= 0).sum(axis=1)
        parts = []
        for m in np.unique(sizes):  # the sizes rise along the order
            parents = self.parents[sizes == m, :m]
            offsets = self.points[parents] - self.points[sizes == m, None]
            shape = np.arange(len(parents))
            parts.append(Families(parents, shape=shape, offsets=[offsets], nu=self.nu))
        return join(parts)

    def norming_constants(self) -> Floats:
        """Estimate each node's, as `parent_norming_constants` does, for degree ⌈ν⌉ − 1."""
        from theorykit.approx.parent_norming import parent_norming_constants

        return parent_norming_constants(self.points[:, self._varying], self.parents, self.degree)
