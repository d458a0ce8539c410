"""One level of parallelism at a time, on ordinary threads.

Kernels release the GIL, so threads use every core, and unlike OpenMP they survive a fork. The
outermost loop takes the cores; loops inside it run serially.
"""

import contextvars
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_allowed: contextvars.ContextVar[int | None] = contextvars.ContextVar("cores", default=None)


@cache
def _machine() -> tuple[int, Any]:
    return joblib.cpu_count(), ThreadpoolController()


def cores() -> int:
    """Return the number of cores that the calling code may use."""
    return _allowed.get() or _machine()[0]


@contextmanager
def limited_to(count: int | None) -> Iterator[None]:
    """Let the enclosed code use ``count`` cores; None changes nothing."""
    token = _allowed.set(count or _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: ours take the cores, and its sums then ignore their number."""
    if _allowed.get() == 1:  # inside a worker, whose caller has seen to it
        yield
        return
    with _machine()[1].limit(limits=1, user_api="blas"):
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
