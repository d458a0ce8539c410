"""Summarise a rate check's replicates, size by size."""

import itertools
import math
import numbers
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from theorykit.evidence.screening import Rows
from theorykit.running.results import Key, Result, counted_notes


class Tally:
    """The risks, tuning, failures and repairs of a run.

    Attributes
    ----------
    samples
        A row a replicate. The risk of a failed one is NaN, or infinite if its predictions were.
    """

    def __init__(self, results: list[Result]) -> None:
        self.results = results
        self.failures = [result for result in results if result.failure]
        self.samples = pd.DataFrame(
            [(*result.key, result.values.get("risk", math.nan)) for result in results],
            columns=["n", "truth", "replicate", "risk"],
        )

    def rows(self, *, failures_at_worst: bool = False) -> Rows:
        """Return the finite risks; and on request each failure, as the worst risk of its size."""
        risks = self.samples["risk"].replace(math.inf, math.nan)
        if failures_at_worst:
            risks = risks.fillna(risks.groupby(self.samples["n"]).transform("max"))
        good = self.samples.assign(risk=risks).dropna()
        return Rows(good["n"].to_numpy(float), good["risk"].to_numpy(), good["truth"].to_numpy())

    def extend(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add failures, squared bias, variance and typical tuning to a table of sizes."""
        finite = np.isfinite(self.samples["risk"])
        counts = finite.groupby([self.samples["n"], self.samples["truth"]]).sum().groupby("n")
        table = pd.DataFrame({"n": list(counts.groups)}).merge(
            table.astype({"n": int}), how="left", on="n"
        )
        table["replicates"] = counts.min().to_numpy(int)  # of each truth
        failed = Counter(result.key[0] for result in self.failures)
        table.insert(2, "failed", [failed[n] for n in table["n"]])
        if self.samples["truth"].nunique() > 1:
            table.insert(2, "truths", counts.size().to_numpy(int))
        biases = self._squared_biases()
        if biases:
            bias = [np.mean(biases[n]) if n in biases else math.nan for n in table["n"]]
            table["squared_bias"] = np.array(bias).clip(0, table["risk"].to_numpy())
            table["variance"] = table["risk"] - table["squared_bias"]
        tuning: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for result in self.results:
            for name, value in result.details.items():
                if name not in ("note", "mixed") and value is not None:
                    tuning[name][result.key[0]].append(value)
        for name, values in tuning.items():
            column = f"fitted_{name}" if name in table else name
            table[column] = _typical([values[n] for n in table["n"]])
        return table

    def _squared_biases(self) -> dict[int, list[float]]:
        """Estimate each truth's, by size: products of distinct replicates' errors are unbiased."""
        biases = defaultdict(list)
        for (n, _), cell in itertools.groupby(self.results, lambda result: result.key[:2]):
            errors = np.array([result.array for result in cell if result.array is not None])
            count = len(errors)
            if count > 1:
                products = np.mean(errors.sum(axis=0) ** 2) - count * np.mean(errors**2)
                biases[n].append(products / (count * (count - 1)))
        return biases

    def unmixed(self) -> float:
        """Return the largest share, over the sizes, of replicates whose chains did not mix."""
        stuck = [not result.details.get("mixed", True) for result in self.results]
        return float(pd.Series(stuck).groupby(self.samples["n"]).mean().max())

    def notes(self) -> list[str]:
        """Count the failures, the warnings and the estimator's own notes, by message."""
        return counted_notes(self.results, sizes_of)


def sizes_of(keys: Iterable[Key]) -> str:
    """Name the sizes of some replicates."""
    return f"at n = {', '.join(dict.fromkeys(str(key[0]) for key in keys))}"


def _typical(sizes: list[list[Any]]) -> list[Any]:
    """Return each size's median, or for words the commonest with its share."""
    if all(isinstance(value, numbers.Real) for values in sizes for value in values):
        return [
            float(np.median(np.array(values, float))) if values else math.nan for values in sizes
        ]
    commonest = [Counter(map(str, values or [""])).most_common(1)[0] for values in sizes]
    return [
        f"{word} ({count}/{len(values)})" if count < len(values) else word
        for (word, count), values in zip(commonest, sizes, strict=True)
    ]
