"""``pytest --theory-report out.pdf`` gathers every check made during the run into one report."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the option."""
    parser.getgroup("theorykit").addoption(
        "--theory-report", metavar="PDF", help="write every theorykit check of this run to a PDF"
    )


def pytest_configure(config: pytest.Config) -> None:
    """Start gathering, if asked to. Otherwise nothing more is imported."""
    if path := config.getoption("theory_report"):
        config.pluginmanager.register(_Gatherer(config, path))


class _Gatherer:
    """Checks travel as JSON on the test reports, and so come back from pytest-xdist's workers."""

    def __init__(self, config: pytest.Config, path: str) -> None:
        from theorykit.core.files import destination
        from theorykit.core.observers import LISTENERS

        try:
            self.path = destination(config.invocation_params.dir / path, ".pdf")
        except ValueError as error:
            raise pytest.UsageError(f"--theory-report: {error}") from None
        self.worker, self.message = hasattr(config, "workerinput"), ""
        self.pending: list[str] = []
        self.gathered: list[tuple[str, str]] = []
        LISTENERS.append(self.hear)
        config.add_cleanup(lambda: LISTENERS.remove(self.hear))

    def hear(self, result: Any) -> None:
        checks = result if isinstance(result, list) else [getattr(result, "check", result)]
        self.pending += [check.to_json() for check in checks]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        report.theory_checks, self.pending = self.pending, []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.gathered += [(report.nodeid, text) for text in getattr(report, "theory_checks", ())]

    def pytest_sessionfinish(self) -> None:
        import theorykit as tk

        self.message = "theorykit: no check was made, so no report was written"
        if self.gathered and not self.worker:
            checks = [
                replace(check, setup={"Made in": test, **check.setup})
                for test, text in self.gathered
                for check in [tk.Check.from_json(text)]
            ]
            self.message = (
                f"theorykit: wrote {tk.report(checks, self.path, 'Checks made by the tests')}"
            )

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(self.message)
