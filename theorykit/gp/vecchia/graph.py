"""The directed acyclic graph of a Vecchia process."""

import itertools
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.figure import COLOURS
from theorykit.fields.sites import distinct_rows
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._tree import Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ORDERS = ("maximin", "random", "given")


class Graph:
    """Sites in order, each with parents among those before it.

    Attributes
    ----------
    points
        The nodes, of shape (n, d).
    parents
        One row of node numbers for each node, padded with −1.
    site
        The node of each site that the graph was built from.
    stretch
        What each axis is multiplied by, in choosing the order and the parents.
    """

    points: Floats
    parents: Ints
    site: Ints
    stretch: Floats | float = 1.0

    @cached_property
    def tree(self) -> Tree:
        """A k-d tree of the stretched nodes."""
        return neighbours.plant(self.points * self.stretch)

    @cached_property
    def counts(self) -> Floats:
        """The number of sites at each node."""
        return np.bincount(self.site, minlength=len(self.points)).astype(float)

    def attach(self, X: Floats) -> Ints:
        """Give new sites parents among the nodes, the nearest first."""
        raise NotImplementedError

    def extend(self, X: Floats) -> tuple[Ints, Ints]:
        """Order new sites after the nodes, for joint draws; return that order and the parents."""
        return np.arange(len(X)), self.attach(X)

    def _peers(self, child: int) -> tuple[int, int]:
        """Return the range of nodes that are drawn along with this one."""
        return child, child + 1

    def plot(self, child: int, ax: "Axes | None" = None) -> "Axes":
        """Draw a node's parents, among the nodes before, beside and after it, in two axes."""
        import matplotlib.pyplot as plt

        from theorykit.evidence.canvas import without_latex

        child = arguments.whole("child", child, least=0, most=len(self.points) - 1)
        ax = plt.subplots(layout="constrained")[1] if ax is None else ax
        P = np.column_stack([self.points, np.zeros(len(self.points))])[:, :2]
        earlier, same, later = np.split(P, self._peers(child))
        with without_latex(ax):
            ax.plot(*later.T, "x", color=COLOURS["muted"], ms=3, mew=0.6)
            ax.plot(*earlier.T, "o", color=COLOURS["measured"], ms=4)
            ax.plot(*same.T, "o", color=COLOURS["predicted"], ms=4)
            for parent in self.parents[child][self.parents[child] >= 0]:
                ax.annotate("", tuple(P[child]), tuple(P[parent]), arrowprops={"arrowstyle": "-|>"})
            ax.set_aspect("equal" if self.points.shape[1] > 1 else "auto")
        return ax


class NeighbourGraph(Graph):
    """The graph in which each site's parents are its m nearest predecessors.

    Parameters
    ----------
    order
        One of `ORDERS`.
    stretch
        Multiplies each axis, in choosing the order and the parents.
    m_new
        The number of parents of a new site; by default m.
    seed
        Of a random order.
    merge
        Whether repeated sites are one node.
    surround
        Whether a new site takes a third of its parents each from the first 1/64 of the order, the
        rest of its first 1/8, and the remainder.
    """

    def __init__(
        self,
        sites: Floats,
        m: int,
        order: str = "maximin",
        stretch: Floats | float = 1.0,
        *,
        m_new: int | None = None,
        seed: int = 0,
        merge: bool = True,
        surround: bool = False,
    ) -> None:
        if merge:
            first, kind = distinct_rows(sites)
        else:
            first = kind = np.arange(len(sites))
        if order == "maximin":
            ranked = neighbours.maximin(sites[first] * stretch)[0]
        elif order == "random":
            ranked = np.random.default_rng(seed).permutation(len(first))
        else:
            ranked = np.argsort(first)
        self.points = sites[first[ranked]]
        self.site = inverse(ranked)[kind]
        self.stretch = stretch
        self.m_new = m_new or m
        self.surround = surround
        self.parents = neighbours.nearest_earlier(self.points * stretch, m)

    def attach(self, X: Floats) -> Ints:
        """See `Graph.attach`."""
        X = X * self.stretch
        n = len(self.points)
        if not self.surround or n < 64 or self.m_new < 3:
            return neighbours.nearest(self.tree, X, self.m_new)
        points = self.points * self.stretch
        thirds = []
        for k, (low, high) in enumerate(itertools.pairwise([0, n // 64, n // 8, n])):
            tree = neighbours.plant(points[low:high])
            thirds.append(low + neighbours.nearest(tree, X, (self.m_new + k) // 3))
        parents = np.hstack(thirds)
        squares = ((points[parents] - X[:, None]) ** 2).sum(axis=2)
        return np.take_along_axis(parents, squares.argsort(axis=1, kind="stable"), axis=1)

    def extend(self, X: Floats) -> tuple[Ints, Ints]:
        """See `Graph.extend`. New sites are parents too, so draws stay smooth in the gaps."""
        order = neighbours.maximin(X * self.stretch)[0]
        points = np.concatenate([self.points, X[order]]) * self.stretch
        return order, neighbours.nearest_earlier(points, self.m_new, start=len(self.points))


def inverse(permutation: Ints) -> Ints:
    """Invert a permutation."""
    result = np.empty_like(permutation)
    result[permutation] = np.arange(len(permutation))
    return result
