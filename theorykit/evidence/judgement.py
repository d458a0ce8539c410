"""The verdict on a slope, and its reason.

`assess` screens the errors and passes the sizes that count to `judge`. That compares the slope's
interval with the claim's band; under a default tolerance, it also asks where the slope is heading.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from theorykit.evidence.advice import factor_of_two, remedy
from theorykit.evidence.asymptote import Asymptote, LocalSlopes
from theorykit.evidence.band import Band
from theorykit.evidence.check import Measurement, Verdict
from theorykit.evidence.curve import Cause, Curve, Runs, Slope, line
from theorykit.evidence.extrapolation import Extrapolation
from theorykit.evidence.logarithms import drift_from_claim, powers_left, shows_a_logarithm
from theorykit.evidence.rate import Rate, signed
from theorykit.evidence.screening import Rows, Screening, screen

MIN_SIZES = 4
MIN_SPAN = 7  # largest size over smallest: three doublings, give or take a grid's extra point

_SLACK = 0.005  # of an exponent that was rounded to two decimals
_PLAIN = 0.998  # the confidence at which a slope is plainly not the claimed one
_USUAL_GAP = 0.25  # the power of n by which a lower-order term is usually smaller
_LEAST_GAP = 0.05  # and the least that is allowed for


class Judgement(NamedTuple):
    """A slope, against growing sizes, and what it says of a claim.

    ``followed`` is whether the slope is the limit of noise-free local slopes, and not a fit.
    """

    slope: Slope
    verdict: Verdict
    reason: str
    followed: bool = False


@dataclass(frozen=True)
class Assessment:
    """What some errors say of a claimed rate.

    Attributes
    ----------
    band, name
        The claim, and what the errors are called.
    screening
        All the sizes, and which were set aside.
    kept
        The sizes that count, with any known logarithm divided out.
    judgement
        The verdict on those.
    withheld
        Whether a fault in the errors, and not their slope, left it inconclusive.
    """

    band: Band
    name: str
    screening: Screening
    kept: Curve
    judgement: Judgement
    withheld: bool

    def hint(self, *, squared: bool) -> str:
        """Point out a slope that is off by a factor of two; the errors may be known ``squared``."""
        if self.withheld or self.judgement.verdict == Verdict.SUPPORTED or self.band.axis.shrinks:
            return ""
        return factor_of_two(self.judgement.slope, self.band, squared=squared)

    @property
    def measurement(self) -> Measurement:
        """The claimed slope and the one found, against the user's sizes."""
        sign = self.band.axis.sign
        slope = self.judgement.slope
        return Measurement(
            predicted=sign * self.band.centre + 0.0,  # never −0
            measured=sign * slope.value + 0.0,
            interval=self.band.interval(slope),
            confidence_level=self.band.level,
        )


def assess(rows: Rows, band: Band, *, name: str, floor: float | None) -> Assessment:
    """Screen the rows, judge the sizes that count, and withhold a verdict that is not safe.

    The errors are called ``name``, and are round-off at or below ``floor``.
    """
    screening = screen(rows, band.axis, name=name, floor=floor)
    kept = screening.curve[screening.used]
    if band.rate.log_power:
        kept = kept.divided_by(Rate(0, band.rate.log_power)(kept.n))
    judgement = judge(kept, band)

    doubt = screening.fault
    if not doubt and judgement.verdict == Verdict.SUPPORTED:
        doubt = screening.heavy_tail
    if screening.stall and _might_agree(kept[: screening.stall], band):
        place = band.axis.listing(kept.n[[screening.stall]])
        doubt = doubt or (
            f"The {name} falls steeply, and stops at {place}. If that is round-off or a solver's "
            "tolerance, drop the sizes from there on; if not, say so with floor=0."
        )
    elif screening.stall:
        early = judge(kept[: screening.stall], band)
        if early.verdict == Verdict.CONTRADICTED:
            place = band.axis.listing(kept.n[[screening.stall - 1]])
            extent = f"That is as far as {place}, after which the {name} stops falling."
            judgement = early._replace(reason=f"{early.reason} {extent}")

    if doubt:
        judgement = judgement._replace(verdict=Verdict.INCONCLUSIVE, reason=doubt)
    return Assessment(band, name, screening, kept, judgement, withheld=bool(doubt))


def _might_agree(curve: Curve, band: Band) -> bool:
    """Say whether any of a few early local slopes is within three tolerances of the claim."""
    local = curve.local_slopes
    return band.excess(local.min(), local.max()) <= 3 * band.tolerance


def long_enough(curve: Curve) -> bool:
    """Say whether there are enough sizes for any verdict."""
    return len(curve.n) >= MIN_SIZES and bool(curve.n[-1] >= MIN_SPAN * curve.n[0])


def judge(curve: Curve, band: Band) -> Judgement:
    """Judge the band's claim on sizes that all count, with any known logarithm divided out."""
    if not long_enough(curve):
        return _too_few_sizes(curve, band)
    followed = None if curve.noisy else by_limit(curve, band)
    if band.stated:
        if followed:  # the curvature of noise-free errors is no sign of dependence
            curve = replace(curve, runs=Runs.SEPARATE)
        return _by_band(curve.slope(band.level), band)
    return followed or _minding_logarithms(_allowing_for_lower_orders(curve, band), curve, band)


def equivalence_test(slope: Slope, band: Band) -> Verdict:
    """Support a slope whose interval is inside the band, and contradict one that is clear of it."""
    fastest, slowest = band.edges
    if fastest <= slope.low and slope.high <= slowest:
        return Verdict.SUPPORTED
    if slope.low > slowest or slope.high < fastest:
        return Verdict.CONTRADICTED
    return Verdict.INCONCLUSIVE


def _too_few_sizes(curve: Curve, band: Band) -> Judgement:
    usable = f"the data have {len(curve.n)} usable"
    if len(curve.n) > 1:
        usable += f", spanning a factor of {curve.n[-1] / curve.n[0]:.2g}"
    reason = (
        f"A slope needs at least {MIN_SIZES} sizes that span a factor of {MIN_SPAN} or more, "
        f"and {usable}. Add {band.axis.further} sizes."
    )
    return Judgement(curve.slope(band.level), Verdict.INCONCLUSIVE, reason)


def _by_band(slope: Slope, band: Band) -> Judgement:
    verdict = equivalence_test(slope, band)
    found = _found(slope, band)
    if verdict == Verdict.SUPPORTED:
        where = "is no slower than" if band.bound else "lies inside"
        return Judgement(slope, verdict, f"{found} {where} {band}.")
    if verdict == Verdict.CONTRADICTED:
        return Judgement(slope, verdict, f"{found} is wholly {_side(slope, band)} than {band}.")
    where = "reaches past" if band.bound else "crosses an edge of"
    return Judgement(slope, verdict, f"{found} {where} {band}. {remedy(slope, band)}")


def by_limit(curve: Curve, band: Band) -> Judgement | None:
    """Judge noise-free errors by where their local slopes lead; None if there may be noise."""
    local = LocalSlopes.of(*curve.logs)
    first, last = float(local.slopes[0]), float(local.slopes[-1])
    claimed = band.written(band.centre)
    approach = local.approach(band.centre)
    limit = local.asymptote()
    # Outside the band a rough likeness to a logarithm will do, if the slopes are regular.
    within = 0.15 if limit and band.excess(last, last) > band.tolerance else 0.04
    if approach and approach.logarithmic(within) and (approach.log_power > 0 or not band.bound):
        power = float(band.rate.log_power) + approach.log_power
        reason = (
            f"The local slopes, {band.written(last)} at the last, near {claimed} only as a "
            "logarithm makes them: the data have a factor near "
            f"({band.axis.logarithm})^({signed(power, '.2g')})."
        )
        slope = Slope(last, last, last, Cause.EXTRAPOLATION)
        return Judgement(slope, Verdict.CONTRADICTED, reason, followed=True)
    if limit is None:
        return None

    agreed = band.excess(first, first) <= band.tolerance
    if local.gathering_pace and agreed and band.excess(limit.low, limit.high) > 0:
        if band.excess(last, last) <= _SLACK and abs(last - first) <= 2 * _SLACK:
            drift = abs(last - first)
            limit = Asymptote.about(last, likely=drift, possible=drift)
        else:
            reason = (
                f"The local slopes begin at {band.written(first)}, against the claimed {claimed}, "
                f"but turn ever faster, to {band.written(last)}. Either the claim fails near the "
                "limit, or the errors are measured against a reference that is not exact enough."
            )
            slope = Slope(last, min(last, limit.low), max(last, limit.high), Cause.EXTRAPOLATION)
            return Judgement(slope, Verdict.INCONCLUSIVE, reason, followed=True)

    slope = Slope(limit.value, limit.low, limit.high, Cause.EXTRAPOLATION)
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
    if converging and at_claim and equivalence_test(slope, band) == Verdict.SUPPORTED:
        relation = "is no slower than" if band.bound else "agrees with"
        reason = f"{found}, which {relation} the claimed {claimed}."
        return Judgement(slope, Verdict.SUPPORTED, reason, followed=True)
    reason = f"{found}, against the claimed {claimed}. {remedy(slope, band)}"
    return Judgement(slope, Verdict.INCONCLUSIVE, reason, followed=True)


def _allowing_for_lower_orders(curve: Curve, band: Band) -> Judgement:
    """Let the band stand, unless the slope has settled elsewhere or is on its way to the claim."""
    plain = _by_band(curve.slope(band.level), band)
    slope = plain.slope
    claimed = band.written(band.centre)
    if plain.verdict == Verdict.SUPPORTED and _curves_away(curve, band):
        reason = (
            f"{plain.reason} But the local slopes follow a clear curve, which does not lead to "
            f"{claimed}; more digits or {band.axis.further} sizes would decide it."
        )
        return Judgement(slope._replace(cause=Cause.BEND), Verdict.INCONCLUSIVE, reason)
    if plain.verdict == Verdict.INCONCLUSIVE or band.excess(slope.low, slope.high) <= _SLACK:
        return plain
    towards = math.copysign(1, band.centre - slope.value)
    usual = Extrapolation.of(curve, gap=_USUAL_GAP, level=band.level)

    if plain.verdict == Verdict.CONTRADICTED:
        # Does allowing for a lower-order term shift the slope towards the claim, and far enough?
        shifts = towards * (usual.value - slope.value) > usual.shift_doubt
        reaches_band = not usual.falls_short(band.centre, towards=towards, by=band.tolerance)
        moving = shifts and reaches_band
        if not curve.noisy and band.excess(slope.low, slope.high) < 2 * band.tolerance:
            moving |= LocalSlopes.of(*curve.logs).turning(towards)
        if not moving:
            return plain
        reason = (
            f"{plain.reason} But the local slopes are moving towards {claimed}, as under a "
            f"lower-order term; {band.axis.further} sizes would decide it."
        )
        return Judgement(slope._replace(cause=Cause.BEND), Verdict.INCONCLUSIVE, reason)

    if not usual.falls_short(band.centre, towards=towards, by=_SLACK):
        return plain
    strict = curve.slope(max(_PLAIN, band.level))
    if band.excess(strict.low, strict.high) <= _SLACK:
        return plain
    found = f"{_found(slope, band)} is {_side(slope, band)} than the claimed {claimed}"
    slowest = Extrapolation.of(curve, gap=_LEAST_GAP, level=max(_PLAIN, band.level))
    if slowest.falls_short(band.centre, towards=towards, by=_SLACK):
        reason = f"{found}. It has settled there, so no lower-order term explains the difference."
        return Judgement(slope, Verdict.CONTRADICTED, reason)
    reason = (
        f"{found}. It lies within the tolerance, but is not moving towards the claim as under a "
        f"lower-order term; a logarithm may be missing. {band.axis.further.capitalize()} sizes "
        "would decide it, or state a tolerance."
    )
    return Judgement(slope._replace(cause=Cause.BEND), Verdict.INCONCLUSIVE, reason)


def _minding_logarithms(judgement: Judgement, curve: Curve, band: Band) -> Judgement:
    """Contradict a claim that plainly lacks a logarithm, or say which powers of one it may lack."""
    if judgement.verdict == Verdict.CONTRADICTED:
        return judgement
    found = drift_from_claim(curve, band)
    logarithm = band.axis.logarithm
    slope = judgement.slope
    if band.excess(slope.low, slope.high) <= _SLACK or not shows_a_logarithm(found, band):
        left = powers_left(found.log_power, logarithm, bound=band.bound)
        return judgement._replace(reason=judgement.reason + left)
    power = float(band.rate.log_power) + found.log_power.value
    reason = (
        f"{_found(slope, band)} is {_side(slope, band)} than the claimed "
        f"{band.written(band.centre)}. No lower-order term explains that, but a logarithm does: "
        f"the data have a factor near ({logarithm})^({signed(power, '.2g')})."
    )
    return Judgement(slope, Verdict.CONTRADICTED, reason)


def _curves_away(curve: Curve, band: Band) -> bool:
    """Say whether single errors, as of a rounded table, clearly curve towards another slope."""
    if curve.noisy or len(curve.n) <= 5:
        return False
    gaps = _USUAL_GAP * 2.0 ** np.arange(4)
    fits = [Extrapolation.of(curve, gap=gap, level=band.level) for gap in gaps]
    best = min(fit.scatter for fit in fits)
    _, about_a_line = line(*curve.logs)
    curved = 30 * best < about_a_line  # a lower-order term removes nearly all the scatter
    if not curved:
        return False
    fitting = [fit for fit in fits if fit.scatter <= 4 * best]
    return all(band.excess(f.value - f.doubt, f.value + f.doubt) > _SLACK for f in fitting)


def _found(slope: Slope, band: Band) -> str:
    return (
        f"The slope is {band.written(slope.value)}, and its {100 * band.level:g}% interval "
        f"({band.written_interval(slope)})"
    )


def _side(slope: Slope, band: Band) -> str:
    return "slower" if slope.value > band.centre else "faster"
