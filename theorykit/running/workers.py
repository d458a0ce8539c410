"""Where replicates run, and where they are kept: set once, for all the studies inside."""

import contextvars
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from theorykit.core import arguments, threads
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.files import File
from theorykit.evidence.replicates import Replicate
from theorykit.running.cluster import Cluster, WorkerDiedError
from theorykit.running.isolation import GLOBALS
from theorykit.running.store import Store
from theorykit.running.tasks import Audit, Nature, Task, agree, audit_packed, run_packed

#: Prepares a task, by drawing its data.
Job: TypeAlias = Callable[[], Task]

_PATIENCE = 1.0  # seconds of work that justify starting processes
_PAUSE = 0.1  # seconds to wait for the first result, which tells how large a batch should be
_MOST_TASKS = 2000  # in flight at once
_MOST_BYTES = 2**28  # that those may hold


class Placement(Enum):
    """Where tasks run on this machine, when no executor is given."""

    PROCESSES = auto()  # any code: in turn, and then in processes once one of those has agreed
    THREADS = auto()  # trusted code, which keeps no state and releases the GIL
    ALL_CORES = auto()  # trusted code that spreads each task over the cores itself


class Resources(NamedTuple):
    """The store and the executor in force."""

    store: Store | None = None
    executor: Any = None


_resources: contextvars.ContextVar[Resources | None] = contextvars.ContextVar(
    "resources", default=None
)


@contextmanager
def using(
    store: File | None = None, executor: Any = None, n_jobs: int | None = None
) -> Iterator[Resources]:
    """Give the enclosed studies these resources; None keeps what is in force."""
    if hasattr(executor, "get_executor"):
        executor = Cluster(executor)
    if not (executor is None or hasattr(executor, "submit")):
        raise InputTypeError(
            f"executor must be a concurrent.futures one or a Dask client, got {executor!r}"
        )
    outer = _resources.get() or Resources()
    inner = Resources(
        store=outer.store if store is None else Store(store),
        executor=executor or outer.executor,
    )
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
    results: Callable[[], list[Replicate]]


def _gather(started: Iterable[_Started], *, most: int) -> Iterator[list[Replicate]]:
    """Yield results as they finish, but the first one first; start only what memory allows."""
    pending: dict[Future[Any], _Started] = {}
    begun = False

    def finished(timeout: float | None) -> Iterator[list[Replicate]]:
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
                yield from finished(0 if begun else _PAUSE)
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
    future = executor.submit(function, payload)
    keys = task.keys  # the task itself, with its data, need not be kept

    def results() -> list[Replicate]:
        try:
            on_dask = isinstance(executor, Cluster)
            answer = executor.result(future, function, payload) if on_dask else future.result()
        except WorkerDiedError as error:
            return [Replicate.failed(key, str(error)) for key in keys]
        if not isinstance(answer, Audit):
            return list(answer)
        if answer.nature == Nature.STATEFUL:
            raise InputError(
                "this code remembers earlier fits or replicates, as with a counter or a warm "
                "start, and each copy on a worker would repeat the others; take its randomness "
                "from a NumPy generator or a random_state, or use no executor"
            )
        return answer.results

    return _Started(future, len(payload), results)


class _Audition(NamedTuple):
    """A task's results here, and its audit in a process; None if it could not be sent to one."""

    here: list[Replicate]
    there: "Future[Audit] | None"


class Workers:
    """Runs one study's tasks, each on one core. Close it to end any processes that it started."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        self._audited = False
        self._pool: Any = None
        self._audition: _Audition | None = None

    def close(self) -> None:
        """End the processes. They are this study's own, so none outlives the code that it ran."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)

    def run(self, jobs: Iterable[Job], placement: Placement) -> Iterator[list[Replicate]]:
        """Yield the jobs' results, in any order."""
        cores = threads.cores()
        with threads.serial_blas(), GLOBALS.kept.held():
            if self._executor is not None:
                yield from _gather(self._sent(jobs, placement), most=_MOST_TASKS)
            elif placement == Placement.ALL_CORES:
                yield from (job().work() for job in jobs)
            elif placement == Placement.THREADS and cores > 1:
                with ThreadPoolExecutor(cores) as pool:
                    futures = (pool.submit(_prepare_and_run, job) for job in jobs)
                    started = (_Started(future, 0, future.result) for future in futures)
                    yield from _gather(started, most=2 * cores)
            else:
                yield from self._here_then_in_processes(iter(jobs), cores)

    def _sent(self, jobs: Iterable[Job], placement: Placement) -> Iterator[_Started]:
        """Send the jobs to the executor, with an audit of the first unless they are trusted."""
        for job in jobs:
            audit = placement == Placement.PROCESSES and not self._audited
            self._audited = True
            yield _send(self._executor, job(), audit=audit)

    def _here_then_in_processes(self, jobs: Iterator[Job], cores: int) -> Iterator[list[Replicate]]:
        """Run code that may hold the GIL in turn, until a process has shown that it agrees."""
        started = time.perf_counter()
        first: tuple[Task, list[Replicate]] | None = None
        for job in jobs:
            if self._processes_agree():
                sent = (_send(self._pool, job()) for job in itertools.chain([job], jobs))
                yield from _gather(sent, most=3 * cores)
                return
            slow = time.perf_counter() - started >= _PATIENCE
            if first and slow and cores > 1 and self._audition is None:
                self._try_processes(*first, cores)
            task = job()
            results = task.run()
            first = first or (task, results)
            yield results

    def _try_processes(self, task: Task, results: list[Replicate], cores: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        payload = task.packed()
        future = None
        if payload is not None:
            self._pool = ProcessPoolExecutor(cores)
            future = self._pool.submit(audit_packed, payload)
        self._audition = _Audition(here=results, there=future)

    def _processes_agree(self) -> bool:
        if self._audition is None:
            return False
        here, there = self._audition
        if there is None or not there.done() or there.exception():
            return False
        audit = there.result()
        if audit.nature == Nature.REPEATABLE:
            return agree(here, audit.results)
        return audit.nature == Nature.RANDOM


def _prepare_and_run(job: Job) -> list[Replicate]:
    with threads.one_core():
        return job().work()
