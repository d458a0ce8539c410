"""What a rate check shows beyond its slope: failures, bias and variance, tuning, and caveats."""

import math
import numbers
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from theorykit.evidence import slope_report
from theorykit.evidence.band import Band
from theorykit.evidence.check import Verdict
from theorykit.evidence.figure import Trace
from theorykit.evidence.judgement import Assessment
from theorykit.evidence.replicates import Replicates
from theorykit.evidence.sequential import Cost


def table(assessment: Assessment, replicates: Replicates) -> pd.DataFrame:
    """Tabulate each size's risk, failures, squared bias, variance and typical tuning."""
    samples = replicates.table
    by_size = {n: rows for (n,), rows in replicates.by("n").items()}
    slopes = slope_report.table(assessment).astype({"n": int})
    result = pd.DataFrame({"n": list(by_size)}).merge(slopes, how="left", on="n")

    finite = np.isfinite(samples["risk"])
    counts = finite.groupby([samples["n"], samples["truth"]]).sum().groupby("n")
    result["replicates"] = counts.min().to_numpy(int)  # of each truth
    result.insert(2, "failed", [sum(not row.finished for row in rows) for rows in by_size.values()])
    if samples["truth"].nunique() > 1:
        result.insert(2, "truths", counts.size().to_numpy(int))

    biases = _squared_biases(replicates)
    if biases:
        bias = [np.mean(biases[n]) if n in biases else math.nan for n in by_size]
        result["squared_bias"] = np.array(bias).clip(0, result["risk"].to_numpy())
        result["variance"] = result["risk"] - result["squared_bias"]

    for name, values in _tuning(replicates).items():
        column = f"fitted_{name}" if name in result else name
        result[column] = _typical([values[n] for n in by_size])
    return result


def _squared_biases(replicates: Replicates) -> dict[int, list[float]]:
    """Estimate each truth's, by size: products of distinct replicates' errors are unbiased."""
    biases = defaultdict(list)
    for (n, _), rows in replicates.by("n", "truth").items():
        errors = np.array([row.array for row in rows if row.array is not None])
        count = len(errors)
        if count > 1:
            products = np.mean(errors.sum(axis=0) ** 2) - count * np.mean(errors**2)
            biases[n].append(products / (count * (count - 1)))
    return biases


def _tuning(replicates: Replicates) -> dict[str, dict[int, list[Any]]]:
    """Gather the values of each tuning parameter, by size."""
    tuning: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for row in replicates.rows:
        for name, value in row.details.items():
            if value is not None:
                tuning[name][row.key[0]].append(value)
    return tuning


def _typical(by_size: list[list[Any]]) -> list[Any]:
    """Return each size's median; or for words the commonest, with its share."""
    if all(isinstance(value, numbers.Real) for values in by_size for value in values):
        return list(map(_median, by_size))
    return list(map(_commonest, by_size))


def _median(values: list[float]) -> float:
    return float(np.median(np.array(values, float))) if values else math.nan


def _commonest(values: list[Any]) -> str:
    if not values:
        return ""
    word, count = Counter(map(str, values)).most_common(1)[0]
    return word if count == len(values) else f"{word} ({count}/{len(values)})"


def bias_and_variance(table: pd.DataFrame) -> tuple[Trace, ...]:
    """Draw the two parts of the risk, if the table has them."""
    if "squared_bias" not in table:
        return ()
    bias = table[table["squared_bias"] > 0]
    variance = table[table["variance"] > 0]
    return (
        Trace("line", "other", "squared bias", bias["n"], bias["squared_bias"]),
        Trace("line", "muted", "variance", variance["n"], variance["variance"]),
    )


def setup(assessment: Assessment, *, r_star: int | None, power: int | None) -> dict[str, str]:
    """Describe the sizes and the test."""
    test = slope_report.method_used(assessment)
    if r_star is not None and power is not None:
        test += f", which admits {_in_words(*_admitted(assessment.band, r_star, power))}"
    return {"Sizes": slope_report.sizes_tried(assessment), "Test": test}


def reason(
    assessment: Assessment,
    table: pd.DataFrame,
    *,
    power: int | None,
    from_theory: bool,
    r_star: int | None,
    tuning: str | None,
    cost: Cost | None,
) -> str:
    """Give the reason for the verdict on the slope, with its caveats."""
    sentences = [_judged(assessment, power=power, from_theory=from_theory)]
    supported = assessment.judgement.verdict == Verdict.SUPPORTED
    if supported and r_star is not None and power is not None:
        low, high = _admitted(assessment.band, r_star, power)
        if high >= 2.5 * low:
            sentences.append(
                f"But that band admits {_in_words(low, high)}, so it cannot tell those classes "
                "apart."
            )
    if cost:
        sentences.append(str(cost))
    if tuning:
        sentences.append(_tuning_caveat(tuning, table, squared=power == 2))
    return " ".join(sentences)


def _judged(assessment: Assessment, *, power: int | None, from_theory: bool) -> str:
    """Return the judgement's reason, with any hint at a factor of two that suits the loss."""
    reason = assessment.judgement.reason
    if power == 2:
        return reason + assessment.hint(squared=True)
    nearer_half = abs(assessment.judgement.slope.value) < abs(assessment.band.centre)
    if power is None or (nearer_half and not from_theory):
        return reason + assessment.hint(squared=False)
    return reason


def _admitted(band: Band, r_star: int, power: int) -> tuple[float, float]:
    """Return the least and greatest β* whose slope, −power·β*/(2β* + r*), lies in the band."""

    def beta(slope: float) -> float:
        denominator = power + 2 * slope
        return math.inf if denominator <= 0 else max(-slope * r_star / denominator, 0)

    fastest, slowest = band.edges
    return beta(slowest), beta(fastest)


def _in_words(low: float, high: float) -> str:
    if high == math.inf:
        return f"every β* from {low:.2g} up"
    return f"every β* from {low:.2g} to {high:.2g}"


def _tuning_caveat(tuning: str, table: pd.DataFrame, *, squared: bool) -> str:
    """Explain why tuning that knows the rate shows it too easily."""
    text = f"Here {tuning}, which can show a slope whatever the truth"
    if not squared:
        return f"{text}."
    if "squared_bias" not in table:
        return f"{text}; to see bias and variance apart, use replicates with a grid or risk='new'."
    last = table.dropna(subset="squared_bias").iloc[-1]
    share = last["squared_bias"] / last["risk"] if last["risk"] else 0
    return f"{text}. At n = {int(last['n'])}, squared bias is {share:.0%} of the risk."
