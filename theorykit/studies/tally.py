"""Summarise a ladder's outcomes, rung by rung."""

import itertools
import math
import numbers
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from theorykit.evidence.screening import Rows
from theorykit.studies.simulation import Outcome


class Tally:
    """The risks, tuning, failures and repairs of a run."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self._outcomes = outcomes
        self._bias: dict[int, list[float]] = defaultdict(list)
        for (n, _), cell in itertools.groupby(outcomes, lambda outcome: outcome[:2]):
            errors = np.array([outcome.errors for outcome in cell if outcome.errors is not None])
            if (count := len(errors)) > 1:  # products of distinct replicates' errors are unbiased
                products = np.mean(errors.sum(axis=0) ** 2) - count * np.mean(errors**2)
                self._bias[n].append(products / (count * (count - 1)))
        self.samples = pd.DataFrame(
            [outcome[:4] for outcome in outcomes], columns=["n", "truth", "replicate", "risk"]
        )
        self.failures = [outcome for outcome in outcomes if outcome.failure]

    def rows(self) -> Rows:
        """Gather the risks of the replicates that did not fail."""
        good = self.samples.dropna()
        return Rows(*(good[name].to_numpy() for name in ("n", "risk", "truth")))

    def extend(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add failures, squared bias, variance and typical tuning to a table of rungs."""
        sizes = self.samples[["n"]].drop_duplicates()
        table = sizes.merge(table.astype({"n": int}), how="left", on="n")
        table["replicates"] = table["replicates"].fillna(0).astype(int)
        failed = Counter(outcome.n for outcome in self.failures)
        table.insert(2, "failed", [failed[n] for n in table["n"]])
        if self._bias:
            bias = [np.mean(self._bias[n]) if n in self._bias else math.nan for n in table["n"]]
            table["squared_bias"] = np.array(bias).clip(0, table["risk"].to_numpy())
            table["variance"] = table["risk"] - table["squared_bias"]
        tuning: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for outcome in self._outcomes:
            for name, value in (outcome.diagnostics or {}).items():
                if name not in ("note", "mixed") and value is not None:
                    tuning[str(name)][outcome.n].append(value)
        for name, values in tuning.items():
            column = f"fitted_{name}" if name in table else name
            table[column] = _typical([values[n] for n in table["n"]])
        return table

    def unmixed(self) -> float:
        """Return the largest share, over the sizes, of replicates whose chains did not mix."""
        stuck = [not (outcome.diagnostics or {}).get("mixed", True) for outcome in self._outcomes]
        return float(pd.Series(stuck).groupby(self.samples["n"]).mean().max())

    def notes(self) -> list[str]:
        """Count the failures and the estimator's own notes, by message."""
        events: dict[str, Counter[int]] = defaultdict(Counter)
        for outcome in self._outcomes:
            if outcome.failure:
                events[f"failed and were left out: {outcome.failure}"][outcome.n] += 1
            elif note := (outcome.diagnostics or {}).get("note"):
                events[f"report that {note}"][outcome.n] += 1
        notes = [
            f"{counts.total()} of {len(self._outcomes)} replicates "
            f"(at n = {', '.join(map(str, counts))}) {what.rstrip('.')}."
            for what, counts in events.items()
        ]
        return notes if len(notes) <= 12 else [*notes[:11], f"{len(notes) - 11} more messages."]


def _typical(rungs: list[list[Any]]) -> list[Any]:
    """Return each rung's median, or for words the commonest with its share."""
    if all(isinstance(value, numbers.Real) for values in rungs for value in values):
        return [
            float(np.median(np.array(values, float))) if values else math.nan for values in rungs
        ]
    commonest = [Counter(map(str, values or [""])).most_common(1)[0] for values in rungs]
    return [
        f"{word} ({count}/{len(values)})" if count < len(values) else word
        for (word, count), values in zip(commonest, rungs, strict=True)
    ]
