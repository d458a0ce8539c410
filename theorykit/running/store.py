"""A folder that keeps every finished replicate and check, as plain JSON.

Each file is written whole under a temporary name and then renamed, and its name is a digest of all
that its content depends on. So a kill, a full disk or a second process can corrupt nothing.
"""

import base64
import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from theorykit.core.errors import InputError
from theorykit.core.files import File, read_text, write_whole
from theorykit.evidence.check import Check, dumps, from_record
from theorykit.evidence.replicates import Key, Replicate
from theorykit.evidence.storage import plain
from theorykit.running.fingerprint import fingerprint

FORMAT = 2
MAX_BYTES = 500_000_000  # of one file of checks


class Stored(NamedTuple):
    """A saved replicate, and the name that it shares with those that were proved with it."""

    replicate: Replicate
    epoch: str


class Store:
    """Results under ``path``: ``replicates/DIGEST/NAME.json``, ``checks/DIGEST.json``.

    Attributes
    ----------
    troubles
        The distinct reasons why something could not be saved.
    """

    def __init__(self, path: File) -> None:
        self.path = Path(path).expanduser()
        self.troubles: list[str] = []
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"store must be a folder, but {self.path} is a file")

    def _write(self, path: Path, text: str) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode())
        except OSError as error:  # the results in hand are still good
            trouble = f"Some results could not be saved in {self.path.name}: {error.strerror}."
            if trouble not in self.troubles:
                warnings.warn(trouble, stacklevel=2)
                self.troubles.append(trouble)

    def _file(self, name: str) -> Path:
        return self.path / "replicates" / f"{name}.json"

    def put(self, name: str, stored: Stored) -> None:
        """Save one finished replicate."""
        self._write(self._file(name), json.dumps(_encode(stored), allow_nan=False))

    def get(self, name: str, key: Key) -> Stored | None:
        """Return a saved replicate, or None if there is no sound one."""
        try:
            record = json.loads(self._file(name).read_bytes())
            return _decode(record, key) if record["format"] == FORMAT else None
        except OSError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            warnings.warn(f"a damaged replicate in {self.path.name} is run again", stacklevel=2)
            return None

    def keep(self, check: Check) -> None:
        """Save a finished check."""
        text = check.to_json()
        self._write(self.path / "checks" / f"{fingerprint(text)}.json", text)

    def keep_latest(self, checks: list[Check]) -> None:
        """Save the checks of one command, as ``--json`` prints them."""
        self._write(self.path / "latest.json", dumps(checks))


def _encode(stored: Stored) -> Any:
    """Return a replicate as plain data; its array as little-endian doubles in base 64."""
    replicate = stored.replicate
    array = None
    if replicate.array is not None:
        array = base64.b64encode(replicate.array.astype("<f8").tobytes()).decode()
    record = {
        "format": FORMAT,
        "epoch": stored.epoch,
        "values": replicate.values,
        "details": replicate.details,
        "array": array,
        "repair": replicate.repair,
        "mixed": replicate.mixed,
        "warnings": replicate.warnings,
        "seconds": replicate.seconds,
    }
    return plain(record)


def _decode(record: dict[str, Any], key: Key) -> Stored:
    array = None
    if record["array"] is not None:
        array = np.frombuffer(base64.b64decode(record["array"]), "<f8")
    replicate = Replicate(
        key,
        values={
            name: float("nan" if value is None else value)
            for name, value in record["values"].items()
        },
        details=dict(record["details"]),
        array=array,
        repair=record["repair"],
        mixed=bool(record["mixed"]),
        warnings=tuple(record["warnings"]),
        seconds=float(record["seconds"]),
    )
    return Stored(replicate, epoch=str(record["epoch"]))


def load(path: File) -> list[Check]:
    """Read the checks in a store, oldest first; or those in a file that ``--json`` printed.

    Parameters
    ----------
    path
        The store's folder, or the file.

    Examples
    --------
    >>> import tempfile, theorykit as tk
    >>> with tempfile.TemporaryDirectory() as store:
    ...     check = tk.check_rate(tk.Holder(1), tk.NormingGP(), sizes=[65, 129], store=store)
    ...     load(store) == [check]
    True
    """
    path = Path(path).expanduser()
    files = [path]
    if path.is_dir():
        files = sorted(path.glob("checks/*.json"), key=lambda file: file.stat().st_mtime_ns)
        if not files:
            raise InputError(f"{path} holds no finished check; run the study again to resume it")
    checks: list[Check] = []
    for file in files:
        text = read_text(file, MAX_BYTES)
        try:
            data = json.loads(text)
            checks += map(from_record, data if isinstance(data, list) else [data])
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} holds no checks: {error}") from None
    if not checks:
        raise InputError(f"{path} holds no checks")
    return checks
