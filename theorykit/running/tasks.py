"""Work that can run anywhere, and how it travels."""

import io
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import Enum, auto
from typing import Any, NamedTuple

import cloudpickle

from theorykit.core import threads
from theorykit.evidence.replicates import Key, Replicate
from theorykit.running.fingerprint import global_generators
from theorykit.running.isolation import Code


class Task(NamedTuple):
    """Some replicates with their data. ``work`` returns results for its first keys, or all."""

    keys: list[Key]
    work: Callable[[], list[Replicate]]
    code: Code

    def run(self) -> list[Replicate]:
        """Run it here, on one core."""
        with threads.one_core():
            return self.work()

    def packed(self) -> bytes | None:
        """Return it as bytes for `run_packed`, or None if it cannot leave this process.

        The user's modules go by value where they can: a worker's copy may be older, or newer.
        """
        for modules in dict.fromkeys([self.code.modules, frozenset[str]()]):
            with ExitStack() as stack, suppress(Exception):  # pickling may raise anything
                for name in modules - cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
                buffer = io.BytesIO()
                _Pickler(buffer).dump(self)
                return buffer.getvalue()
        return None


def _global_generator(place: int) -> Any:
    return global_generators()[place]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps a global generator global, as a frozen SciPy distribution needs."""

    def reducer_override(self, obj: Any) -> Any:
        for place, generator in enumerate(global_generators()):
            if obj is generator:
                return _global_generator, (place,)
        return super().reducer_override(obj)


def run_packed(payload: bytes) -> list[Replicate]:
    """Run a packed task."""
    task: Task = pickle.loads(payload)
    return task.run()


class Nature(Enum):
    """What a task's numbers depend on, besides its data."""

    REPEATABLE = auto()  # nothing
    RANDOM = auto()  # fresh entropy, which is as good in one place as in another
    STATEFUL = auto()  # what its code remembers of earlier replicates


def agree(first: list[Replicate], second: list[Replicate]) -> bool:
    """Say whether two runs of a task gave the same numbers, as far as both went."""
    return all(a.repeats(b) for a, b in zip(first, second, strict=False))


class Audit(NamedTuple):
    """A task's results, and what running it again showed of its nature."""

    results: list[Replicate]
    nature: Nature


def audit_packed(payload: bytes) -> Audit:
    """Run a packed task twice; and if the two runs differ, a fresh copy to tell why."""
    task: Task = pickle.loads(payload)
    results = task.run()
    if agree(results, task.run()):
        return Audit(results, Nature.REPEATABLE)
    if agree(results, run_packed(payload)):
        return Audit(results, Nature.STATEFUL)
    return Audit(results, Nature.RANDOM)
