"""Plots described as data, so that a stored check can be drawn again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from theorykit.core.arguments import Floats

    Numbers = Sequence[float] | Floats  # kept as a tuple

COLOURS = {"measured": "#1b4f72", "predicted": "#c0632b", "muted": "#8a8a8a", "other": "#3c8d6e"}


@dataclass(frozen=True)
class Trace:
    """Points or a line. ``low`` and ``high`` are error bars on points, and a band about a line."""

    kind: Literal["points", "line", "dashes", "crosses"]
    role: Literal["measured", "predicted", "muted", "other"]
    label: str
    x: Numbers
    y: Numbers
    low: Numbers = ()
    high: Numbers = ()

    def __post_init__(self) -> None:
        for name in ("x", "y", "low", "high"):
            vars(self)[name] = tuple(map(float, getattr(self, name)))

    def draw(self, ax: Axes) -> None:
        """Add this trace to ``ax``."""
        colour = COLOURS[self.role]
        style = {"points": "o", "line": "-", "dashes": "--", "crosses": "x"}[self.kind]
        ax.plot(self.x, self.y, style, color=colour, label=self.label, ms=4, lw=1.2,
                zorder=3 if self.kind == "points" else 2)  # fmt: skip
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

    def draw(self, ax: Axes) -> Axes:
        """Draw on ``ax``. Labels are text, never mathematics to parse."""
        from matplotlib.ticker import LogLocator, NullFormatter

        traces = [trace for trace in self.traces if len(trace.x)]
        for trace in traces:
            trace.draw(ax)
        ax.set_xlabel(self.xlabel, parse_math=False)
        ax.set_ylabel(self.ylabel, parse_math=False)
        ax.spines[["top", "right"]].set_visible(False)
        if not traces:
            ax.text(0.5, 0.5, "nothing to plot", ha="center", transform=ax.transAxes)
            return ax
        ax.set(xscale=self.xscale, yscale=self.yscale)
        for axis in (ax.xaxis, ax.yaxis):
            low, high = axis.get_view_interval()
            if axis.get_scale() == "log" and 1e-5 < low < high < 1e6:
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(NullFormatter())
                if high < 100 * low:
                    axis.set_major_locator(
                        LogLocator(subs=(1, 2, 5) if high < 25 * low else (1, 3))
                    )
        if self.yscale == "linear":  # room for the legend
            low, high = ax.get_ylim()
            ax.set_ylim(low, high + 0.25 * (high - low))
        ax.grid(alpha=0.25, lw=0.5)
        for text in ax.legend(frameon=False, fontsize="small").get_texts():
            text.set_parse_math(False)
        return ax


def side_by_side(panels: Sequence[Panel]) -> Figure:
    """Draw the panels in a row, on a figure that no window or pyplot state knows of."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.6, 3.1))
    figure.subplots_adjust(left=0.095, right=0.99, bottom=0.15, top=0.97, wspace=0.27)
    for panel, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel.draw(ax)
    return figure
