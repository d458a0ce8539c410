"""Plots described as data, so that a stored check can be drawn again."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

    from theorykit.core.arguments import Floats

    Numbers = Sequence[float] | Floats  # kept as a tuple

COLOURS = {
    "measured": "#1b4f72",
    "predicted": "#c0632b",
    "other": "#3c8d6e",
    "purple": "#7d4b9e",
    "gold": "#b8960c",
    "sky": "#3f9bd0",
    "rose": "#c94f7c",
    "muted": "#8a8a8a",
    "faint": "#d5d5d5",
}
_STYLES = {"points": "o", "line": "-", "dashes": "--", "crosses": "x"}


def role(k: int) -> str:
    """Return the colour's name for the k-th of several series."""
    return list(COLOURS)[k % (len(COLOURS) - 1)]


@dataclass(frozen=True)
class Trace:
    """Points, a line, a histogram or a map.

    ``low`` and ``high`` are error bars on points, and a band about a line. Bars have their edges in
    ``x``. A map has the edges of its cells in ``x`` and ``y``, and a row of ``values`` for each y.
    """

    kind: Literal["points", "line", "dashes", "crosses", "bars", "map"]
    role: str  # a key of COLOURS
    label: str
    x: Numbers
    y: Numbers
    low: Numbers = ()
    high: Numbers = ()
    values: Numbers = ()

    def __post_init__(self) -> None:
        for name in ("x", "y", "low", "high", "values"):
            vars(self)[name] = tuple(map(float, getattr(self, name)))

    @classmethod
    def map(cls, label: str, sites: Floats, values: Floats) -> Trace:
        """Average values over the cells of a grid in the first two axes."""
        bins = int(np.clip(len(values) ** 0.5 / 1.5, 4, 120))
        counts, y, x = np.histogram2d(sites[:, 1], sites[:, 0], bins)
        sums = np.histogram2d(sites[:, 1], sites[:, 0], bins, weights=values)[0]
        means = sums / np.where(counts > 0, counts, np.nan)
        return cls("map", "measured", label, x, y, values=means.ravel())

    def draw(self, ax: Axes) -> None:
        """Add this trace to ``ax``."""
        colour = COLOURS[self.role]
        if self.kind == "bars":
            ax.stairs(self.y, self.x, fill=True, color=colour, label=self.label)
        elif self.kind == "map":
            self._draw_map(ax)
        else:
            self._draw_series(ax, colour)

    def _draw_map(self, ax: Axes) -> None:
        cells = np.reshape(self.values, (len(self.y) - 1, -1))
        image = ax.imshow(
            cells,
            origin="lower",
            extent=(self.x[0], self.x[-1], self.y[0], self.y[-1]),
            aspect="auto",
            clim=np.nanpercentile(cells, [0.5, 99.5]),
            interpolation="none",
        )
        ax.figure.colorbar(image, ax=ax).set_label(self.label, parse_math=False)

    def _draw_series(self, ax: Axes, colour: str) -> None:
        style = _STYLES[self.kind]
        layer = 3 if self.kind == "points" else 2
        ax.plot(self.x, self.y, style, color=colour, label=self.label, ms=4, lw=1.2, zorder=layer)
        if len(self.low) and self.kind == "points":
            ax.vlines(self.x, self.low, self.high, color=colour, lw=1)
        elif len(self.low):
            ax.fill_between(self.x, self.low, self.high, color=colour, alpha=0.14, lw=0)


@dataclass(frozen=True)
class Panel:
    """One set of axes."""

    xlabel: str
    ylabel: str
    traces: tuple[Trace, ...]
    xscale: str = "log"
    yscale: str = "log"
    title: str = ""

    def draw(self, ax: Axes) -> Axes:
        """Draw on ``ax``. Labels are text, never mathematics to parse."""
        from theorykit.evidence.canvas import without_latex

        with without_latex(ax):
            return self._draw(ax)

    def _draw(self, ax: Axes) -> Axes:
        from matplotlib.ticker import MaxNLocator

        traces = [trace for trace in self.traces if len(trace.x)]
        for trace in traces:
            trace.draw(ax)
        ax.set_xlabel(self.xlabel, parse_math=False)
        ax.set_ylabel(self.ylabel, parse_math=False)
        ax.set_title(self.title, parse_math=False, fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
        if not traces:
            ax.text(0.5, 0.5, "nothing to plot", ha="center", transform=ax.transAxes)
            return ax
        ax.set(xscale=self.xscale, yscale=self.yscale)
        for axis in (ax.xaxis, ax.yaxis):
            _use_plain_ticks(axis)
        if self.xscale == "linear" and all(x.is_integer() for trace in traces for x in trace.x):
            ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if traces[0].kind == "map" or not any(trace.label for trace in traces):
            return ax
        if self.yscale == "linear":  # room for the legend
            low, high = ax.get_ylim()
            ax.set_ylim(low, high + 0.25 * (high - low))
        ax.grid(alpha=0.25, lw=0.5)
        legend = ax.legend(frameon=False, fontsize="small" if len(traces) < 6 else "x-small")
        for text in legend.get_texts():
            text.set_parse_math(False)
        return ax


def _use_plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis of moderate numbers as 200, not as 2×10²."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    low, high = axis.get_view_interval()
    if axis.get_scale() != "log" or not 1e-5 < low < high < 1e6:
        return
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
    if high < 3 * low:
        axis.set_major_locator(MaxNLocator(5))
    elif high < 25 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 3)))


def side_by_side(panels: Sequence[Panel]) -> Figure:
    """Draw the panels in rows, on a figure that no window or Matplotlib setting reaches."""
    from theorykit.evidence.canvas import Canvas, default_style

    has_map = any(trace.kind == "map" for panel in panels for trace in panel.traces)
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    plain = len(panels) <= 2 and not (has_map or panels[0].title)
    with default_style():
        figure = Canvas(figsize=(8.6, 0.3 + 2.8 * rows), layout=None if plain else "constrained")
        if plain:  # a fixed layout takes half the time
            figure.subplots_adjust(left=0.095, right=0.99, bottom=0.15, top=0.97, wspace=0.27)
        for k, panel in enumerate(panels):
            panel._draw(figure.add_subplot(rows, columns, k + 1))
    return figure


def as_svg(panels: Sequence[Panel]) -> str:
    """Draw the panels as an SVG element."""
    file = io.StringIO()
    side_by_side(panels).savefig(file, format="svg", metadata={"Date": None})
    text = file.getvalue()
    return text[text.index("<svg") :]
