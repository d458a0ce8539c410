"""Check the slope of errors against sample size."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.ladder import Ladder, Slope
from theorykit.evidence.rate import Rate, short, signed

MIN_RUNGS = 4
MIN_SPAN = 7  # largest size over smallest: three doublings, give or take a grid's extra point
MAX_RUNGS = 20_000


@observed
def check_slope(
    n: ArrayLike,
    errors: ArrayLike,
    predicted: float | Fraction | Rate,
    tolerance: float | None = None,
    bound: bool = False,
    log_power: float = 0,
    *,
    floor: float | None = None,
    confidence_level: float = 0.95,
    title: str | None = None,
    name: str = "error",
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
        prediction if that is less.
    bound
        Whether the claim is only "at least this fast".
    log_power
        A known factor (log n)^log_power, to divide out.
    floor
        Mean errors at or below this are round-off, and set aside. By default a floor is looked
        for near machine precision.
    confidence_level
        Of the interval.
    title, name
        For reports: what to call the check, and the errors.

    Examples
    --------
    >>> n = 2.0 ** np.arange(6, 13)
    >>> check_slope(n, 3 * n**-0.8, predicted=-0.8)
    <Check supported: slope −0.800 (95% interval −0.800 to −0.800), predicted −0.800>
    >>> print(check_slope(n, n**-0.8 + 0.01, predicted=-0.8).verdict)
    contradicted
    """
    band = Band.about(predicted, tolerance, bound, log_power, confidence_level)
    sizes, values = arguments.finite("n", n), arguments.finite("errors", errors)
    if sizes.ndim != 1 or sizes.shape != values.shape or not len(sizes):
        raise InputError(
            f"n and errors must be flat, not empty and equally long, got shapes {sizes.shape} and "
            f"{values.shape}; repeat a size for each of its replicates"
        )
    if (small := sizes <= bool(band.rate.log_power)).any():
        least = "above 1, to divide by log n" if band.rate.log_power else "positive"
        raise InputError(f"n must be {least}, but is not in {arguments.rows(small)}")
    if (values < 0).any():
        raise InputError(f"errors is negative in {arguments.rows(values < 0)}; square or abs it")
    if not isinstance(name, str) or name in ("n", "replicates", "se", "local_slope", "used"):
        raise InputError(f"name must be text other than the table's own columns, got {name!r}")
    if floor is not None:
        floor = arguments.positive("floor", floor, or_zero=True)
    ladder = Ladder.gather(sizes, values)
    arguments.whole("the number of distinct sizes", len(ladder.n), most=MAX_RUNGS)
    return judge_ladder(ladder, band, name, floor, title)


def judge_ladder(
    ladder: Ladder, band: Band, name: str, floor: float | None, title: str | None
) -> Check:
    """Turn a ladder of errors, called ``name``, into a check of the band's claim."""
    level = ladder.round_off_floor() if floor is None else floor
    used = ladder.mean > level
    notes = [
        f"Set aside n = {_sizes(ladder.n[where])}, where the {name} is {what}."
        for where, what in (
            (ladder.mean == 0, "zero"),
            (~used & (ladder.mean > 0), f"on a round-off floor (at most {level:.1g})"),
        )
        if where.any()
    ]
    kept = ladder[used]
    if power := band.rate.log_power:
        kept = kept.divided_by(Rate(0, power)(kept.n))
        notes.append(f"Slopes are those of the {name} divided by (log n)^({short(power)}).")
    slope = kept.slope(band.level)
    if len(kept.n) < MIN_RUNGS or kept.n[-1] < MIN_SPAN * kept.n[0]:
        span = f", spanning a factor of {kept.n[-1] / kept.n[0]:.2g}" if len(kept.n) > 1 else ""
        verdict, reason = Verdict.INCONCLUSIVE, (
            f"A slope needs at least {MIN_RUNGS} sizes that span a factor of {MIN_SPAN} or more, "
            f"and this ladder has {len(kept.n)} usable{span}. Add larger sizes."
        )  # fmt: skip
    else:
        verdict, reason = band.judge(slope, squared=name == "risk")

    steps, variance = np.diff(np.log(kept.n)), kept.log_variance()
    local = np.diff(np.log(kept.mean)) / steps
    local_se = np.sqrt(variance[1:] + variance[:-1]) / steps
    whole = ((ladder.n % 1 == 0) & (ladder.n < 2**53)).all()
    table = pd.DataFrame({
        "n": ladder.n.astype(int) if whole else ladder.n, "replicates": ladder.count,
        name: ladder.mean, "se": ladder.se, "local_slope": math.nan,
    })  # fmt: skip
    table.loc[np.flatnonzero(used)[1:], "local_slope"] = local
    if not used.all():
        table["used"] = used
    settings = band.settings | ({} if floor is None else {"floor": floor})
    return Check(
        title=title or f"{name[:1].upper()}{name[1:]} against sample size",
        claim=f"The {name} {band.predicate}.",
        verdict=verdict,
        basis=Basis.SIMULATION if ladder.freedom.any() else Basis.COMPUTATION,
        reason=reason,
        quantity="slope",
        predicted=band.centre,
        measured=slope.value,
        interval=(slope.low, slope.high),
        confidence_level=band.level,
        table=table,
        notes=tuple(notes),
        setup={
            "Sizes": f"n = {_sizes(ladder.n)}; {ladder.count.sum()} runs in all",
            "Test": f"least-squares slope of log mean {name} on log n, against {band}",
        },
        settings=settings,
        reproduce=call("check_slope", ["n", "errors"], settings),
        panels=(
            _curve(ladder, used, slope, band, name),
            _local_slopes(kept.n, local, local_se, band),
        ),
    )


def _sizes(n: Floats) -> str:
    words = [f"{size:.10g}" for size in n]
    return ", ".join(words if len(words) <= 10 else [*words[:4], "…", *words[-2:]]) or "none"


def _curve(ladder: Ladder, used: np.ndarray, slope: Slope, band: Band, name: str) -> Panel:
    kept, aside = ladder[used], ladder[~used & (ladder.mean > 0)]
    bar = np.exp(2 * np.sqrt(kept.log_variance()))
    label = "mean ± 2 s.e." if kept.freedom.any() else "measured"
    traces = [
        Trace("points", "measured", label, kept.n, kept.mean, kept.mean / bar, kept.mean * bar)
    ]
    if math.isfinite(slope.value):
        logs = Rate(0, band.rate.log_power)(kept.n)
        x, centre = np.log(kept.n) - np.log(kept.n).mean(), np.log(kept.mean / logs).mean()

        def line(exponent: float) -> Floats:
            return np.asarray(logs * np.exp(np.clip(centre + exponent * x, -700, 700)))

        edges = line(band.centre - band.tolerance), line(band.centre + band.tolerance)
        traces += [
            Trace("line", "measured", f"fitted slope {signed(slope.value, '.3f')}", kept.n,
                  line(slope.value)),
            Trace("dashes", "predicted", f"predicted {signed(band.centre, '.3f')}", kept.n,
                  line(band.centre), *edges),
        ]  # fmt: skip
    return Panel("n", name, (*traces, Trace("crosses", "muted", "set aside", aside.n, aside.mean)))


def _local_slopes(n: Floats, local: Floats, se: Floats, band: Band) -> Panel:
    ends = np.concatenate([n[:1], n[-1:]])
    centre, (fastest, slowest) = np.ones(len(ends)) * band.centre, band.edges
    if band.bound:
        fastest = min(band.centre, (local - 2 * se).min(initial=0)) - band.tolerance
    traces = (
        Trace("points", "measured", "between neighbouring sizes", np.sqrt(n[1:] * n[:-1]), local,
              local - 2 * se, local + 2 * se),
        Trace("dashes", "predicted", "predicted, and the slopes that agree", ends, centre,
              [fastest] * len(ends), [slowest] * len(ends)),
    )  # fmt: skip
    return Panel("n", "local slope", traces, yscale="linear")
