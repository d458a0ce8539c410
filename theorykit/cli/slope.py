"""The table of ``theorykit slope``, as a check for each of its curves."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import theorykit as tk
from theorykit.claims.annotation import annotated
from theorykit.cli.grouping import Grouping, column_name, groups, infer_grouping, labels_of
from theorykit.core.arguments import Floats, rows_as_lines
from theorykit.core.errors import InputError
from theorykit.core.tables import Table
from theorykit.evidence.check import Check

MAX_GROUPS = 200
#: Names of sizes that are refined towards zero.
_STEPS = (
    "h",
    "dt",
    "dx",
    "dy",
    "dz",
    "Δt",
    "Δx",
    "tau",
    "τ",
    "hmax",
    "h_max",
    "spacing",
    "delta_t",
    "delta_x",
    "delta t",
    "delta x",
    "stepsize",
    "step_size",
    "step size",
    "mesh_size",
    "mesh size",
    "mesh_width",
    "mesh width",
)
_LIMITS = {"0": 0.0, "inf": math.inf, "infinity": math.inf, "∞": math.inf}


@dataclass(frozen=True, kw_only=True)
class Columns:
    """What the user said of the table's columns. With no ``size``, it is n or else a step."""

    size: str | None
    error: str
    by: list[str]
    paths: str | None
    ignore: list[str]


def parse_limit(text: str | None) -> float | None:
    """Return the number that ``--limit`` means."""
    if text is None:
        return None
    if text.casefold() not in _LIMITS:
        raise InputError(f"--limit must be 0 or inf, got {text!r}")
    return _LIMITS[text.casefold()]


def run(
    path: Path,
    columns: Columns,
    predicted: float | Fraction,
    *,
    title: str,
    command: str,
    options: dict[str, Any],
) -> Iterator[Check]:
    """Read the table, and yield a check for each group. ``options`` go to `check_slope`."""
    table = Table(path, [columns.size or ("n", *_STEPS), columns.error])
    size = columns.size or _size_column(table, predicted)
    sizes, errors = _measurements(table, size=size, error=columns.error)
    if options["limit"] is None and _is_step(size):
        options = options | {"limit": 0}

    size_list = sizes.tolist()
    grouping = infer_grouping(
        table,
        size_list,
        by=_positions(table, columns.by),
        paths=_positions(table, [columns.paths] if columns.paths else []),
        ignored=_positions(table, columns.ignore),
        measured=[table.position(size), table.position(columns.error)],
    )
    curves = groups(table, grouping.by, size_list)
    if len(curves) > MAX_GROUPS:
        raise InputError(
            f"{_names(table, grouping.by)} makes {len(curves):,} groups, over the limit of "
            f"{MAX_GROUPS}; pass a column to --ignore to pool them"
        )
    run_labels = [labels_of(table, k, size_list) for k in grouping.paths]
    runs = [", ".join(labels) for labels in zip(*run_labels, strict=True)]
    for labels, rows in curves.items():
        pairs = zip(grouping.by, labels, strict=True)
        group = ", ".join(f"{column_name(table, k)} {label}" for k, label in pairs)
        with_lines = partial(rows_as_lines, lines=[table.lines[row] for row in rows])
        try:
            check = tk.check_slope(
                sizes[rows],
                errors[rows],
                predicted,
                paths=[runs[row] for row in rows] if runs else None,
                size_name=size,
                title=f"{group}: {title}" if group else title,
                **options,
            )
        except InputError as error:
            raise InputError(f"{path}: {with_lines(str(error))}") from None
        has_replicates = len(set(sizes[rows])) < len(rows)
        notes = [*table.notes, *_notes(table, grouping, has_replicates=has_replicates)]
        yield annotated(check, notes=notes, reproduce=command, reword=with_lines)


def _measurements(table: Table, *, size: str, error: str) -> tuple[Floats, Floats]:
    """Return the sizes and the errors, from the columns of these names."""
    if table.position(size) == table.position(error):
        raise InputError(f"{size} cannot hold both the sizes and the errors")
    numbers = table.numbers([size, error], counts=None if _is_step(size) else size)
    sizes = numbers[size]
    errors = numbers[error]
    if (sizes <= 0).any():
        raise table.refuse(size, int((sizes <= 0).argmax()), "but must be above 0")
    if (errors < 0).any():
        raise table.refuse(error, int((errors < 0).argmax()), "but an error cannot be negative")
    return sizes, errors


def _is_step(name: str) -> bool:
    without_unit = re.sub(r"\s*[(\[,].*", "", name)
    return without_unit.casefold() in {step.casefold() for step in _STEPS}


def _size_column(table: Table, predicted: float | Fraction) -> str:
    """Choose among n and the steps. One that never changes is no size, unless it is alone."""
    present = [name for name in ("n", *_STEPS) if table.has(name)]
    varying = [name for name in present if len(set(table.cells(table.position(name)))) > 1]
    candidates = varying or present[:1]
    # Errors fall as n grows and as a step shrinks, so a negative exponent can only be that of n.
    if len(candidates) == 1 or (candidates[0] == "n" and predicted < 0):
        return candidates[0]
    raise InputError(
        f"{table.path}: the sizes could be {' or '.join(candidates)}; say which with --n-column"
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
