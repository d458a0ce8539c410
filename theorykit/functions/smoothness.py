"""Measure a function's smoothness from its finite differences."""

import math
from collections.abc import Callable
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
from theorykit.functions.classes import MAX_DIM, CompositionalFunction, interval
from theorykit.functions.differences import POINTS, Differences
from theorykit.functions.structure import Smoothness, smoothness

Flags: TypeAlias = NDArray[np.bool_]

MAX_BETA = 6
_FITTED = 10  # the finest scales above round-off
_L2_SCALES = 10, 7  # on a line, and off it: beyond these, few uniform points meet a lone cusp
_FEWEST = 4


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
    scales, seed = arguments.whole("scales", scales, least=_FEWEST, most=45), arguments.seed(rng)
    box, name, recipe = _box(func, dim, domain), "the function", "func"
    if isinstance(func, CompositionalFunction):
        name, recipe = func.name, func.recipe
    order = max(math.floor(beta) + 2, 3)
    differences = Differences(func, box, order, np.random.default_rng(seed))
    span = 2.0 ** -np.arange(1, scales + 1)
    sup, rms = np.transpose([differences.at(width) for width in span])
    floor = differences.round_off()
    above = _longest_run(sup > floor)
    resolved = _longest_run(rms > floor) & (np.arange(scales) < _L2_SCALES[len(box) > 1])
    fitted, fitted_l2 = _last(above, _FITTED), _last(resolved, 5)
    slope = Curve.gather(1 / span[fitted], sup[fitted]).slope(band.level)
    l2 = Curve.gather(1 / span[fitted_l2], rms[fitted_l2]).slope(band.level)
    too_few = above.sum() < _FEWEST
    if not above.any():
        slope = Slope(-math.inf, -math.inf, -order, Cause.SCATTER)
    elif not above[-1] and (too_few or equivalence_test(slope, band) != Verdict.SUPPORTED):
        smooth = _smooth_ending(sup, above, order)
        if smooth is not None:
            slope, fitted, too_few = smooth, _last(above, 3), False
    verdict, reason = _judge(band, slope, -l2.value, order, int(above.sum()), too_few=too_few)
    doubt = _doubt(differences)
    if verdict == Verdict.SUPPORTED and doubt:
        verdict, reason = Verdict.INCONCLUSIVE, f"{reason} {doubt}"

    local = np.append(math.nan, -np.diff(np.log2(np.where(above, sup, math.nan))))
    local_l2 = np.append(math.nan, -np.diff(np.log2(np.where(resolved, rms, math.nan))))
    table = pd.DataFrame({
        "h": span / order, "sup": sup, "local_exponent": local,
        "L2": np.where(resolved, rms, math.nan), "local_L2_exponent": local_l2, "fitted": fitted,
    })  # fmt: skip
    settings = {
        "beta": beta, "dim": len(box), "bound": band.bound, "tolerance": band.tolerance,
        "scales": scales, "confidence_level": band.level, "rng": seed,
    } | ({} if domain is None else {"domain": box[0].tolist()})  # fmt: skip
    set_aside = f"Set aside {(~above).sum()} scales that are at round-off ({floor:.1g})."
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
        measured=-slope.value,
        interval=(-slope.high, -slope.low),
        confidence_level=band.level,
        table=table,
        notes=() if above.all() else (set_aside,),
        setup={
            "Points": f"{POINTS} at each scale, then a search around the roughest; seed {seed}",
            "Test": f"slope of log sup on log h, at the {fitted.sum()} finest scales",
        },
        settings=settings,
        findings={"l2_exponent": -l2.value},
        reproduce=call("check_smoothness", [recipe], settings),
        panels=_panels(table[above], band),
    )


def _box(func: Any, dim: int | None, domain: Interval | None) -> Floats:
    own = func.box if isinstance(func, CompositionalFunction) else None
    if own is not None and dim not in (None, len(own)):
        raise InputError(f"dim is {dim}, but func has {len(own)} covariates; leave dim out")
    if own is not None and domain is None:
        return own
    dim = (
        len(own)
        if own is not None
        else arguments.whole("dim", 1 if dim is None else dim, most=MAX_DIM)
    )
    return np.tile(interval("domain", (0, 1) if domain is None else domain), (dim, 1))


def _longest_run(flags: Flags) -> Flags:
    """Keep the longest unbroken run. A period of the function can hide it at the coarse scales."""
    runs = np.cumsum(~flags)
    return np.asarray(flags & (runs == np.bincount(runs, flags).argmax()))


def _last(flags: Flags, count: int) -> Flags:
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


def _judge(
    band: Band, slope: Slope, l2: float, order: int, usable: int, *, too_few: bool
) -> tuple[Verdict, str]:
    if not usable:
        reason = f"Differences of order {order} vanish to round-off, as for a polynomial."
        return Verdict.SUPPORTED if band.bound else Verdict.CONTRADICTED, reason
    if too_few:
        return Verdict.INCONCLUSIVE, (
            f"Only {usable} scales lie above round-off, and an exponent needs {_FEWEST}. Remove "
            "any large constant from the function, or compute it more precisely."
        )
    verdict, exponent, beta = equivalence_test(slope, band), -slope.value, -band.centre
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
    if math.isfinite(l2):
        kind = "in isolated places only" if l2 > exponent + 0.25 else "throughout"
        reason += f" In L² it is {l2:.2f}, so the function is that rough {kind}."
    return verdict, reason


def _panels(table: pd.DataFrame, band: Band) -> tuple[Panel, Panel]:
    beta, fit = -band.centre, table[table["fitted"]]
    line = fit["h"] ** beta * np.exp(np.log(fit["sup"] / fit["h"] ** beta).mean())
    ones = np.ones(len(fit))

    def points(role: Any, label: str, column: str) -> Trace:
        known = table.dropna(subset=column)
        return Trace("points", role, label, known["h"], known[column])

    sizes = points("measured", "sup norm", "sup"), points("other", "L² norm", "L2")
    exponents = (
        points("measured", "sup norm", "local_exponent"),
        points("other", "L² norm", "local_L2_exponent"),
        Trace("dashes", "predicted", "claimed", fit["h"], beta * ones,
              (beta - band.tolerance) * ones, (beta + band.tolerance) * ones),
    )  # fmt: skip
    return (
        Panel(
            "h",
            "difference",
            (*sizes, Trace("dashes", "predicted", f"slope {beta:g}", fit["h"], line)),
        ),
        Panel("h", "local exponent", exponents, yscale="linear"),
    )
