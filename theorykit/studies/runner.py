"""Gather a ladder's replicates: from the store where it has them, and otherwise by running them."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from theorykit.running.progress import progress_bar
from theorykit.running.workers import Job, Resources, dispatch
from theorykit.studies.learners import Learner
from theorykit.studies.simulation import Experiment, Outcome, Stream

_BATCH_VALUES = 2**23  # responses in one batch, times n
_PROBES = 512  # points at which a truth is compared with the stored one


class Runner:
    """Runs one experiment's replicates, each at most once. ``key`` names objects in the store."""

    def __init__(
        self, experiment: Experiment, resources: Resources, key: Callable[..., str] | None,
        label: str | None,
    ) -> None:  # fmt: skip
        self.experiment, (self.store, self.executor), self.label = experiment, resources, label
        self.outcomes: dict[tuple[int, int, int], Outcome] = {}
        self.worked = 0.0  # seconds of fitting, in this run
        self._key, self._folders = key, dict[tuple[int, int], str]()
        if key:
            X = experiment.in_box(
                experiment.generator(Stream.DESIGN).random((_PROBES, len(experiment.box)))
            )
            self._truths = [
                key(j, experiment.settings, experiment.truth_at(X, j), _identity(f))
                for j, f in enumerate(experiment.truths)
            ]

    def _name_folders(self, learners: dict[int, Learner]) -> None:
        for n, learner in learners.items():
            if self._key and (n, 0) not in self._folders:
                name = self._key(learner.subject)
                self._folders |= {
                    (n, j): f"{name[:16]}-{t[:16]}" for j, t in enumerate(self._truths)
                }

    def _missing(self, n: int, replicates: int) -> Iterator[tuple[int, int]]:
        for truth, r in itertools.product(range(len(self.experiment.truths)), range(replicates)):
            if (n, truth, r) in self.outcomes:
                continue
            if self.store and (
                saved := self.store.get(self._folders[n, truth], f"{n}-{r}", Outcome.from_record)
            ):
                self.outcomes[n, truth, r] = saved
            else:
                yield truth, r

    def run(
        self, learners: dict[int, Learner], counts: dict[int, int], deadline: float = math.inf
    ) -> list[Outcome]:
        """Bring each size up to its count of replicates, but start none after the deadline.

        Returns all the outcomes so far, in an order that depends on nothing else.
        """
        self._name_folders(learners)
        missing = {n: list(self._missing(n, count)) for n, count in counts.items()}
        ours = [learner.ours for learner in learners.values()]
        batched = self.experiment.design == "grid" and all(e and e.shares_work for e in ours)

        def jobs() -> Iterator[Job[list[Outcome]]]:
            for n, keys in missing.items():
                step = max(_BATCH_VALUES // n, 1) if batched else 1
                step = min(step, counts[n]) if self.executor else step  # a truth to each worker
                for start in range(0, len(keys), step):
                    if time.monotonic() > deadline and self.outcomes:
                        return
                    yield partial(
                        self.experiment.task, learners[n], n, keys[start : start + step], batched
                    )

        with progress_bar(self.label, sum(n * len(keys) for n, keys in missing.items())) as advance:
            for outcomes in dispatch(jobs(), self.executor, all(ours), batched):
                for outcome in outcomes:
                    n, truth, r = outcome[:3]
                    self.outcomes[n, truth, r] = outcome
                    if self.store and not outcome.failure:  # a failure may pass, so it is not kept
                        self.store.put(self._folders[n, truth], f"{n}-{r}", outcome.record())
                self.worked += sum(outcome.seconds for outcome in outcomes)
                advance(sum(outcome.n for outcome in outcomes))
                if time.monotonic() > deadline and self.executor:
                    break
        return [self.outcomes[key] for key in sorted(self.outcomes)]


def _identity(truth: Any) -> Any:
    """Our own truths are their recipes, which unlike their tables are short and never cached."""
    return truth if getattr(truth, "recipe", "f") == "f" else truth.recipe
