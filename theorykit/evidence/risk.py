"""Turn a table of simulated risks into a check of their rate.

The table's keys are (n, truth, replicate), and its one value is the risk.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from theorykit.evidence import risk_report, slope_report
from theorykit.evidence.band import Band
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.judgement import MIN_SIZES, Assessment, assess
from theorykit.evidence.replicates import MOST_LOST, Key, Outcome, Replicates, counted_events
from theorykit.evidence.screening import Rows
from theorykit.evidence.sequential import Stop, at_look, price

KEY_NAMES = ("n", "truth", "replicate")
VALUE_NAMES = ("risk",)


@dataclass(frozen=True, kw_only=True)
class RateClaim:
    """What a rate check puts on trial: all that is known before any replicate has run.

    Attributes
    ----------
    band
        The claimed rate, and the slopes that agree with it.
    floor
        Mean risks at or below this are round-off.
    power
        The power of the errors' size to which the loss is proportional, if that is known.
    from_theory
        Whether the claimed exponent is the one that theory gives for this loss.
    doubt
        Why no replicates could support the claim, if that is so.
    r_star
        The class's effective dimension, if the band is about its minimax rate.
    tuning
        How the estimator's tuning may know the rate, if it may.
    title, text, setup, settings, reproduce, notes
        The fields of the `Check`; ``text`` is its claim.
    """

    band: Band
    floor: float
    power: int | None
    from_theory: bool
    doubt: str | None
    r_star: int | None
    tuning: str | None
    title: str
    text: str
    setup: Mapping[str, str]
    settings: Mapping[str, Any]
    reproduce: str
    notes: tuple[str, ...]


def risk_check(
    replicates: Replicates, claim: RateClaim, *, stop: Stop | None = None, scope: str | None = None
) -> Check:
    """Judge the claim on these replicates, and build its check.

    ``stop`` says how a run under a budget ended, which makes the test stricter. ``scope`` is the
    estimator's own word on what its fits are no evidence about.
    """
    band = at_look(claim.band, stop.looks) if stop else claim.band
    assessment = assess_risks(replicates.table, band, floor=claim.floor)
    table = risk_report.table(assessment, replicates)
    cost = price(assessment)

    verdict = assessment.judgement.verdict
    reason = risk_report.reason(
        assessment,
        table,
        power=claim.power,
        from_theory=claim.from_theory,
        r_star=claim.r_star,
        tuning=claim.tuning,
        cost=cost,
    )
    on_the_slope = verdict, reason
    verdict, reason = _given_mixing(verdict, reason, replicates)
    verdict, reason = _given_failures(verdict, reason, replicates, band, floor=claim.floor)
    if claim.doubt and verdict != Verdict.CONTRADICTED:
        verdict, reason = Verdict.INCONCLUSIVE, f"{claim.doubt} {reason}"
    revised = (verdict, reason) != on_the_slope
    if scope:
        reason += f" {scope}"

    setup = {**claim.setup, **risk_report.setup(assessment, r_star=claim.r_star, power=claim.power)}
    notes = [*claim.notes, *slope_report.notes(assessment)]
    notes += counted_events(replicates.rows, _at_sizes)
    if stop:
        reason += stop.advice(cost)
        setup["Stopped"] = stop.summary(claim.band)
        notes += stop.notes
    parts = risk_report.bias_and_variance(table) if claim.tuning else ()
    return Check(
        title=claim.title,
        claim=claim.text,
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=reason,
        withheld=verdict == Verdict.INCONCLUSIVE and (assessment.withheld or revised),
        quantity="slope",
        **assessment.measurement,
        table=table,
        notes=(*notes, *replicates.notes),
        setup=setup,
        settings=claim.settings,
        findings={"cost_factor": cost.factor} if cost else {},
        samples=replicates.table,
        reproduce=claim.reproduce,
        panels=slope_report.panels(assessment, beside=parts),
    )


def assess_risks(samples: pd.DataFrame, band: Band, *, floor: float) -> Assessment:
    """Assess the slope of the finite risks."""
    finite = samples[samples["risk"] < math.inf]
    rows = Rows(
        finite["n"].to_numpy(float), finite["risk"].to_numpy(), truths=finite["truth"].to_numpy()
    )
    return assess(rows, band, name="risk", floor=floor)


def _given_mixing(verdict: Verdict, reason: str, replicates: Replicates) -> tuple[Verdict, str]:
    """Withhold the verdict if too many replicates' chains did not mix."""
    sizes = replicates.by("n").values()
    share = max(sum(not row.mixed for row in rows) / len(rows) for rows in sizes)
    if share <= MOST_LOST:
        return verdict, reason
    found = (
        f"At one size {share:.0%} of the replicates' chains had not mixed, so longer chains are "
        "needed."
    )
    if verdict != Verdict.INCONCLUSIVE:
        found += f" Otherwise it would be {verdict}."
    return Verdict.INCONCLUSIVE, f"{found} {reason}"


def _given_failures(
    verdict: Verdict, reason: str, replicates: Replicates, band: Band, *, floor: float
) -> tuple[Verdict, str]:
    """Revise a verdict on the survivors. A fit may fail just where its error is largest."""
    lost = [row for row in replicates.rows if not row.finished]
    if not lost:
        return verdict, reason
    samples = replicates.table
    risks, sizes = samples["risk"], samples["n"]

    infinite = [row.key for row in lost if row.outcome == Outcome.INFINITE]
    if infinite:
        found = (
            f"The predictions are infinite in {len(infinite)} of {len(samples)} replicates "
            f"({_at_sizes(infinite)}), so the risk there is infinite."
        )
        last_infinite = infinite[-1][0]
        if last_infinite in sizes.unique()[-2:] and sizes.nunique() >= MIN_SIZES:
            return Verdict.CONTRADICTED, found
        return Verdict.INCONCLUSIVE, f"{found} Larger sizes alone would show if that stops."

    share = risks.isna().groupby(sizes).mean().max()
    if verdict == Verdict.CONTRADICTED and share <= MOST_LOST:
        at_worst = samples.assign(risk=risks.fillna(risks.groupby(sizes).transform("max")))
        if assess_risks(at_worst, band, floor=floor).judgement.verdict == verdict:
            return verdict, reason
    return Verdict.INCONCLUSIVE, (
        f"{len(lost)} of {len(samples)} replicates failed ({_at_sizes(row.key for row in lost)}), "
        "perhaps just those with the largest errors, so the rest prove nothing. Mend the cause, or "
        f"give the estimator a fallback. The first said: {lost[0].message}"
    )


def _at_sizes(keys: Iterable[Key]) -> str:
    sizes = dict.fromkeys(str(n) for n, *_ in keys)
    return f"at n = {', '.join(sizes)}"
