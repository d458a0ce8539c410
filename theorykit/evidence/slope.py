"""Check the slope of errors against sample size."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.axis import Axis
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.judgement import Judgement, factor_of_two, judge
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.rate import Rate, short
from theorykit.evidence.screening import Rows, Screening, screen
from theorykit.evidence.slope_plots import curve_panel, local_slopes, local_slopes_panel

MAX_SIZES = 20_000
_COLUMNS = ("replicates", "se", "local_slope", "used")


@observed
def check_slope(
    n: ArrayLike,
    errors: ArrayLike,
    predicted: float | Fraction | Rate,
    tolerance: float | None = None,
    bound: bool = False,
    log_power: float = 0,
    *,
    limit: float | None = None,
    paths: ArrayLike | None = None,
    floor: float | None = None,
    confidence_level: float = 0.95,
    title: str | None = None,
    name: str = "error",
    size_name: str | None = None,
) -> Check:
    """Check whether ``errors`` fall like n^predicted.

    Parameters
    ----------
    n, errors
        One size and one error for each run. A size may repeat; its errors are averaged.
    predicted
        The signed exponent, such as −0.8, or a `Rate`.
    tolerance
        Half-width of the band of slopes that agree. By default 0.08, or a quarter of a nonzero
        prediction if that is less; and then it only allows for lower-order terms. So noise-free
        errors are judged by the limit of their local slopes.
    bound
        Whether the claim is only "at least this fast".
    log_power
        A known factor (log n)^log_power, or (log 1/h)^log_power, to divide out.
    limit
        What the sizes tend to: ``math.inf``, or 0 for steps and mesh widths. By default 0 if no
        size exceeds 1.
    paths
        A label for each row. Rows with one label come from one run, so their errors are dependent.
        Without labels, dependence is judged from the errors.
    floor
        Mean errors at or below this are round-off, and set aside. By default a floor is looked
        for where a steep fall stops.
    confidence_level
        Of the interval.
    title, name, size_name
        For reports: what to call the check, the errors and the sizes.

    Examples
    --------
    >>> n = 2.0 ** np.arange(6, 13)
    >>> check_slope(n, 3 * n**-0.8, predicted=-0.8)
    <Check supported: slope −0.800 (95% interval −0.800 to −0.800), predicted −0.800>
    >>> print(check_slope(n, n**-0.8 + 0.01, predicted=-0.8).verdict)
    contradicted

    A method of first order is not of second:

    >>> h = 0.5 ** np.arange(1, 8)
    >>> check_slope(h, h + h**2, predicted=2, bound=True)
    <Check contradicted: slope 1.000 (95% interval 1.000 to 1.000), predicted 2.000>
    """
    errors = labels.in_row_order("errors", errors, "n", n)
    paths = labels.in_row_order("paths", paths, "n", n)
    sizes, values = arguments.finite("n", n), arguments.finite("errors", errors)
    if sizes.ndim != 1 or sizes.shape != values.shape or not len(sizes):
        raise InputError(
            f"n and errors must be flat, not empty and equally long, got shapes {sizes.shape} and "
            f"{values.shape}; repeat a size for each of its replicates"
        )
    if (sizes < 1e-300).any():
        raise InputError(f"n must be positive, but is not in {arguments.rows(sizes < 1e-300)}")
    if (values < 0).any():
        raise InputError(f"errors is negative in {arguments.rows(values < 0)}; square or abs it")
    arguments.whole("the number of distinct sizes", len(np.unique(sizes)), most=MAX_SIZES)
    axis = Axis.of(sizes, limit, size_name)
    if not isinstance(name, str) or len({name, axis.name, *_COLUMNS}) < len(_COLUMNS) + 2:
        raise InputError(
            f"name and size_name must be text, unlike each other and {', '.join(_COLUMNS)}; "
            f"got {name!r} and {axis.name!r}"
        )
    if floor is not None:
        floor = arguments.positive("floor", floor, or_zero=True)
    runs = None if paths is None else _numbered(paths, len(sizes))

    def towards(axis: Axis) -> Check:
        band = Band.about(predicted, tolerance, bound, log_power, confidence_level, axis)
        growing = axis.turned(sizes)
        if band.rate.log_power and (growing <= 1).any():
            raise InputError(
                f"{axis.name} must be {'below' if axis.shrinks else 'above'} 1, to divide by "
                f"{axis.logarithm}, but is not in {arguments.rows(growing <= 1)}"
            )
        rows = Rows(growing, values, paths=runs, runs="unknown")
        return slope_check(assess(rows, band, name, floor), band, name, floor, title)

    check = towards(axis)
    # Sizes such as 2, 1, ½, ¼ with a positive exponent may well be steps.
    if limit is None and sizes.min() < 1 < sizes.max() and check.predicted > 0:
        other = towards(replace(axis, shrinks=True))
        if other.verdict != check.verdict:
            reason = (
                f"The sizes lie on both sides of 1. The claim is {check.verdict} if they tend to "
                f"∞, and {other.verdict} if to 0; say which with limit."
            )
            settings = {**check.settings, "limit": None}
            code = call("check_slope", ["n", "errors"], settings)
            return replace(
                check,
                verdict=Verdict.INCONCLUSIVE,
                reason=reason,
                settings=settings,
                reproduce=code,
            )
    return check


def _numbered(paths: ArrayLike, count: int) -> Ints:
    """Number the runs from 0."""
    names = np.asarray(arguments.unmasked(paths), dtype=object)
    if names.shape != (count,):
        raise InputError(f"paths must have a label for each of {count} rows, got {names.shape}")
    numbers: Ints = pd.factorize(names)[0]
    if (numbers < 0).any():
        raise InputError(f"paths has no label in {arguments.rows(numbers < 0)}")
    return numbers


class Assessment(NamedTuple):
    """What the rows say: their screening, the sizes that count, and the judgement on those."""

    screening: Screening
    kept: Ladder  # with any known logarithm divided out
    judgement: Judgement


def assess(rows: Rows, band: Band, name: str, floor: float | None) -> Assessment:
    """Screen the rows, judge the sizes that count, and withhold a verdict that is not safe."""
    found = screen(rows, band.axis, name, floor)
    kept = found.ladder[found.used]
    if band.rate.log_power:
        kept = kept.divided_by(Rate(0, band.rate.log_power)(kept.n))
    judgement = judge(kept, band)
    doubt = found.fault
    if judgement.verdict == Verdict.SUPPORTED:
        doubt = doubt or found.heavy_tail
    if found.stall and _might_agree(kept[: found.stall], band):
        doubt = doubt or (
            f"The {name} falls steeply, and stops at {band.axis.listing(kept.n[[found.stall]])}. "
            "If that is round-off or a solver's tolerance, drop the sizes from there on; if not, "
            "say so with floor=0."
        )
    elif found.stall:
        early = judge(kept[: found.stall], band)
        if early.verdict == Verdict.CONTRADICTED:
            last = band.axis.listing(kept.n[[found.stall - 1]])
            reason = (
                f"{early.reason} That is as far as {last}, after which the {name} stops falling."
            )
            judgement = early._replace(reason=reason)
    if doubt:
        judgement = judgement._replace(verdict=Verdict.INCONCLUSIVE, reason=doubt)
    elif judgement.verdict != Verdict.SUPPORTED and not band.axis.shrinks:
        hint = factor_of_two(judgement.slope, band, squared=name == "risk")
        judgement = judgement._replace(reason=judgement.reason + hint)
    return Assessment(found, kept, judgement)


def _might_agree(ladder: Ladder, band: Band) -> bool:
    """Say whether any of a few early local slopes is within three tolerances of the claim."""
    local = local_slopes(ladder)
    return band.excess(local.min(), local.max()) <= 3 * band.tolerance


def slope_check(
    assessment: Assessment, band: Band, name: str, floor: float | None, title: str | None
) -> Check:
    """Write up an assessment of errors that are called ``name``."""
    found, kept, judgement = assessment
    ladder, axis, notes = found.ladder, band.axis, list(found.notes)
    if band.rate.log_power:
        factor = f"({axis.logarithm})^({short(band.rate.log_power)})"
        notes.append(f"Slopes are those of the {name} divided by {factor}.")
    if judgement.followed:
        test = f"the limit of the local slopes of log {name} on log {axis.name}"
    else:
        test = f"least-squares slope of log mean {name} on log {axis.name}, against {band}"

    settings, code = band.settings, ["n", "errors"]
    if axis.shrinks:
        settings["limit"] = 0
    elif ladder.n.max(initial=2) <= 1:
        code.append("limit=math.inf")
    if ladder.runs != "unknown":
        code.append("paths=paths")
    if floor is not None:
        settings["floor"] = floor
    against = axis.name if axis.name != "n" else "sample size"
    exact = not ladder.noisy and (judgement.followed or _smooth(kept))
    return Check(
        title=title or f"{name[:1].upper()}{name[1:]} against {against}",
        claim=f"The {name} {band.predicate}.",
        verdict=judgement.verdict,
        basis=Basis.COMPUTATION if exact else Basis.SIMULATION,
        reason=judgement.reason,
        quantity="slope",
        predicted=axis.sign * band.centre + 0.0,
        measured=axis.sign * judgement.slope.value + 0.0,
        interval=band.interval(judgement.slope),
        confidence_level=band.level,
        table=_table(found, kept, axis, name),
        notes=tuple(notes),
        setup={
            "Sizes": f"{axis.listing(ladder.n)}; {ladder.count.sum()} runs in all",
            "Test": test,
        },
        settings=settings,
        reproduce=call("check_slope", code, settings),
        panels=(curve_panel(found, judgement, band, name), local_slopes_panel(kept, band)),
    )


def _smooth(ladder: Ladder) -> bool:
    """Say whether the local slopes turn only one way, as those of exact values do."""
    turns = np.diff(local_slopes(ladder))
    return bool((turns > -1e-7).all() or (turns < 1e-7).all())


def _table(found: Screening, kept: Ladder, axis: Axis, name: str) -> pd.DataFrame:
    ladder = found.ladder
    sizes: Floats = axis.turned(ladder.n)
    if axis.shrinks:  # undo the rounding of two divisions
        sizes = np.array([float(f"{size:.15g}") for size in sizes])
    whole = ((sizes % 1 == 0) & (sizes < 2**53)).all()
    local = np.full(len(sizes), math.nan)
    local[np.flatnonzero(found.used)[1:]] = axis.sign * local_slopes(kept)
    columns = {
        axis.name: sizes.astype(int) if whole else sizes,
        "replicates": ladder.count,
        name: ladder.mean,
        "se": ladder.se,
        "local_slope": local,
    }
    if not found.used.all():
        columns["used"] = found.used
    return pd.DataFrame(columns)
