"""Kriging weights against polynomial ones, as a stencil shrinks."""

import math
from enum import StrEnum
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.kriging import solve_precisely
from theorykit.approx.polynomials import basis_values
from theorykit.approx.shrinking import SHRINKING, ShrinkingStencil, assess_in_r, read_factors
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Check
from theorykit.evidence.rate import Rate, exact, short

_FACTORS = tuple(10.0**-k for k in range(5, 11))


class Law(StrEnum):
    """What can be claimed of a shrinking stencil, by the name that users give it."""

    SZABO = "slides"
    SHARP = "sharp"
    VARIANCE = "variance"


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
        With l = ⌈ν⌉ − 1: ``"slides"`` is the claim of Szabó (2025), that the weights' gap is at
        most a multiple of r^(2(ν−l)) + r. ``"sharp"`` claims that it is of order r^(2(ν−l)), and
        ``"variance"`` that the conditional variance is of order r^(2ν); both times log(1/r) at
        whole ν.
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
    stencil = ShrinkingStencil(nodes, x, nu=nu, degree=degree)
    r = read_factors(factors)
    law = arguments.member("law", law, Law)
    rate, claim = _claim(law, stencil)
    band = Band.about(rate, tolerance=tolerance, bound=law == Law.SZABO, axis=SHRINKING)

    gaps, variances = _gaps_and_variances(stencil, r)
    if law == Law.VARIANCE:
        assessment, table = assess_in_r(r, variances, band, name="variance")
    else:
        assessment, table = assess_in_r(r, gaps, band, name="gap")
    settings = {
        **stencil.settings,
        "law": law.value,
        "degree": stencil.degree,
        "factors": r.tolist(),
        "tolerance": band.stated_tolerance,
    }
    name = "Szabó's" if law == Law.SZABO else law
    return stencil.check(
        assessment,
        title=title or f"Flat limit, ν = {stencil.nu:g}, d = {len(stencil.x)}: {name} law",
        claim=claim,
        table=table.assign(gap=gaps, variance=variances),
        settings=settings,
        reproduce=call("check_flat_limit", [], settings),
    )


def _claim(law: Law, stencil: ShrinkingStencil) -> tuple[Rate, str]:
    """Return the rate in r that a law claims, and the claim in words."""
    nu = exact("nu", stencil.nu)
    if law == Law.VARIANCE:
        subject = "The conditional variance"
        power = 2 * nu
    else:
        subject = "The gap between kriging and polynomial weights"
        power = 2 * (nu - math.ceil(nu) + 1)
    if law == Law.SZABO:
        source = "Szabó 2025" if stencil.is_minimal else "beyond the hypotheses of Szabó 2025"
        claim = f"{subject} is at most a multiple of r^({short(power)}) + r ({source})."
        return Rate(min(power, Fraction(1))), claim
    log_power = 1 if nu.denominator == 1 else 0
    order = SHRINKING.formula(Rate(-power, log_power))
    return Rate(power, log_power), f"{subject} is of order {order}."


def _gaps_and_variances(stencil: ShrinkingStencil, r: Floats) -> tuple[Floats, Floats]:
    """Return the distance between the two sets of weights, and the kriging variance, at each r."""
    gaps, variances = np.zeros((2, len(r)))
    if not stencil.is_norming:
        return gaps, variances
    digits = 30 - 2 * int(math.log10(r[-1]))
    for k, factor in enumerate(r):
        weights, variances[k] = solve_precisely(stencil.points, stencil.nu, factor, digits)
        gaps[k] = sum((weights - _polynomial_weights(stencil, weights[0].context)) ** 2) ** 0.5
    return gaps, variances


def _polynomial_weights(stencil: ShrinkingStencil, mp: Any) -> Any:
    """Return the shortest weights that reproduce the polynomials, in the precision of ``mp``."""
    points = np.frompyfunc(mp.mpf, 1, 1)(stencil.points)
    *rows, target = basis_values(points - points[-1], stencil.degree, "monomial").tolist()
    V = mp.matrix(rows)
    return np.array(list(V * mp.lu_solve(V.T * V, mp.matrix(target))))
