"""A Dask client as an executor."""

import pickle
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

_LARGE = 2**18  # bytes, from which data go straight to a worker and stay out of the task graph


class WorkerDiedError(Exception):
    """A task killed every worker that tried it."""


def _pickled(function: Any, payload: bytes) -> bytes:
    """Return a result as bytes. Dask is slow to size up and encode a list of objects."""
    return pickle.dumps(function(payload))


class Cluster:
    """Submits packed tasks to Dask, which itself runs a lost worker's tasks again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)

    def submit(self, function: Any, payload: bytes) -> "Future[Any]":
        """Start ``function(payload)`` on some worker."""
        data = payload
        if len(payload) >= _LARGE and self._client.nthreads():
            with suppress(OSError):  # that worker has just gone
                data = self._client.scatter(payload, hash=False)
        future: Future[Any] = self._executor.submit(_pickled, function, data)
        return future

    def result(self, future: "Future[Any]", function: Any, payload: bytes) -> Any:
        """Return a future's result.

        A worker's death loses its data, and is blamed on every task that it held. So such a task
        gets one more try.
        """
        from distributed import KilledWorker

        try:
            with suppress(CancelledError, KilledWorker):
                return pickle.loads(future.result())
            return pickle.loads(self._executor.submit(_pickled, function, payload).result())
        except KilledWorker:
            raise WorkerDiedError("it killed its workers, perhaps for lack of memory") from None
