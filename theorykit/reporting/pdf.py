"""Typeset checks as a PDF."""

import datetime
import json
import math
import warnings
from collections import Counter
from collections.abc import Iterable
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import pandas as pd
import typst

from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.files import File, destination, write_whole
from theorykit.evidence.check import Check, Verdict, listed, readable
from theorykit.evidence.figure import as_svg
from theorykit.reporting.exports import comparison

MAX_TITLE = 300
_MAX_ROWS = 22
_PART_WIDTH = 120  # characters of a table that fit across the page, beside its first column


def report(
    checks: Check | Iterable[Check],
    path: File,
    title: str = "Theory checks",
    *,
    compare: bool = False,
) -> Path:
    """Write a PDF: a page of verdicts, then the claim, set-up and evidence of each check.

    Parameters
    ----------
    checks
        One check, or several.
    path
        The file to write. An existing one is replaced only once the new one is complete.
    title
        The heading of the first page.
    compare
        Whether the first page also plots all the slopes together.

    Returns
    -------
    pathlib.Path
        The file that was written.

    Examples
    --------
    >>> import tempfile, theorykit as tk
    >>> check = tk.check_slope([10, 20, 40, 80], [0.8, 0.4, 0.2, 0.1], predicted=-1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(check, f"{folder}/slope.pdf", title="My method").name
    'slope.pdf'
    """
    checks = listed(checks)
    path = destination(path, ".pdf")
    counts = Counter(check.verdict for check in checks)
    data = {
        "title": heading(title),
        "date": datetime.date.today().isoformat(),
        "version": metadata.version("theorykit"),
        "tally": ", ".join(
            f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]
        ),
        "comparison": as_svg(comparison(checks)) if compare else "",
        "checks": [_page(check) for check in checks],
    }
    write_whole(path, _typeset(data))
    return path


def heading(title: Any) -> str:
    """Return ``title`` if it can head a page."""
    if not isinstance(title, str):
        raise InputTypeError(f"title must be text, got {title!r}")
    if len(title) > MAX_TITLE:
        raise InputError(f"title must have at most {MAX_TITLE} characters, got {len(title)}")
    return title


def _typeset(data: dict[str, Any]) -> bytes:
    template = resources.files("theorykit.reporting").joinpath("report.typ").read_bytes()
    inputs = {"data": json.dumps(data)}
    try:  # only the archival format notices a character that no font has
        pdf: bytes = typst.compile(template, pdf_standards=["a-2b"], sys_inputs=inputs)
    except typst.TypstError as error:
        pdf = typst.compile(template, sys_inputs=inputs)
        warnings.warn(f"the PDF shows a box for some character: {error.message}", stacklevel=3)
    return pdf


def _page(check: Check) -> dict[str, Any]:
    """Return what the template shows of one check."""
    notes = list(check.notes)
    table = check.table
    if len(table) > 2 * _MAX_ROWS:
        table = table.iloc[[i * (len(table) - 1) // (_MAX_ROWS - 1) for i in range(_MAX_ROWS)]]
        notes.append(f"The table shows {_MAX_ROWS} of its {len(check.table)} rows, evenly spaced.")
    return {
        "title": check.title,
        "claim": check.claim,
        "verdict": check.verdict,
        "basis": check.basis,
        "colour": check.verdict.colour,
        "reason": check.reason,
        "figures": check.figures(),
        "setup": dict(check.setup),
        "svg": check.svg() if check.panels else "",
        "tables": _split(readable(table)),
        "notes": notes,
        "reproduce": check.reproduce,
        "versions": ", ".join(f"{name} {version}" for name, version in check.versions.items()),
    }


def _split(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Cut a wide table into parts of like width that each repeat the first column."""
    if table.empty:
        return []
    first, *others = table.columns
    # The template breaks a column's name at its spaces.
    widths = pd.Series({name: max(map(len, [*name.split(), *table[name]])) + 2 for name in others})
    count = math.ceil(widths.sum() / _PART_WIDTH)
    middles = widths.cumsum() - widths / 2
    part = middles * count // widths.sum()
    headers = [[first, *part.index[part == k]] for k in range(max(count, 1))]
    return [{"header": header, "rows": table[header].to_numpy().tolist()} for header in headers]
