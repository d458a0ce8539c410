"""A folder that keeps every finished replicate and check, as plain JSON.

A check is written whole under a temporary name and then renamed, and a `Shelf` takes like care of
replicates. So a kill, a full disk or a second process can corrupt nothing.
"""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from theorykit.core.errors import InputError
from theorykit.core.files import File, read_text, write_whole
from theorykit.evidence.check import Check, dumps, from_record
from theorykit.running.fingerprint import fingerprint
from theorykit.running.shelf import Shelf

MAX_BYTES = 500_000_000  # of one file of checks


class Store:
    """Results under ``path``: ``replicates/DIGEST/RUN.jsonl``, ``checks/DIGEST.json``.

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

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Turn a failure to write into a warning, and one of the `troubles`."""
        try:
            yield
        except OSError as error:  # the results in hand are still good
            trouble = f"Some results could not be saved in {self.path.name}: {error.strerror}."
            if trouble not in self.troubles:
                warnings.warn(trouble, stacklevel=2)
                self.troubles.append(trouble)

    def _write(self, path: Path, text: str) -> None:
        with self.saving():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, text.encode())

    def shelf(self, name: str) -> Shelf:
        """Open a folder of replicates, for one run."""
        return Shelf(self.path / "replicates" / name)

    def keep(self, check: Check) -> None:
        """Save a finished check."""
        text = check.to_json()
        self._write(self.path / "checks" / f"{fingerprint(text)}.json", text)

    def keep_latest(self, checks: list[Check]) -> None:
        """Save the checks of one command, as ``--json`` prints them."""
        self._write(self.path / "latest.json", dumps(checks))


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
