"""A folder that keeps every finished replicate and check, as plain JSON.

Each file is written whole under a temporary name and then renamed, and its name is a digest of all
that its content depends on. So a kill, a full disk or a second process can corrupt nothing.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from theorykit.core.errors import InputError
from theorykit.core.files import File, read_text, write_whole
from theorykit.evidence import storage
from theorykit.evidence.check import Check
from theorykit.running.fingerprint import fingerprint

FORMAT = 2
MAX_BYTES = 500_000_000  # of one file of checks

# What a run itself does to the state of a user's function, such as filling a cache, is no change.
_SAME_AS: dict[str, str] = {}


class Store:
    """Results under ``path``: ``replicates/DIGEST/NAME.json``, ``checks/DIGEST.json``."""

    def __init__(self, path: File) -> None:
        self.path, self.troubles = Path(path).expanduser(), dict[str, None]()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"store must be a folder, but {self.path} is a file")

    @contextmanager
    def keys(self) -> Iterator[Callable[..., str]]:
        """Yield a function that names some objects, as they are before anything runs."""
        named: list[tuple[tuple[Any, ...], str]] = []

        def key(*objects: Any) -> str:
            named.append((objects, _SAME_AS.get(digest := fingerprint(*objects), digest)))
            return named[-1][1]

        try:
            yield key
        finally:
            _SAME_AS.update((fingerprint(*objects), name) for objects, name in named)

    def _write(self, path: Path, text: str) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode())
        except OSError as error:  # the results in hand are still good
            trouble = f"Some results could not be saved in {self.path.name}: {error.strerror}."
            if trouble not in self.troubles:
                warnings.warn(trouble, stacklevel=2)
            self.troubles[trouble] = None

    def put(self, key: str, name: str, record: dict[str, Any]) -> None:
        """Save one replicate."""
        text = json.dumps(storage.plain({"format": FORMAT, **record}), allow_nan=False)
        self._write(self.path / "replicates" / key / f"{name}.json", text)

    def get(self, key: str, name: str, read: Callable[[dict[str, Any]], Any]) -> Any:
        """Return what ``read`` makes of a saved replicate, or None if there is no sound one."""
        try:
            record = json.loads((self.path / "replicates" / key / f"{name}.json").read_bytes())
            return read(record) if record.pop("format") == FORMAT else None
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
        self._write(self.path / "latest.json", storage.dumps(checks))


def load(path: File) -> list[Check]:
    """Read the checks in a store, oldest first; or those in a file that ``--json`` printed.

    Examples
    --------
    >>> import tempfile, theorykit as tk
    >>> with tempfile.TemporaryDirectory() as store:
    ...     check = tk.check_rate(tk.Holder(1), tk.NormingGP(), [65, 129], 2, store=store)
    ...     load(store) == [check]
    True
    """
    files = [path := Path(path).expanduser()]
    if path.is_dir():
        files = sorted(path.glob("checks/*.json"), key=lambda file: file.stat().st_mtime_ns)
        if not files:
            raise InputError(f"{path} holds no finished check; run the study again to resume it")
    checks: list[Check] = []
    for file in files:
        text = read_text(file, MAX_BYTES)
        try:
            data = json.loads(text)
            checks += map(storage.restore, data if isinstance(data, list) else [data])
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file} holds no checks: {error}") from None
    if not checks:
        raise InputError(f"{path} holds no checks")
    return checks
