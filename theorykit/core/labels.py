"""Follow the labels of a data frame's columns and rows, where an array has only positions."""

import math
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError

#: Columns, each by its position or its name.
Columns: TypeAlias = Sequence[int | str]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LONGITUDE = {"lon", "long", "lng", "longitude"}
_LATITUDE = {"lat", "latitude"}


def column_names(table: Any) -> list[Any] | None:
    """Return the labels of a data frame's columns, or None for an array."""
    return list(table.columns) if hasattr(table, "columns") else None


def with_columns(name: str, table: Any, wanted: list[Any] | None) -> Any:
    """Return a data frame's ``wanted`` columns in that order. Unnamed columns go by position."""
    present = column_names(table)
    if wanted is None or present is None or present == wanted:
        return table
    absent = [label for label in wanted if label not in present]
    if not absent:
        return table[wanted]
    if _has_text(wanted) and _has_text(present):
        raise InputError(f"{name} lacks the columns {absent}; it has {present}")
    return table


def _has_text(labels: list[Any]) -> bool:
    return any(isinstance(label, str) for label in labels)


def in_row_order(name: str, values: Any, reference_name: str, reference: Any) -> Any:
    """Return ``values`` in the order of ``reference``, if both carry the same row labels.

    The labels 0, 1, 2, … may be only what pandas gives to unlabelled rows. Against a shuffle of
    them neither labels nor positions can be trusted, so that pair is refused.

    Examples
    --------
    >>> import pandas as pd
    >>> sizes, errors = pd.Series({"a": 10, "b": 20}), pd.Series({"b": 0.1, "a": 0.2})
    >>> in_row_order("errors", errors, "sizes", sizes).tolist()
    [0.2, 0.1]
    """
    if not (hasattr(values, "iloc") and hasattr(reference, "iloc")):
        return values
    own = values.index
    wanted = reference.index
    if len(own) != len(wanted) or own.equals(wanted) or not own.isin(wanted).all():
        return values
    counted = list(range(len(own)))
    if own.is_unique and wanted.is_unique and counted not in (list(own), list(wanted)):
        return values.loc[wanted]
    raise InputError(
        f"{name} and {reference_name} have the same row labels in different orders; pass "
        f"{name}.loc[{reference_name}.index] to pair them by label, or {name}.to_numpy() to pair "
        "them by position"
    )


def site_positions(
    chosen: Columns | None, width: int, names: list[Any] | None, *, lonlat: bool = False
) -> list[int]:
    """Return the positions that ``site_columns`` means; with ``lonlat``, the longitude's first.

    Examples
    --------
    >>> site_positions(["lat", "lon"], 3, ["depth", "lat", "lon"], lonlat=True)
    [2, 1]
    """
    columns = range(width) if chosen is None else arguments.listed("site_columns", chosen)
    picked = [_position(column, names) for column in columns]
    if not all(-width <= k < width for k in picked):
        raise InputError(f"site_columns is {picked}, but X has {width} feature(s), counted from 0")
    positions = [k % width for k in picked]
    if not positions or len(set(positions)) < len(positions):
        raise InputError(f"site_columns must list at least one column, each once, got {columns}")
    if lonlat and names is not None and len(positions) == 2:
        first, second = (str(names[k]) for k in positions)
        if latitude_is_first(first, second):
            positions.reverse()
    return positions


def _position(column: Any, names: list[Any] | None) -> int:
    if not isinstance(column, str):
        return arguments.whole("each of site_columns", column, least=-math.inf)
    if names is None or not _has_text(names):
        raise InputError(
            f"site_columns names {column!r}, but X has no column names; pass a data frame, or "
            "give positions"
        )
    texts = [label for label in names if isinstance(label, str)]
    return names.index(arguments.one_of("site column", column, texts))


def words(name: str) -> list[str]:
    """Split a column's name into words, in lower case.

    Examples
    --------
    >>> words("decimalLatitude"), words("LAT_DD (deg)")
    (['decimal', 'latitude'], ['lat', 'dd', 'deg'])
    """
    return [word.lower() for word in _WORD.findall(name)]


def latitude_is_first(first: str, second: str) -> bool:
    """Tell whether the names of two coordinates say that they are latitude and then longitude."""
    longitudes = [not _LONGITUDE.isdisjoint(words(name)) for name in (first, second)]
    latitudes = [not _LATITUDE.isdisjoint(words(name)) for name in (first, second)]
    # Refuse two of one kind, such as lon1 and lon2. Names that each mention both say nothing.
    if all(longitudes) != all(latitudes) and any(longitudes) != any(latitudes):
        raise InputError(
            f"the sites need a longitude and a latitude, but are named {first!r} and {second!r}"
        )
    return latitudes == [True, False] or longitudes == [False, True]


def split_sites(X: Floats, positions: list[int]) -> tuple[Floats, Floats]:
    """Return the columns of X at ``positions``, and the rest."""
    return X.take(positions, axis=1), np.delete(X, positions, axis=1)
