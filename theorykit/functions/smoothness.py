"""Measure a function's smoothness from its finite differences."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Cause, Curve, Slope
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import equivalence_test
from theorykit.evidence.rate import short
from theorykit.functions.classes import MAX_DIM, CompositionalFunction
from theorykit.functions.differences import POINTS, Differences
from theorykit.functions.structure import Smoothness, smoothness

Flags: TypeAlias = NDArray[np.bool_]

MAX_BETA = 6
_FITTED = 10  # the finest scales above round-off
_FEWEST = 4  # scales that give an exponent
_FITTED_L2 = 5
# Beyond this many scales, few uniform points meet a lone cusp.
_L2_SCALES_ON_A_LINE = 10
_L2_SCALES = 7


@dataclass(frozen=True)
class _Measurement:
    """A function's differences at each scale, and their slopes against 1/h.

    Attributes
    ----------
    order
        The order of the differences.
    table
        One row a scale, as the check shows it.
    round_off, above
        The size below which a difference says nothing, and the scales that exceed it.
    slope, l2_exponent
        The slope of the largest differences, and the exponent of their root mean square.
    too_few
        Whether too few scales exceed round-off to trust the slope.
    """

    order: int
    table: pd.DataFrame
    round_off: float
    above: Flags
    slope: Slope
    l2_exponent: float
    too_few: bool


@observed
def check_smoothness(
    func: Callable[[Floats], Any],
    beta: Smoothness,
    dim: int | None = None,
    *,
    domain: Interval | None = None,
    bound: bool = True,
    tolerance: float = 0.1,
    scales: int = 20,
    confidence_level: float = 0.95,
    title: str | None = None,
    rng: arguments.Seed = 0,
) -> Check:
    """Check whether a function is β-Hölder.

    If it is, its largest difference of order k > β and step h falls like h^β. The mean square
    difference is measured too: it falls faster for a lone cusp than for roughness everywhere.

    Parameters
    ----------
    func
        A vectorised function of points of shape (n, dim).
    beta
        The claimed smoothness, at most 6.
    dim, domain
        The box, by default [0, 1]. A member of a class, or a formula, knows its own.
    bound
        Whether a smoother function also meets the claim, as it does in a Hölder class.
    tolerance
        How far the measured exponent may fall from ``beta``.
    scales
        Differences span 2⁻¹, …, 2^(−scales) of the box. Anything finer goes unseen.
    confidence_level, title
        As in `check_slope`.
    rng
        Seed of the points.

    Examples
    --------
    >>> check = check_smoothness(lambda X: np.abs(X[:, 0] - 0.3) ** 0.7, beta=1, dim=1)
    >>> print(check.verdict, round(check.measured, 2))
    contradicted 0.7
    """
    if not callable(func):
        raise InputTypeError(
            f"func must be a function, got {func!r}; analyze turns a formula into one"
        )
    claimed = smoothness("beta", beta)
    beta = arguments.positive("beta", float(claimed), most=MAX_BETA)
    # The slope is against 1/h.
    band = Band.about(-beta, tolerance=tolerance, bound=bound, confidence_level=confidence_level)
    scales = arguments.whole("scales", scales, least=_FEWEST, most=45)
    seed = arguments.seed(rng)
    box = _box(func, dim, domain)
    order = max(math.floor(beta) + 2, 3)
    differences = Differences(func, box, order, np.random.default_rng(seed))
    found = _measure(differences, scales, band)
    verdict, reason = _judge(band, found)
    doubt = _doubt(differences)
    if verdict == Verdict.SUPPORTED and doubt:
        verdict = Verdict.INCONCLUSIVE
        reason += f" {doubt}"

    settings = {
        "beta": beta,
        "dim": len(box),
        "bound": band.bound,
        "tolerance": band.tolerance,
        "scales": scales,
        "confidence_level": band.level,
        "rng": seed,
    }
    if domain is not None:
        settings["domain"] = box[0].tolist()
    notes = []
    if not found.above.all():
        count = (~found.above).sum()
        notes.append(f"Set aside {count} scales that are at round-off ({found.round_off:.1g}).")
    name = func.name if isinstance(func, CompositionalFunction) else "the function"
    recipe = func.recipe if isinstance(func, CompositionalFunction) else "func"
    fitted = found.table["fitted"]
    exponent = f"at least {short(claimed)}" if band.bound else short(claimed)
    return Check(
        title=title or f"Smoothness β = {short(claimed)}",
        claim=f"The Hölder exponent of {name} is {exponent}: its "
        f"largest difference of order {order} and step h falls "
        f"{'at least as fast as' if band.bound else 'like'} h^({short(claimed)}).",
        verdict=verdict,
        basis=Basis.COMPUTATION,
        reason=reason,
        quantity="smoothness",
        predicted=beta,
        measured=-found.slope.value,
        interval=(-found.slope.high, -found.slope.low),
        confidence_level=band.level,
        table=found.table,
        notes=tuple(notes),
        setup={
            "Points": f"{POINTS} at each scale, then a search around the roughest; seed {seed}",
            "Test": f"slope of log sup on log h, at the {fitted.sum()} finest scales",
        },
        settings=settings,
        findings={"l2_exponent": found.l2_exponent},
        reproduce=call("check_smoothness", [recipe], settings),
        panels=_panels(found.table[found.above], band),
    )


def _box(func: Any, dim: int | None, domain: Interval | None) -> Floats:
    """Return the box on which to measure: the function's own, unless it is given."""
    if isinstance(func, CompositionalFunction):
        if dim not in (None, len(func.box)):
            raise InputError(
                f"dim is {dim}, but func has {len(func.box)} covariates; leave dim out"
            )
        if domain is None:
            return func.box
        dim = len(func.box)
    dim = arguments.whole("dim", 1 if dim is None else dim, most=MAX_DIM)
    side = arguments.interval("domain", (0, 1) if domain is None else domain)
    return np.tile(side, (dim, 1))


def _measure(differences: Differences, scales: int, band: Band) -> _Measurement:
    """Take differences at halving scales, and fit the finest that exceed round-off."""
    order = differences.order
    span = 2.0 ** -np.arange(1, scales + 1)
    sup, rms = np.transpose([differences.at(width) for width in span])
    round_off = differences.round_off()

    def slope_of(sizes: Floats, used: Flags) -> Slope:
        return Curve.gather(1 / span[used], sizes[used]).slope(band.level)

    above = _longest_run(sup > round_off)
    fitted = _last(above, _FITTED)
    slope = slope_of(sup, fitted)
    too_few = bool(above.sum() < _FEWEST)
    if not above.any():
        slope = Slope(-math.inf, -math.inf, -order, Cause.SCATTER)
    elif not above[-1] and (too_few or equivalence_test(slope, band) != Verdict.SUPPORTED):
        smooth = _smooth_ending(sup, above, order)
        if smooth is not None:
            slope = smooth
            fitted = _last(above, 3)
            too_few = False

    l2_scales = _L2_SCALES if len(differences.box) > 1 else _L2_SCALES_ON_A_LINE
    resolved = _longest_run(rms > round_off) & (np.arange(scales) < l2_scales)
    columns = {
        "h": span / order,
        "sup": sup,
        "local_exponent": _local_exponents(sup, above),
        "L2": np.where(resolved, rms, math.nan),
        "local_L2_exponent": _local_exponents(rms, resolved),
        "fitted": fitted,
    }
    return _Measurement(
        order=order,
        table=pd.DataFrame(columns),
        round_off=round_off,
        above=above,
        slope=slope,
        l2_exponent=-slope_of(rms, _last(resolved, _FITTED_L2)).value,
        too_few=too_few,
    )


def _local_exponents(sizes: Floats, known: Flags) -> Floats:
    """Return the exponent from each scale's predecessor to it, or NaN."""
    return np.append(math.nan, -np.diff(np.log2(np.where(known, sizes, math.nan))))


def _longest_run(flags: Flags) -> Flags:
    """Keep the longest unbroken run. A period of the function can hide it at the coarse scales."""
    runs = np.cumsum(~flags)
    return np.asarray(flags & (runs == np.bincount(runs, flags).argmax()))


def _last(flags: Flags, count: int) -> Flags:
    """Keep the last ``count`` flags that are set."""
    return np.asarray(flags & (np.cumsum(flags) > flags.sum() - count))


def _smooth_ending(sup: Floats, above: Flags, order: int) -> Slope | None:
    """Return the last local slopes, if the differences reach round-off as a smooth function's do.

    Few digits leave few scales, and the first of them may not yet have the final slope.
    """
    used = np.flatnonzero(above)
    falls = np.diff(np.log2(sup[used[0] : used[-1] + 2] + np.finfo(float).tiny))
    for last in (falls[-3:-1], falls[-2:]):  # round-off may blunt the very last fall
        if len(last) and last.max() < 0.75 - order:
            return Slope(float(last.mean()), float(last.min()), float(last.max()), Cause.SCATTER)
    return None


def _doubt(differences: Differences) -> str | None:
    """Say why small differences would be no evidence, if there is a reason."""
    if differences.drowned:
        return (
            "But the function varies by little more than round-off. Remove any large constant "
            "from it, or compute it more precisely."
        )
    if differences.unfinished:
        return (
            "But the search was still finding larger differences when it stopped, so a singularity "
            "is not ruled out. A narrower domain, or fewer variables, would decide it."
        )
    return None


def _judge(band: Band, found: _Measurement) -> tuple[Verdict, str]:
    """Return the verdict, and the reason for it."""
    order = found.order
    usable = int(found.above.sum())
    if not usable:
        reason = f"Differences of order {order} vanish to round-off, as for a polynomial."
        return Verdict.SUPPORTED if band.bound else Verdict.CONTRADICTED, reason
    if found.too_few:
        return Verdict.INCONCLUSIVE, (
            f"Only {usable} scales lie above round-off, and an exponent needs {_FEWEST}. Remove "
            "any large constant from the function, or compute it more precisely."
        )
    slope = found.slope
    verdict = equivalence_test(slope, band)
    exponent = -slope.value
    beta = -band.centre
    target = f"{beta:g} {'−' if band.bound else '±'} {band.tolerance:g}"
    relation = {
        Verdict.SUPPORTED: "is no lower than" if band.bound else "lies inside",
        Verdict.CONTRADICTED: f"is wholly {'below' if exponent < beta else 'above'}",
        Verdict.INCONCLUSIVE: "crosses",
    }[verdict]
    reason = (
        f"The exponent is {exponent:.3f} in the sup norm, and its {100 * band.level:g}% interval "
        f"({-slope.high:.3f} to {-slope.low:.3f}) {relation} {target}."
    )
    if verdict == Verdict.INCONCLUSIVE:
        reason += " More scales would decide it if the local exponents have not yet settled."
    if exponent > order - 0.25:
        return verdict, f"{reason} Differences of order {order} can show no more than {order}."
    l2 = found.l2_exponent
    if math.isfinite(l2):
        kind = "in isolated places only" if l2 > exponent + 0.25 else "throughout"
        reason += f" In L² it is {l2:.2f}, so the function is that rough {kind}."
    return verdict, reason


def _panels(table: pd.DataFrame, band: Band) -> tuple[Panel, Panel]:
    """Plot the differences against the step, and their local exponents."""
    beta = -band.centre
    fit = table[table["fitted"]]
    line = fit["h"] ** beta * np.exp(np.log(fit["sup"] / fit["h"] ** beta).mean())
    claimed = np.full(len(fit), beta)

    def points(role: str, label: str, column: str) -> Trace:
        known = table.dropna(subset=column)
        return Trace("points", role, label, known["h"], known[column])

    sizes = (
        points("measured", "sup norm", "sup"),
        points("other", "L² norm", "L2"),
        Trace("dashes", "predicted", f"slope {beta:g}", fit["h"], line),
    )
    low, high = claimed - band.tolerance, claimed + band.tolerance
    exponents = (
        points("measured", "sup norm", "local_exponent"),
        points("other", "L² norm", "local_L2_exponent"),
        Trace("dashes", "predicted", "claimed", fit["h"], claimed, low=low, high=high),
    )
    return Panel("h", "difference", sizes), Panel("h", "local exponent", exponents, yscale="linear")
