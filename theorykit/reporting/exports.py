"""Checks as CSV, LaTeX, figures and JSON."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from theorykit.core.errors import InputError
from theorykit.core.files import File, destination, write_whole
from theorykit.core.tables import as_csv
from theorykit.evidence import storage
from theorykit.evidence.check import Check, listed, readable
from theorykit.evidence.figure import Panel, Trace, role, side_by_side
from theorykit.reporting.symbols import as_latex

SUFFIXES = (".csv", ".tex", ".pdf", ".png", ".svg", ".json")
_MAX_LABELS = 12  # in a legend


def overview(checks: Check | Iterable[Check]) -> pd.DataFrame:
    """Tabulate the verdicts, with a row a check.

    Examples
    --------
    >>> import theorykit as tk
    >>> check = tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], predicted=-1, title="Mine")
    >>> overview(check)[["check", "verdict"]]
      check    verdict
    0  Mine  supported
    """
    rows = [
        (c.title, c.quantity, c.predicted, c.measured, *c.interval, str(c.verdict))
        for c in listed(checks)
    ]
    return pd.DataFrame(
        rows, columns=["check", "quantity", "predicted", "measured", "low", "high", "verdict"]
    )


def comparison(checks: list[Check], titled: bool = False) -> tuple[Panel, ...]:
    """Plot the curves of several slope checks together, and their slopes beside the predictions."""
    slopes = [(k + 1, c) for k, c in enumerate(checks) if c.quantity == "slope" and c.panels]
    if not slopes:
        raise InputError("only checks of slopes share a figure; export the others one at a time")
    curves, marks = [], []
    for j, (k, check) in enumerate(slopes):
        points = check.panels[0].traces[0]
        label = f"{k}. {check.title[:50]}" if titled else str(k)
        if len(slopes) > _MAX_LABELS:
            label = ""
        curves.append(Trace("line", role(j), label, points.x, points.y))
        marks.append(
            Trace(
                "points", role(j), "", [k], [check.measured], check.interval[:1], check.interval[1:]
            )
        )
    claimed = Trace(
        "crosses", "muted", "predicted", [k for k, _ in slopes], [c.predicted for _, c in slopes]
    )
    first = slopes[0][1].panels[0]
    return (
        Panel(first.xlabel, first.ylabel, tuple(curves)),
        Panel("check", "slope", (*marks, claimed), "linear", "linear"),
    )


def _tabular(table: pd.DataFrame) -> str:
    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(as_latex, cells)) + r" \\"

    text = readable(table)
    align = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    lines = [r"\hline", row(text.columns), r"\hline", *map(row, text.to_numpy()), r"\hline"]
    return "\n".join([rf"\begin{{tabular}}{{{align}}}", *lines, r"\end{tabular}", ""])


def export(checks: Check | Iterable[Check], path: File) -> Path:
    """Write checks in the form that the suffix of ``path`` names, and return the path.

    ==================== ============================ ====================================
    suffix               one check                    several
    ==================== ============================ ====================================
    .csv                 its evidence                 all their evidence, with the verdicts
    .tex                 its evidence, as a tabular   the `overview`
    .pdf, .png, .svg     its figure                   their curves and slopes together
    .json                a list, for `load`           the same
    ==================== ============================ ====================================
    """
    checks, path = listed(checks), destination(path, *SUFFIXES)
    kind, one = path.suffix.lower()[1:], checks[0] if len(checks) == 1 else None
    if kind == "csv" and one is None:
        verdicts = overview(checks).to_dict("records")
        parts = (
            c.table.assign(**{k: v for k, v in row.items() if k not in c.table})
            for c, row in zip(checks, verdicts, strict=True)
        )
        table = pd.concat(parts)
        data = as_csv(table[[*verdicts[0], *(name for name in table if name not in verdicts[0])]])
    elif kind == "csv":
        data = as_csv(checks[0].table)
    elif kind == "tex":
        data = _tabular(overview(checks) if one is None else one.table).encode()
    elif kind == "json":
        data = storage.dumps(checks).encode()
    else:
        if not (panels := comparison(checks, titled=True) if one is None else one.panels):
            raise InputError(f"the check {checks[0].title!r} has no figure")
        side_by_side(panels).savefig(buffer := io.BytesIO(), format=kind, dpi=200)
        data = buffer.getvalue()
    write_whole(path, data)
    return path
