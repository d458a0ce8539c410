"""Run an experiment for a scaling check: as planned, or until the claim is decided."""

import math
import time

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.check import Verdict
from theorykit.evidence.replicates import Replicates
from theorykit.evidence.scaling import Obstacle, Scaling
from theorykit.evidence.sequential import Stop
from theorykit.running.budget import allocate
from theorykit.running.runner import Runner
from theorykit.studies.experiment import Experiment
from theorykit.studies.scaling_claim import ScalingClaim, Weighed

REPLICATES = 50
FIRST_LOOK = 16

_GROWTH = 3  # each look spends this many times all before it, since looks cost confidence
_MOST_ROWS = 1_000_000
_PRECISE = 0.002  # a standard error of a log mean, below which replicates tell no more


class ScalingRuns:
    """One experiment's replicates, and what they say of one claim."""

    def __init__(self, runner: Runner, experiment: Experiment, claim: ScalingClaim) -> None:
        self._runner = runner
        self._experiment = experiment
        self._claim = claim
        self._started = time.monotonic()

    def run(self, *, budget: float | None) -> tuple[Weighed, Stop | None]:
        """Run the planned replicates; and within a ``budget``, more until all is decided."""
        deadline = math.inf if budget is None else self._started + budget
        planned = self._experiment.replicates
        count = len(self._experiment.cases)
        # A slip in the experiment should show before much is spent on it.
        self._claim.read(self._experiment.frame(self._more(np.full(count, 1), math.inf)))
        done = self._more(np.full(count, min(planned, 2)), deadline)
        if self._experiment.takes_rng or _differ(done):
            done = self._more(np.full(count, planned), deadline)
        if budget is None:
            return self._claim.weigh(self._experiment.frame(done)), None

        looks = 1
        while True:
            weighed = self._claim.weigh(self._experiment.frame(done), look=looks)
            counts = self._next_counts(done, weighed, left=deadline - time.monotonic())
            if counts is None:
                spent = time.monotonic() - self._started
                return weighed, Stop(looks=looks, spent=spent, budget=budget, refused={})
            done = self._more(counts, deadline)
            looks += 1

    def _more(self, counts: Ints, deadline: float) -> Replicates:
        return self._runner.run(self._experiment.keys(counts.tolist()), deadline=deadline)

    def _next_counts(self, done: Replicates, weighed: Weighed, *, left: float) -> Ints | None:
        """Share more replicates among the cases; or None, if they would not help or not fit."""
        hopeless = weighed.observations.first_failure or not weighed.cases.curve.noisy
        if left <= 0 or hopeless or len(done.rows) >= _MOST_ROWS:
            return None
        used = weighed.scaling.sifting.used
        noise = np.ones(len(used))  # a case of rare events needs more of them
        noise[used] = weighed.cases.curve[used].moderated()[1]
        standing = [rival for rival in weighed.rivals if not weighed.scaling.against(rival)]
        weights = [_weights(scaling) for scaling in (weighed.scaling, *standing)]
        if not np.any(weights) or noise.max() < _PRECISE**2:
            return None

        # The rows of the table are those of the runner, and a row's first key is its listed case.
        rows = pd.DataFrame(
            {
                "listed": [row.key[0] for row in done.rows],
                "gathered": weighed.cases.case_of_row,
                "seconds": [row.seconds for row in done.rows],
            }
        ).groupby("listed")
        r = rows.size().to_numpy()
        gathered = rows["gathered"].first().to_numpy()
        seconds = rows["seconds"].mean().to_numpy() + 1e-5
        # Replicates overlap, and have overheads; but stored ones say nothing of that.
        spent = time.monotonic() - self._started
        seconds *= min(spent / (r @ seconds), 2) if self._runner.worked else 1
        return allocate(
            r,
            weights=np.linalg.norm(weights, axis=0)[gathered],
            noise=noise[gathered],
            seconds=seconds,
            spend=min(_GROWTH * float(r @ seconds), left),
        )


def _differ(done: Replicates) -> bool:
    """Say whether two replicates of any case gave different values."""
    return any(rows[0].values != rows[-1].values for rows in done.by("case").values())


def _weights(scaling: Scaling) -> Floats:
    """Return each case's weight in the slopes that more replicates could decide."""
    variables = scaling.law.variables
    design = np.column_stack([*(v.x for v in variables), np.ones(len(variables[0].x))])
    slopes = np.linalg.pinv(design)[:-1]
    if scaling.verdict != Verdict.INCONCLUSIVE:
        return np.zeros(len(design))
    curable = (Obstacle.IMPRECISE, Obstacle.UNSETTLED)
    wanted = [finding.obstacle in curable for finding in scaling.findings]
    if scaling.sifting.fault or scaling.sifting.reservation or not scaling.sifting.used.all():
        wanted = [True] * len(variables)
    return np.asarray(np.linalg.norm(slopes[wanted], axis=0))
