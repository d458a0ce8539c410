"""One level of parallelism at a time, on ordinary threads.

Kernels release the GIL, so threads use every core, and unlike OpenMP they survive a fork. The
outermost loop takes the cores; loops inside it run serially.
"""

import contextvars
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_allowed: contextvars.ContextVar[int | None] = contextvars.ContextVar("cores", default=None)


_machine_cores = cache(joblib.cpu_count)


@lru_cache(1)
def _pools(_modules_loaded: int) -> Any:
    """Find the native thread pools; a new import may have brought more."""
    return ThreadpoolController()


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


class _Serial:
    """BLAS's thread count belongs to the process, so the last thread out restores it."""

    lock, users = threading.Lock(), 0
    limits: Any = None


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: ours take the cores, and its sums then ignore their number."""
    with _Serial.lock:
        if not _Serial.users:
            _Serial.limits = _pools(len(sys.modules)).select(user_api="blas").limit(limits=1)
        _Serial.users += 1
    try:
        yield
    finally:
        with _Serial.lock:
            _Serial.users -= 1
            if not _Serial.users:
                _Serial.limits.restore_original_limits()


@contextmanager
def one_core() -> Iterator[None]:
    """Keep the enclosed code to one core: our threads, BLAS and OpenMP."""
    openmp = _pools(len(sys.modules)).select(user_api="openmp")
    with limited_to(1), serial_blas(), openmp.limit(limits=1):
        yield


def thread_map(
    function: Callable[[T], R], items: Sequence[T], *, worthwhile: bool = True
) -> Iterator[R]:
    """Yield ``function(item)`` for each item, in order, using the cores allowed."""
    if cores() == 1 or len(items) <= 1 or not worthwhile:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores(), initializer=_allowed.set, initargs=(1,)) as pool:
        yield from pool.map(function, items)
