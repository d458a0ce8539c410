"""Read what an experiment returns, and tabulate it beside the cases."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.replicates import Key, Replicates, counted_events
from theorykit.evidence.trial import Case, shown

REPLICATE = "replicate"
VALUE = "value"
FAILURE = "failure"

_SCALARS = float, int, np.floating, np.integer, np.bool_


def read_result(result: Any, case: Case, *, taken: Collection[str]) -> dict[str, float]:
    """Return a replicate's values by name, leaving out any that repeats an entry of its case."""
    if isinstance(result, _SCALARS):
        return {VALUE: float(result)}
    if hasattr(result, "_asdict"):  # a named tuple
        result = result._asdict()
    elif isinstance(result, pd.Series) and result.index.inferred_type == "string":
        result = result.to_dict()
    if not isinstance(result, Mapping):
        return {VALUE: _number("the result", result)}

    values = {}
    for name, value in result.items():
        if not isinstance(name, str):
            raise InputTypeError(f"the result's keys must be text, got {name!r:.40}")
        if name not in taken:
            quick = isinstance(value, _SCALARS)
            values[name] = float(value) if quick else _number(f"the result's {name!r}", value)
        elif not (name in case and np.array_equal(value, case[name])):
            raise InputError(f"the result has a key {name!r}, as the table does; rename it")
    if not values:
        raise InputError("the result is a mapping with no values; return at least one number")
    return values


def _number(name: str, value: Any) -> float:
    if value is None or isinstance(value, str | bytes | Mapping):
        raise InputTypeError(f"{name} is {value!r:.40}; return a number, or a mapping of numbers")
    array = arguments.floats(name, value)
    if array.size != 1:
        raise InputError(
            f"{name} has {array.size} numbers; return one, such as their mean, or a mapping that "
            "names each"
        )
    return float(array.item())


def tidy_frame(
    replicates: Replicates, cases: Sequence[Case], *, variables: list[str]
) -> pd.DataFrame:
    """Return a row a replicate: its case, its number, its values, and why it failed, if it did."""
    rows = replicates.rows
    numbers = itertools.chain.from_iterable([row.key for row in rows])
    places, replicate = np.fromiter(numbers, np.int64).reshape(-1, 2).T
    entries = {
        name: np.fromiter((case.get(name, np.nan) for case in cases), object) for name in variables
    }
    frame = pd.DataFrame(entries, index=range(len(cases))).infer_objects()
    frame = frame.take(places).reset_index(drop=True)
    frame[REPLICATE] = replicate

    def where(keys: list[Key]) -> str:
        first, *others = dict.fromkeys(key[0] for key in keys)
        named = ", ".join(f"{name}={value}" for name, value in shown(cases[first]).items())
        text = f"at {named}" if named else f"in case {first}"
        return f"in {len(others) + 1} cases, first {text}" if others else text

    notes = counted_events(rows, where)
    results = [row.values for row in rows]
    failed = ~np.fromiter(map(bool, results), bool)
    columns = {}
    for name in dict.fromkeys(itertools.chain.from_iterable(results)):
        columns[name] = np.array([values.get(name, np.nan) for values in results])
        missing = np.flatnonzero(np.isnan(columns[name]) & ~failed).tolist()
        lacking = [rows[j].key for j in missing if name not in results[j]]
        undefined = [rows[j].key for j in missing if name in results[j]]
        for keys, event in ((lacking, f"no {name!r}"), (undefined, f"NaN as {name!r}")):
            if keys:
                notes.append(f"{len(keys)} of {len(rows)} replicates ({where(keys)}) gave {event}.")

    frame = pd.concat([frame, pd.DataFrame(columns)], axis=1)
    if failed.any():
        frame[FAILURE] = [None if row.finished else row.message for row in rows]
    frame.attrs = {"variables": list(variables), "notes": [*notes, *replicates.notes]}
    return frame
