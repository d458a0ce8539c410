"""Check that one error falls at a faster rate than another."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.axis import Axis
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Cause, Slope, line
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import MIN_SIZES, MIN_SPAN
from theorykit.evidence.law_report import points, size_column, span
from theorykit.evidence.race import MARGIN, Lead, Race, race
from theorykit.evidence.rate import Rate, short, signed
from theorykit.evidence.ratio import Pairing, Ratio, Side

_VERDICTS = {
    Lead.FASTER: Verdict.SUPPORTED,
    Lead.SLOWER: Verdict.CONTRADICTED,
    Lead.EQUAL: Verdict.CONTRADICTED,
}
_MEANINGS = {
    Lead.FASTER: "The first falls faster, and no ordinary lower-order term explains that.",
    Lead.SLOWER: "The first falls more slowly.",
    Lead.EQUAL: f"The two fall at the same rate, to within {MARGIN}.",
    Lead.PASSING: (
        "But a lower-order term could be shaping the ratio; {further} sizes, or more replicates, "
        "would decide it."
    ),
}
_REMEDIES = {
    Cause.NOISE: "More replicates would decide it.",
    Cause.TRUTHS: "More truths or runs, or {further} sizes, would decide it.",
    Cause.DEPENDENCE: "The ratio wanders across sizes; separate runs at each would decide it.",
}


class _Outcome(NamedTuple):
    slope: Slope  # of the ratio, against growing sizes
    verdict: Verdict
    reason: str


@observed
def check_faster(
    first: Check, second: Check, *, confidence_level: float = 0.95, title: str | None = None
) -> Check:
    """Check whether the first's error falls at a strictly faster rate than the second's.

    The claim is that their ratio tends to 0, and not merely that the first is smaller. It is
    contradicted if the first is plainly slower, or if the slopes are plainly within 0.02.

    Parameters
    ----------
    first, second
        Checks of slopes, from `check_rate` or `check_slope`. What each predicted does not matter.
        If they drew the same data, their replicates are paired.
    confidence_level
        Of the interval for the difference of the slopes.
    title
        What to call the check.

    Examples
    --------
    >>> import theorykit as tk
    >>> h = 0.5 ** np.arange(1, 9)
    >>> heun = tk.check_slope(h, 5 * h**2, predicted=2)
    >>> euler = tk.check_slope(h, h, predicted=1)
    >>> print(check_faster(heun, euler).verdict, check_faster(euler, heun).verdict)
    supported contradicted
    """
    level = arguments.confidence(confidence_level)
    sides = Side.of(first, "first"), Side.of(second, "second")
    axis = sides[0].axis
    if axis.shrinks != sides[1].axis.shrinks:
        raise InputError(
            "the sizes of one check tend to 0 and those of the other to ∞; state both in the same "
            "sizes, such as n = 1/h"
        )
    ratio = Ratio.of(*sides)
    outcome = _judge(ratio, sides, level) if ratio else _unmatched(sides)
    verdict, reason = outcome.verdict, outcome.reason
    for side in sides:
        if side.doubt:
            verdict = Verdict.INCONCLUSIVE
            reason = f"The {side.place} check's errors are not safe to compare. {side.doubt}"

    setup = {"First": first.title, "Second": second.title}
    if ratio:
        setup["Sizes"] = axis.listing(ratio.curve.n)
        setup["Test"] = f"slope of the log of the ratio of mean errors; {ratio.pairing.value}"
    limit = f" as {axis.name} → 0" if axis.shrinks else ""
    computed = first.basis == second.basis == Basis.COMPUTATION
    settings = {"confidence_level": level}
    return Check(
        title=title or "Which error falls faster",
        claim=(
            f"The {sides[0].name} of the first ({first.title}) falls at a strictly faster rate "
            f"than the {sides[1].name} of the second ({second.title}){limit}."
        ),
        verdict=verdict,
        basis=Basis.COMPUTATION if computed else Basis.SIMULATION,
        reason=reason,
        quantity="exponent in the ratio",
        predicted=math.nan,
        measured=axis.sign * outcome.slope.value + 0.0,  # never −0
        interval=_interval(outcome.slope, axis),
        confidence_level=level,
        table=_table(ratio, axis) if ratio else _ranges(sides),
        notes=_notes(ratio, sides),
        setup=setup,
        settings=settings,
        findings={"paired": float(ratio is not None and ratio.pairing == Pairing.PAIRED)},
        reproduce=call("check_faster", ["first", "second"], settings),
        panels=_panels(ratio, sides),
    )


def _judge(ratio: Ratio, sides: tuple[Side, Side], level: float) -> _Outcome:
    first, second = sides
    axis = first.axis
    if np.allclose(ratio.curve.mean, 1, rtol=1e-12, atol=0):
        reason = "The two checks have the same errors, so neither falls faster."
        return _Outcome(Slope(0, 0, 0, Cause.NOISE), Verdict.CONTRADICTED, reason)
    least_width = 0.0
    if ratio.pairing != Pairing.PAIRED:
        least_width = math.hypot(first.hidden_width(level), second.hidden_width(level))
    seen = race(ratio.curve, level, least_width=least_width)
    found = (
        f"The first's slope less the second's is {signed(axis.sign * seen.slope.value, '.3f')} "
        f"({100 * level:g}% interval {span(_interval(seen.slope, axis), '.3f')})."
    )
    log_power = first.log_power - second.log_power
    if log_power and seen.lead in _VERDICTS and ratio.curve.n[0] > 1:
        # A logarithm can hide a small power of the other sign at every size that was tried.
        divided = ratio.curve.divided_by(Rate(0, log_power)(ratio.curve.n))
        powers = race(divided, level, least_width=least_width)
        if not _confirms(powers, seen, log_power):
            interval = span(_interval(powers.slope, axis), ".3f")
            reason = (
                f"{found} But the claims differ by ({axis.logarithm})^({short(log_power)}), and "
                f"without that factor the difference is {interval}; {axis.further} sizes would "
                "decide it."
            )
            return _Outcome(seen.slope, Verdict.INCONCLUSIVE, reason)
    remedy = _REMEDIES.get(seen.slope.cause, "More and {further} sizes would decide it.")
    meaning = _MEANINGS.get(seen.lead, remedy).format(further=axis.further)
    if seen.lead == Lead.FASTER and seen.slope.high == 0:
        meaning = "The first falls faster, though only by a power of the logarithm."
    return _Outcome(
        seen.slope, _VERDICTS.get(seen.lead, Verdict.INCONCLUSIVE), f"{found} {meaning}"
    )


def _confirms(powers: Race, seen: Race, log_power: float) -> bool:
    """Say whether the powers alone, or if they are equal the logarithms, give the lead seen."""
    if powers.lead == Lead.EQUAL:
        return seen.lead == (Lead.FASTER if log_power < 0 else Lead.SLOWER)
    return powers.lead == seen.lead != Lead.EQUAL


def _unmatched(sides: tuple[Side, Side]) -> _Outcome:
    first, second = (side.axis.listing(side.curve.n) for side in sides)
    reason = (
        f"A fair comparison needs {MIN_SIZES} sizes that span a factor of {MIN_SPAN} within the "
        f"range of both checks. The first has {first}, and the second {second}. Run both at the "
        "same sizes."
    )
    return _Outcome(
        Slope(math.nan, -math.inf, math.inf, Cause.SCATTER), Verdict.INCONCLUSIVE, reason
    )


def _interval(slope: Slope, axis: Axis) -> tuple[float, float]:
    return (-slope.high, -slope.low) if axis.shrinks else (slope.low, slope.high)


def _table(ratio: Ratio, axis: Axis) -> pd.DataFrame:
    curve = ratio.curve
    columns = {
        "first": ratio.first,
        "second": ratio.second,
        "ratio": curve.mean,
        "se": np.where(curve.freedom > 0, curve.se, math.nan),
    }
    size_name = "size" if axis.name in columns else axis.name
    return pd.DataFrame({size_name: size_column(curve, axis), **columns})


def _ranges(sides: tuple[Side, Side]) -> pd.DataFrame:
    rows = [(side.place, side.axis.listing(side.curve.n), side.check.measured) for side in sides]
    return pd.DataFrame(rows, columns=["check", "sizes", "slope"])


def _notes(ratio: Ratio | None, sides: tuple[Side, Side]) -> tuple[str, ...]:
    if ratio is None:
        return ()
    notes = [f"The comparison is {ratio.pairing.value}."]
    for side in sides:
        if side.log_power:
            notes.append(f"The logarithm that the {side.place} check divides out is kept in here.")
        if len(side.curve.n) > len(ratio.curve.n):
            notes.append(
                f"Of the {side.place} check's {len(side.curve.n)} sizes, not all are used."
            )
    return tuple(notes)


def _panels(ratio: Ratio | None, sides: tuple[Side, Side]) -> tuple[Panel, ...]:
    axis = sides[0].axis
    curves = [
        points(side.curve, axis, f"{side.place}: {side.check.title[:40]}", role=role)
        for side, role in zip(sides, ("measured", "other"), strict=True)
    ]
    both = Panel(axis.name, sides[0].name, tuple(curves))
    if ratio is None:
        return (both,)
    x, y = ratio.curve.logs
    slope = float(line(x, y)[0] @ y)
    sizes = axis.turned(ratio.curve.n)
    fitted = np.exp(y.mean() + slope * (x - x.mean()))
    traces = (
        points(ratio.curve, axis, "ratio ± 2 s.e." if ratio.curve.noisy else "ratio"),
        Trace(
            "line", "measured", f"fitted slope {signed(axis.sign * slope, '.3f')}", sizes, fitted
        ),
        Trace("dashes", "predicted", "equal rates", sizes, np.full(len(x), np.exp(y.mean()))),
    )
    return both, Panel(axis.name, "first / second", traces)
