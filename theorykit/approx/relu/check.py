"""Set the explicit network against the bounds of Lemma 2."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theorykit.approx.relu import gadgets
from theorykit.approx.relu.composed import Composition
from theorykit.bounds.approximation import lemma2
from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.core.observers import observed
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.rate import short
from theorykit.evidence.slope import check_slope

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
    cls, t = problem.cls, max(problem.cls.active)
    if sizes is None:
        sizes = [(2**k + 1) ** t for k in {1: range(4, 11), 2: range(3, 7)}.get(t, range(1, 5))]
    sizes = [arguments.whole("each size", N, least=2) for N in arguments.listed("sizes", sizes)]
    sizes = sorted(set(sizes))
    arguments.whole("the number of sizes", len(sizes), most=50)
    digits = [problem.default_digits(N) if m is None else gadgets.digits(m) for N in sizes]
    problem.check_size(sizes[-1], digits[-1])
    limits = lemma2(cls, N=sizes, m=digits, norms=problem.norms() if norms is None else norms)
    table = _measure(problem, sizes, digits, limits)

    exponent, least = -cls.beta_star / cls.r_star, limits.details["least_N"]
    probes = problem.in_box(np.random.default_rng(0).random((256, cls.dim)))
    floor = 1e-11 * np.abs(problem.f(probes)).max()
    title = title or f"The explicit network for {problem.name}"
    check = check_slope(sizes, table["error"], exponent, tolerance, bound, floor=floor, title=title)
    verdict, reason, notes = check.verdict, check.reason, check.notes
    if table["error"].iloc[-1] <= floor and bound and verdict == Verdict.INCONCLUSIVE:
        verdict, reason = Verdict.SUPPORTED, "The error has fallen to round-off."
    covered = table[table["N"] >= least]
    broken = [name for name in _LIMITED if (covered[name] > covered[f"{name}_bound"]).any()]
    broken += ["weights"] * bool((table["max_parameter"] > 1).any())
    if broken:
        verdict = Verdict.CONTRADICTED
        reason = f"The network breaks its bound on {' and '.join(broken)}. {reason}"
    elif len(covered):
        reason += " Error, depth, width, nonzeros and weights all meet their bounds."
    elif verdict == Verdict.SUPPORTED:
        verdict = Verdict.INCONCLUSIVE
        reason += f" But the lemma's bounds apply only from N = {least:.3g}; use larger sizes."
    if len(covered) < len(table):
        notes += (f"The lemma needs N ≥ {least:.3g}; smaller sizes count only for the slope.",)

    used = [limits.details[f"norm {i}"] for i in range(len(cls.beta))]
    settings = {
        "sizes": sizes, "m": None if m is None else digits[0], "dim": cls.dim, "bound": bool(bound),
        "beta": None if beta is None else float(beta), "tolerance": check.settings["tolerance"],
        "norms": None if norms is None else used,
    }  # fmt: skip
    source = "estimated from below" if norms is None else "given"
    return replace(
        check,
        claim=f"For {problem.name}, the network of Lemma 2 in Li et al. (2023) meets the lemma's "
        "bounds, with the layers' actual norms, and its sup error falls "
        f"{'at least as fast as' if bound else 'like'} N^({short(exponent)}).",
        verdict=verdict,
        basis=Basis.COMPUTATION,
        reason=reason,
        table=table.assign(local_slope=check.table["local_slope"]),
        notes=notes,
        setup={
            "Class": str(cls),
            "Norms": f"{', '.join(f'{H:.3g}' for H in used)} ({source})",
            "Error": "the largest that a search finds",
        },
        settings=settings,
        reproduce=call("check_approximation", [problem.recipe], settings),
        panels=tuple(replace(panel, xlabel="N") for panel in check.panels),
    )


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
