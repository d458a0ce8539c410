"""Estimate the rate of some errors, for those who have no claim yet."""

from typing import Any

from numpy.typing import ArrayLike

from theorykit.core import arguments, labels
from theorykit.core.errors import InputError
from theorykit.evidence import law_choice, law_report
from theorykit.evidence.axis import Axis
from theorykit.evidence.calls import call
from theorykit.evidence.curve import Runs
from theorykit.evidence.fitted_law import FittedLaw
from theorykit.evidence.judgement import MIN_SIZES, MIN_SPAN, long_enough
from theorykit.evidence.reading import check_names, numbered, read_errors
from theorykit.evidence.screening import Rows, Screening, screen


def estimate_rate(
    n: ArrayLike,
    errors: ArrayLike,
    *,
    limit: float | None = None,
    paths: ArrayLike | None = None,
    floor: float | None = None,
    confidence_level: float = 0.95,
    name: str = "error",
    size_name: str | None = None,
) -> FittedLaw:
    """Fit floor + constant·n^exponent·(log n)^log_power to some errors.

    The floor and the logarithm enter only where the data call for them. The intervals allow for
    both in any case, since either may be present but too weak to detect.

    Parameters
    ----------
    n, errors
        One size and one error for each run. A size may repeat; its errors are averaged. At least
        four sizes are needed, which span a factor of seven.
    limit, paths
        As in `check_slope`: what the sizes tend to, and which rows come from one run.
    floor
        As in `check_slope`: mean errors at or below this are round-off, and set aside. It is not
        the law's floor, which is estimated.
    confidence_level
        Of the intervals.
    name, size_name
        What to call the errors and the sizes.

    Examples
    --------
    >>> import numpy as np
    >>> n = np.geomspace(1e5, 1e10, 15)
    >>> noise = 1 + 0.003 * np.random.default_rng(0).standard_normal(15)
    >>> law = estimate_rate(n, (1.8 + 400 * n**-0.32) * noise)
    >>> round(law.floor, 1), round(law.exponent, 2), law.log_power
    (1.8, -0.32, 0.0)
    >>> estimate_rate(n, 2 * np.log(n) / n)
    <FittedLaw 2·n^(−1.000)·(log n)^(1.00): exponent −1.000 (95% interval −1.000 to −1.000)>
    """
    errors = labels.in_row_order("errors", errors, "n", n)
    paths = labels.in_row_order("paths", paths, "n", n)
    sizes, values = read_errors(n, errors)
    axis = Axis.of(sizes, limit, size_name)
    check_names(name, axis.name, law_report.COLUMNS)
    level = arguments.confidence(confidence_level)
    settings: dict[str, Any] = {"confidence_level": level}
    code = ["n", "errors"]
    if axis.shrinks:
        settings["limit"] = 0
    elif limit is not None:
        code.append("limit=math.inf")
    if floor is not None:
        floor = settings["floor"] = arguments.positive("floor", floor, or_zero=True)
    runs = None
    if paths is not None:
        runs = numbered(paths, len(sizes))
        code.append("paths=paths")

    rows = Rows(axis.turned(sizes), values, paths=runs, runs=Runs.UNKNOWN)
    screening = screen(rows, axis, name=name, floor=floor)
    _require_sizes(screening, axis)
    estimate = law_choice.estimate(screening.curve[screening.used], level)
    # Sizes such as 2, 1, ½, ¼ whose errors grow with them may well be steps.
    both_sides = limit is None and sizes.min() < 1 < sizes.max()
    return FittedLaw(
        law_report.Findings(
            estimate,
            screening,
            axis,
            name=name,
            level=level,
            limit_in_doubt=both_sides and estimate.law.exponent > 0,
            settings=settings,
            reproduce=call("estimate_rate", code, settings) + ".check()",
        )
    )


def _require_sizes(screening: Screening, axis: Axis) -> None:
    kept = screening.curve[screening.used]
    if long_enough(kept):
        return
    problem = (
        f"a rate needs at least {MIN_SIZES} sizes that span a factor of {MIN_SPAN} or more, and "
        f"the usable ones are {axis.listing(kept.n)}; add {axis.further} sizes"
    )
    raise InputError(". ".join([problem, *(note.rstrip(".") for note in screening.notes)]))
