"""Read numeric columns from a table, as people and spreadsheets save it; and write one."""

import csv
import io
import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.files import read_text

MAX_BYTES = 100_000_000
_HEADER_WITHIN = 50  # lines
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_DECIMAL = re.compile(r"[-+−]?\d*[.,]\d*([eE][-+]?\d+)?")
_SPACED = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3})")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "-", "."}


class Table:
    """The named columns of a file, as text, under any title rows and with any usual separator.

    Attributes
    ----------
    lines
        The line of the file that each row came from.
    """

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path, start = path, 0
        lines = io.StringIO(read_text(path, MAX_BYTES).rstrip("\x1a"), None).readlines()
        rows: list[tuple[int, list[str]]] = []
        try:
            separator, start, header = self._find_header(lines, [name.casefold() for name in names])
            # Strict, or a quote that is never closed would swallow the rows after it.
            reader = csv.reader(
                lines[start:], delimiter=separator, skipinitialspace=True, strict=True
            )
            rows.extend((start + reader.line_num, row) for row in reader)
        except csv.Error as error:
            line = (rows[-1][0] if rows else start) + 1
            raise InputError(
                f"{path} is not a table from line {line}; check its quotes: {error}"
            ) from None
        rows = [(line, row) for line, row in rows if "".join(row).strip()]
        if not rows:
            raise InputError(f"{path} has no rows under its header")
        width = max(i for i, name in enumerate(header) if name) + 1
        for line, row in rows:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, line {line}: more cells than the header's {width}; quote any cell "
                    f"that holds {separator!r}"
                )
            if separator == " " and len(row) < width:
                raise InputError(
                    f"{path}, line {line}: a cell is missing, and spaces do not say which"
                )
        self.lines = [line for line, _ in rows]
        self._cells = {
            name: [row[i].strip() if i < len(row) else "" for _, row in rows]
            for name in names
            for i in [header.index(name.casefold())]
        }

    def _find_header(self, lines: list[str], names: list[str]) -> tuple[str, int, list[str]]:
        top = [line[:100_000].rstrip("\n") for line in lines[:_HEADER_WITHIN]]
        for number, line in enumerate(top, 1):
            for separator in ",;\t| ":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [cell.strip().casefold() for cell in cells]
                if set(names) <= set(header):
                    if twice := [name for name in names if header.count(name) > 1]:
                        raise InputError(
                            f"{self.path}, line {number}: two columns are {twice[0]!r}"
                        )
                    return separator, number, header
        first = next((f"its first line is {s[:60]!r}" for s in top if s.strip()), "it is empty")
        raise InputError(f"{self.path} has no header with the columns {', '.join(names)}; {first}")

    def refuse(self, name: str, row: int, why: str) -> InputError:
        """Return the error that names a cell."""
        cell = self._cells[name][row][:40]
        return InputError(f"{self.path}, line {self.lines[row]}: {name} is {cell!r}, {why}")

    def frame(self) -> pd.DataFrame:
        """Return all the columns as numbers, with NaN for empty cells, NA and the like."""
        return pd.DataFrame({name: self.numbers(name, missing=True) for name in self._cells})

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some cell shows to be decimal, since it could not be grouped thousands."""
        return {
            mark
            for mark in ".,"
            for cells in self._cells.values()
            if any(
                mark in cell and _DECIMAL.fullmatch(cell) and not _GROUPED.fullmatch(cell)
                for cell in cells
            )
        }

    def numbers(self, name: str, *, counts: bool = False, missing: bool = False) -> Floats:
        """Return a column as finite numbers. In one of ``counts``, 1.000 may be a thousand."""
        cells, text = self._cells[name], "\n".join(self._cells[name])
        trusted = self._decimal_marks or {"."}
        for mark in (mark for mark in ".," if mark in text):
            mixed = mark == "," and "." in text
            doubtful = counts or mark not in trusted or len(trusted) > 1
            marked = (
                [row for row, cell in enumerate(cells) if mark in cell] if mixed or doubtful else []
            )
            if marked and (mixed or all(_GROUPED.fullmatch(cells[row]) for row in marked)):
                why = "which is ambiguous; use no thousands separator, and one decimal mark"
                raise self.refuse(name, marked[0], why)
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = float(cell)
            except ValueError:
                values[row] = self._unusual(name, row, missing)
        if (bad := np.isinf(values) if missing else ~np.isfinite(values)).any():
            raise self.refuse(name, int(bad.argmax()), "not a finite number; mend or drop the row")
        return values

    def _unusual(self, name: str, row: int, missing: bool) -> float:
        cell = self._cells[name][row]
        if missing and cell.casefold() in _MISSING:
            return math.nan
        try:
            return float(_SPACED.sub("", cell).replace(",", ".").replace("−", "-"))
        except ValueError:
            raise self.refuse(name, row, "not a number") from None


def as_csv(table: pd.DataFrame) -> bytes:
    """Write a table so that a spreadsheet opens it as UTF-8, and runs none of its text."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{cell}" if risky else cell

    words = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    text: str = table.assign(**words).rename(columns=inert).to_csv(index=False)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
