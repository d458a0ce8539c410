"""Theorem 2, the networks' rate ςₙ: as printed, and as corrected."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.special import ndtr

from theorykit import bounds
from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import NO_CODE
from theorykit.evidence.check import Check
from theorykit.evidence.rate import Rate
from theorykit.evidence.slope import check_slope
from theorykit.fields.kernels import Cauchy
from theorykit.functions.classes import Holder


def checks(options: Options) -> Iterator[Check]:
    """Check each form's rate, and then the order that the paper gives for ςₙ."""
    yield from _against_a_lower_bound()
    yield _order_under_the_condition()


def _two_point_bound(n: int) -> float:
    """Return Φ(−1)/(1′(Γ + I)⁻¹1), which bounds the minimax risk under long memory from below."""
    lags = np.arange(n)
    first_column = Cauchy(theta=0.6)(lags) + (lags == 0)
    return float(ndtr(-1) / solve_toeplitz(first_column, np.ones(n)).sum())


def _against_a_lower_bound() -> Iterator[Check]:
    """Set each form's rate against a lower bound that no estimator can beat."""
    sizes = [2**k for k in range(8, 15)]
    lower_bounds = [_two_point_bound(n) for n in sizes]
    rates = bounds.risk_rates(Holder(2), trace_sq=Rate(1), lambda_max=Rate(0.4), memory=0.6)
    for form, title, source in [
        ("printed", "Theorem 2 as printed", "ςₙ in Theorem 2 of Li et al. (Section 3.2)"),
        ("best", "Theorem 2, corrected", "theorykit's corrected bound"),
    ]:
        rate = rates[form].rate
        check = check_slope(
            sizes,
            lower_bounds,
            predicted=float(rate.exponent),
            bound=True,
            title=title,
            name="lower bound",
        )
        yield annotated(
            check,
            claim=f"For β = 2 and Γ = (1 + lag)^(−0.6), {source} gives the rate {rate}. Then the "
            "minimax lower bound Φ(−1)/(1′(Γ + I)⁻¹1), from two constant truths, falls at least "
            "as fast. Powers of n are compared, since no logarithm can make up a power.",
            reproduce=NO_CODE,
        )


def _order_under_the_condition() -> Check:
    n = 10.0 ** np.arange(40, 101, 10)
    bound = bounds.theorem2(
        Holder(2), n=n, trace_sq=n**1.5, depth=np.log2(n), width=n**0.2, form="printed"
    )
    check = check_slope(
        n,
        bound.value,
        predicted=-0.8,
        bound=True,
        log_power=3,
        title="The order of ςₙ under the condition on tr Γ²",
        name="bound",
    )
    return annotated(
        check,
        claim="Li et al. (2023), after Theorem 2, let L ≍ log n, N ≍ n^(1/5) and tr Γ² = "
        "o(n^(9/5)·(log n)^(−3)), “as a result of which” ςₙ ≍ n^(−4/5)·(log n)^(3) + Δₙ; these are "
        "their exponents at β* = 2 and r* = 1. Here tr Γ² = n^(3/2) and Δₙ = 0. Only that order is "
        "on trial: the sentence's conclusion, that ςₙ = o(1), stands.",
        reproduce=NO_CODE,
    )
