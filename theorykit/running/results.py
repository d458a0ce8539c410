"""What one replicate gives, and how many of them are summed up in words."""

import base64
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats

#: Names a replicate. The first number is its case, such as a sample size.
Key: TypeAlias = tuple[int, ...]

_MOST_NOTES = 12


@dataclass(frozen=True)
class Result:
    """One replicate.

    Attributes
    ----------
    values
        What it measured, by name.
    details, array
        Further plain data, and further numbers.
    failure
        Why it gave no usable values, if it did not.
    warnings
        The distinct warnings that it raised.
    """

    key: Key
    values: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    array: Floats | None = None
    failure: str | None = None
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0

    def repeats(self, other: "Result") -> bool:
        """Say whether two runs of a replicate agree, but for the order of their sums."""
        if bool(self.failure) != bool(other.failure) or self.values.keys() != other.values.keys():
            return False
        return all(math.isclose(value, other.values[name]) for name, value in self.values.items())

    def record(self) -> dict[str, Any]:
        """Return it as plain data; the array as little-endian doubles in base 64."""
        array = None
        if self.array is not None:
            array = base64.b64encode(self.array.astype("<f8").tobytes()).decode()
        return {
            "values": self.values,
            "details": self.details,
            "array": array,
            "warnings": self.warnings,
            "seconds": self.seconds,
        }

    @classmethod
    def from_record(cls, key: Key, record: dict[str, Any]) -> "Result":
        """Undo `record`."""
        array = None
        if record["array"] is not None:
            array = np.frombuffer(base64.b64decode(record["array"]), "<f8")
        return cls(
            key,
            values={name: float(value) for name, value in record["values"].items()},
            details=dict(record["details"]),
            array=array,
            warnings=tuple(record["warnings"]),
            seconds=float(record["seconds"]),
        )


def counted_notes(results: list[Result], where: Callable[[Iterable[Key]], str]) -> list[str]:
    """Count the failures, warnings and notes. Messages that differ only in numbers are one."""
    keys: dict[str, dict[Key, None]] = defaultdict(dict)
    first: dict[str, str] = {}
    for result in results:
        events = [f"warned {warning}" for warning in result.warnings]
        if result.failure:
            events.insert(0, f"failed: {result.failure}")
        if result.details.get("note"):
            events.append(f"report that {result.details['note']}")
        for event in events:
            pattern = re.sub(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", "#", event)
            first.setdefault(pattern, event)
            keys[pattern][result.key] = None
    notes = [
        f"{len(found)} of {len(results)} replicates ({where(found)}) {first[pattern].rstrip('.')}."
        for pattern, found in keys.items()
    ]
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[: _MOST_NOTES - 1], f"{len(notes) - _MOST_NOTES + 1} more messages."]
