"""Tell what a table's other columns say about its rows: which are one curve, and which one run."""

import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from theorykit.core.errors import InputError
from theorykit.core.layouts import is_number
from theorykit.core.roles import Role, suggested_role
from theorykit.core.tables import Table

_OWN_CURVE = 4  # sizes that a label needs before it could have a check of its own


class Grouping(NamedTuple):
    """Positions of the columns that make groups, that name runs, and that vary but are unused."""

    by: list[int]
    paths: list[int]
    unused: list[int]


def column_name(table: Table, position: int) -> str:
    """Return what to call a column, which may be an index with no name."""
    return table.header[position] or f"column {position + 1}"


def labels_of(table: Table, position: int, sizes: Sequence[float]) -> list[str]:
    """Return a column's labels. One that stands only at the top of its block is carried down."""
    cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in table.cells(position)]
    if all(cells) or not cells[0]:
        return cells
    filled: list[str] = []
    blocks: list[list[float]] = []
    for cell, size in zip(cells, sizes, strict=True):
        filled.append(cell or filled[-1])
        if cell:
            blocks.append([])
        blocks[-1].append(size)
    each_is_a_curve = all(len(set(block)) > 1 and set(block) & set(blocks[0]) for block in blocks)
    return filled if each_is_a_curve else cells


def groups(
    table: Table, by: Sequence[int], sizes: Sequence[float]
) -> dict[tuple[str, ...], list[int]]:
    """Return the rows of each combination of labels, in the table's order."""
    columns = [labels_of(table, position, sizes) for position in by]
    rows = defaultdict(list)
    for row in range(len(sizes)):
        rows[tuple(column[row] for column in columns)].append(row)
    return rows


def infer_grouping(
    table: Table,
    sizes: Sequence[float],
    *,
    by: list[int],
    paths: list[int],
    ignored: list[int],
    measured: list[int],
) -> Grouping:
    """Add to the groups and runs that the user stated whatever the remaining columns make clear.

    ``measured`` are the columns of the sizes and the errors.
    """
    found = Grouping(by=list(by), paths=list(paths), unused=[])
    remaining = [k for k in range(len(table.header)) if k not in {*by, *paths, *ignored, *measured}]
    labels = {k: labels_of(table, k, sizes) for k in remaining}
    suggested = {k: suggested_role(table.header[k], labels[k]) for k in remaining}

    def role(k: int) -> Role:
        """Judge a column within each group found so far, and return its weightiest role."""
        parts = groups(table, found.by, sizes).values()
        roles = {_role(suggested[k], [(labels[k][r], sizes[r]) for r in rows]) for rows in parts}
        return next(r for r in (Role.UNCLEAR, Role.GROUP, Role.RUN, Role.OTHER) if r in roles)

    # Groups come first, since they may explain why another column seems to split the rows.
    for k in sorted(remaining, key=lambda k: suggested[k] is not Role.GROUP):
        if role(k) is Role.GROUP:
            found.by.append(k)
    for k in remaining:
        if k in found.by:
            continue
        kind = role(k)
        if kind is Role.UNCLEAR:
            raise _unclear(table, k, labels[k])
        varies_at_a_size = len(set(zip(labels[k], sizes, strict=True))) > len(set(sizes))
        if kind is Role.RUN and not paths:
            found.paths.append(k)
        elif suggested[k] is not Role.RUN and table.header[k] and varies_at_a_size:
            found.unused.append(k)
    for k in [*found.by, *found.paths]:
        _refuse_empty_labels(table, k, sizes)
    if found.paths and not (paths or ignored):
        _refuse_repeats_in_a_run(table, found, sizes)
    return found


def _refuse_empty_labels(table: Table, position: int, sizes: Sequence[float]) -> None:
    labels = labels_of(table, position, sizes)
    if not all(labels):
        line = table.lines[labels.index("")]
        raise InputError(
            f"{table.path}, line {line}: {column_name(table, position)} is empty, so the row "
            "belongs nowhere; fill it in, or pass the column to --ignore"
        )


def _refuse_repeats_in_a_run(table: Table, found: Grouping, sizes: Sequence[float]) -> None:
    """Raise if a run has two rows at one size, since a column that parts them must be missing."""
    for rows in groups(table, [*found.by, *found.paths], sizes).values():
        first_at: dict[float, int] = {}
        for row in rows:
            first = first_at.setdefault(sizes[row], row)
            if first != row:
                name = column_name(table, found.paths[0])
                raise InputError(
                    f"{table.path}: lines {table.lines[first]} and {table.lines[row]} have the "
                    f"same size and {name}. Add a column that tells them apart, or give --ignore "
                    f"{shlex.quote(name)} if they are replicates"
                )


def _role(suggested: Role | None, rows: list[tuple[str, float]]) -> Role:
    """Judge a column by the sizes at which each of its labels occurs.

    ``rows`` has each row's label and size, and ``suggested`` is what the column's name suggests.
    """
    sizes_of = defaultdict(set)
    for label, size in rows:
        sizes_of[label].add(size)
    all_sizes = {size for _, size in rows}
    recurring = [label for label, sizes in sizes_of.items() if len(sizes) > 1]
    if suggested is Role.RUN:
        if len(sizes_of) == 1 and len(rows) > len(all_sizes):  # the seed of the whole study
            return Role.OTHER
        return Role.RUN if set(recurring) - {""} else Role.OTHER
    if len(sizes_of) < 2 or not recurring:
        return Role.OTHER
    if suggested is Role.GROUP:
        return Role.GROUP
    if suggested is Role.OTHER:  # a measurement does not repeat itself exactly at every size
        balanced = all(sizes == all_sizes for sizes in sizes_of.values())
        return Role.UNCLEAR if balanced and len(all_sizes) >= _OWN_CURVE else Role.OTHER
    share_sizes = sum(map(len, sizes_of.values())) > len(all_sizes)
    if all(is_number(label) for label in sizes_of if label):
        wide = [label for label in recurring if 2 * len(sizes_of[label]) >= len(all_sizes)]
        return Role.UNCLEAR if share_sizes and len(wide) > 1 else Role.OTHER
    if share_sizes and len(recurring) > 1:
        return Role.UNCLEAR if "" in sizes_of else Role.GROUP
    curves = [label for label in recurring if len(sizes_of[label]) >= _OWN_CURVE]
    return Role.UNCLEAR if len(curves) > 1 else Role.OTHER


def _unclear(table: Table, position: int, labels: list[str]) -> InputError:
    name = column_name(table, position)
    distinct = list(dict.fromkeys(labels))
    shown = ", ".join(repr(label[:20]) for label in distinct[:3])
    more = ", …" if len(distinct) > 3 else ""
    option = shlex.quote(name)
    return InputError(
        f"{table.path}: {name} splits the rows ({shown}{more}), and it is unclear how. Give --by "
        f"{option} for a check each, --paths {option} if each is one run of the same method, or "
        f"--ignore {option} to pool them"
    )
