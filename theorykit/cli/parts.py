"""Split a table of errors into the parts that each get a check."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from theorykit.claims.annotation import annotated
from theorykit.cli.grouping import Grouping, column_name, groups, infer_grouping, labels_of
from theorykit.core.arguments import rows_as_lines
from theorykit.core.errors import InputError
from theorykit.core.tables import Table
from theorykit.evidence.check import Check

MAX_GROUPS = 200


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The columns that the user says make groups, name runs, or are to be ignored."""

    by: list[str]
    paths: list[str]
    ignore: list[str]

    def positions(self, table: Table) -> list[int]:
        """Find them all in a table."""
        return _positions(table, [*self.by, *self.paths, *self.ignore])


@dataclass(frozen=True, kw_only=True)
class Part:
    """Some rows of a table, with the name of their group, each one's run if known, and notes."""

    table: Table
    rows: list[int]
    group: str
    runs: list[str] | None
    notes: list[str]

    def titled(self, title: str) -> str:
        """Put the group's name before a title."""
        return f"{self.group}: {title}" if self.group else title

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make an error in these rows name the file and its lines."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.table.path}: {self._with_lines(str(error))}") from None

    def annotated(self, check: Check, *, command: str) -> Check:
        """Make a check of these rows speak of the file, and of the command that repeats it."""
        return annotated(check, notes=self.notes, reproduce=command, reword=self._with_lines)

    def _with_lines(self, text: str) -> str:
        return rows_as_lines(text, [self.table.lines[row] for row in self.rows])


def parts(
    table: Table, sizes: Sequence[float], columns: Columns, *, measured: list[str]
) -> Iterator[Part]:
    """Yield each group of rows. ``sizes`` tells the cases apart, by the ``measured`` columns."""
    grouping = infer_grouping(
        table,
        sizes,
        by=_positions(table, columns.by),
        paths=_positions(table, columns.paths),
        ignored=_positions(table, columns.ignore),
        measured=list(map(table.position, measured)),
    )
    curves = groups(table, grouping.by, sizes)
    if len(curves) > MAX_GROUPS:
        raise InputError(
            f"{_names(table, grouping.by)} makes {len(curves):,} groups, over the limit of "
            f"{MAX_GROUPS}; pass a column to --ignore to pool them"
        )
    run_labels = [labels_of(table, k, sizes) for k in grouping.paths]
    runs = [", ".join(labels) for labels in zip(*run_labels, strict=True)]
    for labels, rows in curves.items():
        pairs = zip(grouping.by, labels, strict=True)
        has_replicates = len({sizes[row] for row in rows}) < len(rows)
        yield Part(
            table=table,
            rows=rows,
            group=", ".join(f"{column_name(table, k)} {label}" for k, label in pairs),
            runs=[runs[row] for row in rows] if runs else None,
            notes=[*table.notes, *_notes(table, grouping, has_replicates=has_replicates)],
        )


def _positions(table: Table, lists: list[str]) -> list[int]:
    """Find the columns in lists of names. An index with no name goes by "column 1"."""
    unnamed = {column_name(table, k): k for k, name in enumerate(table.header) if not name}
    names = [name for text in lists for name in table.listed(text)]
    return [unnamed[name] if name in unnamed else table.position(name) for name in names]


def _names(table: Table, positions: list[int]) -> str:
    return " and ".join(column_name(table, k) for k in positions)


def _notes(table: Table, grouping: Grouping, *, has_replicates: bool) -> Iterator[str]:
    if grouping.paths:
        yield f"Rows with the same {_names(table, grouping.paths)} are taken to come from one run."
    if grouping.unused and has_replicates:
        yield f"Rows of one size are replicates, whatever their {_names(table, grouping.unused)}."
