"""The verdict on a slope, and its reason."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorykit.evidence.asymptote import Asymptote, LocalSlopes
from theorykit.evidence.band import Band
from theorykit.evidence.check import Verdict
from theorykit.evidence.ladder import Ladder, Slope, line
from theorykit.evidence.rate import signed

MIN_SIZES = 4
MIN_SPAN = 7  # largest size over smallest: three doublings, give or take a grid's extra point

_SLACK = 0.005  # of an exponent that was rounded to two decimals
_PLAIN = 0.998  # the confidence at which a slope is plainly not the claimed one
_USUAL_GAP, _LEAST_GAP = 0.25, 0.05  # powers of n by which a lower-order term may be smaller

_REMEDIES = {
    "scatter": "The errors scatter about the line; more and {further} sizes would decide it.",
    "truths": "The truths' slopes differ; more truths, or {further} sizes, would decide it.",
    "dependence": "The errors wander together across sizes, as those of one run do; several "
    "runs, named by paths, would decide it. If they are exact but rounded, more digits would.",
    "bend": "The local slopes bend away at the last sizes; {further} ones would decide it.",
    "extrapolation": "The local slopes have not settled; {further} sizes would decide it.",
}


class Judgement(NamedTuple):
    """A slope, against growing sizes, and what it says of a claim.

    ``followed`` is whether the slope is the limit of noise-free local slopes, and not a fit.
    """

    slope: Slope
    verdict: Verdict
    reason: str
    followed: bool = False


def long_enough(ladder: Ladder) -> bool:
    """Say whether there are enough sizes for any verdict."""
    return len(ladder.n) >= MIN_SIZES and bool(ladder.n[-1] >= MIN_SPAN * ladder.n[0])


def judge(ladder: Ladder, band: Band) -> Judgement:
    """Judge the band's claim on sizes that all count, with any known logarithm divided out."""
    if not long_enough(ladder):
        span = ""
        if len(ladder.n) > 1:
            span = f", spanning a factor of {ladder.n[-1] / ladder.n[0]:.2g}"
        reason = (
            f"A slope needs at least {MIN_SIZES} sizes that span a factor of {MIN_SPAN} or more, "
            f"and this ladder has {len(ladder.n)} usable{span}. Add {band.axis.further} sizes."
        )
        return Judgement(ladder.slope(band.level), Verdict.INCONCLUSIVE, reason)
    followed = None if ladder.noisy else _by_limit(ladder, band)
    if band.stated:
        # The curvature of noise-free errors is no sign of dependence.
        fitted = replace(ladder, runs="separate") if followed else ladder
        return _by_band(fitted.slope(band.level), band)
    return followed or _allowing_for_lower_orders(ladder, band)


def _by_band(slope: Slope, band: Band) -> Judgement:
    verdict, found = band.verdict(slope), _found(slope, band)
    if verdict == Verdict.SUPPORTED:
        where = "is no slower than" if band.bound else "lies inside"
        return Judgement(slope, verdict, f"{found} {where} {band}.")
    if verdict == Verdict.CONTRADICTED:
        return Judgement(slope, verdict, f"{found} is wholly {_side(slope, band)} than {band}.")
    where = "reaches past" if band.bound else "crosses an edge of"
    return Judgement(slope, verdict, f"{found} {where} {band}. {_remedy(slope, band)}")


def _by_limit(ladder: Ladder, band: Band) -> Judgement | None:
    """Judge noise-free errors by where their local slopes lead; None if there may be noise."""
    local = LocalSlopes.of(*ladder.logs)
    claimed, last = band.written(band.centre), float(local.slopes[-1])
    approach, limit = local.approach(band.centre), local.asymptote()
    # Outside the band a rough likeness to a logarithm will do, if the slopes are regular.
    within = 0.15 if limit and band.excess(last, last) > band.tolerance else 0.04
    if approach and approach.logarithmic(within) and (approach.log_power > 0 or not band.bound):
        power = float(band.rate.log_power) + approach.log_power
        reason = (
            f"The local slopes, {band.written(last)} at the last, near {claimed} only as a "
            "logarithm makes them: the data have a factor near "
            f"({band.axis.logarithm})^({signed(power, '.2g')})."
        )
        slope = Slope(last, last, last, "extrapolation")
        return Judgement(slope, Verdict.CONTRADICTED, reason, followed=True)
    if limit is None:
        return None

    first = float(local.slopes[0])
    agreed = band.excess(first, first) <= band.tolerance
    if local.gathering_pace and agreed and band.excess(limit.low, limit.high) > 0:
        if band.excess(last, last) <= _SLACK and abs(last - first) <= 2 * _SLACK:
            limit = Asymptote.about(last, abs(last - first), abs(last - first))
        else:
            reason = (
                f"The local slopes begin at {band.written(first)}, against the claimed {claimed}, "
                f"but turn ever faster, to {band.written(last)}. Either the claim fails near the "
                "limit, or the errors are measured against a reference that is not exact enough."
            )
            slope = Slope(last, min(last, limit.low), max(last, limit.high), "extrapolation")
            return Judgement(slope, Verdict.INCONCLUSIVE, reason, followed=True)

    slope = Slope(limit.value, limit.low, limit.high, "extrapolation")
    found = (
        f"The errors are free of noise, and their local slopes tend to {band.written(limit.value)} "
        f"({band.written_interval(slope)})"
    )
    if not math.isfinite(limit.high - limit.low):
        way = "steepening" if limit.low == -math.inf else "slowing"
        found = f"The errors are free of noise, and their slope is {band.written(last)} and {way}"
    if band.excess(limit.lowest, limit.highest) > _SLACK:
        reason = f"{found}, which is {_side(slope, band)} than the claimed {claimed}."
        return Judgement(slope, Verdict.CONTRADICTED, reason, followed=True)

    # A limit at the claim is not enough: √log n has slope 0 in the limit, and is not bounded.
    arrived = band.excess(last, last) <= _SLACK and band.excess(limit.value, limit.value) <= _SLACK
    pinned = limit.highest - limit.lowest <= _SLACK
    converging = arrived or pinned or bool(approach and approach.integrable)
    at_claim = band.excess(limit.low, limit.high) <= _SLACK
    if converging and at_claim and band.verdict(slope) == Verdict.SUPPORTED:
        relation = "is no slower than" if band.bound else "agrees with"
        reason = f"{found}, which {relation} the claimed {claimed}."
        return Judgement(slope, Verdict.SUPPORTED, reason, followed=True)
    reason = f"{found}, against the claimed {claimed}. {_remedy(slope, band)}"
    return Judgement(slope, Verdict.INCONCLUSIVE, reason, followed=True)


def _allowing_for_lower_orders(ladder: Ladder, band: Band) -> Judgement:
    """Let the band stand, unless the slope has settled elsewhere or is on its way to the claim."""
    plain = _by_band(ladder.slope(band.level), band)
    slope, claimed = plain.slope, band.written(band.centre)
    if plain.verdict == Verdict.SUPPORTED and _curves_away(ladder, band):
        reason = (
            f"{plain.reason} But the local slopes follow a clear curve, which does not lead to "
            f"{claimed}; more digits or {band.axis.further} sizes would decide it."
        )
        return Judgement(slope._replace(cause="bend"), Verdict.INCONCLUSIVE, reason)
    if plain.verdict == Verdict.INCONCLUSIVE or band.excess(slope.low, slope.high) <= _SLACK:
        return plain
    towards = math.copysign(1, band.centre - slope.value)
    usual = _Extrapolation.of(ladder, _USUAL_GAP, band.level)

    if plain.verdict == Verdict.CONTRADICTED:
        moving = towards * (usual.value - slope.value) > usual.shift_doubt
        moving &= not usual.falls_short(band.centre, towards, band.tolerance)
        if not ladder.noisy and band.excess(slope.low, slope.high) < 2 * band.tolerance:
            moving |= LocalSlopes.of(*ladder.logs).turning(towards)
        if not moving:
            return plain
        reason = (
            f"{plain.reason} But the local slopes are moving towards {claimed}, as under a "
            f"lower-order term; {band.axis.further} sizes would decide it."
        )
        return Judgement(slope._replace(cause="bend"), Verdict.INCONCLUSIVE, reason)

    if not usual.falls_short(band.centre, towards, _SLACK):
        return plain
    strict = ladder.slope(max(_PLAIN, band.level))
    if band.excess(strict.low, strict.high) <= _SLACK:
        return plain
    found = f"{_found(slope, band)} is {_side(slope, band)} than the claimed {claimed}"
    slowest = _Extrapolation.of(ladder, _LEAST_GAP, max(_PLAIN, band.level))
    if slowest.falls_short(band.centre, towards, _SLACK):
        reason = f"{found}. It has settled there, so no lower-order term explains the difference."
        return Judgement(slope, Verdict.CONTRADICTED, reason)
    reason = (
        f"{found}. It lies within the tolerance, but is not moving towards the claim as under a "
        f"lower-order term; a logarithm may be missing. {band.axis.further.capitalize()} sizes "
        "would decide it, or state a tolerance."
    )
    return Judgement(slope._replace(cause="bend"), Verdict.INCONCLUSIVE, reason)


def _curves_away(ladder: Ladder, band: Band) -> bool:
    """Say whether single errors, as of a rounded table, clearly curve towards another slope."""
    if ladder.noisy or len(ladder.n) <= 5:
        return False
    fits = [_Extrapolation.of(ladder, gap, band.level) for gap in _USUAL_GAP * 2.0 ** np.arange(4)]
    best = min(fit.scatter for fit in fits)
    if not 30 * best < line(*ladder.logs)[1]:
        return False
    fitting = [fit for fit in fits if fit.scatter <= 4 * best]
    return all(band.excess(f.value - f.doubt, f.value + f.doubt) > _SLACK for f in fitting)


class _Extrapolation(NamedTuple):
    """The slope in the limit, if the errors have a term that is smaller by n^(−gap)."""

    value: float
    doubt: float
    shift_doubt: float  # of its difference from the plain slope
    scatter: float  # the residual variance

    @classmethod
    def of(cls, ladder: Ladder, gap: float, level: float) -> "_Extrapolation":
        x, y = np.log(ladder.n / ladder.n[0]), np.log(ladder.mean)
        design = np.column_stack([x, np.exp(-gap * x), np.ones(len(x))])
        solver = np.linalg.pinv(design)
        residuals, freedom = y - design @ (solver @ y), len(x) - 3
        scatter = float(residuals @ residuals) / freedom

        def doubt(weights: np.ndarray) -> float:
            return max(ladder.half_widths(weights, scatter, freedom, level).values())

        shift = solver[0] - line(x, y)[0]
        return cls(float(solver[0] @ y), doubt(solver[0]), doubt(shift), scatter)

    def falls_short(self, claimed: float, towards: float, by: float) -> bool:
        """Say whether it stays more than ``by`` short of the claim, which lies ``towards`` ±1."""
        return towards * (claimed - self.value) - self.doubt > by


def _found(slope: Slope, band: Band) -> str:
    return (
        f"The slope is {band.written(slope.value)}, and its {100 * band.level:g}% interval "
        f"({band.written_interval(slope)})"
    )


def _side(slope: Slope, band: Band) -> str:
    return "slower" if slope.value > band.centre else "faster"


def _remedy(slope: Slope, band: Band) -> str:
    if slope.cause != "noise":
        return _REMEDIES[slope.cause].format(further=band.axis.further)
    room = min(abs(slope.value - edge) for edge in band.edges)
    if slope.high - slope.value > 7 * room:
        further = band.axis.further
        return f"The slope sits on that edge, so {further} sizes would tell more than replicates."
    factor = math.ceil(((slope.high - slope.value) / room) ** 2)
    return f"About {factor} times the replicates would decide it."


def factor_of_two(slope: Slope, band: Band, *, squared: bool) -> str:
    """Point out a slope near half or twice the claim. ``squared``: the errors are known to be."""
    if not slope.high - slope.low < abs(band.centre) / 2:
        return ""
    ratio = slope.value / band.centre
    if abs(ratio - 0.5) < 0.06 and squared:
        return " That is near half the prediction, though this risk is squared, not its root."
    if abs(ratio - 0.5) < 0.06:
        return (
            " That is near half the prediction: a root error such as RMSE, set against a rate "
            "for squared risk, is off by this factor of two."
        )
    if abs(ratio - 2) < 0.24:
        return (
            " That is near twice the prediction: a squared error, set against a rate for a "
            "norm such as RMSE, is off by this factor of two."
        )
    return ""
