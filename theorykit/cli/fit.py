"""The files of ``theorykit fit``."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.linalg import LinAlgError

from theorykit.claims.annotation import annotated
from theorykit.cli.reproduce import command_line
from theorykit.core.errors import InputError
from theorykit.core.files import write_whole
from theorykit.core.labels import latitude_is_first
from theorykit.core.tables import Table, as_csv
from theorykit.evidence.check import Check
from theorykit.studies.fitting import fit_spatial

#: The arguments of `fit_spatial` that the command spells differently.
_FLAGS = {"n_neighbors": "neighbors", "rng": "seed", "per_axis": "per-axis"}


def _read(table: Table, names: list[str], *, lonlat: bool) -> tuple[pd.DataFrame, list[str]]:
    """Return all the rows, indexed by their lines, and notes on those that cannot be used.

    ``names`` are the columns to read. With ``lonlat`` the second is the latitude.
    """
    if len({table.position(name) for name in names}) < len(names):
        raise InputError("a column is named twice among --target, --sites and --covariates")
    frame = table.frame(names)
    if lonlat:
        beyond = frame[names[1]].abs() > 90
        if beyond.any():
            why = "not a latitude; give --sites as longitude and then latitude"
            raise table.refuse(names[1], beyond.idxmax(), why)
    frame.index = pd.Index(table.lines, name="line")
    gaps = ", ".join(f"{count:,} in {name}" for name, count in frame.isna().sum().items() if count)
    incomplete = frame.isna().any(axis=1)
    if incomplete.all():
        raise InputError(f"{table.path} has no complete row; missing values: {gaps}")
    notes = list(table.notes)
    if gaps:
        notes.append(
            f"Left out {incomplete.sum():,} rows of {table.path.name} with missing values: {gaps}."
        )
    for note in notes:
        print(note, file=sys.stderr)
    return frame, notes


def run(
    data: Path,
    *,
    target: str,
    sites: str,
    covariates: str,
    predict: Path | None,
    predictions: Path | None,
    options: dict[str, Any],
) -> Iterator[Check]:
    """Read, fit, write the predictions, and yield the check. ``options`` go to `fit_spatial`."""
    lonlat = options["lonlat"]
    first_site = sites.strip(" ,").partition(",")[0].strip(' "')
    if not first_site:
        raise InputError(f"--sites needs a column, got {sites!r}")
    table = Table(data, [first_site, target])
    axes = table.listed(sites)
    if lonlat and len(axes) != 2:
        raise InputError(f"--sites needs two columns with --lonlat, got {sites!r}")
    if lonlat and latitude_is_first(*axes):
        axes.reverse()
    columns = [*axes, *table.listed(covariates)]
    frame, notes = _read(table, [*columns, target], lonlat=lonlat)
    rows = frame.dropna()
    new = None
    if predict:
        wanted, further_notes = _read(Table(predict, columns), columns, lonlat=lonlat)
        notes += further_notes
        new = wanted.dropna()

    try:
        fitted = fit_spatial(rows[columns], rows[target], axes, new=new, **options)
    except LinAlgError as error:  # sites too close for so smooth a field
        raise InputError(f"{data}: {error}") from None
    if predictions:
        predicted = wanted.join(fitted.predictions, lsuffix="_given")
        write_whole(predictions.expanduser(), as_csv(predicted))
        print(f"Wrote {predictions}", file=sys.stderr)

    flags = {
        "target": target,
        "sites": sites,
        "covariates": covariates or None,
        "predict": predict.name if predict else None,
        **{_FLAGS.get(name, name): value for name, value in options.items()},
        "no-per-axis": options["per_axis"] is False,
    }
    command = command_line(["fit", data.name], flags)
    yield annotated(fitted.check, notes=notes, reproduce=command)
