"""Run many quick replicates in turn, each as if alone.

Seeding the global generators takes longer than a quick replicate does, and most code never uses
them. So replicates run without that, and their results stand only if no generator has moved.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from theorykit.evidence.replicates import Key, Replicate
from theorykit.running.isolation import GLOBALS, Code, listening, one_line, restoring
from theorykit.running.pacing import BATCH_SECONDS

_QUICK = 0.002  # seconds of a replicate, below which seeding every generator would show


@dataclass(frozen=True)
class Series(ABC):
    """The work of a task. It stops when a batch's time is up, with at least one result.

    Attributes
    ----------
    keys
        Its replicates.
    code
        All the code that they run.
    """

    keys: list[Key]
    code: Code

    @abstractmethod
    def inputs(self, keys: list[Key]) -> Iterable[Any]:
        """Make afresh what each of these replicates is given."""

    @abstractmethod
    def measure(self, key: Key, given: Any) -> dict[str, float]:
        """Run one replicate, and return its values."""

    @abstractmethod
    def seeding(self, key: Key) -> tuple[Code, int]:
        """Return one replicate's code, and the seed of the generators that it can reach."""

    def __call__(self) -> list[Replicate]:
        """Return the results of its first keys, or of all."""
        end = time.perf_counter() + BATCH_SECONDS
        with GLOBALS.kept.held():
            results, drew = self._watched(self.keys[:1], end)
            if not drew and results[0].seconds < _QUICK and len(self.keys) > 1:
                rest, drew = self._watched(self.keys[1:], end)
                if not drew:
                    return results + rest
                end = time.perf_counter() + BATCH_SECONDS
            for key in self.keys[1:]:
                if time.perf_counter() > end:
                    break
                code, seed = self.seeding(key)
                with code.seeded(seed):
                    results += self._in_turn([key], end)
        return results

    def _watched(self, keys: list[Key], end: float) -> tuple[list[Replicate], bool]:
        """Run with only the first replicate seeded, and say whether any generator moved."""
        code, seed = self.seeding(keys[0])
        others = [g for g in self.code.generators if not any(g is own for own in code.generators)]
        with code.seeded(seed), restoring(others):
            before = self.code.states()
            results = self._in_turn(keys, end)
            return results, self.code.states() != before

    def _in_turn(self, keys: list[Key], end: float) -> list[Replicate]:
        results = []
        with listening() as heard:
            started = time.perf_counter()
            for key, given in zip(keys, self.inputs(keys), strict=True):
                try:
                    result = Replicate(key, self.measure(key, given))
                except Exception as error:
                    result = Replicate.failed(key, one_line(type(error), error))
                if heard:
                    result.warnings = tuple(heard)
                    heard.clear()
                now = time.perf_counter()
                result.seconds = now - started
                results.append(result)
                if now > end:
                    break
                started = now
        return results
