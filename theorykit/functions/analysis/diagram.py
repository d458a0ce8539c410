"""Draw a formula's layers, left to right."""

import textwrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from theorykit.evidence.canvas import Canvas, default_style, without_latex
from theorykit.evidence.figure import COLOURS
from theorykit.evidence.rate import short

if TYPE_CHECKING:
    from theorykit.functions.analysis.formula import Formula

_ROWS, _COLUMNS = 8, 12  # the most that are drawn


def figure_size(formula: "Formula") -> tuple[float, float]:
    """Return a size in inches that fits the diagram."""
    widths = formula.function_class.widths
    return 1.75 * min(len(widths), _COLUMNS), 0.9 + 0.6 * min(max(widths), _ROWS)


def figure(formula: "Formula") -> Figure:
    """Draw the diagram on a figure that no window or Matplotlib setting reaches."""
    with default_style():
        canvas = Canvas(figure_size(formula), layout="constrained")
        _draw(formula, canvas.subplots())
    return canvas


def draw(formula: "Formula", ax: Axes) -> Axes:
    """Draw a box for each component, and a line for each value that it reads."""
    with without_latex(ax):
        return _draw(formula, ax)


def _draw(formula: "Formula", ax: Axes) -> Axes:
    cls = formula.function_class
    columns = [list(formula.variables), *formula.definitions()][:_COLUMNS]
    top = (min(max(cls.widths), _ROWS) - 1) / 2 + 0.55
    binds = [False, *(cls.table["binds"] & (cls.rate.exponent != -1))]
    heads = ["covariates"] + [
        f"layer {i}{' binds' * binds[i + 1]}\nβ = {short(beta)}, t = {t}"
        for i, (beta, t) in enumerate(zip(cls.beta, cls.active, strict=True))
    ]

    def height(x: int, j: int) -> float:
        return (min(len(columns[x]), _ROWS) - 1) / 2 - min(j, _ROWS - 1)

    for x, texts in enumerate(columns):
        colour = COLOURS["predicted" if binds[x] else "measured"]
        head = heads[x] + f"\n({len(heads) - _COLUMNS} more follow)" * (
            len(heads) > x + 1 == _COLUMNS
        )
        ax.text(x, top, head, ha="center", va="bottom", size=9, color=colour)
        reads = (formula.layers[x - 1].inputs or []) if x else []
        for start, end in {
            (height(x - 1, k), height(x, j)) for j, used in enumerate(reads) for k in used
        }:
            ax.plot(
                [x - 1, x - 0.58, x - 0.42, x],
                [start, start, end, end],
                color=COLOURS["muted"],
                lw=0.7,
            )
        if len(texts) > _ROWS:
            texts = [*texts[: _ROWS - 1], f"{len(texts) - _ROWS + 1} more"]
        for j, text in enumerate(texts):
            edge = colour if " = " in text or not x else COLOURS["muted"]
            label = textwrap.fill(text, 21, max_lines=3, placeholder=" …")
            ax.text(x, height(x, j), label, ha="center", va="center", size=8, parse_math=False,
                    bbox={"boxstyle": "round,pad=0.35", "fc": "white", "ec": edge})  # fmt: skip
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-top, top + 0.8))
    ax.set_axis_off()
    return ax
