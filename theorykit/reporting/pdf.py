"""Typeset checks as a PDF."""

import datetime
import json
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
_PAGE_WIDTH = 130  # characters of a table that fit across the page


def report(
    checks: Check | Iterable[Check],
    path: File,
    title: str = "Theory checks",
    *,
    compare: bool = False,
) -> Path:
    """Write a PDF: a page of verdicts, then the claim, set-up and evidence of each check.

    An existing file is replaced only once the new one is complete. Returns the path. With
    ``compare`` the first page also plots all the slopes together.

    Examples
    --------
    >>> import tempfile, theorykit as tk
    >>> check = tk.check_slope([10, 20, 40, 80], [0.8, 0.4, 0.2, 0.1], predicted=-1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(check, f"{folder}/slope.pdf", title="My method").name
    'slope.pdf'
    """
    checks, path = listed(checks), destination(path, ".pdf")
    counts = Counter(check.verdict for check in checks)
    pdf = _typeset({
        "title": heading(title),
        "date": datetime.date.today().isoformat(),
        "version": metadata.version("theorykit"),
        "tally": ", ".join(f"{counts[v]} {v}" for v in Verdict if counts[v]),
        "comparison": as_svg(comparison(checks)) if compare else "",
        "checks": [_page(check) for check in checks],
    })  # fmt: skip
    write_whole(path, pdf)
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
    options: dict[str, Any] = {
        "sys_inputs": {"data": json.dumps(data)},
    }
    try:  # only the archival format notices a character that no font has
        pdf: bytes = typst.compile(template, pdf_standards=["a-2b"], **options)
    except typst.TypstError as error:
        pdf = typst.compile(template, **options)
        warnings.warn(f"the PDF shows a box for some character: {error.message}", stacklevel=3)
    return pdf


def _page(check: Check) -> dict[str, Any]:
    notes, table = list(check.notes), check.table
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
    widths = pd.Series({name: max(map(len, [*name.split(), *table[name]])) + 2 for name in table})[
        1:
    ]
    count = -(-widths.sum() // (_PAGE_WIDTH - 10))
    part = (widths.cumsum() - widths / 2) * count // widths.sum()
    groups = [[table.columns[0], *part.index[part == k]] for k in range(max(count, 1))]
    return [{"header": names, "rows": table[names].to_numpy().tolist()} for names in groups]
