"""Take replicates from a store, once it has proved that they are still right.

No digest sees the files or the environment that code reads. So some stored replicates, the
witnesses, are run again and must give the same numbers. Replicates that were written together, or
after such a proof, share an epoch, and stand or fall together.
"""

import heapq
import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from theorykit.core import threads
from theorykit.evidence.replicates import Key, Replicate
from theorykit.running.fingerprint import fingerprint
from theorykit.running.shelf import Shelf
from theorykit.running.source import Source
from theorykit.running.store import Store
from theorykit.running.workers import Placement

_PROOF_SHARE = 0.04  # of the stored replicates' time, that proving them may take
_PROOF_SECONDS = 1.0  # or this much, if that is more
_COARSE_WITNESSES = 32  # of a case whose values are whole numbers, which often repeat by chance

# Maps an object's digest after a run to the one before: filling its own cache is no change.
_SAME_AS: dict[str, str] = {}


class _Epoch(NamedTuple):
    method: Hashable
    name: str


class Recall(NamedTuple):
    """The replicates that a store has proved; and the keys, given before, that it takes back."""

    proved: list[Replicate]
    withdrawn: list[Key]


class Reuse:
    """One source's use of a store. Close it when the source has finished running.

    Attributes
    ----------
    notes
        Which stored replicates had to be run again.
    """

    def __init__(self, source: Source, store: Store) -> None:
        self.notes: list[str] = []
        self._source = source
        self._store = store
        self._digests: dict[int, tuple[Any, str]] = {}  # by id, which holding the object keeps
        self._shelves: dict[tuple[int, int], Shelf] = {}  # by the ids of a method and its data
        self._recalled: dict[_Epoch, list[Key]] = defaultdict(list)
        self._fresh: dict[_Epoch, bool] = {}

    def close(self) -> None:
        """Remember what running has done to the objects, so that a second run knows them."""
        for subject, digest in self._digests.values():
            _SAME_AS[fingerprint(subject)] = digest

    def save(self, replicates: list[Replicate]) -> None:
        """Store the finished replicates. A failure may pass, so it is not kept."""
        batches: dict[tuple[Shelf, Hashable], dict[str, Replicate]] = defaultdict(dict)
        for replicate in replicates:
            if replicate.finished:
                shelf, name = self._place(replicate.key)
                batches[shelf, self._source.method(replicate.key)][name] = replicate
        for (shelf, method), batch in batches.items():
            with self._store.saving():
                shelf.add(batch, epoch=self._open_epoch(method).name)

    def _open_epoch(self, method: Hashable) -> _Epoch:
        """Return the epoch of a method's new replicates: one that was proved, or else a new one."""
        proved = (epoch for epoch, fresh in self._fresh.items() if fresh and epoch.method == method)
        epoch = next(proved, None) or _Epoch(method, uuid.uuid4().hex[:12])
        self._fresh[epoch] = True
        return epoch

    def recall(self, keys: list[Key], run: Callable[[list[Key]], Iterable[Replicate]]) -> Recall:
        """Return what the store has of these replicates, having ``run`` some of them again."""
        stored: dict[_Epoch, list[Replicate]] = defaultdict(list)
        for key in keys:
            shelf, name = self._place(key)
            found = shelf.take(name, key)
            if found:
                stored[_Epoch(self._source.method(key), found.epoch)].append(found.replicate)

        witnesses = self._witnesses(stored)
        for again in run(sorted(witnesses)):
            epoch, saved = witnesses[again.key]
            self._fresh[epoch] = self._fresh.get(epoch, True) and saved.repeats(again)

        recall = Recall(proved=[], withdrawn=[])
        stale = 0
        for epoch, replicates in stored.items():
            if self._fresh[epoch]:
                recall.proved.extend(replicates)
                self._recalled[epoch] += [replicate.key for replicate in replicates]
            else:
                earlier = self._recalled.pop(epoch, [])
                recall.withdrawn.extend(earlier)
                stale += len(replicates) + len(earlier)
        if stale:
            self.notes.append(
                f"{stale} stored replicates were run again, since one of them gave a new number: "
                "something that the code reads has changed, or it draws from an unseeded generator."
            )
        return recall

    def _place(self, key: Key) -> tuple[Shelf, str]:
        method, data, name = self._source.address(key)
        ids = id(method), id(data)
        if ids not in self._shelves:
            folder = f"{self._digest(method)[:16]}-{self._digest(data)[:16]}"
            self._shelves[ids] = self._store.shelf(folder)
        return self._shelves[ids], name

    def _digest(self, subject: Any) -> str:
        """Digest an object as it was when first seen, which is before it has run."""
        if id(subject) not in self._digests:
            digest = fingerprint(subject)
            self._digests[id(subject)] = subject, _SAME_AS.get(digest, digest)
        return self._digests[id(subject)][1]

    def _witnesses(
        self, stored: dict[_Epoch, list[Replicate]]
    ) -> dict[Key, tuple[_Epoch, Replicate]]:
        """Choose each new epoch's cheapest replicate, and one of each case while that is cheap."""
        total = sum(row.seconds for replicates in stored.values() for row in replicates)
        left = max(_PROOF_SHARE * total, _PROOF_SECONDS)
        longest = max(_PROOF_SHARE * total / threads.cores(), _PROOF_SECONDS)
        trusted = self._source.placement != Placement.PROCESSES

        cases: dict[tuple[_Epoch, int], list[Replicate]] = defaultdict(list)
        for epoch, replicates in stored.items():
            if self._fresh.get(epoch, True):
                for replicate in replicates:
                    cases[epoch, replicate.key[0]].append(replicate)
        candidates = [
            (rank, epoch, replicate)
            for (epoch, _), replicates in cases.items()
            for rank, replicate in enumerate(_cheapest(replicates))
        ]

        chosen: dict[Key, tuple[_Epoch, Replicate]] = {}
        covered = set(self._fresh)
        for _, epoch, replicate in sorted(candidates, key=lambda item: (item[0], item[2].seconds)):
            affordable = not trusted and replicate.seconds <= min(left, longest)
            if epoch not in covered or affordable:
                chosen[replicate.key] = epoch, replicate
                covered.add(epoch)
                left -= replicate.seconds
        return chosen


def _cheapest(replicates: list[Replicate]) -> list[Replicate]:
    """Return the replicates of a case that would prove it: one, unless its values are coarse."""
    cheap = heapq.nsmallest(_COARSE_WITNESSES, replicates, key=lambda row: row.seconds)
    telling = (math.isfinite(x) and not x.is_integer() for x in cheap[0].values.values())
    return cheap[:1] if any(telling) else cheap
