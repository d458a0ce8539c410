"""Print, store, export and typeset the checks of a command."""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import theorykit as tk
from theorykit.cli.clashes import refuse_clashes
from theorykit.cli.exits import Exit
from theorykit.core.files import destination

if TYPE_CHECKING:
    from theorykit.evidence.check import Check
    from theorykit.running.store import Store


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What a command was asked to produce.

    Attributes
    ----------
    name
        The start of the default report's name.
    title, out, json, exports
        The options of those names.
    inputs, store, predictions
        The command's other files, which no output may replace.
    """

    name: str
    title: str
    out: Path | None
    json: bool
    exports: list[Path] | None
    inputs: Sequence[Path] = ()
    store: Path | None = None
    predictions: Path | None = None

    def _destinations(self) -> Path | None:
        """Make sure that every file can be written, and return the report's."""
        from theorykit.reporting import exports, pdf

        pdf.heading(self.title)
        outputs = []
        if self.predictions:
            outputs.append(("--predictions", destination(self.predictions, ".csv")))
        report = None
        if self.out or not self.json:
            report = destination(self.out or f"{self.name}-report.pdf", ".pdf")
            outputs.append(("--out", report))
        for path in self.exports or ():
            outputs.append(("--export", destination(path, *exports.SUFFIXES)))
        refuse_clashes(self.inputs, outputs, self.store)
        return report

    def deliver(
        self,
        pending: Iterable["Check"],
        store: "Store | None" = None,
        *,
        brief: bool = False,
        compare: bool = False,
    ) -> Exit:
        """Run the checks, print and write them, and return the exit code of their verdicts.

        Parameters
        ----------
        pending
            The checks. None is asked for until every file is known to be writable.
        store
            A store that keeps them as its latest run.
        brief
            Whether to print only a line for each.
        compare
            As in `report`.
        """
        report = self._destinations()
        started = time.perf_counter()
        checks = []
        for check in pending:
            checks.append(check)
            self._print(check, brief=brief)
        if store:
            store.keep_latest(checks)
            seconds = time.perf_counter() - started
            print(f"Took {seconds:.1f} s; results are in {store.path}", file=sys.stderr)
        if self.json:
            from theorykit.evidence.check import dumps

            print(dumps(checks))
        if report:
            written = tk.report(checks, report, self.title, compare=compare)
            print(f"Wrote {written}", file=sys.stderr)
        for path in self.exports or ():
            written = tk.export(checks, path)
            print(f"Wrote {written}", file=sys.stderr)
        return _score(checks)

    def _print(self, check: "Check", *, brief: bool) -> None:
        line = f"{check.verdict:<14}{check.title}: {check.headline()}"
        if self.json:  # standard output is kept for the JSON
            print(line, file=sys.stderr, flush=True)
        elif brief:
            print(line, flush=True)
        else:
            print(check, flush=True)


def _score(checks: Iterable["Check"]) -> Exit:
    """Return the exit code of the worst verdict."""
    verdicts = {check.verdict for check in checks}
    if tk.Verdict.CONTRADICTED in verdicts:
        return Exit.CONTRADICTED
    if tk.Verdict.INCONCLUSIVE in verdicts:
        return Exit.INCONCLUSIVE
    return Exit.SUPPORTED
