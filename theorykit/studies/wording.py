"""What a rate check says in words."""

import math

import pandas as pd

from theorykit.evidence.band import Band
from theorykit.evidence.rate import short
from theorykit.studies.noise import FieldNoise
from theorykit.studies.truths import Truths

OUT_OF_REACH = 10_000  # times the cost of a run


def claim(estimator: str, truths: Truths, band: Band, dependent: FieldNoise | None) -> str:
    """State what is on trial."""
    text = f"On {truths.name}, the squared risk of {estimator} {band.predicate}."
    if (cls := truths.function_class) is None:
        return text
    if dependent:
        rate = dependent.guarantee(cls)
        gives = f"guarantees {rate}" if rate < 1 else "guarantees no fall at all"
        return (
            f"{text} Under this field theorykit's correction of Theorem 2 in Li et al. (2023) "
            f"{gives}, for a network of the right size. On trial is this estimator's matching that "
            "power of n, not the theorem."
        )
    kind = "minimax rate" if cls.is_minimax else "upper rate"
    origin = "Stone 1982" if len(cls.beta) == 1 else "Schmidt-Hieber 2020"
    values = f"β* = {short(cls.beta_star)} and r* = {cls.r_star}"
    source = f"{kind} n^(−2β*/(2β*+r*)) with {values} ({origin})"
    if band.rate.exponent != cls.rate.exponent:
        return f"{text} By contrast, the {source} is {cls.rate}."
    if not truths.hard:
        source += " of a class that contains it: a guarantee, not a forecast"
    if cls.beta_star == math.inf and not truths.hard:
        source += ". For so smooth a class only exponents short of −1 are guaranteed"
    on_trial = "On trial is this estimator's attaining it, not a theorem."
    return " ".join(filter(None, [text, f"That is the {source}.", cls.caveat, on_trial]))


def admitted(band: Band, r_star: int) -> tuple[float, float]:
    """Return the least and greatest β* whose minimax slope lies in the band."""

    def beta(slope: float) -> float:
        return math.inf if slope <= -1 else max(-slope * r_star / (2 + 2 * slope), 0)

    return beta(band.edges[1]), beta(band.edges[0])


def admitted_range(band: Band, r_star: int) -> str:
    """Say which β* the band admits."""
    low, high = admitted(band, r_star)
    return f"every β* from {low:.2g} " + (f"to {high:.2g}" if high < math.inf else "up")


def resolution(band: Band, r_star: int) -> str:
    """Admit it, when the band is too wide in β to tell classes apart."""
    low, high = admitted(band, r_star)
    if high < 2.5 * low:
        return ""
    admits = admitted_range(band, r_star)
    return f" But that band admits {admits}, so it cannot tell those classes apart."


def theory_warning(how: str, table: pd.DataFrame) -> str:
    """Explain why tuning that knows the rate shows it too easily."""
    text = f" Here {how}, which can show a slope whatever the truth"
    if "squared_bias" not in table:
        return f"{text}; to see bias and variance apart, use replicates with a grid or risk='new'."
    last = table.dropna(subset="squared_bias").iloc[-1]
    share = last["squared_bias"] / last["risk"] if last["risk"] else 0
    return f"{text}. At n = {int(last['n'])}, squared bias is {share:.0%} of the risk."


def cost(factor: float, largest: float) -> str:
    """Say what a decision would cost, and the size that it would need if that is larger."""
    if factor > OUT_OF_REACH:
        return f" A verdict is out of reach: it would cost over {OUT_OF_REACH:,} times this run."
    sizes = f", with n up to {largest:,.0f}" if largest else ""
    return f" A verdict would likely cost about {math.ceil(factor)} times this run{sizes}."
