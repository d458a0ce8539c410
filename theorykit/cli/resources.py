"""The store, the cores and the cluster that a command's options ask for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theorykit.core.errors import InputError

if TYPE_CHECKING:
    from theorykit.running.store import Store

_TIMEOUT = 10  # seconds to wait for a scheduler


@contextmanager
def resources(store: Path, jobs: int | None, scheduler: str | None) -> Iterator["Store | None"]:
    """Put a store and any Dask cluster in force, and yield the store."""
    from theorykit.running.workers import using

    with ExitStack() as stack:
        client = stack.enter_context(_dask_client(scheduler)) if scheduler else None
        yield stack.enter_context(using(store, client, jobs)).store


def _dask_client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'theorykit[dask]'") from None
    try:
        if Path(scheduler).is_file():
            return Client(scheduler_file=scheduler, timeout=_TIMEOUT)
        return Client(address=scheduler, timeout=_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler} cannot be reached: {error}") from None
