"""Norming constants: how large a polynomial can be on a box, if it is at most 1 at the nodes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.lagrange import lagrange, read_nodes, vanishing
from theorykit.approx.lebesgue import Lebesgue
from theorykit.approx.polynomials import Polynomial, centred
from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError
from theorykit.core.threads import serial_blas
from theorykit.evidence.figure import COLOURS, Panel, Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class NormingConstant:
    """The least c such that a polynomial bounded by 1 at the nodes is bounded by c on the box.

    Attributes
    ----------
    nodes, degree, box
        The question, with the box of shape (d, 2).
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
        from theorykit.approx.exact_norming import exact_constant  # SymPy is slow to import

        return exact_constant(
            self.nodes, self.polynomial, self.point, lower=self.lower, upper=self.upper
        )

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
        label = f"maximum {self.lower:.6g}"
        if len(self.box) == 1:
            return self._curve(self.point, label).draw(ax)
        return self._draw_slice(ax, self.point, label)

    def _curve(self, maximum: Floats, label: str) -> Panel:
        low, high = self.box[0]
        inside = np.clip(self.nodes[:, 0], low, high)
        x = np.union1d(np.linspace(low, high, 1001), inside)
        traces = (
            Trace("line", "measured", "Lebesgue function", x, self.lebesgue(x)),
            Trace("points", "muted", "nodes", inside, self.lebesgue(inside)),
            Trace("points", "predicted", label, maximum, [self.lower]),
        )
        yscale = "log" if self.lower > 100 else "linear"
        return Panel("x", "Λ(x)", traces, xscale="linear", yscale=yscale)

    def _draw_slice(self, ax: Axes, maximum: Floats, label: str) -> Axes:
        from theorykit.evidence.canvas import without_latex

        x, y = np.meshgrid(*(np.linspace(low, high, 101) for low, high in self.box[:2]))
        X = np.column_stack([x.ravel(), y.ravel(), np.tile(maximum[2:], (x.size, 1))])
        with without_latex(ax):
            filled = ax.contourf(x, y, self.lebesgue(X).reshape(x.shape), levels=16, cmap="Blues")
            ax.figure.colorbar(filled, ax=ax, label="Λ(x)")
            ax.plot(*self.nodes.T[:2], "ko", ms=5, clip_on=False, label="nodes")
            ax.plot(
                *maximum[:2], "*", color=COLOURS["predicted"], ms=12, clip_on=False, label=label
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
    nodes = read_nodes(nodes, degree)
    degree = int(degree)
    dim = nodes.shape[1]
    rtol = max(arguments.positive("rtol", rtol), 1e-13)
    box = _read_box(domain, dim)
    with serial_blas():
        basis = lagrange(nodes, degree, box)
        if basis is None:
            return NormingConstant(
                nodes,
                degree,
                box,
                lower=math.inf,
                upper=math.inf,
                point=None,
                polynomial=vanishing(nodes, degree, box),
                _lebesgue=None,
            )
        lebesgue = Lebesgue(basis, degree)
        ceiling = lebesgue.maximise(dim, rtol)
    best = lebesgue.best
    # The series' round-off, and that of summing it.
    round_off = (basis.error + 1e-15 * (degree + 1) ** 2) * np.abs(basis.series).sum()
    return NormingConstant(
        nodes,
        degree,
        box,
        lower=best.value,
        upper=float(ceiling + round_off),
        point=(box[:, 0] * (1 - best.point) + box[:, 1] * (1 + best.point)) / 2,
        polynomial=Polynomial(basis.series @ best.polynomial, degree, box),
        _lebesgue=lebesgue,
    )


def _read_box(domain: Interval | Sequence[Interval], dim: int) -> Floats:
    sides = arguments.listed("domain", domain)
    if not sides or not np.iterable(sides[0]):
        sides = [domain] * dim
    if len(sides) != dim:
        raise InputError(f"domain needs one interval, or one for each of the {dim} axes")
    return np.array([arguments.interval("domain", side) for side in sides])
