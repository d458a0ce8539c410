"""Gather a study's replicates: from the store where it has fresh ones, and else by running them.

No digest sees the files or the environment that code reads. So a store is proved before it is
used: some of its replicates are run again, and must give the same numbers. Replicates that were
written together, or after such a proof, share an epoch, and stand or fall together.
"""

import math
import time
import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

from theorykit.core import threads
from theorykit.running.progress import progress_bar
from theorykit.running.results import Key, Result
from theorykit.running.tasks import Task
from theorykit.running.workers import Job, Resources, Workers

_PROOF_SHARE = 0.04  # of the stored replicates' time, that proving them may take
_PROOF_SECONDS = 1.0  # or this much, if that is more


class Source(ABC):
    """Turns keys into tasks."""

    #: Whether all its code is trusted, and whether each task spreads itself over the cores.
    trusted: bool
    spread: bool = False

    @abstractmethod
    def task(self, keys: list[Key]) -> Task:
        """Prepare one of the `batches`."""

    @abstractmethod
    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Group sorted keys into those that run together, here or on ``remote`` workers."""

    @abstractmethod
    def address(self, key: Key) -> tuple[str, str]:
        """Return a replicate's folder and name, which digest all that is known to affect it."""

    @abstractmethod
    def weight(self, key: Key) -> int:
        """Return a replicate's rough cost, for the progress bar."""

    def method(self, key: Key) -> Hashable:
        """Tell apart the methods whose stored replicates need separate proofs."""
        return None


class _Epoch(NamedTuple):
    method: Hashable
    name: str


def _read(key: Key, record: dict[str, Any]) -> tuple[str, Result]:
    return str(record["epoch"]), Result.from_record(key, record)


class Runner:
    """Runs one source's replicates, each once. Use it in a ``with`` statement.

    Attributes
    ----------
    worked
        The seconds that its tasks have taken.
    notes
        What the reader of its results should know.
    """

    def __init__(self, source: Source, resources: Resources, label: str | None) -> None:
        self.worked, self.notes = 0.0, list[str]()
        self._source, self._store, self._label = source, resources.store, label
        self._workers, self._remote = Workers(resources.executor), resources.executor is not None
        self._results: dict[Key, Result] = {}
        self._members: dict[_Epoch, list[Key]] = defaultdict(list)
        self._fresh: dict[_Epoch, bool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def run(self, keys: list[Key], deadline: float = math.inf) -> list[Result]:
        """Obtain these replicates, but start none after the deadline, on the monotonic clock.

        Returns all the results so far, in the order of their keys.
        """
        if self._store:
            self._reuse([key for key in keys if key not in self._results])
        missing = sorted(key for key in keys if key not in self._results)
        with progress_bar(self._label, sum(map(self._source.weight, missing))) as advance:
            for results in self._compute(missing, lambda: self._late(deadline)):
                for result in results:
                    self._results[result.key] = result
                    self._save(result)
                advance(sum(self._source.weight(result.key) for result in results))
                if self._remote and self._late(deadline):
                    break
        return [self._results[key] for key in sorted(self._results)]

    def _late(self, deadline: float) -> bool:
        return bool(self._results) and time.monotonic() > deadline

    def _compute(self, keys: list[Key], late: Callable[[], bool] = bool) -> Iterator[list[Result]]:
        def jobs() -> Iterator[Job]:
            for batch in self._source.batches(keys, remote=self._remote):
                if late():
                    return
                yield partial(self._source.task, batch)

        source = self._source
        for results in self._workers.run(jobs(), trusted=source.trusted, spread=source.spread):
            self.worked += sum(result.seconds for result in results)
            yield results

    def _save(self, result: Result) -> None:
        if not self._store or result.failure:  # a failure may pass, so it is not kept
            return
        method = self._source.method(result.key)
        proved = (epoch for epoch, fresh in self._fresh.items() if fresh and epoch.method == method)
        epoch = next(proved, None) or _Epoch(method, uuid.uuid4().hex[:12])
        self._fresh[epoch] = True
        self._store.put(*self._source.address(result.key), {"epoch": epoch.name, **result.record()})

    def _reuse(self, keys: list[Key]) -> None:
        """Take what the store has of these, unless some of it fails to repeat."""
        assert self._store is not None
        stored: dict[_Epoch, list[Result]] = defaultdict(list)
        for key in keys:
            found = self._store.get(*self._source.address(key), partial(_read, key))
            if found:
                stored[_Epoch(self._source.method(key), found[0])].append(found[1])

        witnesses = self._witnesses(stored)
        for results in self._compute(sorted(witnesses)):
            for again in results:
                epoch, saved = witnesses[again.key]
                self._fresh[epoch] = self._fresh.get(epoch, True) and saved.repeats(again)
        stale = 0
        for epoch, results in stored.items():
            if self._fresh[epoch]:
                self._results.update((result.key, result) for result in results)
                self._members[epoch] += [result.key for result in results]
                continue
            stale += len(results) + len(self._members[epoch])
            for key in self._members.pop(epoch):
                del self._results[key]
        if stale:
            self.notes.append(
                f"{stale} stored replicates were run again, since one of them gave a new number: "
                "something that the code reads has changed, or it draws from an unseeded generator."
            )

    def _witnesses(self, stored: dict[_Epoch, list[Result]]) -> dict[Key, tuple[_Epoch, Result]]:
        """Choose each new epoch's cheapest replicate, and one of each case while that is cheap."""
        total = sum(result.seconds for results in stored.values() for result in results)
        left = max(_PROOF_SHARE * total, _PROOF_SECONDS)
        longest = max(_PROOF_SHARE * total / threads.cores(), _PROOF_SECONDS)
        candidates = {
            (epoch, result.key[0]): result
            for epoch, results in stored.items()
            if self._fresh.get(epoch, True)
            for result in sorted(results, key=lambda result: -result.seconds)
        }
        chosen: dict[Key, tuple[_Epoch, Result]] = {}
        covered = set(self._fresh)
        for (epoch, _), result in sorted(candidates.items(), key=lambda item: item[1].seconds):
            affordable = not self._source.trusted and result.seconds <= min(left, longest)
            if epoch not in covered or affordable:
                chosen[result.key] = epoch, result
                covered.add(epoch)
                left -= result.seconds
        return chosen
