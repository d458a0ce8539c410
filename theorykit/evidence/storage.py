"""A check's fields as strict JSON holds them: NaN as null, and infinities as "inf" and "-inf"."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from theorykit.core.errors import InputError
from theorykit.evidence.figure import Panel, Trace

FORMAT = 2
_TABLES = ("table", "samples")


def plain(value: Any) -> Any:
    """Convert tables, dataclasses and numbers, however nested, to what JSON holds."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def encode(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the record of a check's fields, with its format and its tables' column types."""
    tables = {name: fields[name] for name in _TABLES if fields[name] is not None}
    dtypes = {name: table.dtypes.astype(str).to_dict() for name, table in tables.items()}
    return {"format": FORMAT, **plain(fields), "dtypes": dtypes}


def decode(record: Any) -> dict[str, Any]:
    """Undo `encode`, for a record in this format or an earlier one."""
    if not isinstance(record, dict) or "format" not in record:
        raise InputError("text is not one check written by Check.to_json")
    fields = dict(record)
    version = fields.pop("format")
    if version not in (1, FORMAT):
        raise InputError(f"this check has format {version!r}, not {FORMAT}; upgrade theorykit")
    if version == 1:
        fields["basis"] = _basis_in_format_1(record)
    for name, dtypes in fields.pop("dtypes").items():
        fields[name] = pd.DataFrame(record[name], columns=list(dtypes)).astype(dtypes)
    fields.update(
        predicted=_number(record["predicted"]),
        measured=_number(record["measured"]),
        interval=tuple(map(_number, record["interval"])),
        findings={name: _number(value) for name, value in record["findings"].items()},
        notes=tuple(record["notes"]),
        panels=tuple(map(_panel, record["panels"])),
    )
    return fields


def _basis_in_format_1(record: dict[str, Any]) -> str:
    """Infer the basis, which that format lacks: a simulation leaves samples or standard errors."""
    has_errors = any(row.get("se") for row in record["table"])
    has_data = "Data" in record["setup"]
    if record["samples"] is not None or has_errors or has_data:
        return "simulation"
    return "computation"


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)


def _panel(record: dict[str, Any]) -> Panel:
    fields = dict(record)
    fields["traces"] = tuple(map(_trace, record["traces"]))
    return Panel(**fields)


def _trace(record: dict[str, Any]) -> Trace:
    fields = dict(record)
    for name, value in record.items():
        if isinstance(value, list):
            fields[name] = list(map(_number, value))
    return Trace(**fields)
