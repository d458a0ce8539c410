"""Checks as CSV, LaTeX, figures and JSON."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from theorykit.core.errors import InputError
from theorykit.core.files import File, destination, write_whole
from theorykit.core.tables import as_csv
from theorykit.evidence.check import Check, dumps, listed, readable
from theorykit.evidence.figure import Panel, Trace, role, side_by_side
from theorykit.reporting.symbols import as_latex

SUFFIXES = (".csv", ".tex", ".pdf", ".png", ".svg", ".json")
_MAX_LABELS = 12  # in a legend


def overview(checks: Check | Iterable[Check]) -> pd.DataFrame:
    """Tabulate the verdicts, with a row for each check.

    Parameters
    ----------
    checks
        One check, or several.

    Examples
    --------
    >>> import theorykit as tk
    >>> check = tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], predicted=-1, title="Mine")
    >>> overview(check)[["check", "verdict"]]
      check    verdict
    0  Mine  supported
    """
    rows = [
        {
            "check": check.title,
            "quantity": check.quantity,
            "predicted": check.predicted,
            "measured": check.measured,
            "low": check.interval[0],
            "high": check.interval[1],
            "verdict": str(check.verdict),
        }
        for check in listed(checks)
    ]
    return pd.DataFrame(rows)


def comparison(checks: list[Check], *, titled: bool = False) -> tuple[Panel, ...]:
    """Plot the curves of several slope checks together, and their slopes beside the predictions.

    Each goes by its number among ``checks``, and if ``titled`` by its title too.
    """
    slopes = {
        number: check
        for number, check in enumerate(checks, 1)
        if check.quantity == "slope" and check.panels
    }
    if not slopes:
        raise InputError("only checks of slopes share a figure; export the others one at a time")
    curves = []
    marks = []
    for k, (number, check) in enumerate(slopes.items()):
        if len(slopes) > _MAX_LABELS:
            label = ""
        elif titled:
            label = f"{number}. {check.title[:50]}"
        else:
            label = str(number)
        points = check.panels[0].traces[0]
        curves.append(Trace("line", role(k), label, points.x, points.y))
        low, high = check.interval
        marks.append(
            Trace("points", role(k), "", [number], [check.measured], low=[low], high=[high])
        )
    predictions = [check.predicted for check in slopes.values()]
    marks.append(Trace("crosses", "muted", "predicted", list(slopes), predictions))
    first = slopes[min(slopes)].panels[0]
    return (
        Panel(first.xlabel, first.ylabel, tuple(curves)),
        Panel("check", "slope", tuple(marks), xscale="linear", yscale="linear"),
    )


def _tabular(table: pd.DataFrame) -> str:
    """Write a table for LaTeX, with its numbers flush right."""

    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(as_latex, cells)) + r" \\"

    text = readable(table)
    align = "".join("r" if dtype.kind in "iuf" else "l" for dtype in table.dtypes)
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

    Parameters
    ----------
    checks
        One check, or several.
    path
        The file to write. An existing one is replaced only once the new one is complete.
    """
    checks = listed(checks)
    path = destination(path, *SUFFIXES)
    suffix = path.suffix.lower()
    several = len(checks) > 1
    if suffix == ".csv":
        data = as_csv(_all_evidence(checks) if several else checks[0].table)
    elif suffix == ".tex":
        data = _tabular(overview(checks) if several else checks[0].table).encode()
    elif suffix == ".json":
        data = dumps(checks).encode()
    else:
        data = _figure(checks, image_format=suffix[1:])
    write_whole(path, data)
    return path


def _all_evidence(checks: list[Check]) -> pd.DataFrame:
    """Stack the checks' tables, with the columns of the `overview` before each row."""
    verdicts = overview(checks)
    parts = []
    for check, row in zip(checks, verdicts.to_dict("records"), strict=True):
        added = {name: value for name, value in row.items() if name not in check.table}
        parts.append(check.table.assign(**added))
    table = pd.concat(parts)
    own_columns = [name for name in table if name not in verdicts]
    return table[[*verdicts.columns, *own_columns]]


def _figure(checks: list[Check], image_format: str) -> bytes:
    panels = comparison(checks, titled=True) if len(checks) > 1 else checks[0].panels
    if not panels:
        raise InputError(f"the check {checks[0].title!r} has no figure")
    buffer = io.BytesIO()
    side_by_side(panels).savefig(buffer, format=image_format, dpi=200)
    return buffer.getvalue()
