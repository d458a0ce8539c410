"""Lemma 1, the bound on the risk of least squares: as printed, and as corrected."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from theorykit import bounds
from theorykit.claims.li.problems import (
    CONSTANTS,
    SPECTRUM,
    FiniteClass,
    common_shock,
    constants_risk,
    long_memory,
)
from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality
from theorykit.evidence.check import Check

_PRINTED = (
    "Li et al. (2023), Section 6.2, Lemma 1: the risk is at most (1 + ε)(A + Δ + 2δ(tr Γ/n + "
    "2√(tr Γ²/n) + 3σ)) + (1 + ε)·2F²(3·log 𝒩 + 1)(tr Γ²/n + σ² + 1)/(nε), where A is the "
    "least risk in the class."
)
_CORRECTED = "The risk is at most theorykit's corrected Lemma 1, which splits Γ's spectrum in two."
_VALID_FORMS = ("best", "eigenvalue", "trace")


def printed(options: Options) -> Iterator[Check]:
    """Check the printed lemma on known counterexamples, then search for worse."""
    smallest, *larger = _counterexamples()
    for setting, cases in [
        ("a common shock", [smallest]),
        ("larger samples and long memory", larger),
    ]:
        yield check_inequality(
            constants_risk,
            partial(_lemma, "printed"),
            cases,
            title=f"Lemma 1 as printed: {setting}",
            claim=f"{_PRINTED} {CONSTANTS}",
        )
    yield _worst_case("printed", name="Lemma 1 as printed", claim=_PRINTED, seed=options.seed)


def corrected(options: Options) -> Iterator[Check]:
    """Check the corrected lemma where the printed one fails, and on random problems."""
    yield check_inequality(
        constants_risk,
        _lemma,
        [{"form": form} | case for case in _counterexamples() for form in _VALID_FORMS],
        title="Corrected lemma: the printed one's counterexamples",
        claim=f"{_CORRECTED} {CONSTANTS}",
    )
    yield _worst_case("best", name="Corrected lemma", claim=_CORRECTED, seed=options.seed)
    yield _random_problems(options.seed)


def _lemma(form: str, delta: float, level: float = 0.0, **case: Any) -> bounds.Bound:
    """Return one form of the bound, for the class {0, ±level} or else the constants in [−1, 1]."""
    covering_number = 3 if level else math.ceil(1 / delta)
    spectrum = {name: case[name] for name in SPECTRUM}
    log_N = math.log(covering_number)
    return bounds.lemma1(**spectrum, sigma=1, log_N=log_N, delta=delta, form=form)


def _counterexamples() -> list[dict[str, Any]]:
    return [
        {"Γ": "0.04·11′", "level": 0.48, "delta": 1e-6} | common_shock(2000, shared=0.04),
        {"Γ": "0.003·11′", "delta": 1e-5} | common_shock(10**6, shared=0.003),
        {"Γ": "I + 11′/√n", "delta": 1e-6} | common_shock(10**6, shared=1e-3, own=1),
        {"Γ": "(1 + lag)^−0.6", "delta": 1e-8} | long_memory(10**8, theta=0.6),
    ]


def _worst_case(form: str, *, name: str, claim: str, seed: int) -> Check:
    """Search the common shocks, and the class {0, ±level}, for the worst case of one form."""

    def risk(n: int, shared: float, level: float) -> float:
        return constants_risk(common_shock(n, shared)["spread"], level)

    def bound(n: int, shared: float, level: float) -> bounds.Bound:
        return _lemma(form, delta=1e-9, level=level, **common_shock(n, shared))

    return check_inequality(
        risk,
        bound,
        search={"n": range(10, 10**6 + 1), "shared": (1e-5, 1.0), "level": (1e-3, 1.0)},
        title=f"{name}: the worst case found",
        claim=f"{claim} Here Γ = shared·11′ and the class is {{0, ±level}}. {CONSTANTS}",
        rng=seed,
    )


def _random_problems(seed: int) -> Check:
    def bound(problem: FiniteClass) -> bounds.Bound:
        return bounds.lemma1(
            problem.spectrum,
            sigma=problem.sigma,
            log_N=math.log(problem.count),
            delta=1e-12,
            approx=problem.approx,
        )

    rng = np.random.default_rng(seed)
    problems = [FiniteClass(rng) for _ in range(400)]
    cases = [
        {
            "problem": problem,
            "Γ": problem.kind,
            "n": problem.spectrum.n,
            "functions": problem.count,
            "σ": problem.sigma,
        }
        for problem in problems
    ]
    return check_inequality(
        lambda problem, rng: problem.losses(rng),
        bound,
        cases,
        labels=["Γ", "n", "functions", "σ"],
        title="Corrected lemma: 400 random problems",
        claim=f"{_CORRECTED} Each problem has a random covariance and a finite class; t is the "
        "best, so the other forms are larger still.",
        rng=seed,
    )
