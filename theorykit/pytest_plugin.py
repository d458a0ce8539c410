"""``pytest --theory-report out.pdf`` gathers every check made during the run into one report.

Every pytest in the environment loads this module, so it uses nothing that an old one lacks.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the option."""
    parser.getgroup("theorykit").addoption(
        "--theory-report", metavar="PDF", help="write every theorykit check of this run to a PDF"
    )


def pytest_configure(config: pytest.Config) -> None:
    """Start gathering, if asked to. Otherwise nothing more is imported."""
    path = config.getoption("theory_report")
    if path:
        config.pluginmanager.register(_Gatherer(config, path))


class _Gatherer:
    """The hooks that collect the checks, and write the report at the end.

    Checks travel as JSON on the test reports, and so come back from pytest-xdist's workers.
    Each worker imports the modules and sets up the shared fixtures for itself. So a check is
    credited to the module, fixture or test that made it, and equal checks from one origin are one.
    """

    def __init__(self, config: pytest.Config, path: str) -> None:
        from theorykit.core.errors import InputError
        from theorykit.core.files import destination
        from theorykit.core.observers import LISTENERS

        try:
            self.path = destination(config.invocation_params.dir / path, ".pdf")
        except InputError as error:
            raise pytest.UsageError(f"--theory-report: {error}") from None
        self.is_worker = hasattr(config, "workerinput")
        self.message = "theorykit: no check was made, so no report was written"
        self.origin = ""  # of a check made now, if that is not a test
        # Both hold pairs of an origin and a check's JSON. The second is a set that keeps order.
        self.pending: list[tuple[str, str]] = []
        self.gathered: dict[tuple[str, str], None] = {}
        LISTENERS.append(self.hear)
        config.add_cleanup(lambda: LISTENERS.remove(self.hear))

    def hear(self, result: Any) -> None:
        """Keep what a public function returned: checks, a check, or a fit that holds one."""
        checks = result if isinstance(result, list) else [getattr(result, "check", result)]
        self.pending += [(self.origin, check.to_json()) for check in checks]

    @contextmanager
    def crediting(self, origin: str) -> Iterator[None]:
        """Credit the checks that are made meanwhile to ``origin``."""
        outer = self.origin
        self.origin = origin
        try:
            yield
        finally:
            self.origin = outer

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        with self.crediting(collector.nodeid):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        shared = fixturedef.scope != "function"
        with self.crediting(f"the fixture {fixturedef.argname}" if shared else ""):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = yield
        made = [(origin or item.nodeid, text) for origin, text in self.pending]
        outcome.get_result().theory_checks = made
        self.pending = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for origin, text in getattr(report, "theory_checks", ()):
            self.gathered[origin, text] = None

    def pytest_sessionfinish(self) -> None:
        import theorykit as tk
        from theorykit.claims.annotation import annotated

        if self.is_worker or not self.gathered:
            return
        checks = []
        for origin, text in self.gathered:
            check = tk.Check.from_json(text)
            checks.append(annotated(check, setup={"Made in": origin, **check.setup}))
        written = tk.report(checks, self.path, title="Checks made by the tests")
        self.message = f"theorykit: wrote {written}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(self.message)
