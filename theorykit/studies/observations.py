"""Read the table of a scaling check: its values, and which of its columns are variables."""

import difflib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError, blaming_input
from theorykit.core.layouts import is_number
from theorykit.core.roles import Role, suggested_role
from theorykit.core.tables import Table
from theorykit.evidence.cases import Cases

MAX_VARIABLES = 8
MAX_CASES = 20_000


@dataclass(frozen=True, kw_only=True)
class Observations:
    """A table's variables and values, with a row a run.

    Attributes
    ----------
    columns, values
        The variables by name, and the values. Those of a failed run are NaN.
    first_failure
        The message of the first run that failed, if any did.
    independent
        Whether the runs are known to be independent, as those of `simulate` are.
    notes
        What the reader should know of the table.
    """

    columns: Mapping[str, Floats]
    values: Floats
    first_failure: str | None
    independent: bool
    notes: tuple[str, ...]

    def cases(self, *, failures_at_worst: bool = False) -> Cases:
        """Gather the finished runs; and on request each failure, as the worst run of its case."""
        values = pd.Series(self.values)
        if failures_at_worst:
            values = values.fillna(values.groupby(list(self.columns.values())).transform("max"))
        done = values.notna().to_numpy()
        columns = {name: column[done] for name, column in self.columns.items()}
        cases = Cases.gather(columns, values.to_numpy()[done])
        arguments.whole("the number of distinct cases", len(cases), most=MAX_CASES)
        return cases

    @property
    def share_failed(self) -> float:
        """The largest share of one case's runs that failed."""
        failed = pd.Series(np.isnan(self.values))
        return float(failed.groupby(list(self.columns.values())).mean().max())


def as_frame(data: Any, numeric: Sequence[str]) -> pd.DataFrame:
    """Return any table as a data frame. The last of its ``numeric`` columns has the values."""
    if isinstance(data, str | os.PathLike):
        return frame_of(Table(Path(data).expanduser(), numeric), numeric)
    if isinstance(data, Mapping):
        with blaming_input():
            return pd.DataFrame({name: arguments.unmasked(column) for name, column in data.items()})
    if isinstance(data, pd.Series):  # as the means of a groupby are
        data = data.to_frame(numeric[-1])
    if not isinstance(data, pd.DataFrame):
        raise InputTypeError(
            "data must be a data frame, a mapping of columns, a file or an experiment, got "
            f"{data!r:.60}"
        )
    if data.columns.nlevels > 1:
        raise InputError("the table's columns have several levels; give each column one name")
    if any(name is not None and name not in data.columns for name in data.index.names):
        return data.reset_index()  # as after groupby
    return data


def frame_of(table: Table, numeric: Sequence[str]) -> pd.DataFrame:
    """Return a file's columns: the ``numeric`` ones under those names, and others as they are."""
    columns: dict[str, Any] = dict(table.numbers(numeric))
    taken = {table.position(name) for name in numeric}
    for position, name in enumerate(table.header):
        if name and position not in taken and table.header.count(name) == 1:
            cells = table.cells(position)
            columns[name] = table.numbers([name])[name] if all(map(_is_finite, cells)) else cells
    frame = pd.DataFrame(columns)
    frame.attrs["notes"] = table.notes
    return frame


def _is_finite(cell: str) -> bool:
    return is_number(cell) and not any(word in cell.casefold() for word in ("nan", "inf"))


def read_observations(
    frame: pd.DataFrame, *, named: Sequence[str], value: str, variables: Sequence[str] | None
) -> Observations:
    """Read the ``value``, the variables that formulas have ``named``, and any further ones."""
    if frame.empty:
        raise InputError("the table has no rows")
    for name in named:
        _require(frame, name, f"the formula names {name!r}, but the table has no such column")
    _require(frame, value, f"the table has no column {value!r}; name its values with value=")
    if value in named:
        raise InputError(f"{value!r} cannot be both the value and a variable of the formula")

    notes = list(frame.attrs.get("notes", ()))
    if variables is None:
        variables, ignored = further_variables(frame, named=named, value=value)
        if ignored:
            notes.append(f"These columns are taken as measurements: {', '.join(ignored)}.")
    for name in variables:
        _require(frame, name, f"variables names {name!r}, but the table has no such column")
    wanted = {*named, *variables} - {value}
    arguments.whole("the number of variables", len(wanted), most=MAX_VARIABLES)

    simulated = "variables" in frame.attrs
    messages = frame.get("failure", pd.Series(None, index=frame.index, dtype=object))
    if simulated:
        messages = messages.fillna(f"its {value} was NaN")
    failed = (messages.notna() & frame[value].isna()).to_numpy()
    values = arguments.finite(value, frame[value].mask(failed, 0))
    if (values < 0).any():
        raise InputError(
            f"{value} is negative in {arguments.rows(values < 0)}, but a rate is of a positive "
            "quantity; take its absolute value, or if only its mean is meant, average it first"
        )
    if failed.all():
        raise InputError(f"every run failed; the first said: {messages.iloc[0]}")
    return Observations(
        columns={name: arguments.finite(name, frame[name]) for name in frame if name in wanted},
        values=np.where(failed, np.nan, values),
        first_failure=str(messages[failed].iloc[0]) if failed.any() else None,
        independent=simulated,
        notes=tuple(notes),
    )


def _require(frame: pd.DataFrame, name: str, problem: str) -> None:
    present = [str(column) for column in frame.columns]
    if present.count(name) > 1:
        raise InputError(f"two columns are named {name!r}")
    if name not in frame.columns:
        near = [column for column in present if column.casefold() == str(name).casefold()]
        near += difflib.get_close_matches(str(name), present, n=1)
        remedy = f"did you mean {near[0]!r}?" if near else f"it has {', '.join(present[:20])}"
        raise InputError(f"{problem}; {remedy}")


def further_variables(
    frame: pd.DataFrame, *, named: Collection[str], value: str, pooled: bool = True
) -> tuple[list[str], list[str]]:
    """Return the other columns that were varied by design, and those that were only measured.

    A claim must hold in a variable that it leaves out, too. If the rows are to be ``pooled`` in one
    check, a column that splits them in any other way is refused.
    """
    stated = frame.attrs.get("variables", ())
    known = list(named)
    measured = []
    others = [name for name in frame.columns.unique() if name not in (*named, value, "failure")]
    for name in sorted(others, key=lambda name: name not in stated):
        column = frame[name]
        if column.ndim > 1 or not isinstance(name, str):
            continue
        labels = column if pd.api.types.is_numeric_dtype(column) else column.astype(str)
        distinct = labels.drop_duplicates()
        role = suggested_role(name, [str(label) for label in distinct[:20]])
        if len(distinct) == 1 or (role is Role.RUN and name not in stated):
            continue
        keys = [frame[other] for other in known]
        counts = labels.groupby([*keys, labels], observed=True).size()
        if len(counts) <= len(frame[known].drop_duplicates()):  # it follows from the others
            continue
        recurs = 2 * len(distinct) <= len(frame) and role is not Role.OTHER
        designed = name in stated or (recurs and counts.max() <= 2 * counts.min())
        is_number = pd.api.types.is_numeric_dtype(column) and column.dtype != bool
        if designed and is_number:
            known.append(name)
        elif pooled and (designed or (recurs and not (stated and is_number))):
            shown = ", ".join(repr(label) for label in distinct[:3].tolist())
            raise InputError(
                f"the column {name!r} splits the rows ({shown}). Check each part by itself, or "
                "list in variables= the columns that count, which pools the rest"
            )
        elif not stated:
            measured.append(name)
    return known[len(named) :], measured
