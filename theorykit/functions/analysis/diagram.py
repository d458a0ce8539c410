"""Draw the layers of a composition, left to right."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from theorykit.evidence.figure import COLOURS

if TYPE_CHECKING:  # Matplotlib is slow to import, so it waits until something is drawn
    from matplotlib.axes import Axes

_ROWS = 8  # the most that are drawn
_COLUMNS = 12


@dataclass(frozen=True)
class Box:
    """A covariate or a component.

    Attributes
    ----------
    text
        Its label.
    reads
        The boxes of the column before that it is joined to.
    faint
        Whether it only hands a value on.
    """

    text: str
    reads: Sequence[int] = ()
    faint: bool = False


@dataclass(frozen=True)
class Column:
    """The covariates, or a layer. One that ``binds`` is drawn in its own colour."""

    heading: str
    boxes: Sequence[Box]
    binds: bool = False

    def height(self, row: int) -> float:
        """Return the height of a box. Those that do not fit all share the last place."""
        return (min(len(self.boxes), _ROWS) - 1) / 2 - min(row, _ROWS - 1)


def as_file(columns: Sequence[Column], format: str) -> bytes:
    """Return the diagram as a file's contents, whatever the user's Matplotlib settings."""
    from theorykit.evidence.canvas import Canvas, default_style

    with default_style():
        canvas = Canvas(_figure_size(columns), layout="constrained")
        _draw(columns, canvas.subplots())
    file = io.BytesIO()
    canvas.savefig(file, format=format, dpi=150)
    return file.getvalue()


def draw(columns: Sequence[Column], ax: Axes | None) -> Axes:
    """Draw a box for each component, and a line for each value that it reads."""
    from theorykit.evidence.canvas import without_latex

    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=_figure_size(columns), layout="constrained")
    with without_latex(ax):
        return _draw(columns, ax)


def _figure_size(columns: Sequence[Column]) -> tuple[float, float]:
    """Return a size in inches that fits the diagram."""
    return 1.75 * min(len(columns), _COLUMNS), 0.9 + 0.6 * _rows(columns)


def _rows(columns: Sequence[Column]) -> int:
    return min(max(len(column.boxes) for column in columns), _ROWS)


def _draw(columns: Sequence[Column], ax: Axes) -> Axes:
    shown = columns[:_COLUMNS]
    top = (_rows(columns) - 1) / 2 + 0.55
    for x, column in enumerate(shown):
        colour = COLOURS["predicted" if column.binds else "measured"]
        heading = column.heading
        if column is shown[-1] and len(columns) > len(shown):
            heading += f"\n({len(columns) - len(shown)} more follow)"
        ax.text(x, top, heading, ha="center", va="bottom", size=9, color=colour)
        if x > 0:
            _draw_lines(ax, x, shown[x - 1], column)
        _draw_boxes(ax, x, column, colour)
    ax.set(xlim=(-0.5, len(shown) - 0.5), ylim=(-top, top + 0.8))
    ax.set_axis_off()
    return ax


def _draw_lines(ax: Axes, x: int, before: Column, column: Column) -> None:
    lines = {
        (before.height(source), column.height(row))
        for row, box in enumerate(column.boxes)
        for source in box.reads
    }
    bends = [x - 1, x - 0.58, x - 0.42, x]
    for start, end in lines:
        ax.plot(bends, [start, start, end, end], color=COLOURS["muted"], lw=0.7)


def _draw_boxes(ax: Axes, x: int, column: Column, colour: str) -> None:
    boxes = list(column.boxes)
    if len(boxes) > _ROWS:
        boxes[_ROWS - 1 :] = [Box(f"{len(boxes) - _ROWS + 1} more", faint=x > 0)]
    for row, box in enumerate(boxes):
        edge = COLOURS["muted"] if box.faint else colour
        ax.text(
            x,
            column.height(row),
            textwrap.fill(box.text, 21, max_lines=3, placeholder=" …"),
            ha="center",
            va="center",
            size=8,
            parse_math=False,
            bbox={"boxstyle": "round,pad=0.35", "fc": "white", "ec": edge},
        )
