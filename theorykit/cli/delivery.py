"""Print, store, export and typeset the checks of a command."""

import shlex
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import theorykit as tk
from theorykit.core.errors import InputError
from theorykit.core.files import destination

if TYPE_CHECKING:
    from theorykit.evidence.check import Check
    from theorykit.running.store import Store


class Exit(IntEnum):
    """Exit codes."""

    SUPPORTED, CONTRADICTED, BAD_INPUT, INCONCLUSIVE, CRASH = range(5)


@dataclass(frozen=True)
class Delivery:
    """What a command was asked to produce. ``inputs`` are files that it must not overwrite."""

    name: str
    title: str
    out: Path | None
    json: bool
    exports: list[Path] | None
    inputs: tuple[Path | None, ...] = ()

    def _destinations(self) -> Path | None:
        """Make sure that every file can be written, and return the report's."""
        from theorykit.reporting import exports, pdf

        wanted = self.out or not self.json
        out = destination(self.out or f"{self.name}-report.pdf", ".pdf") if wanted else None
        pdf.heading(self.title)
        taken = [path.resolve() for path in (*self.inputs, out) if path]
        for path in self.exports or ():
            if destination(path, *exports.SUFFIXES).resolve() in taken:
                raise InputError(f"{path} is an input or another output; export under another name")
            taken.append(path.resolve())
        return out

    def __call__(
        self, pending: Iterable["Check"], store: "Store | None" = None, *, brief: bool = False,
        compare: bool = False,
    ) -> Exit:  # fmt: skip
        """Run the checks once their files are known to be possible; print, write and score them."""
        out, checks, started = self._destinations(), [], time.perf_counter()
        for check in pending:
            checks.append(check)
            text = f"{check.verdict:<14}{check.title}: {check.headline()}"
            stream = sys.stderr if self.json else sys.stdout
            print(text if brief or self.json else check, file=stream, flush=True)
        if store:
            store.keep_latest(checks)
            print(
                f"Took {time.perf_counter() - started:.1f} s; results are in {store.path}",
                file=sys.stderr,
            )
        if self.json:
            from theorykit.evidence.storage import dumps

            print(dumps(checks))
        if out:
            print(f"Wrote {tk.report(checks, out, self.title, compare=compare)}", file=sys.stderr)
        for path in self.exports or ():
            print(f"Wrote {tk.export(checks, path)}", file=sys.stderr)
        verdicts = {check.verdict for check in checks}
        if "contradicted" in verdicts:
            return Exit.CONTRADICTED
        return Exit.INCONCLUSIVE if "inconclusive" in verdicts else Exit.SUPPORTED


@contextmanager
def resources(store: Path, jobs: int | None, scheduler: str | None) -> Iterator["Store | None"]:
    """Put a store and any Dask cluster in force."""
    from theorykit.running.workers import using

    with ExitStack() as stack:
        client = None
        if scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise InputError("--scheduler needs Dask: pip install 'theorykit[dask]'") from None
            where = {"scheduler_file" if Path(scheduler).is_file() else "address": scheduler}
            client = stack.enter_context(Client(**where, timeout=10))
        yield stack.enter_context(using(store, client, jobs)).store


def study_checks(path: Path, sweep: list[dict[str, Any]]) -> Iterator["Check"]:
    """Run a study file's checks."""
    for options in sweep:
        check = tk.check_rate(**options)
        if not check.table["replicates"].any():
            raise InputError(f"{path}: {check.notes[-1]}")
        command = shlex.join(["theorykit", "check", path.name])
        yield replace(check, reproduce=f"{command}\n\n{check.reproduce}")
