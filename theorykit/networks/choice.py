"""Choose a network's plan by held-out error."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError, blaming_input
from theorykit.core.estimator import seeded_splitter
from theorykit.core.threads import thread_map
from theorykit.networks import plans
from theorykit.networks.data import Data
from theorykit.networks.layers import Layers, forward
from theorykit.networks.plans import Plan

#: Training rows, and held-out rows.
Split: TypeAlias = tuple[Ints, Ints]

_FEWEST_TO_VALIDATE = 10


@dataclass(frozen=True)
class Given:
    """The parts of a plan that the user has fixed. The rest are None."""

    hidden: tuple[int, ...] | None
    l1: float | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None

    def imposed_on(self, plan: Plan) -> Plan:
        """Return the plan with these parts in place of its own."""
        fixed = {name: value for name, value in vars(self).items() if value is not None}
        return replace(plan, **fixed)

    def dense_plan(self, n: int, dim: int) -> Plan:
        """Return the fully connected plan, with these parts."""
        return self.imposed_on(plans.dense_plan(n, dim, self.hidden or plans.DENSE_WIDTHS))


def folds(cv: Any, X: Floats, names: list[Any] | None, seed: int) -> list[Split]:
    """Return the splits that ``cv`` means. A splitter may use X's column ``names``."""
    if cv is None:
        return _random_folds(len(X), 5, seed)[:1]
    if np.isscalar(cv):
        count = arguments.whole("cv", cv)
        if count > len(X):
            raise InputError(f"cv={count} needs as many rows, got n_samples={len(X)}")
        return _random_folds(len(X), count, seed)
    splitter = check_cv(seeded_splitter(cv, seed))
    table = X if names is None else pd.DataFrame(X, columns=names)
    with blaming_input("cv: "):
        splits = [(np.asarray(train), np.asarray(test)) for train, test in splitter.split(table)]
    if not splits or not all(len(r) and r.max() < len(X) for pair in splits for r in pair):
        raise InputError(f"cv must give training and test rows among the {len(X)} of X")
    return splits


def _random_folds(n: int, count: int, seed: int) -> list[Split]:
    fold = np.random.default_rng(seed).permutation(n) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def choose(data: Data, given: Given, splits: list[Split], seed: int) -> Plan:
    """Return the plan with the least held-out error: first its architecture, then its penalty."""
    n, dim = data.X.shape
    first = given.dense_plan(n, dim)
    if n < _FEWEST_TO_VALIDATE or (given.hidden is not None and given.l1 is not None):
        return first
    errors: dict[Plan, float] = {}

    def trial(task: tuple[Plan, Split]) -> tuple[Layers, float]:
        plan, (train, test) = task
        layers, _ = plan.fit(data.subset(train), seed)
        held_out = data.subset(test)
        return layers, held_out.loss(forward(layers, held_out.X))

    def compare(candidates: list[Plan]) -> Layers:
        """Record each candidate's error, and return the first network that was trained."""
        tasks = [(plan, split) for plan in candidates for split in splits]
        results = list(thread_map(trial, tasks))
        for (plan, _), (_, error) in zip(tasks, results, strict=True):
            errors[plan] = errors.get(plan, 0.0) + error
        return results[0][0]

    pilot = compare([first])
    if given.hidden is None:
        sample = data.X[np.random.default_rng(seed).permutation(n)[:2048]]
        shallow = [given.imposed_on(plan) for plan in plans.shallow_plans(n, pilot, sample)]
        compare(shallow)
        if dim > 1:
            compare([plans.linked(min(shallow, key=errors.__getitem__), n)])
    if given.l1 is None:
        best = min(errors, key=errors.__getitem__)
        factors = (1 / 5, 3) if best.dense else (10,)
        compare([replace(best, l1=best.l1 * factor) for factor in factors])
    return min(errors, key=errors.__getitem__)
