"""The parts of a check that show a slope: its table, notes, set-up and two plots."""

import math

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.curve import Curve
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import Assessment
from theorykit.evidence.rate import Rate, short

#: The table's columns, besides those of the sizes and the errors.
COLUMNS = ("replicates", "se", "local_slope", "used")


def table(assessment: Assessment) -> pd.DataFrame:
    """Tabulate every size, and mark those that were set aside."""
    curve = assessment.screening.curve
    used = assessment.screening.used
    axis = assessment.band.axis
    sizes = axis.turned(curve.n)
    if axis.shrinks:  # undo the rounding of two divisions
        sizes = np.array([float(f"{size:.15g}") for size in sizes])
    whole = ((sizes % 1 == 0) & (sizes < 2**53)).all()
    local = np.full(len(sizes), math.nan)
    local[np.flatnonzero(used)[1:]] = axis.sign * assessment.kept.local_slopes
    columns = {
        axis.name: sizes.astype(int) if whole else sizes,
        "replicates": curve.count,
        assessment.name: curve.mean,
        "se": curve.se,
        "local_slope": local,
    }
    if not used.all():
        columns["used"] = used
    return pd.DataFrame(columns)


def notes(assessment: Assessment) -> tuple[str, ...]:
    """Say which sizes were set aside, and what was divided out."""
    band = assessment.band
    found = list(assessment.screening.notes)
    if band.rate.log_power:
        factor = f"({band.axis.logarithm})^({short(band.rate.log_power)})"
        found.append(f"Slopes are those of the {assessment.name} divided by {factor}.")
    return tuple(found)


def sizes_tried(assessment: Assessment) -> str:
    """List the sizes, and count the runs."""
    curve = assessment.screening.curve
    return f"{assessment.band.axis.listing(curve.n)}; {curve.count.sum()} runs in all"


def method_used(assessment: Assessment) -> str:
    """Say how the slope was found."""
    band, name = assessment.band, assessment.name
    if assessment.judgement.followed:
        return f"the limit of the local slopes of log {name} on log {band.axis.name}"
    return f"least-squares slope of log mean {name} on log {band.axis.name}, against {band}"


def panels(assessment: Assessment, *, beside: tuple[Trace, ...] = ()) -> tuple[Panel, Panel]:
    """Plot the errors, with any further traces ``beside`` them; and their local slopes."""
    axis = assessment.band.axis
    errors = Panel(axis.name, assessment.name, (*_errors(assessment), *beside))
    slopes = _local_slopes(assessment.kept, assessment.band)
    return errors, Panel(axis.name, "local slope", slopes, yscale="linear")


def _errors(assessment: Assessment) -> list[Trace]:
    curve = assessment.screening.curve
    used = assessment.screening.used
    axis = assessment.band.axis
    kept = curve[used]
    bar = np.exp(2 * np.sqrt(kept.log_variance()))
    points = Trace(
        "points",
        "measured",
        "mean ± 2 s.e." if kept.freedom.any() else "measured",
        x=axis.turned(kept.n),
        y=kept.mean,
        low=kept.mean / bar,
        high=kept.mean * bar,
    )
    aside = curve[~used & (curve.mean > 0)]
    crosses = Trace("crosses", "muted", "set aside", axis.turned(aside.n), aside.mean)
    if not math.isfinite(assessment.judgement.slope.value):
        return [points, crosses]
    return [points, *_lines(assessment, kept), crosses]


def _lines(assessment: Assessment, kept: Curve) -> tuple[Trace, Trace]:
    """Draw the measured slope and the claimed one, through the same point."""
    band = assessment.band
    slope = assessment.judgement.slope.value
    sizes = band.axis.turned(kept.n)
    logs = Rate(0, band.rate.log_power)(kept.n)
    x, y = np.log(kept.n), np.log(kept.mean / logs)

    def line(exponent: float) -> Floats:
        return np.asarray(logs * np.exp(np.clip(y0 + exponent * (x - x0), -700, 700)))

    if assessment.judgement.followed:  # an asymptote goes through the last size, and has no band
        x0, y0 = x[-1], y[-1]
        measured = f"limiting slope {band.written(slope)}"
        low = high = np.empty(0)
    else:
        x0, y0 = x.mean(), y.mean()
        measured = f"fitted slope {band.written(slope)}"
        low, high = line(band.centre - band.tolerance), line(band.centre + band.tolerance)
    claimed = f"predicted {band.written(band.centre)}"
    return (
        Trace("line", "measured", measured, sizes, line(slope)),
        Trace("dashes", "predicted", claimed, sizes, line(band.centre), low=low, high=high),
    )


def _local_slopes(kept: Curve, band: Band) -> tuple[Trace, Trace]:
    sizes = band.axis.turned(kept.n)
    sign = band.axis.sign
    variance = kept.log_variance()
    bar = 2 * np.sqrt(variance[1:] + variance[:-1]) / np.diff(np.log(kept.n))
    local = sign * kept.local_slopes
    measured = Trace(
        "points",
        "measured",
        "between neighbouring sizes",
        x=np.sqrt(sizes[1:]) * np.sqrt(sizes[:-1]),
        y=local,
        low=local - bar,
        high=local + bar,
    )
    fastest, slowest = band.edges
    if band.bound:  # the band is endless, so it is drawn to just past the points
        fastest = min(band.centre, (kept.local_slopes - bar).min(initial=0)) - band.tolerance
    ends = np.concatenate([sizes[:1], sizes[-1:]])
    predicted = Trace(
        "dashes",
        "predicted",
        "predicted, and its band",
        x=ends,
        y=np.full(len(ends), sign * band.centre),
        low=np.full(len(ends), sign * fastest),
        high=np.full(len(ends), sign * slowest),
    )
    return measured, predicted
