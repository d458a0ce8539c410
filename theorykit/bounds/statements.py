"""Lemma 1 and Theorems 1 and 2 of Li et al. (2023) in symbols, as printed and as they hold.

The printed proof bounds a′Γa by tr Γ²·‖a‖ₙ², where the best constant is n·λ_max. The valid forms
split the field's spectrum at a level t ≥ 0. What lies above t costs c₁ = √(Σ(λⱼ − t)₊/n), by
Cauchy–Schwarz. The rest is no worse than white noise of variance t, and costs c₂ = √((t + σ²)K/n),
where K = 3·log 𝒩 + 1.
"""

import math
from enum import StrEnum, auto
from functools import cache
from typing import Any, NamedTuple

import sympy
from sympy import Expr, log, sqrt

from theorykit.bounds.approximation import depth_factor, finite_betas
from theorykit.bounds.arithmetic import symbol
from theorykit.bounds.bound import Unprinted
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.structure import passed_on


class Form(StrEnum):
    """The printed statement, or the valid one at some level t."""

    BEST = auto()
    EIGENVALUE = auto()
    TRACE = auto()
    PRINTED = auto()


class Statement(NamedTuple):
    """The fields of a `Bound`, in symbols."""

    explicit: bool
    terms: dict[str, Expr]
    hypotheses: dict[str, Any]
    details: dict[str, Expr]


# Each symbol has the name of the argument that gives its value.
n = symbol("n")
trace = symbol("trace")
trace_sq = symbol("trace_sq")
lambda_max = symbol("lambda_max")
sigma = symbol("sigma")
F = symbol("F")
delta = symbol("delta")
eps = symbol("eps")
approx = symbol("approx")
gap = symbol("gap")
t = symbol("t")
excess = symbol("excess")  # Σ(λⱼ − t)₊
L = symbol("depth")
N = symbol("width")
tau = symbol("sparsity")
d = symbol("dim")

LOG_COVERING = (tau + 1) * (
    (2 * L + 5) * log(2) + log(L + 1) + 2 * L * log(tau) + 2 * log(d) - log(delta)
)
#: The K of each statement.
K_OF_LEMMA1 = 3 * symbol("log_N") + 1
K_OF_THEOREM1 = 3 * LOG_COVERING + 1
K_OF_THEOREM2 = L * N * log(L * n**2) + L**2 * N * log(L * N)

_RANGES = {"0 < δ ≤ 1": delta <= 1, "0 < ε ≤ 1": eps <= 1, "F ≥ 1": F >= 1}
_NOISE = {"Gaussian noise, independent of the covariates": None}
# The printed term is at least the eigenvalue form's, up to constants, only in this case.
_MILD: dict[str, Any] = {
    Unprinted("λ_max ≤ tr Γ²/n + 1 (not printed, but needed)"): lambda_max <= trace_sq / n + 1
}
_PRINTED_DISCRETISATION = delta * (trace / n + 2 * sqrt(trace_sq / n) + 3 * sigma)


@cache
def _costs(form: Form, K: Expr) -> tuple[Expr, Expr]:
    """Return c₁ and c₂ of a valid form."""
    level, above = {
        Form.BEST: (t, excess),
        Form.EIGENVALUE: (lambda_max, 0),
        Form.TRACE: (sqrt(trace_sq / (4 * K)), sqrt(K * trace_sq) / 2),  # (λ − t)₊ ≤ λ²/4t
    }[form]
    return sqrt(above / n), sqrt((level + sigma**2) * K / n)


def _details(form: Form, K: Expr) -> dict[str, Expr]:
    if form is Form.BEST:
        return {"K": K, "t": t, "excess": excess}
    return {"K": K}


def _oracle_terms(discretisation: Expr, stochastic: Expr) -> dict[str, Expr]:
    return {
        "approximation": (1 + eps) * approx,
        "optimisation": (1 + eps) * gap,
        "discretisation": (1 + eps) * discretisation,
        "stochastic": (1 + eps) * stochastic,
    }


@cache
def lemma1(form: Form, K: Expr) -> Statement:
    """State Lemma 1. With the K of a network class, its valid forms are Theorem 1's."""
    hypotheses: dict[str, Any] = dict(_NOISE)
    if form is Form.PRINTED:
        discretisation = 2 * _PRINTED_DISCRETISATION
        stochastic = 2 * F**2 * K * (trace_sq / n + sigma**2 + 1) / (n * eps)
        hypotheses |= _RANGES | _MILD
    else:
        c1, c2 = _costs(form, K)
        discretisation = 2 * delta * (sqrt(trace / n + sigma**2) + c2)
        stochastic = (1 + eps) * (c1 + c2) ** 2 / eps
    terms = _oracle_terms(discretisation, stochastic)
    return Statement(explicit=True, terms=terms, hypotheses=hypotheses, details=_details(form, K))


def theorem1(form: Form) -> Statement:
    """State Theorem 1."""
    if form is not Form.PRINTED:
        return lemma1(form, K_OF_THEOREM1)
    discretisation = _PRINTED_DISCRETISATION / eps
    stochastic = tau / n * (log(L / delta) + L * log(tau)) * (trace_sq / n + sigma**2 + 1) / eps
    return Statement(
        explicit=False,
        terms=_oracle_terms(discretisation, stochastic),
        hypotheses=_NOISE | _RANGES | _MILD,
        details={"zeta": discretisation + stochastic},
    )


def theorem2(form: Form, cls: CompositionalClass) -> Statement:
    """State Theorem 2 for a class."""
    betas = finite_betas(cls)
    K = K_OF_THEOREM2
    layers = list(zip(cls.widths[1:], cls.active, betas, strict=True))
    eta = max(outputs * (active + math.ceil(beta)) for outputs, active, beta in layers)
    least = 6 * eta * max((float(beta) + 1) ** active for _, active, beta in layers)
    hypotheses = _NOISE | {
        f"N ≥ {least:.6g}, and more if the class's constants are large": least <= N,
        "τ ≲ LN": None,
        Unprinted("τ ≥ LN (not printed, but needed up to a constant)"): tau >= L * N,
    }
    if form is Form.PRINTED:
        layers_per_digit = 1
        stochastic = (trace_sq + n) * K / n**2
        hypotheses |= _MILD
    else:
        layers_per_digit = depth_factor(cls)
        stochastic = sum(_costs(form, K)) ** 2
    passed = sympy.Rational(passed_on(betas[1:]))
    terms = {
        "depth": (N * 2 ** (-L / layers_per_digit)) ** (2 * passed),
        "approximation": N ** sympy.Rational(-2 * cls.beta_star / cls.r_star),
        "stochastic": stochastic,
        "optimisation": gap,
    }
    return Statement(explicit=False, terms=terms, hypotheses=hypotheses, details=_details(form, K))
