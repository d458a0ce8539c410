"""Norming constants: how large a polynomial can be on a box, if it is at most 1 at the nodes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.lagrange import lagrange, read_nodes, vanishing
from theorykit.approx.lebesgue import Lebesgue
from theorykit.approx.polynomials import Polynomial, basis_values, centred, space_size
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.figure import COLOURS, Panel, Trace
from theorykit.fields.sites import distinct_rows
from theorykit.functions.classes import interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_BATCH = 2e11  # multiplications for a graph's estimates


@dataclass(frozen=True, eq=False, repr=False)
class NormingConstant:
    """The least c such that a polynomial bounded by 1 at the nodes is bounded by c on the box.

    Attributes
    ----------
    lower, upper
        Bounds on c; both infinite if the set is not norming.
    point, polynomial
        The polynomial is at most 1 at the nodes and equals ``lower`` at the point. If the set is
        not norming, the polynomial vanishes on it and there is no point.
    """

    nodes: Floats
    degree: int
    box: Floats
    lower: float
    upper: float
    point: Floats | None
    polynomial: Polynomial
    _lebesgue: Lebesgue | None

    @property
    def value(self) -> float:
        """The constant: its attained lower bound, which is far the closer of the two."""
        return self.lower

    def __float__(self) -> float:
        return self.lower

    @cached_property
    def exact(self) -> Any:
        """The constant as a SymPy number, for a small rational set; otherwise None."""
        from theorykit.approx.exact_norming import exact_constant

        return exact_constant(self)

    def lebesgue(self, X: ArrayLike) -> Floats:
        """Evaluate the Lebesgue function, whose maximum over the box is the constant."""
        X = arguments.points("X", X, len(self.box))
        return self._lebesgue(centred(X, self.box)) if self._lebesgue else np.full(len(X), np.inf)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the Lebesgue function; above two dimensions, its slice through the maximum."""
        if self.point is None:
            raise InputError(f"the set is not norming: {self.polynomial} vanishes on it")
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        from theorykit.evidence.canvas import without_latex

        label = f"maximum {self.lower:.6g}"
        if len(self.box) == 1:
            inside = np.clip(self.nodes[:, 0], *self.box[0])
            x = np.union1d(np.linspace(self.box[0, 0], self.box[0, 1], 1001), inside)
            traces = (
                Trace("line", "measured", "Lebesgue function", x, self.lebesgue(x)),
                Trace("points", "muted", "nodes", inside, self.lebesgue(inside)),
                Trace("points", "predicted", label, self.point, [self.lower]),
            )
            return Panel(
                "x", "Λ(x)", traces, "linear", "log" if self.lower > 100 else "linear"
            ).draw(ax)
        x, y = np.meshgrid(*(np.linspace(low, high, 101) for low, high in self.box[:2]))
        X = np.column_stack([x.ravel(), y.ravel(), np.tile(self.point[2:], (x.size, 1))])
        with without_latex(ax):
            filled = ax.contourf(x, y, self.lebesgue(X).reshape(x.shape), 16, cmap="Blues")
            ax.figure.colorbar(filled, ax=ax, label="Λ(x)")
            ax.plot(*self.nodes.T[:2], "ko", ms=5, clip_on=False, label="nodes")
            ax.plot(
                *self.point[:2], "*", color=COLOURS["predicted"], ms=12, clip_on=False, label=label
            )
            ax.set(xlabel="x1", ylabel="x2")
            ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=2, frameon=False)
        return ax

    def __repr__(self) -> str:
        if self.point is None:
            return f"<NormingConstant ∞: {self.polynomial} vanishes on the nodes>"
        where = ", ".join(f"{x:.6g}" for x in self.point)
        return f"<NormingConstant {self.lower:.8g} (at most {self.upper:.8g}), at ({where})>"


def norming_constant(
    nodes: ArrayLike,
    degree: int,
    domain: Interval | Sequence[Interval] = (0, 1),
    *,
    rtol: float = 1e-7,
) -> NormingConstant:
    """Bound the norming constant of a set of nodes from both sides.

    Parameters
    ----------
    nodes
        Points of shape (n, d). There may be more than the polynomials need.
    degree
        The polynomials' greatest total degree.
    domain
        The box: one interval for all the axes, or one for each.
    rtol
        The relative gap to aim for between the bounds. Where that takes too much work, they are
        further apart, and still hold.

    Examples
    --------
    >>> import theorykit as tk
    >>> constant = norming_constant(tk.corner_set(2, dim=2), degree=2)
    >>> round(constant.value, 9), constant.point, constant.exact
    (17.0, array([1., 1.]), 17)
    """
    nodes, degree = read_nodes(nodes, degree), int(degree)
    rtol, dim = max(arguments.positive("rtol", rtol), 1e-13), nodes.shape[1]
    sides = arguments.listed("domain", domain)
    sides = sides if sides and np.iterable(sides[0]) else [domain] * dim
    if len(sides) != dim:
        raise InputError(f"domain needs one interval, or one for each of the {dim} axes")
    box = np.array([interval("domain", side) for side in sides])
    with serial_blas():
        if (basis := lagrange(nodes, degree, box)) is None:
            witness = vanishing(nodes, degree, box)
            return NormingConstant(nodes, degree, box, math.inf, math.inf, None, witness, None)
        lebesgue = Lebesgue(basis, degree)
        ceiling = lebesgue.maximise(dim, rtol)
    lower, u, values = lebesgue.best
    # The series' round-off, and that of summing it.
    upper = ceiling + (basis.error + 1e-15 * (degree + 1) ** 2) * np.abs(basis.series).sum()
    point = (box[:, 0] * (1 - u) + box[:, 1] * (1 + u)) / 2
    polynomial = Polynomial(basis.series @ values, degree, box)
    return NormingConstant(nodes, degree, box, lower, float(upper), point, polynomial, lebesgue)


def parent_norming_constants(points: ArrayLike, parents: ArrayLike, degree: int) -> Floats:
    """Estimate the norming constant of each node's parent set in a graph.

    Each is taken on the smallest cube centred on the box about the child and its parents, as a
    maximum over a grid that is at most 8% too low. For more parents than the polynomials need it
    uses least-squares weights, which err high. It is infinite for parents that are not norming in
    double precision, too few ones included.

    Parameters
    ----------
    points
        The nodes, of shape (n, d).
    parents
        One row of node numbers for each node, padded with −1.
    degree
        The polynomials' greatest total degree.

    Examples
    --------
    >>> parent_norming_constants([0, 1, 0.5, 2], [[-1, -1], [0, -1], [0, 1], [0, 2]], 1).round(9)
    array([inf, inf,  1.,  7.])
    """
    points, parents = arguments.points("points", points), np.ma.filled(parents, -1)
    (n, dim), size = points.shape, space_size(degree, points.shape[1])
    if (
        parents.dtype.kind not in "iu"
        or parents.ndim != 2
        or len(parents) != n
        or parents.max(initial=0) >= n
    ):
        raise InputError(f"parents must hold one row of node numbers below {n} for each node")
    present = (parents >= 0)[:, :, None]
    offsets = (points[parents] - points[:, None]) * present
    first, kind = distinct_rows(
        np.hstack([offsets.reshape(n, -1), present[:, :, 0], np.zeros((n, 1))])
    )
    count = 2 if degree <= 1 else 4 * degree + 1
    if len(first) * count**dim * size * parents.shape[1] > _MAX_BATCH or count**dim * size > 1e7:
        raise InputError(
            f"{len(first):,} parent sets on {count}^{dim} points each are too many; use fewer "
            "nodes or a lower degree"
        )
    grid = np.array(list(itertools.product(np.cos(np.linspace(0, math.pi, count)), repeat=dim)))
    targets = basis_values(grid, degree)

    def estimate(rows: Any) -> Floats:
        low, high = offsets[rows].min(axis=1, initial=0), offsets[rows].max(axis=1, initial=0)
        half = np.maximum((high - low).max(axis=1) / 2, 1e-300)[:, None, None]
        V = basis_values((offsets[rows] - (low + high)[:, None] / 2) / half, degree) * present[rows]
        Q, R = np.linalg.qr(V)
        resolution = 1e-13 * (1 + np.abs(points[rows]).max(axis=1) / half[:, 0, 0] / 50)
        norming = np.abs(np.diagonal(R, axis1=1, axis2=2)).min(axis=1) > resolution
        inverse = np.linalg.solve(np.where(norming[:, None, None], R, np.eye(size)), Q.mT)
        weights = np.abs(inverse.mT.reshape(-1, size) @ targets.T).reshape(len(rows), -1, len(grid))
        return np.where(norming, weights.sum(axis=1).max(axis=1), np.inf)

    if parents.shape[1] < size:
        return np.full(n, np.inf)
    blocks = np.array_split(
        first, min(len(first) * len(grid) * parents.shape[1] // 2**19 + 1, len(first))
    )
    with serial_blas(), np.errstate(over="ignore"):
        return np.asarray(np.concatenate(list(thread_map(estimate, blocks)))[kind])
