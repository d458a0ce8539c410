"""Read numeric columns from a table, as people and spreadsheets save it; and write one."""

import io
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.files import read_text
from theorykit.core.layouts import Row, find_layout, is_number

MAX_BYTES = 100_000_000
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_DECIMAL = re.compile(r"[-+−]?\d*[.,]\d*([eE][-+]?\d+)?")
_SPACED = re.compile(r"(?<=\d)[ \xa0\u202f'’](?=\d{3})")
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "-", "."}
_UNIT_IN_NAME = re.compile(r"\s*[(\[,].*")
_STARTS_AS_NUMBER = re.compile(r"[-+−]?[.,]?\d(?!/)")
_TOTAL = re.compile(r"(.+ |sub-?)?totals?( \(.*\))?:?|sum:?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(all|overall|mean|average|avg|median|min|minimum|max|maximum|sd|std|count)[.:]?",
    re.IGNORECASE,
)
_MAX_UNIT_ROWS = 2


def _matches(name: str, header: Sequence[str]) -> list[int]:
    """Find a name in a header: exactly, else in any case, else followed by a unit."""
    if name in header:
        return [k for k, cell in enumerate(header) if cell == name]
    name = name.casefold()
    folded = [cell.casefold() for cell in header]
    if name not in folded:
        folded = [_UNIT_IN_NAME.sub("", cell) for cell in folded]
    return [k for k, cell in enumerate(folded) if cell == name]


def _starts(name: str, header: Sequence[str]) -> bool:
    """Tell whether a header has this name, or one that goes on from it after a comma."""
    prefix = f"{name.casefold()},"
    return bool(_matches(name, header)) or any(c.casefold().startswith(prefix) for c in header)


class Table:
    """The columns of a file, as text, without its titles, units and totals.

    Parameters
    ----------
    path
        The file.
    names
        Columns of numbers that its header must have. Of a tuple of names, any one will do.

    Attributes
    ----------
    header
        The names of all the columns. That of an index may be empty.
    lines
        The line of the file that each row came from.
    notes
        A sentence for each kind of row that was left out.
    """

    def __init__(self, path: Path, names: Sequence[str | tuple[str, ...]]) -> None:
        self.path = path
        self.notes: list[str] = []
        self._wanted = [(name,) if isinstance(name, str) else name for name in names]
        text = read_text(path, MAX_BYTES).rstrip("\x1a")  # DOS's mark for the end of a file
        lines = io.StringIO(text, newline=None).readlines()
        try:
            layout = find_layout(lines, self._is_header)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
        if layout is None:
            first = next((line.strip() for line in lines if line.strip()), None)
            hint = f"its first line is {first[:60]!r}" if first else "it is empty"
            wanted = ", ".join(options[0] for options in self._wanted)
            raise InputError(f"{path} has no header with the columns {wanted}; {hint}")
        self._header_line = layout.header.line
        self.header = layout.header.cells
        for _, cells in layout.rows:
            if len(cells) < len(self.header):
                cells += [""] * (len(self.header) - len(cells))
        self._numeric = {
            k for options in self._wanted for name in options for k in _matches(name, self.header)
        }
        rows = self._without_units(layout.rows)
        self._rows = self._without_summaries(rows, mentions_total="total" in text.lower())
        if not self._rows:
            raise InputError(f"{path} has no rows under its header")
        self.lines = [row.line for row in self._rows]

    def _is_header(self, cells: list[str]) -> bool:
        return all(any(_starts(name, cells) for name in options) for options in self._wanted)

    def _without_units(self, rows: list[Row]) -> list[Row]:
        """Leave out the rows under the header that give units or types."""
        count = 0
        for line, cells in rows[: min(_MAX_UNIT_ROWS, len(rows) - 1)]:
            wanted = {cells[k].strip().casefold() for k in self._numeric}
            has_number = any(is_number(c) or _STARTS_AS_NUMBER.match(c.strip()) for c in cells)
            is_blank = wanted <= _MISSING and "-" not in wanted  # a dash says "no unit"
            if has_number or is_blank:
                break
            self.notes.append(f"Line {line} of {self.path.name} was taken as units, and left out.")
            count += 1
        return rows[count:]

    def _without_summaries(self, rows: list[Row], *, mentions_total: bool) -> list[Row]:
        """Leave out totals, and the other statistics and footnotes that end a table.

        A word that labels several rows of numbers is no summary: a method may be called "mean".
        """
        counts: dict[int, Counter[str]] = {}

        def label(row: Row, pattern: re.Pattern[str]) -> str | None:
            """Return the word that marks the row as a summary, if one does."""
            for k, cell in enumerate(row.cells):
                if not pattern.fullmatch(cell.strip()):
                    continue
                if k not in counts:
                    counts[k] = Counter(other.cells[k] for other in rows if k < len(other.cells))
                complete = all(is_number(row.cells[j]) for j in self._numeric)
                if counts[k][cell] == 1 or not complete or cell.casefold().startswith("sub"):
                    return cell.strip()
            return None

        left_out: dict[int, str] = {}
        for row in reversed(rows[1:]):
            word = label(row, _TOTAL) or label(row, _STATISTIC) or self._footnote(row)
            if word is None:
                break
            left_out[row.line] = word
        if mentions_total:  # most files do not, and the search is slow
            for row in rows:
                if "total" not in "".join(row.cells).lower():
                    continue
                word = label(row, _TOTAL)
                if word:
                    left_out[row.line] = word
        if left_out:
            places = [f"line {line} ({left_out[line][:30]})" for line in sorted(left_out)]
            more = f" and {len(places) - 5} more" if len(places) > 5 else ""
            self.notes.append(
                f"Left out of {self.path.name}, as a summary and no observation: "
                f"{', '.join(places[:5])}{more}."
            )
        return [row for row in rows if row.line not in left_out]

    def _footnote(self, row: Row) -> str | None:
        """Return the row's text, if it is a sentence in the first cell and nothing more."""
        text = row.cells[0].strip()
        is_sentence = ": " in text or len(text.split()) > 2
        if is_sentence and not text[0].isdigit() and not "".join(row.cells[1:]).strip():
            return text
        return None

    def has(self, name: str) -> bool:
        """Tell whether there is a column of this name."""
        return bool(_matches(name, self.header))

    def position(self, name: str) -> int:
        """Return the position of the one column of this name."""
        found = _matches(name, self.header)
        if not found:
            present = ", ".join(repr(cell) for cell in self.header if cell)
            raise InputError(f"{self.path} has no column {name!r}; it has {present}")
        if len(found) > 1:
            raise InputError(f"{self.path}, line {self._header_line}: two columns are {name!r}")
        return found[0]

    def listed(self, text: str) -> list[str]:
        """Split a list of names at its commas, except those inside a column's own name."""
        pieces = text.split(",")
        names = []
        while pieces:
            for count in range(len(pieces), 0, -1):
                name = ",".join(pieces[:count]).strip().strip('"')
                if self.has(name):
                    break
            pieces = pieces[count:]
            if name:
                names.append(name)
        return names

    def cells(self, position: int) -> list[str]:
        """Return a column as text."""
        return [row.cells[position].strip() for row in self._rows]

    def refuse(self, name: str, row: int, why: str) -> InputError:
        """Return the error that names a cell."""
        cell = self._rows[row].cells[self.position(name)].strip()[:40]
        return InputError(f"{self.path}, line {self.lines[row]}: {name} is {cell!r}, {why}")

    def frame(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """Return columns as numbers, with NaN for empty cells, NA and the like.

        By default they are those that the header had to have.
        """
        if names is None:
            names = [options[0] for options in self._wanted]
        return pd.DataFrame(self.numbers(names, missing=True))

    def numbers(
        self, names: Sequence[str], *, counts: str | None = None, missing: bool = False
    ) -> dict[str, Floats]:
        """Return columns as finite numbers.

        Parameters
        ----------
        names
            The columns.
        counts
            One of them that holds counts, so that 1.000 in it may be a thousand.
        missing
            Whether empty cells, NA and the like are read as NaN, and not refused.
        """
        columns = {name: self.cells(self.position(name)) for name in names}
        decimal_marks = _decimal_marks(columns.values()) or {"."}
        numbers = {}
        for name, cells in columns.items():
            trusted = set() if name == counts or len(decimal_marks) > 1 else decimal_marks
            self._refuse_two_readings(name, cells, trusted)
            numbers[name] = self._parsed(name, cells, missing=missing)
        return numbers

    def _refuse_two_readings(self, name: str, cells: list[str], trusted: set[str]) -> None:
        """Raise if a mark that is not ``trusted`` to be decimal could group thousands."""
        text = "\n".join(cells)
        for mark in ".,":
            mixed = mark == "," and "." in text
            if mark not in text or (mark in trusted and not mixed):
                continue
            marked = [row for row, cell in enumerate(cells) if mark in cell]
            if mixed or all(_GROUPED.fullmatch(cells[row]) for row in marked):
                why = "which is ambiguous; use no thousands separator, and one decimal mark"
                raise self.refuse(name, marked[0], why)

    def _parsed(self, name: str, cells: list[str], *, missing: bool) -> Floats:
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = float(cell)
            except ValueError:
                values[row] = self._unusual(name, row, cell, missing=missing)
        bad = np.isinf(values) if missing else ~np.isfinite(values)
        if bad.any():
            raise self.refuse(name, int(bad.argmax()), "not a finite number; mend or drop the row")
        return values

    def _unusual(self, name: str, row: int, cell: str, *, missing: bool) -> float:
        """Read a cell that `float` cannot, or raise."""
        if missing and cell.casefold() in _MISSING:
            return math.nan
        if cell in ("..", "...", "…"):
            raise self.refuse(name, row, "so rows are cut out; print the whole table, or save it")
        if self._is_header([text.strip() for text in self._rows[row].cells]):
            raise self.refuse(name, row, "so a second table starts; keep one table in a file")
        try:
            return float(_SPACED.sub("", cell).replace(",", ".").replace("−", "-"))
        except ValueError:
            raise self.refuse(name, row, "not a number") from None


def _decimal_marks(columns: Collection[list[str]]) -> set[str]:
    """Return the marks that some cell shows to be decimal, since they could not group thousands."""
    return {
        mark
        for mark in ".,"
        for cells in columns
        if any(
            mark in cell and _DECIMAL.fullmatch(cell) and not _GROUPED.fullmatch(cell)
            for cell in cells
        )
    }


def as_csv(table: pd.DataFrame) -> bytes:
    """Write a table so that a spreadsheet opens it as UTF-8, and runs none of its text."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{cell}" if risky else cell

    words = {name: table[name].map(inert) for name in table.select_dtypes(exclude="number")}
    text: str = table.assign(**words).rename(columns=inert).to_csv(index=False)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
