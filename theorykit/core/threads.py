"""One level of parallelism at a time, on ordinary threads.

Kernels release the GIL, so threads use every core, and unlike OpenMP they survive a fork. The
outermost loop takes the cores; loops inside it run serially.
"""

import contextvars
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_allowed: contextvars.ContextVar[int | None] = contextvars.ContextVar("cores", default=None)
_machine_cores = cache(joblib.cpu_count)


class _Pools(NamedTuple):
    """The native thread pools, by whether their limit is the process's or each thread's own."""

    shared_blas: Any
    own_blas: Any
    openmp: Any
    none: Any  # no pool at all, for `_process_wide_limit`


@lru_cache(1)
def _pools(_modules_loaded: int) -> _Pools:
    """Find the native thread pools. The argument renews the cache, as an import may bring more."""
    found = ThreadpoolController()
    shared = []
    own = []
    for library in found.select(user_api="blas").info():
        if library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp":
            own.append(library["filepath"])
        else:
            shared.append(library["filepath"])
    return _Pools(
        shared_blas=found.select(filepath=shared),
        own_blas=found.select(filepath=own),
        openmp=found.select(user_api="openmp"),
        none=found.select(filepath=[]),
    )


def cores() -> int:
    """Return the number of cores that the calling code may use."""
    return _allowed.get() or int(_machine_cores())


@contextmanager
def limited_to(count: int | None) -> Iterator[None]:
    """Let the enclosed code use ``count`` cores; None changes nothing."""
    token = _allowed.set(count or _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)


class Shared:
    """A context that changes the whole process: the first thread in enters it, the last leaves."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self._context = context
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep it in force."""
        with self._lock:
            if not self._users:
                self._stack.enter_context(self._context())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._stack.close()


@contextmanager
def _process_wide_limit() -> Iterator[None]:
    """Limit the BLAS libraries that have one pool for all threads.

    The thread that sets OpenBLAS's limit owns it until a ``with`` block of threadpoolctl's ends,
    and until then any other thread's setting is ignored. An empty block gives that up.
    """
    pools = _pools(len(sys.modules))
    limits = pools.shared_blas.limit(limits=1)
    with pools.none.limit():
        pass
    try:
        yield
    finally:
        limits.restore_original_limits()
        with pools.none.limit():
            pass


_serial = Shared(_process_wide_limit)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread, so that ours have the cores and no sum depends on their number."""
    with _serial.held(), _pools(len(sys.modules)).own_blas.limit(limits=1):
        yield


@contextmanager
def one_core() -> Iterator[None]:
    """Keep the enclosed code to one core: our threads, BLAS and OpenMP."""
    with limited_to(1), serial_blas(), _pools(len(sys.modules)).openmp.limit(limits=1):
        yield


def thread_map(
    function: Callable[[T], R], items: Sequence[T], *, worthwhile: bool = True
) -> Iterator[R]:
    """Yield ``function(item)`` for each item, in order, using the cores allowed."""
    if cores() == 1 or len(items) <= 1 or not worthwhile:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores(), initializer=_take_one_core) as pool:
        yield from pool.map(function, items)


def _take_one_core() -> None:
    """Limit a new thread for its whole life."""
    _allowed.set(1)
    _pools(len(sys.modules)).own_blas.limit(limits=1)
