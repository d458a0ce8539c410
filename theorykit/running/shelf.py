"""A store's folder of replicates: a file for each run, and in it a line of JSON for each batch.

Only the run that began a file writes to it, and only by adding whole lines. So a kill, a full disk
or a second process can cost at most the line that was being written.
"""

import base64
import json
import math
import os
import time
import uuid
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from theorykit.evidence.replicates import Key, Replicate
from theorykit.evidence.storage import plain

FORMAT = 2

_DAMAGE = ValueError, KeyError, TypeError, AttributeError, RecursionError


class Stored(NamedTuple):
    """A saved replicate, and the name that it shares with those that were proved with it."""

    replicate: Replicate
    epoch: str


class Shelf:
    """One run's use of a folder. Of two replicates with one name, the later run's counts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.jsonl"

    def add(self, replicates: dict[str, Replicate], *, epoch: str) -> None:
        """Save some finished replicates under these names, or raise `OSError`."""
        records = {name: _encode(replicate) for name, replicate in replicates.items()}
        batch = {"format": FORMAT, "epoch": epoch, "replicates": records}
        try:
            line = json.dumps(batch, allow_nan=False)
        except ValueError:  # the slower way, which spells out NaN and infinities
            line = json.dumps(plain(batch), allow_nan=False)
        self._folder.mkdir(parents=True, exist_ok=True)
        _append(self._file, f"{line}\n".encode())

    def take(self, name: str, key: Key) -> Stored | None:
        """Return a saved replicate, once; or None if there is no sound one."""
        if name not in self._records:
            return None
        record, epoch = self._records.pop(name)
        try:
            return Stored(_decode(record, key), epoch)
        except _DAMAGE:
            self._warn_of_damage()
            return None

    @cached_property
    def _records(self) -> dict[str, tuple[Any, str]]:
        """Each replicate that the folder held when it was first asked for one, with its epoch."""
        records = {}
        for file in sorted(self._folder.glob("*.jsonl")):
            with suppress(OSError), file.open("rb") as lines:
                for line in lines:
                    records.update(self._read(line))
        return records

    def _read(self, line: bytes) -> dict[str, tuple[Any, str]]:
        if not line.endswith(b"\n"):  # it is being written, or its writer was killed
            return {}
        try:
            batch = json.loads(line)
            if batch["format"] != FORMAT:
                return {}
            epoch = str(batch["epoch"])
            return {name: (record, epoch) for name, record in batch["replicates"].items()}
        except _DAMAGE:
            self._warn_of_damage()
            return {}

    def _warn_of_damage(self) -> None:
        store = self._folder.parents[1].name
        warnings.warn(f"a damaged replicate in {store} is run again", stacklevel=2)


def _append(file: Path, line: bytes) -> None:
    """Add a whole line to a file, or none of it."""
    size = file.stat().st_size if file.exists() else 0
    try:
        with file.open("ab") as stream:
            stream.write(line)
    except OSError:
        with suppress(OSError):
            os.truncate(file, size)
        raise


def _encode(replicate: Replicate) -> dict[str, Any]:
    """Return as plain data what a replicate has; its array as little-endian doubles in base 64."""
    record: dict[str, Any] = {"values": replicate.values, "seconds": replicate.seconds}
    if replicate.details:
        record["details"] = plain(replicate.details)
    if replicate.array is not None:
        record["array"] = base64.b64encode(replicate.array.astype("<f8").tobytes()).decode()
    if replicate.repair is not None:
        record["repair"] = replicate.repair
    if not replicate.mixed:
        record["mixed"] = False
    if replicate.warnings:
        record["warnings"] = replicate.warnings
    return record


def _decode(record: dict[str, Any], key: Key) -> Replicate:
    array = None
    if "array" in record:
        array = np.frombuffer(base64.b64decode(record["array"]), "<f8")
    values = record["values"].items()
    return Replicate(
        key,
        values={name: math.nan if value is None else float(value) for name, value in values},
        details=dict(record.get("details", ())),
        array=array,
        repair=record.get("repair"),
        mixed=bool(record.get("mixed", True)),
        warnings=tuple(record.get("warnings", ())),
        seconds=float(record["seconds"]),
    )
