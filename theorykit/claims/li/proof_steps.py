"""Three steps that fail in the proofs of Lemmas 1 and 2, each beside its repair."""

import math
from collections.abc import Iterator

import numpy as np

from theorykit.bounds.approximation import printed_norms, rescaled_norms
from theorykit.claims.li.printed import RANGES
from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality
from theorykit.core.arguments import Floats
from theorykit.evidence.check import Check
from theorykit.fields.dense import covariance_matrix
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.functions.analysis.norms import holder_norm
from theorykit.functions.classes import CompositionalClass


def checks(options: Options) -> Iterator[Check]:
    """Check each step as printed, and then its repair."""
    yield from _quadratic_form()
    yield from _mean_absolute_noise()
    yield from _rescaled_layer()


def _quadratic_form() -> Iterator[Check]:
    def at_ones(Γ: Floats) -> float:
        return float(Γ.sum())

    cases = [
        {
            "n": n,
            "side": n // 10,
            "ρ": rho,
            "Γ": covariance_matrix(Matern(0.5, length_scale=rho), Grid(n, side=n / 10)),
        }
        for n in (100, 200, 300)
        for rho in RANGES
    ]
    yield check_inequality(
        at_ones,
        lambda Γ: (Γ**2).sum(),
        cases,
        labels=["n", "side", "ρ"],
        title="a′Γa ≤ tr Γ²·‖a‖ₙ², in the proof of Lemma 1",
        claim="Li et al. (2023), Section 6.2, in the bound on T₂ after (9), replace "
        "a′Γa + nσ²‖a‖ₙ² by (tr Γ² + nσ²)‖a‖ₙ². Here a = 1, on their Design 1.",
    )
    yield check_inequality(
        at_ones,
        lambda Γ: len(Γ) * np.linalg.eigvalsh(Γ)[-1],
        cases,
        labels=["n", "side", "ρ"],
        title="a′Γa ≤ n·λ_max·‖a‖ₙ²",
        claim="The repair: a′Γa ≤ n·λ_max·‖a‖ₙ². Here a = 1, on Li's Design 1.",
    )


def _mean_absolute_noise() -> Iterator[Check]:
    def expectation(variance: float, σ: float) -> float:
        return math.sqrt(2 / math.pi * (variance + σ**2))

    cases = {"variance": [0.01, 0.25, 1.0, 4.0], "σ": [0.01, 0.5, 1.0]}
    yield check_inequality(
        expectation,
        lambda variance, σ: variance + σ,
        cases,
        title="E|e| ≤ tr Γ/n + σ, in the proof of Lemma 1",
        claim="Li et al. (2023), Section 6.2, after (9): T₁ ≤ 2δ(tr Γ/n + σ), where T₁ is 2δ "
        "times the mean of the total noise |e|.",
    )
    yield check_inequality(
        expectation,
        lambda variance, σ: math.sqrt(variance + σ**2),
        cases,
        title="E|e| ≤ √(tr Γ/n + σ²)",
        claim="The repair: E|e| ≤ √(tr Γ/n + σ²), for the total noise e.",
    )


def _rescaled_layer() -> Iterator[Check]:
    def h0(a: float) -> str:
        """Return 10·sin x on [−a, a], with its domain and its range rescaled to [0, 1]."""
        return f"(10*sin({2 * a}*x1 - {a}) + 10)/20"

    def class_on(a: float) -> CompositionalClass:
        domains = [(-a, a), (-10, 10), (-10, 10)]
        return CompositionalClass(beta=[2, 1], active=[1, 1], domains=domains, constants=[10, 10])

    cases = [{"a": a, "cls": class_on(a)} for a in (2, 5, 10)]
    yield check_inequality(
        lambda a: holder_norm(h0(a), beta=2).constant,
        lambda cls: printed_norms(cls)[0],
        cases,
        title="h₀ is (β₀, C̃₀)-Hölder, in the proof of Lemma 2",
        claim="Li et al. (2023), Section 6.3: the rescaled layers “are all (βᵢ, C̃ᵢ)-Hölder "
        "smooth”, in the sense of their Definition 1. Here g₀ is 10·sin x on [−a, a].",
    )
    yield check_inequality(
        lambda a: holder_norm(h0(a), beta=2).summed,
        lambda cls: rescaled_norms(cls)[0],
        cases,
        title="‖h₀‖ ≤ the valid norm in Lemma 2",
        claim="The repair, which scales a derivative of order k by the k-th power of the length, "
        "bounds even the sum of h₀'s norms. Here g₀ is 10·sin x on [−a, a].",
    )
