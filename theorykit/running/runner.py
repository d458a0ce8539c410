"""Turn a source's tasks into a tidy table: from the store where it can, and else by running."""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import Any

from theorykit.core.files import File
from theorykit.core.threads import Shared
from theorykit.evidence.check import Check
from theorykit.evidence.replicates import Key, Replicate, Replicates
from theorykit.running.progress import progress_bar
from theorykit.running.reuse import Reuse
from theorykit.running.source import Source
from theorykit.running.workers import Job, Resources, Workers, using

_MANY = 20_000  # replicates, from which collecting garbage takes a noticeable time


@contextmanager
def _fewer_full_collections() -> Iterator[None]:
    """Keep the collector from walking all memory again and again as results pile up.

    That took a quarter of the time of quick replicates. Young garbage is collected as usual.
    """
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 30 * old)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)


_patient_collector = Shared(_fewer_full_collections)


class Runner:
    """Runs one source's replicates, each once. `running` makes one.

    Attributes
    ----------
    worked
        The seconds that its tasks have taken.
    """

    def __init__(self, source: Source, resources: Resources, label: str | None) -> None:
        self.worked = 0.0
        self._source = source
        self._label = label
        self._store = resources.store
        self._reuse = Reuse(source, resources.store) if resources.store else None
        self._workers = Workers(resources.executor)
        self._remote = resources.executor is not None
        self._done: dict[Key, Replicate] = {}

    def run(self, keys: list[Key] | None = None, *, deadline: float = math.inf) -> Replicates:
        """Obtain these replicates, by default the planned ones; and return all those so far.

        None is started after the ``deadline``, on the monotonic clock.
        """
        keys = self._source.planned() if keys is None else keys
        with _patient_collector.held() if len(keys) >= _MANY else nullcontext():
            return self._run(keys, deadline)

    def _run(self, keys: list[Key], deadline: float) -> Replicates:
        source = self._source
        if self._reuse:
            recall = self._reuse.recall(self._missing(keys), self._run_again)
            for key in recall.withdrawn:
                del self._done[key]
            self._done.update((replicate.key, replicate) for replicate in recall.proved)

        missing = self._missing(keys)
        with progress_bar(self._label, total=sum(map(source.weight, missing))) as advance:
            while missing and not self._past(deadline):
                for batch in self._compute(missing, deadline):
                    results = {replicate.key: replicate for replicate in batch}
                    self._done.update(results)
                    if self._reuse:
                        self._reuse.save(batch)
                    advance(sum(map(source.weight, results)))
                    if self._remote and self._past(deadline):
                        break
                missing = self._missing(missing)

        rows = [self._done[key] for key in sorted(self._done)]
        return Replicates(rows, source.key_names, source.value_names, notes=self._notes())

    def keep(self, check: Check) -> Check:
        """Save the finished check in the store, if there is one, and return it."""
        if self._store:
            self._store.keep(check)
        return check

    def close(self) -> None:
        """End any processes that it started."""
        self._workers.close()
        if self._reuse:
            self._reuse.close()

    def _missing(self, keys: list[Key]) -> list[Key]:
        return sorted([key for key in keys if key not in self._done])

    def _past(self, deadline: float) -> bool:
        """Say whether it is too late to start more. There is always time for one batch."""
        return bool(self._done) and time.monotonic() > deadline

    def _compute(self, keys: list[Key], deadline: float) -> Iterator[list[Replicate]]:
        def jobs() -> Iterator[Job]:
            for batch in self._source.batches(keys, remote=self._remote):
                if self._past(deadline):
                    return
                yield partial(self._source.task, batch)

        for batch in self._workers.run(jobs(), self._source.placement):
            self.worked += sum([replicate.seconds for replicate in batch])
            self._source.notice(batch)
            yield batch

    def _run_again(self, keys: list[Key]) -> Iterator[Replicate]:
        left = set(keys)
        while left:
            for batch in self._compute(sorted(left), deadline=math.inf):
                left.difference_update(replicate.key for replicate in batch)
                yield from batch

    def _notes(self) -> tuple[str, ...]:
        if self._reuse and self._store:
            return (*self._reuse.notes, *self._store.troubles)
        return ()


@contextmanager
def running(
    source: Source,
    *,
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    label: str | None = None,
) -> Iterator[Runner]:
    """Yield a runner for the source. ``label`` is that of a progress bar, if one is wanted.

    The other options are as in `check_rate`; None keeps what an enclosing study has put in force.
    """
    with (
        using(store=store, executor=executor, n_jobs=n_jobs) as resources,
        closing(Runner(source, resources, label)) as runner,
    ):
        yield runner
