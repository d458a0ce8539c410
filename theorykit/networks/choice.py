"""Choose a network's plan by held-out error."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError, blaming_input
from theorykit.core.estimator import seeded_splitter
from theorykit.core.threads import thread_map
from theorykit.networks import plans
from theorykit.networks.data import Data
from theorykit.networks.layers import Layers, forward
from theorykit.networks.plans import Plan

_FEWEST_TO_VALIDATE = 10


def folds(cv: Any, X: Floats, names: list[Any] | None, seed: int) -> list[tuple[Ints, Ints]]:
    """Return the training and held-out rows that ``cv`` means. It may use X's column ``names``."""
    if not (cv is None or np.isscalar(cv)):
        splitter = check_cv(seeded_splitter(cv, seed))
        table = X if names is None else pd.DataFrame(X, columns=names)
        with blaming_input("cv: "):
            splits = [
                (np.asarray(train), np.asarray(test)) for train, test in splitter.split(table)
            ]
        if not splits or not all(len(r) and r.max() < len(X) for pair in splits for r in pair):
            raise InputError(f"cv must give training and test rows among the {len(X)} of X")
        return splits
    if (count := int(cv or 1)) > len(X):  # type: ignore[arg-type]
        raise InputError(f"cv={count} needs as many rows, got n_samples={len(X)}")
    fold = np.random.default_rng(seed).permutation(len(X)) % (count if cv else 5)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def first_plan(n: int, dim: int, hidden: Sequence[int] | None, given: dict[str, Any]) -> Plan:
    """Return the dense plan, with whatever was given."""
    widths = () if hidden is None else (tuple(map(int, hidden)),)
    return replace(plans.dense_plan(n, dim, *widths), **given)


def choose(
    data: Data, hidden: Sequence[int] | None, given: dict[str, Any],
    splits: list[tuple[Ints, Ints]], seed: int,
) -> Plan:  # fmt: skip
    """Return the plan with the least held-out error."""
    n, dim = data.X.shape
    first = first_plan(n, dim, hidden, given)
    if n < _FEWEST_TO_VALIDATE or (hidden is not None and "l1" in given):
        return first
    errors: dict[Plan, float] = {}

    def trial(task: tuple[Plan, tuple[Ints, Ints]]) -> tuple[Layers, float]:
        plan, (train, test) = task
        layers, held_out = plan.fit(data.subset(train), seed)[0], data.subset(test)
        return layers, held_out.loss(forward(layers, held_out.X))

    def compare(candidates: list[Plan]) -> Layers:
        tasks = [(plan, split) for plan in candidates for split in splits]
        results = list(thread_map(trial, tasks))
        for (plan, _), (_, error) in zip(tasks, results, strict=True):
            errors[plan] = errors.get(plan, 0.0) + error
        return results[0][0]

    pilot = compare([first])
    if hidden is None:
        sample = data.X[np.random.default_rng(seed).permutation(n)[:2048]]
        shallow = [replace(plan, **given) for plan in plans.shallow_plans(n, pilot, sample)]
        compare(shallow)
        if dim > 1:
            compare([plans.linked(min(shallow, key=errors.__getitem__), n)])
    if "l1" not in given:
        best = min(errors, key=errors.__getitem__)
        compare([replace(best, l1=best.l1 * k) for k in ((1 / 5, 3) if best.dense else (10,))])
    return min(errors, key=errors.__getitem__)
