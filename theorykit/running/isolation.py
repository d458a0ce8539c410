"""Run one replicate so that its numbers depend on nothing that ran before it, or beside it."""

import pickle
import random
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from theorykit.core.errors import InputError
from theorykit.core.threads import Shared
from theorykit.evidence.replicates import Key, Replicate
from theorykit.running.fingerprint import Survey, global_generators

_FOR_DEVELOPERS = DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning


@dataclass(frozen=True)
class Code:
    """The code of a replicate, and what running it safely takes.

    Attributes
    ----------
    generators
        The random generators that it holds.
    modules
        The user's modules that define it, which travel with it to a worker.
    trusted
        Whether it is known to keep no state and to read nothing but its arguments.
    """

    generators: list[Any] = field(default_factory=list)
    modules: frozenset[str] = frozenset()
    trusted: bool = False

    @classmethod
    def of(cls, *objects: Any, vouched: bool) -> "Code":
        """Survey some objects. ``vouched``: they can be trusted, if they hold no user's code."""
        survey = Survey(*objects)
        trusted = vouched and not survey.has_user_code and not survey.generators
        return cls(survey.generators, frozenset(survey.modules), trusted)

    def joined(self, others: Iterable["Code"]) -> "Code":
        """Return this untrusted code with some more."""
        parts = [self, *(other for other in others if other is not self)]
        if len(parts) == 1:
            return self
        generators = {id(generator): generator for part in parts for generator in part.generators}
        modules = frozenset(name for part in parts for name in part.modules)
        return Code(list(generators.values()), modules, trusted=False)

    def states(self) -> bytes:
        """Return where every generator that it can reach now stands."""
        return pickle.dumps(list(map(_state, [*global_generators(), *self.generators])))

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """Return a context in which every generator that it can reach starts from ``seed``."""
        return nullcontext() if self.trusted else _seeded(self.generators, seed)

    def draws_in(self, work: Callable[[], Any]) -> bool:
        """Say whether ``work`` moves a generator on, other than from a seed that it sets itself."""
        states = []
        for _ in range(2):
            work()
            states.append(self.states())
        return states[0] != states[1]

    def attempt(
        self, work: Callable[[], list[Replicate]], keys: list[Key], *, seed: int
    ) -> list[Replicate]:
        """Return the results of ``work``, timed and with its warnings; or its failure."""
        started = time.perf_counter()
        with self.seeded(seed), listening() as heard:
            try:
                results = work()
            except Exception as error:
                results = [Replicate.failed(key, one_line(type(error), error)) for key in keys]
        seconds = (time.perf_counter() - started) / len(keys)
        return [replace(result, seconds=seconds, warnings=tuple(heard)) for result in results]


def one_line(kind: type, message: Any) -> str:
    """Describe an error or a warning."""
    return " ".join(f"{kind.__name__}: {message}".split())[:300]


def _state(generator: Any) -> Any:
    """Return a copy of any generator's state."""
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    if isinstance(generator, random.Random):
        return generator.getstate()
    return getattr(generator, "bit_generator", generator).state


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        getattr(generator, "bit_generator", generator).state = state


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.RandomState | random.Random):
        generator.seed(seed % 2**32)
    else:
        bits = getattr(generator, "bit_generator", generator)
        bits.state = type(bits)(seed).state


@contextmanager
def restoring(generators: Any) -> Iterator[None]:
    """Leave the generators as they were found."""
    states = list(map(_state, generators))
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            _set_state(generator, state)


class _GlobalGenerators:
    """NumPy's and Python's global generators, which the threads of one process have to share."""

    def __init__(self) -> None:
        self.kept = Shared(lambda: restoring(global_generators()))
        self._lock = threading.Lock()
        self._threads: list[int] = []  # those that are inside a replicate
        self._overlapped = False

    def _drawn_from(self) -> bool:
        """Say whether NumPy's was used since it was seeded, which left it at its table's end."""
        return bool(_state(global_generators()[0])["state"].get("pos", 624) != 624)

    @contextmanager
    def seeded(self, seeds: list[int]) -> Iterator[None]:
        """Seed them for one replicate; raise if it drew from them while another thread could."""
        thread = threading.get_ident()
        nested = thread in self._threads  # a check within a replicate
        with self.kept.held(), restoring(global_generators() if nested else ()):
            with self._lock:
                self._overlapped = any(other != thread for other in self._threads)
                clash = self._overlapped and self._drawn_from()
                self._threads.append(thread)
                for generator, seed in zip(global_generators(), seeds, strict=True):
                    _reseed(generator, seed)
            try:
                yield
            finally:
                with self._lock:
                    self._threads.remove(thread)
                    clash = clash or (self._overlapped and self._drawn_from())
        if clash:
            raise InputError(
                "this code draws from NumPy's global generator, which threads share, so its "
                "numbers would depend on their timing; give it a generator or a random_state of "
                "its own, or use an executor with one thread a process"
            )


GLOBALS = _GlobalGenerators()


@contextmanager
def _seeded(generators: list[Any], seed: int) -> Iterator[None]:
    seeds = np.random.SeedSequence(seed).generate_state(2 + len(generators), np.uint64).tolist()
    with GLOBALS.seeded(seeds[:2]), restoring(generators):
        for generator, own in zip(generators, seeds[2:], strict=True):
            _reseed(generator, own)
        yield


_listeners: dict[int, dict[str, None]] = {}  # by thread


@contextmanager
def _diverted_warnings() -> Iterator[None]:
    """Hand each warning to the replicate that raised it. The filters belong to the process."""
    with warnings.catch_warnings(action="always"):
        for category in _FOR_DEVELOPERS:
            warnings.simplefilter("ignore", category)
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            heard = _listeners.get(threading.get_ident())
            if heard is None and threading.current_thread() is not threading.main_thread():
                heard = next(iter(list(_listeners.values())), None)  # a replicate's own thread
            if heard is None:
                show(message, category, *place, **more)
            elif len(heard) < 20:
                heard[one_line(category, message)] = None

        warnings.showwarning = divert
        yield


_diversion = Shared(_diverted_warnings)


@contextmanager
def listening() -> Iterator[dict[str, None]]:
    """Collect the distinct warnings that this thread raises."""
    thread = threading.get_ident()
    heard: dict[str, None] = {}
    outer = _listeners.get(thread)
    with _diversion.held():
        _listeners[thread] = heard
        try:
            yield heard
        finally:
            del _listeners[thread]
            if outer is not None:
                _listeners[thread] = outer
