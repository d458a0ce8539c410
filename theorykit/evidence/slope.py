"""Check the slope of errors against sample size."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence import slope_report
from theorykit.evidence.axis import Axis
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Runs
from theorykit.evidence.judgement import Assessment, assess
from theorykit.evidence.rate import Rate
from theorykit.evidence.reading import check_names, numbered, read_errors
from theorykit.evidence.screening import Rows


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
    sizes, values = read_errors(n, errors)
    axis = Axis.of(sizes, limit, size_name)
    check_names(name, axis.name, slope_report.COLUMNS)
    if floor is not None:
        floor = arguments.positive("floor", floor, or_zero=True)
    runs = None if paths is None else numbered(paths, len(sizes))

    def assess_along(axis: Axis) -> Assessment:
        band = Band.about(
            predicted,
            tolerance=tolerance,
            bound=bound,
            log_power=log_power,
            confidence_level=confidence_level,
            axis=axis,
        )
        rows = Rows(_growing(sizes, band), values, paths=runs, runs=Runs.UNKNOWN)
        return assess(rows, band, name=name, floor=floor)

    assessment = assess_along(axis)
    rival = None
    # Sizes such as 2, 1, ½, ¼ with a positive exponent may well be steps.
    if limit is None and sizes.min() < 1 < sizes.max() and axis.sign * assessment.band.centre > 0:
        rival = assess_along(replace(axis, shrinks=True))
    return _write_up(assessment, rival=rival, floor=floor, title=title)


def _growing(sizes: Floats, band: Band) -> Floats:
    """Turn the sizes into ones that grow, and whose logarithm is positive if the claim has one."""
    axis = band.axis
    growing = axis.turned(sizes)
    if band.rate.log_power and (growing <= 1).any():
        side = "below" if axis.shrinks else "above"
        raise InputError(
            f"{axis.name} must be {side} 1, to divide by {axis.logarithm}, but is not in "
            f"{arguments.rows(growing <= 1)}"
        )
    return growing


def _write_up(
    assessment: Assessment, *, rival: Assessment | None, floor: float | None, title: str | None
) -> Check:
    """Build the check. ``rival`` is the assessment towards 0, where the limit is in doubt."""
    band, name = assessment.band, assessment.name
    curve = assessment.screening.curve
    settings = band.settings
    code = ["n", "errors"]
    if band.axis.shrinks:
        settings["limit"] = 0
    elif curve.n.max(initial=2) <= 1:
        code.append("limit=math.inf")
    if curve.runs != Runs.UNKNOWN:
        code.append("paths=paths")
    if floor is not None:
        settings["floor"] = floor

    verdict = assessment.judgement.verdict
    reason = assessment.judgement.reason + assessment.hint(squared=name == "risk")
    withheld = assessment.withheld
    if rival and rival.judgement.verdict != verdict:
        reason = (
            f"The sizes lie on both sides of 1. The claim is {verdict} if they tend to ∞, and "
            f"{rival.judgement.verdict} if to 0; say which with limit."
        )
        verdict = Verdict.INCONCLUSIVE
        withheld = True
        settings["limit"] = None

    against = "sample size" if band.axis.name == "n" else band.axis.name
    return Check(
        title=title or f"{name[:1].upper()}{name[1:]} against {against}",
        claim=f"The {name} {band.predicate}.",
        verdict=verdict,
        basis=Basis.COMPUTATION if _seems_exact(assessment) else Basis.SIMULATION,
        reason=reason,
        withheld=withheld,
        quantity="slope",
        **assessment.measurement,
        table=slope_report.table(assessment),
        notes=slope_report.notes(assessment),
        setup={
            "Sizes": slope_report.sizes_tried(assessment),
            "Test": slope_report.method_used(assessment),
        },
        settings={**settings, "shared_runs": True} if curve.runs == Runs.SHARED else settings,
        reproduce=call("check_slope", code, settings),
        panels=slope_report.panels(assessment),
    )


def _seems_exact(assessment: Assessment) -> bool:
    """Say whether no replicates differ, and the local slopes turn only one way."""
    if assessment.screening.curve.noisy:
        return False
    turns = np.diff(assessment.kept.local_slopes)
    return assessment.judgement.followed or bool((turns > -1e-7).all() or (turns < 1e-7).all())
