"""A progress bar for terminals and notebooks. It leaves nothing behind, and logs never see it."""

import html
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(label: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that reports more work done. Without a label nothing is shown."""
    console = Console(stderr=True)
    if label is None or not (console.is_jupyter or console.is_terminal):
        yield lambda _: None
    elif console.is_jupyter:
        yield from _notebook_bar(label, total)
    else:
        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda amount: bar.advance(task, amount)


def _notebook_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Use the browser's own bar: Rich's would need ipywidgets."""
    display = import_module("IPython.display").display
    handle = display({"text/html": ""}, raw=True, display_id=True)
    done = 0
    drawn = 0.0  # when

    def advance(amount: int) -> None:
        nonlocal done, drawn
        done += amount
        if time.monotonic() - drawn > 0.2:
            drawn = time.monotonic()
            bar = f'{html.escape(label)} <progress value="{done}" max="{total}"></progress>'
            handle.update({"text/html": bar}, raw=True)

    try:
        yield advance
    finally:
        handle.update({"text/html": ""}, raw=True)
