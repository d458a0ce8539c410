"""Kriging weights against polynomial ones, as a stencil shrinks."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.kriging import solve_precisely
from theorykit.approx.polynomials import basis_values
from theorykit.approx.shrinking import SHRINKING, ShrinkingStencil, judge_in_r, read_factors
from theorykit.core import arguments
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check
from theorykit.evidence.rate import Rate, exact, short

_FACTORS = tuple(10.0**-k for k in range(5, 11))


@observed
def check_flat_limit(
    nodes: ArrayLike,
    x: ArrayLike,
    nu: float,
    law: str = "slides",
    *,
    degree: int | None = None,
    factors: ArrayLike = _FACTORS,
    tolerance: float | None = None,
    title: str | None = None,
) -> Check:
    """Check how fast kriging weights approach polynomial ones, as a stencil shrinks by r.

    Parameters
    ----------
    nodes, x
        The parents, and the child.
    nu
        Smoothness of the Matérn kernel, whose inverse length is 1.
    law
        With l = ⌈ν⌉ − 1: ``"slides"`` claims that the weights' gap is at most a multiple of
        r^(2(ν−l)) + r. ``"sharp"`` claims that it is of order r^(2(ν−l)), and ``"variance"`` that
        the conditional variance is of order r^(2ν); both times log(1/r) at whole ν.
    degree
        Of the polynomials; by default l.
    factors
        The values of r.
    tolerance, title
        As in `check_slope`.

    Examples
    --------
    >>> check_flat_limit([0, 1], 0.3, nu=1.3)
    <Check supported: exponent 0.600 (95% interval 0.600 to 0.600), predicted 0.600>
    """
    stencil, r = ShrinkingStencil(nodes, x, nu, degree), read_factors(factors)
    law = arguments.one_of("law", law, ("slides", "sharp", "variance"))
    alpha = exact("nu", stencil.nu)
    power = 2 * alpha if law == "variance" else 2 * (alpha - math.ceil(alpha) + 1)
    gaps, variances = np.zeros((2, len(r)))
    for k, factor in enumerate(r if stencil.constant.point is not None else ()):
        weights, variances[k] = solve_precisely(
            stencil.points, stencil.nu, factor, 30 - 2 * int(math.log10(r[-1]))
        )
        gaps[k] = sum((weights - _polynomial_weights(stencil, weights[0].context)) ** 2) ** 0.5
    subject = (
        "The conditional variance"
        if law == "variance"
        else "The gap between kriging and polynomial weights"
    )
    if law == "slides":
        source = "Szabó 2025" if stencil.is_minimal else "beyond the hypotheses of Szabó 2025"
        claim = f"{subject} is at most a multiple of r^({short(power)}) + r ({source})."
        rate = Rate(power) if power < 1 else Rate(1)
    else:
        rate = Rate(power, log_power=1 if alpha.denominator == 1 else 0)
        claim = f"{subject} is of order {SHRINKING.formula(Rate(-power, rate.log_power))}."
    band = Band.about(rate, tolerance, law == "slides", 0, 0.95, SHRINKING)
    name, sizes = ("variance", variances) if law == "variance" else ("gap", gaps)
    title = title or f"Flat limit, ν = {stencil.nu:g}, d = {len(stencil.x)}: {law} law"
    check = judge_in_r(r, sizes, band, name, title)
    check = replace(check, table=check.table.assign(gap=gaps, variance=variances))
    return stencil.finish(check, claim, "check_flat_limit", [], law=law, degree=stencil.degree,
                          factors=r.tolist(), tolerance=band.settings["tolerance"])  # fmt: skip


def _polynomial_weights(stencil: ShrinkingStencil, mp: Any) -> Any:
    """Return the shortest weights that reproduce the polynomials, in the precision of ``mp``."""
    points = np.frompyfunc(mp.mpf, 1, 1)(stencil.points)
    *rows, target = basis_values(points - points[-1], stencil.degree, "monomial").tolist()
    V = mp.matrix(rows)
    return np.array(list(V * mp.lu_solve(V.T * V, mp.matrix(target))))
