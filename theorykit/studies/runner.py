"""Run a ladder's replicates on all the cores, with a progress bar."""

import pickle
import time
from collections.abc import Iterator

from joblib import Parallel, delayed

from theorykit.core import threads
from theorykit.studies.learners import Learner
from theorykit.studies.progress import progress_bar
from theorykit.studies.simulation import Experiment, Outcome

_BATCH_VALUES = 2**23  # responses in one batch, times n
_PATIENCE = 1.5  # seconds of work that justify starting processes

_Job = tuple[Learner, int, list[tuple[int, int]]]


def run(
    experiment: Experiment, learners: dict[int, Learner], replicates: int, label: str | None
) -> Iterator[Outcome]:
    """Yield every outcome, in an order that does not depend on the number of cores."""
    keys = [(truth, r) for truth in range(len(experiment.truths)) for r in range(replicates)]
    ours = [learner.ours for learner in learners.values()]
    batched = experiment.design == "grid" and all(e is not None and e.shares_work for e in ours)
    jobs = [
        (learner, n, keys[start : start + step])
        for n, learner in learners.items()
        for step in [max(_BATCH_VALUES // n, 1) if batched else 1]
        for start in range(0, len(keys), step)
    ]

    def work(job: _Job) -> list[Outcome]:
        return experiment.task(*job)()

    with progress_bar(label, len(keys) * sum(learners)) as advance, threads.serial_blas():
        if batched:  # the estimator spreads each batch over the cores
            results: Iterator[list[Outcome]] = map(work, jobs)
        elif all(e is not None for e in ours):
            results = threads.thread_map(work, jobs)
        else:
            results = _in_processes(experiment, jobs)
        for outcomes in results:
            advance(sum(outcome.n for outcome in outcomes))
            yield from outcomes


def _in_processes(experiment: Experiment, jobs: list[_Job]) -> Iterator[list[Outcome]]:
    """Run outside code, which may hold the GIL or share state, here while that is quick."""
    started, done = time.perf_counter(), 0
    while done < len(jobs) and (time.perf_counter() - started < _PATIENCE or threads.cores() == 1):
        yield experiment.task(*jobs[done])()
        done += 1
    if done == len(jobs):
        return
    try:
        pool = Parallel(threads.cores(), return_as="generator")
        for outcomes in pool(delayed(experiment.task(*job))() for job in jobs[done:]):
            yield outcomes
            done += 1
    except pickle.PicklingError:  # the estimator cannot leave this process
        yield from (experiment.task(*job)() for job in jobs[done:])
