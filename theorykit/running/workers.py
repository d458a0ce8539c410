"""Where replicates run, and where they are kept: set once, for all the studies inside."""

import contextvars
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from theorykit.core import arguments, threads
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.files import File
from theorykit.running.cluster import Cluster, WorkerDiedError
from theorykit.running.isolation import GLOBALS
from theorykit.running.results import Result
from theorykit.running.store import Store
from theorykit.running.tasks import Nature, Task, agree, audit_packed, run_packed

#: Prepares a task, by drawing its data.
Job: TypeAlias = Callable[[], Task]

_PATIENCE = 1.0  # seconds of work that justify starting processes
_MOST_TASKS, _MOST_BYTES = 2000, 2**28  # in flight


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
    if hasattr(executor, "get_executor"):
        executor = Cluster(executor)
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


class _Started(NamedTuple):
    """Work under way, the bytes that it holds, and how to get its results once it is done."""

    future: "Future[Any]"
    size: int
    results: Callable[[], list[Result]]


def _gather(started: Iterable[_Started], most: int) -> Iterator[list[Result]]:
    """Yield results as they finish, but the first one first; start only what memory allows."""
    pending: dict[Future[Any], _Started] = {}
    begun = False

    def finished(timeout: float | None) -> Iterator[list[Result]]:
        nonlocal begun
        watched = list(pending) if begun else list(pending)[:1]
        for future in wait(watched, timeout, FIRST_COMPLETED).done:
            begun = True
            yield pending.pop(future).results()

    try:
        for work in started:
            pending[work.future] = work
            if len(pending) >= most or sum(work.size for work in pending.values()) > _MOST_BYTES:
                yield from finished(None)
            elif len(pending) % 16 == 0:
                yield from finished(0)
        while pending:
            yield from finished(None)
    finally:
        for future in pending:
            future.cancel()


def _send(executor: Any, task: Task, *, audit: bool = False) -> _Started:
    """Start a task on an executor. An audit refuses code whose copies would repeat each other."""
    payload = task.packed()
    if payload is None:
        future: Future[Any] = Future()
        future.set_result(task.run())
        return _Started(future, 0, future.result)
    function = audit_packed if audit else run_packed
    future, keys = executor.submit(function, payload), task.keys

    def results() -> list[Result]:
        try:
            on_dask = isinstance(executor, Cluster)
            answer = executor.result(future, function, payload) if on_dask else future.result()
        except WorkerDiedError as error:
            return [Result(key, failure=str(error)) for key in keys]
        found, nature = answer if audit else (answer, None)
        if nature == Nature.STATEFUL:
            raise InputError(
                "the estimator remembers earlier fits, as with a counter or a warm start, and each "
                "copy on a worker would repeat the others; take its randomness from a NumPy "
                "generator or a random_state, or use no executor"
            )
        return list(found)

    return _Started(future, len(payload), results)


class Workers:
    """Runs one study's tasks, each on one core. Close it to end any processes that it started."""

    def __init__(self, executor: Any) -> None:
        self._executor, self._audited = executor, False
        self._pool: Any = None
        self._trial: tuple[Future[Any] | None, list[Result]] | None = None

    def close(self) -> None:
        """End the processes. They are this study's own, so none outlives the code that it ran."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)

    def run(self, jobs: Iterable[Job], *, trusted: bool, spread: bool) -> Iterator[list[Result]]:
        """Yield the jobs' results, in any order.

        With no executor, ``trusted`` jobs run on threads, or in turn if each will ``spread``
        itself over the cores.
        """
        cores = threads.cores()
        with threads.serial_blas(), GLOBALS.kept.held():
            if self._executor is not None:
                yield from _gather(self._sent(jobs, trusted), _MOST_TASKS)
            elif trusted and spread:
                yield from (job().work() for job in jobs)
            elif trusted and cores > 1:
                with ThreadPoolExecutor(cores) as pool:
                    futures = (pool.submit(_prepare_and_run, job) for job in jobs)
                    yield from _gather((_Started(f, 0, f.result) for f in futures), 2 * cores)
            else:
                yield from self._here_then_in_processes(iter(jobs), cores)

    def _sent(self, jobs: Iterable[Job], trusted: bool) -> Iterator[_Started]:
        for job in jobs:
            audit, self._audited = not (trusted or self._audited), True
            yield _send(self._executor, job(), audit=audit)

    def _here_then_in_processes(self, jobs: Iterator[Job], cores: int) -> Iterator[list[Result]]:
        """Run code that may hold the GIL in turn, until a process has shown that it agrees."""
        started, first = time.perf_counter(), None
        for job in jobs:
            if self._processes_agree():
                sent = (_send(self._pool, job()) for job in itertools.chain([job], jobs))
                yield from _gather(sent, 3 * cores)
                return
            slow = time.perf_counter() - started >= _PATIENCE
            if first and slow and cores > 1 and self._trial is None:
                self._try_processes(*first, cores)
            task = job()
            results = task.run()
            first = first or (task, results)
            yield results

    def _try_processes(self, task: Task, results: list[Result], cores: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        payload, future = task.packed(), None
        if payload is not None:
            self._pool = ProcessPoolExecutor(cores)
            future = self._pool.submit(audit_packed, payload)
        self._trial = future, results

    def _processes_agree(self) -> bool:
        future, here = self._trial or (None, [])
        if future is None or not future.done() or future.exception():
            return False
        there, nature = future.result()
        return nature == Nature.RANDOM or (nature == Nature.REPEATABLE and agree(here, there))


def _prepare_and_run(job: Job) -> list[Result]:
    with threads.one_core():
        return job().work()
