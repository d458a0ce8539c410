"""Print, store, export and typeset the checks of a command."""

import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import theorykit as tk
from theorykit.cli.clashes import refuse_clashes
from theorykit.cli.exits import Exit
from theorykit.core.errors import InputError
from theorykit.core.files import destination

if TYPE_CHECKING:
    from theorykit.evidence.check import Check
    from theorykit.running.store import Store


@dataclass(frozen=True)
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

    def __call__(
        self,
        pending: Iterable["Check"],
        store: "Store | None" = None,
        *,
        brief: bool = False,
        compare: bool = False,
    ) -> Exit:
        """Run the checks once their files are known to be possible; print, write and score them."""
        report = self._destinations()
        started = time.perf_counter()
        checks = []
        for check in pending:
            checks.append(check)
            text = f"{check.verdict:<14}{check.title}: {check.headline()}"
            stream = sys.stderr if self.json else sys.stdout
            print(text if brief or self.json else check, file=stream, flush=True)
        if store:
            store.keep_latest(checks)
            seconds = time.perf_counter() - started
            print(f"Took {seconds:.1f} s; results are in {store.path}", file=sys.stderr)
        if self.json:
            from theorykit.evidence.storage import dumps

            print(dumps(checks))
        if report:
            print(
                f"Wrote {tk.report(checks, report, self.title, compare=compare)}", file=sys.stderr
            )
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
        client = stack.enter_context(_dask_client(scheduler)) if scheduler else None
        yield stack.enter_context(using(store, client, jobs)).store


def _dask_client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'theorykit[dask]'") from None
    where = {"scheduler_file" if Path(scheduler).is_file() else "address": scheduler}
    try:
        return Client(**where, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler} cannot be reached: {error}") from None


def study_checks(path: Path, sweep: list[dict[str, Any]]) -> Iterator["Check"]:
    """Run a study file's checks."""
    for options in sweep:
        check = tk.check_rate(**options)
        if not check.table["replicates"].any():
            _expose_our_fault(options, int(check.table["n"].min()))
            raise InputError(f"{path}: {check.notes[-1]}")
        command = shlex.join(["theorykit", "check", path.name])
        yield replace(check, reproduce=f"{command}\n\n{check.reproduce}")


def _expose_our_fault(options: dict[str, Any], n: int) -> None:
    """After every fit has failed, fit one of our estimators again and let a fault of ours escape.

    What remains is the study's: a refused parameter, or one that makes a covariance singular.
    """
    import numpy as np

    from theorykit.core.estimator import Estimator, seeded

    estimator, truth = options["estimator"], options["f"]
    dim = (truth[0] if isinstance(truth, list) else truth).dim
    estimator = estimator(n) if callable(estimator) else estimator
    if isinstance(estimator, Estimator):
        X = np.random.default_rng(0).random((n, dim))
        with suppress(InputError, np.linalg.LinAlgError):
            seeded(estimator, 0).fit(X, X.sum(axis=1)).predict(X)


def command_line(words: Sequence[str], options: dict[str, Any]) -> str:
    """Write out a command. An option that is True is a flag, and None or False leaves one out.

    Examples
    --------
    >>> command_line(["slope", "my data.csv"], {"by": ["a", "b"], "bound": True, "floor": None})
    "theorykit slope 'my data.csv' --by a --by b --bound"
    """
    line = ["theorykit", *words]
    for name, value in options.items():
        if value is True:
            line.append(f"--{name}")
        elif value is not None and value is not False:
            for item in value if isinstance(value, list) else [value]:
                line += [f"--{name}", str(item)]
    return shlex.join(line)
