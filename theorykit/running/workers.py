"""Where replicates run, and where they are kept: set once, for all the studies inside."""

import contextvars
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from joblib.externals.loky import get_reusable_executor

from theorykit.core import arguments, threads
from theorykit.core.errors import InputTypeError
from theorykit.core.files import File
from theorykit.running.store import Store

R = TypeVar("R")
#: Prepares some work here, and returns the rest, which may run anywhere.
Job = Callable[[], Callable[[], R]]

_PATIENCE = 1.5  # seconds of work that justify starting processes
_IN_FLIGHT = 2000, 2**28  # tasks, and their bytes


class Resources(NamedTuple):
    """The store and the executor in force."""

    store: Store | None = None
    executor: Any = None


_resources: contextvars.ContextVar[Resources | None] = contextvars.ContextVar(
    "resources", default=None
)


@contextmanager
def using(store: File | None, executor: Any, n_jobs: int | None) -> Iterator[Resources]:
    """Give the enclosed studies these resources; None keeps what is in force."""
    if hasattr(executor, "get_executor"):  # a Dask client, which itself replaces lost workers' work
        executor = executor.get_executor(pure=False)
    if not (executor is None or hasattr(executor, "submit")):
        raise InputTypeError(
            f"executor must be a concurrent.futures one or a Dask client, got {executor!r}"
        )
    outer = _resources.get() or Resources()
    inner = Resources(outer.store if store is None else Store(store), executor or outer.executor)
    cores = None if n_jobs in (None, -1) else arguments.whole("n_jobs", n_jobs, most=4096)
    token = _resources.set(inner)
    try:
        with threads.limited_to(cores):
            yield inner
    finally:
        _resources.reset(token)


def _on_one_core(task: Callable[[], R]) -> R:
    with threads.one_core():
        return task()


def _whole(job: Job[R]) -> R:
    with threads.one_core():
        return job()()


def _unpack(payload: bytes) -> Any:
    return _on_one_core(pickle.loads(payload))


def _gather(submitted: Iterable[tuple[Future[R], int]], most: int) -> Iterator[R]:
    """Yield results as they finish, submitting only as fast as memory allows."""
    pending: dict[Future[R], int] = {}

    def finished(timeout: float | None) -> Iterator[R]:
        for future in wait(pending, timeout, FIRST_COMPLETED).done:
            del pending[future]
            yield future.result()

    try:
        for future, size in submitted:
            pending[future] = size
            if len(pending) >= most or sum(pending.values()) > _IN_FLIGHT[1]:
                yield from finished(None)
            elif len(pending) % 16 == 0:
                yield from finished(0)
        while pending:
            yield from finished(None)
    finally:
        for future in pending:
            future.cancel()


def _send(executor: Any, task: Callable[[], R]) -> tuple[Future[R], int]:
    try:
        payload = cloudpickle.dumps(task)  # which, unlike pickle, takes lambdas
    except (pickle.PicklingError, TypeError):  # it cannot leave this process
        future: Future[R] = Future()
        future.set_result(_on_one_core(task))
        return future, 0
    return executor.submit(_unpack, payload), len(payload)


def dispatch(
    jobs: Iterable[Job[R]], executor: Any, ours: bool, spread: bool = False
) -> Iterator[R]:
    """Yield the jobs' results in any order, each job on one core.

    With no executor, ``ours`` run on threads, or in turn if each will ``spread`` itself over the
    cores. Other code may hold the GIL or share state, so it runs here only while that is quick.
    """
    jobs, cores = iter(jobs), threads.cores()
    with threads.serial_blas():
        if executor is not None:
            yield from _gather((_send(executor, job()) for job in jobs), _IN_FLIGHT[0])
        elif spread:
            yield from (job()() for job in jobs)
        elif ours and cores > 1:
            with ThreadPoolExecutor(cores) as pool:
                yield from _gather(((pool.submit(_whole, job), 0) for job in jobs), 2 * cores)
        else:
            started = time.perf_counter()
            for job in jobs:
                yield _on_one_core(job())
                if cores > 1 and time.perf_counter() - started >= _PATIENCE:
                    sent = (_send(get_reusable_executor(cores), job()) for job in jobs)
                    yield from _gather(sent, 3 * cores)
