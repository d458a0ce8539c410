"""Checks as strict JSON. NaN is written as null, and infinities as "inf" and "-inf"."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from theorykit.core.errors import InputError
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace

FORMAT = 2
_TABLES = ("table", "samples")


def plain(value: Any) -> Any:
    """Convert a check, or any part of one, to what JSON holds."""
    if isinstance(value, Check):
        dtypes = {
            name: table.dtypes.astype(str).to_dict()
            for name in _TABLES
            if (table := getattr(value, name)) is not None
        }
        return {"format": FORMAT} | plain(vars(value)) | {"dtypes": dtypes}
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


def dumps(checks: Check | list[Check]) -> str:
    """Write one check, or a list of them."""
    return json.dumps(plain(checks), allow_nan=False)


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)


def _panel(data: dict[str, Any]) -> Panel:
    traces = (
        {key: list(map(_number, v)) if isinstance(v, list) else v for key, v in trace.items()}
        for trace in data["traces"]
    )
    return Panel(**data | {"traces": tuple(Trace(**trace) for trace in traces)})  # type: ignore[arg-type]


def loads(text: str) -> Check:
    """Read one check."""
    return restore(json.loads(text))


def _basis_in_format_1(data: dict[str, Any]) -> Basis:
    """Tell what a check rested on, from before checks said so: draws leave their traces."""
    has_errors = any(row.get("se") for row in data["table"])
    has_data = "Data" in data["setup"]
    if data["samples"] is not None or has_errors or has_data:
        return Basis.SIMULATION
    return Basis.COMPUTATION


def restore(data: Any) -> Check:
    """Undo `plain`."""
    if not isinstance(data, dict) or "format" not in data:
        raise InputError("text is not one check written by Check.to_json")
    version = data.pop("format")
    if version not in (1, FORMAT):
        raise InputError(f"this check has format {version!r}, not {FORMAT}; upgrade theorykit")
    try:
        if version == 1:
            data["basis"] = _basis_in_format_1(data)
        for name, dtypes in data.pop("dtypes").items():
            data[name] = pd.DataFrame(data[name], columns=list(dtypes)).astype(dtypes)
        data.update(
            verdict=Verdict(data["verdict"]),
            basis=Basis(data["basis"]),
            predicted=_number(data["predicted"]),
            measured=_number(data["measured"]),
            interval=tuple(map(_number, data["interval"])),
            findings={name: _number(value) for name, value in data["findings"].items()},
            notes=tuple(data["notes"]),
            panels=tuple(map(_panel, data["panels"])),
        )
        return Check(**data)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"this stored check is damaged: {error!r}") from None
