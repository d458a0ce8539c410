"""The files of ``theorykit fit``."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from theorykit.core.errors import InputError
from theorykit.core.files import destination, write_whole
from theorykit.core.tables import Table, as_csv
from theorykit.evidence.check import Check
from theorykit.studies.fitting import fit_spatial

_FLAGS = {"n_neighbors": "neighbors", "rng": "seed", "per_axis": "per-axis"}


def _read(path: Path, names: list[str], lonlat: bool) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Return all the rows by line, the complete ones, and a note of any others."""
    table = Table(path, names)
    frame = table.frame()
    if lonlat and (beyond := frame[names[1]].abs() > 90).any():
        why = "not a latitude; give --sites as longitude and then latitude"
        raise table.refuse(names[1], beyond.idxmax(), why)
    frame.index = pd.Index(table.lines, name="line")
    gaps = ", ".join(f"{count:,} in {name}" for name, count in frame.isna().sum().items() if count)
    if (complete := frame.dropna()).empty:
        raise InputError(f"{path} has no complete row; missing values: {gaps}")
    note = (
        f"Left out {len(frame) - len(complete):,} rows of {path.name} with missing values: {gaps}."
    )
    if gaps:
        print(note, file=sys.stderr)
    return frame, complete, note if gaps else ""


def run(
    data: Path, target: str, sites: str, covariates: str, predict: Path | None,
    predictions: Path | None, options: dict[str, Any],
) -> Iterator[Check]:  # fmt: skip
    """Read, fit, write the predictions, and yield the check."""
    axes, others = (
        [s.strip() for s in text.split(",") if s.strip()] for text in (sites, covariates)
    )
    columns = [*axes, *others]
    if len({name.casefold() for name in (*columns, target)}) <= len(columns):
        raise InputError("a column is named twice among --target, --sites and --covariates")
    if not axes or (options["lonlat"] and len(axes) != 2):
        raise InputError(f"--sites needs a column, and two with --lonlat; got {sites!r}")
    if predictions and not predict:
        raise InputError("--predictions needs --predict, the table of rows to predict")
    _, rows, note = _read(data, [*columns, target], options["lonlat"])
    notes, new = [note], None
    if predict:
        path = destination(predictions or f"{predict.stem}-predictions.csv", ".csv")
        if path.exists() and any(map(path.samefile, (data, predict))):
            raise InputError(f"{path} is one of the inputs; give another name with --predictions")
        wanted, new, note = _read(predict, columns, options["lonlat"])
        notes.append(note)
    _, check, table = fit_spatial(rows[columns], rows[target], range(len(axes)), new=new, **options)
    if table is not None and new is not None:
        write_whole(path, as_csv(wanted.join(table.set_index(new.index), lsuffix="_given")))
        print(f"Wrote {path}", file=sys.stderr)

    words = ["theorykit", "fit", data.name, "--target", target, "--sites", sites]
    words += ["--covariates", covariates] * bool(others) + (
        ["--predict", predict.name] if predict else []
    )
    for name, value in options.items():
        flag = _FLAGS.get(name, name)
        if isinstance(value, bool):
            words += [f"--{'no-' * (not value)}{flag}"] * (value or name != "lonlat")
        elif value is not None:
            words += [f"--{flag}", str(value)]
    yield replace(check, notes=(*filter(None, notes), *check.notes), reproduce=shlex.join(words))
