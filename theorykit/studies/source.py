"""A rate check's replicates, as tasks for the runner. A key is (n, truth, replicate)."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from theorykit.running.results import Key
from theorykit.running.runner import Source
from theorykit.running.tasks import Task
from theorykit.studies.learners import Learner
from theorykit.studies.plan import Plan
from theorykit.studies.simulation import Experiment, Stream

_BATCH_VALUES = 2**23  # responses in one batch, times n
_PROBES = 512  # points at which a truth is compared with the stored one


class RateSource(Source):
    """One experiment and one plan. ``digest`` names objects in the store, if there is one."""

    def __init__(self, experiment: Experiment, plan: Plan, digest: Callable[..., str] | None):
        self._experiment, self._plan, self._digest = experiment, plan, digest
        self._learners, self._digests = dict[int, Learner](), dict[int, str]()
        self.trusted, self.spread = True, experiment.design == "grid"
        if digest:
            unit = experiment.generator(Stream.DESIGN).random((_PROBES, len(experiment.box)))
            X = experiment.in_box(unit)
            self._truths = [
                digest(j, experiment.settings, experiment.truth_at(X, j), _identity(truth))
                for j, truth in enumerate(experiment.truths)
            ]

    def keys(self, counts: dict[int, int]) -> list[Key]:
        """List so many replicates of each truth, by size; the sizes may go beyond the plan's."""
        for n in counts:
            if n not in self._learners:
                self._add(n, self._plan.learners.get(n) or self._plan.learner(n))
        truths = range(len(self._experiment.truths))
        return [(n, j, r) for n, count in counts.items() for j in truths for r in range(count)]

    def _add(self, n: int, learner: Learner) -> None:
        self._learners[n] = learner
        self.trusted &= learner.code.trusted
        self.spread &= self.trusted and bool(learner.ours and learner.ours.shares_work)
        if self._digest:
            self._digests[n] = self._digest(learner.subject)

    def task(self, keys: list[Key]) -> Task:
        """See `Source.task`."""
        return self._experiment.task(self._learners[keys[0][0]], keys, batched=self.spread)

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Group the replicates of a size if they share work; but give each worker one truth."""
        for _, group in itertools.groupby(keys, lambda key: key[:2] if remote else key[:1]):
            together = list(group)
            step = max(_BATCH_VALUES // together[0][0], 1) if self.spread else 1
            for start in range(0, len(together), step):
                yield together[start : start + step]

    def address(self, key: Key) -> tuple[str, str]:
        """See `Source.address`."""
        n, truth, replicate = key
        return f"{self._digests[n][:16]}-{self._truths[truth][:16]}", f"{n}-{replicate}"

    def weight(self, key: Key) -> int:
        """See `Source.weight`."""
        return key[0]


def _identity(truth: Any) -> Any:
    """Our own truths are their recipes, which unlike their tables are short and never cached."""
    return truth if getattr(truth, "recipe", "f") == "f" else truth.recipe
