"""Read numeric columns from a table, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path

from theorykit.core.files import read_text

MAX_BYTES = 100_000_000
_HEADER_WITHIN = 50  # lines
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


class Table:
    """The named columns of a file, as text, under any title rows and with any usual separator.

    Attributes
    ----------
    lines
        The line of the file that each row came from.
    """

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        self.path, text = path, read_text(path, MAX_BYTES)
        try:
            separator, start, header = self._find_header(text, [name.casefold() for name in names])
            reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
            rows = [(reader.line_num, row) for row in reader if reader.line_num > start]
        except csv.Error as error:
            raise ValueError(f"{path} is not a table: {error}") from None
        rows = [(line, row) for line, row in rows if "".join(row).strip()]
        if not rows:
            raise ValueError(f"{path} has no rows under its header")
        width = max(i for i, name in enumerate(header) if name) + 1
        for line, row in rows:
            if "".join(row[width:]).strip():
                raise ValueError(
                    f"{path}, line {line}: more cells than the header's {width}; quote any cell "
                    f"that holds {separator!r}"
                )
        self.lines = [line for line, _ in rows]
        self._cells = {
            name: [row[i].strip() if i < len(row) else "" for _, row in rows]
            for name in names
            for i in [header.index(name.casefold())]
        }

    def _find_header(self, text: str, names: list[str]) -> tuple[str, int, list[str]]:
        top = text[:1_000_000].splitlines()[:_HEADER_WITHIN]
        for number, line in enumerate(top, 1):
            for separator in ",;\t| ":
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                header = [cell.strip().casefold() for cell in cells]
                if set(names) <= set(header):
                    if twice := [name for name in names if header.count(name) > 1]:
                        raise ValueError(
                            f"{self.path}, line {number}: two columns are {twice[0]!r}"
                        )
                    return separator, number, header
        first = next((f"its first line is {s[:60]!r}" for s in top if s.strip()), "it is empty")
        raise ValueError(f"{self.path} has no header with the columns {', '.join(names)}; {first}")

    def refuse(self, name: str, row: int, why: str) -> ValueError:
        """Return the error that names a cell."""
        cell = self._cells[name][row][:40]
        return ValueError(f"{self.path}, line {self.lines[row]}: {name} is {cell!r}, {why}")

    def numbers(self, name: str, *, counts: bool = False) -> list[float]:
        """Return a column as finite numbers. In one of ``counts``, 1.000 may be a thousand."""
        cells, values = self._cells[name], []
        marks = {mark for cell in cells for mark in ".," if mark in cell}
        marked = [cell for cell in cells if "." in cell or "," in cell]
        # A mark is surely decimal once some cell could not be grouped thousands.
        doubtful = all(map(_GROUPED.fullmatch, marked)) and (counts or marks == {","})
        for row, cell in enumerate(cells):
            if (doubtful and _GROUPED.fullmatch(cell)) or (len(marks) > 1 and "," in cell):
                raise self.refuse(
                    name,
                    row,
                    "which is ambiguous; use no thousands separator, and one decimal mark",
                )
            try:
                values.append(
                    float(
                        re.sub(r"(?<=\d)[ \xa0\u202f'](?=\d{3})", "", cell)
                        .replace(",", ".")
                        .replace("−", "-")
                    )
                )
            except ValueError:
                raise self.refuse(name, row, "not a number") from None
            if not math.isfinite(values[-1]):
                raise self.refuse(name, row, "not a finite number; mend or drop the row")
        return values
