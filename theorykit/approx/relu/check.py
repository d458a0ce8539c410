"""Set the explicit network against the bounds of Lemma 2."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from theorykit.approx.relu import gadgets
from theorykit.approx.relu.composed import Composition
from theorykit.bounds.approximation import lemma2
from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.core.observers import observed
from theorykit.evidence import slope_report
from theorykit.evidence.axis import Axis
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Runs
from theorykit.evidence.judgement import Assessment, assess
from theorykit.evidence.rate import short
from theorykit.evidence.screening import Rows

_LIMITED = ("error", "depth", "width", "nonzeros")


@observed
def check_approximation(
    f: Any,
    sizes: Sequence[int] | None = None,
    m: int | None = None,
    *,
    beta: float | None = None,
    dim: int | None = None,
    norms: Sequence[float] | None = None,
    bound: bool = True,
    tolerance: float | None = None,
    title: str | None = None,
) -> Check:
    """Check Lemma 2: the network meets all its bounds, and its sup error falls like N^(−β*/r*).

    Parameters
    ----------
    f, m, beta, dim
        As in `relu_approximation`.
    sizes
        The values of N. By default (2ᵏ + 1)^t, for the most active variables t of a layer.
    norms
        The summed Hölder norms of the rescaled layers. By default they are estimated from below,
        which makes the bounds stricter.
    bound, tolerance, title
        As in `check_slope`. By default a faster fall agrees, as it does for a smoother function.

    Examples
    --------
    >>> check_approximation("abs(x1 - 1/3)", beta=1).require().measured < -0.95
    True
    """
    problem = Composition(f, beta, dim)
    cls = problem.cls
    sizes = _read_sizes(sizes, active=max(cls.active))
    digits = [problem.default_digits(N) if m is None else gadgets.digits(m) for N in sizes]
    problem.check_size(sizes[-1], digits[-1])
    limits = lemma2(cls, N=sizes, m=digits, norms=problem.norms() if norms is None else norms)
    exponent = -cls.beta_star / cls.r_star
    band = Band.about(exponent, tolerance=tolerance, bound=bound, axis=Axis("N"))

    table = _measure(problem, sizes, digits, limits)
    probes = problem.in_box(np.random.default_rng(0).random((256, cls.dim)))
    floor = 1e-11 * float(np.abs(problem.f(probes)).max())
    errors = arguments.finite("errors", table["error"])
    rows = Rows(np.array(sizes, dtype=float), errors, runs=Runs.UNKNOWN)
    assessment = assess(rows, band, name="error", floor=floor)
    least = limits.details["least_N"]
    verdict, reason = _conclude(assessment, table, floor=floor, least=least)
    notes = slope_report.notes(assessment)
    if sizes[0] < least:
        notes += (f"The lemma needs N ≥ {least:.3g}; smaller sizes count only for the slope.",)

    used = [limits.details[f"norm {i}"] for i in range(len(cls.beta))]
    settings = {
        "sizes": sizes,
        "m": None if m is None else digits[0],
        "dim": cls.dim,
        "bound": band.bound,
        "beta": None if beta is None else float(beta),
        "tolerance": band.stated_tolerance,
        "norms": None if norms is None else used,
    }
    source = "estimated from below" if norms is None else "given"
    pace = "at least as fast as" if bound else "like"
    return Check(
        title=title or f"The explicit network for {problem.name}",
        claim=f"For {problem.name}, the network of Lemma 2 in Li et al. (2023) meets the lemma's "
        f"bounds, with the layers' actual norms, and its sup error falls {pace} "
        f"N^({short(exponent)}).",
        verdict=verdict,
        basis=Basis.COMPUTATION,
        reason=reason,
        quantity="slope",
        **assessment.measurement,
        table=table.assign(local_slope=slope_report.table(assessment)["local_slope"]),
        notes=notes,
        setup={
            "Class": str(cls),
            "Norms": f"{', '.join(f'{H:.3g}' for H in used)} ({source})",
            "Error": "the largest that a search finds",
        },
        settings=settings,
        reproduce=call("check_approximation", [problem.recipe], settings),
        panels=slope_report.panels(assessment),
    )


def _read_sizes(sizes: Sequence[int] | None, *, active: int) -> list[int]:
    """Return the values of N in order; by default, what so many ``active`` variables afford."""
    if sizes is None:
        doublings = {1: range(4, 11), 2: range(3, 7)}.get(active, range(1, 5))
        sizes = [(2**k + 1) ** active for k in doublings]
    distinct = {arguments.whole("each size", N, least=2) for N in arguments.listed("sizes", sizes)}
    arguments.whole("the number of sizes", len(distinct), most=50)
    return sorted(distinct)


def _conclude(
    assessment: Assessment, table: pd.DataFrame, *, floor: float, least: float
) -> tuple[Verdict, str]:
    """Join the verdict on the slope with the lemma's bounds, which hold from N = ``least``."""
    verdict, reason = assessment.judgement.verdict, assessment.judgement.reason
    exact = table["error"].iloc[-1] <= floor
    if exact and assessment.band.bound and verdict == Verdict.INCONCLUSIVE:
        verdict, reason = Verdict.SUPPORTED, "The error has fallen to round-off."

    covered = table[table["N"] >= least]
    broken = [name for name in _LIMITED if (covered[name] > covered[f"{name}_bound"]).any()]
    if (table["max_parameter"] > 1).any():
        broken.append("weights")
    if broken:
        breach = f"The network breaks its bound on {' and '.join(broken)}."
        return Verdict.CONTRADICTED, f"{breach} {reason}"
    if len(covered):
        return verdict, f"{reason} Error, depth, width, nonzeros and weights all meet their bounds."
    if verdict == Verdict.SUPPORTED:
        gap = f"But the lemma's bounds apply only from N = {least:.3g}; use larger sizes."
        return Verdict.INCONCLUSIVE, f"{reason} {gap}"
    return verdict, reason


def _measure(
    problem: Composition, sizes: list[int], digits: list[int], limits: Bound
) -> pd.DataFrame:
    """Build each network, and tabulate it beside its bounds."""
    rows = []
    for N, m in zip(sizes, digits, strict=True):
        net, ideal = problem.build(N, m)
        error = problem.sup_error(net, ideal)
        rows.append([N, m, error, net.depth, net.width, net.nonzeros, net.max_parameter])
    table = pd.DataFrame(rows, columns=["N", "m", *_LIMITED, "max_parameter"])
    allowed = limits.value, *(limits.details[name] for name in ("depth", "width", "sparsity"))
    for name, limit in zip(_LIMITED, allowed, strict=True):
        table.insert(table.columns.get_loc(name) + 1, f"{name}_bound", limit)
    return table
