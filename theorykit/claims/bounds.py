"""Li's Lemma 1 and Theorems 1 and 2, as printed and as corrected, on the same problems."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import integrate
from scipy.linalg import solve_toeplitz
from scipy.special import ndtr

from theorykit import bounds
from theorykit.bounds.approximation import printed_norms, rescaled_norms
from theorykit.bounds.rates import concentration_terms
from theorykit.claims.problems import FiniteClass, common_shock, constants_risk, long_memory
from theorykit.evidence.check import Basis, Check
from theorykit.evidence.rate import Rate
from theorykit.evidence.slope import check_slope
from theorykit.fields.dense import covariance_matrix
from theorykit.fields.kernels import Cauchy
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.functions.analysis.norms import holder_norm
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.studies import inequality

_SPECTRUM = ("n", "trace", "trace_sq", "lambda_max")
_CONSTANTS = (
    "With f₀ = 0, σ = F = ε = 1 and a class of constants, the risk of least squares is exact."
)
_VALID = ("best", "eigenvalue", "trace")


def checked_inequality(*sides: Any, **options: Any) -> Check:
    """Leave the command as the way to repeat it: the two sides live here."""
    return replace(inequality.check_bound(*sides, **options), reproduce="")


def _lemma(form: str, delta: float, level: float = 0.0, **case: Any) -> bounds.Bound:
    count = 3 if level else math.ceil(1 / delta)
    sizes = {name: case[name] for name in _SPECTRUM}
    return bounds.lemma1(**sizes, sigma=1, log_N=math.log(count), delta=delta, form=form)


def _witnesses() -> list[dict[str, Any]]:
    return [
        {"Γ": "0.04·11′", "level": 0.48, "delta": 1e-6} | common_shock(2000, 0.04),
        {"Γ": "0.003·11′", "delta": 1e-5} | common_shock(10**6, 0.003),
        {"Γ": "I + 11′/√n", "delta": 1e-6} | common_shock(10**6, 1e-3, own=1),
        {"Γ": "(1 + lag)^−0.6", "delta": 1e-8} | long_memory(10**8, 0.6),
    ]


def _family(form: str, title: str, claim: str, seed: int) -> Check:
    """Search the common shocks, and the class {0, ±level}, for the worst case of one form."""
    return checked_inequality(
        lambda n, shared, level: constants_risk(common_shock(n, shared)["spread"], level),
        lambda n, shared, level: _lemma(form, 1e-9, level, **common_shock(n, shared)),
        search={"n": range(10, 10**6 + 1), "shared": (1e-5, 1.0), "level": (1e-3, 1.0)},
        title=title,
        claim=f"{claim} Here Γ = shared·11′ and the class is {{0, ±level}}. {_CONSTANTS}",
        rng=seed,
    )


def lemma1(seed: int) -> Iterator[Check]:
    """Check the printed lemma on known witnesses, then search for worse."""
    claim = (
        "Li et al. (2023), Section 6.2, Lemma 1: the risk is at most (1 + ε)(A + Δ + 2δ(tr Γ/n + "
        "2√(tr Γ²/n) + 3σ)) + (1 + ε)·2F²(3·log 𝒩 + 1)(tr Γ²/n + σ² + 1)/(nε), where A is the "
        "least risk in the class."
    )
    for title, cases in {
        "Lemma 1 as printed: a common shock": _witnesses()[:1],
        "Lemma 1 as printed: larger samples and long memory": _witnesses()[1:],
    }.items():
        printed = partial(_lemma, "printed")
        yield checked_inequality(
            constants_risk, printed, cases, title=title, claim=f"{claim} {_CONSTANTS}"
        )
    yield _family("printed", "Lemma 1 as printed: the worst case found", claim, seed)


def corrected_lemma(seed: int) -> Iterator[Check]:
    """Check the corrected lemma where the printed one fails, and on random problems."""
    claim = "The risk is at most theorykit's corrected Lemma 1, which splits Γ's spectrum in two."
    cases = [{"form": form} | case for case in _witnesses() for form in _VALID]
    title = "Corrected lemma: the printed one's counterexamples"
    yield checked_inequality(
        constants_risk, _lemma, cases, title=title, claim=f"{claim} {_CONSTANTS}"
    )
    yield _family("best", "Corrected lemma: the worst case found", claim, seed)
    rng = np.random.default_rng(seed)
    problems = (FiniteClass(rng) for _ in range(400))
    yield checked_inequality(
        lambda problem, rng: problem.losses(rng),
        lambda problem: bounds.lemma1(
            problem.spectrum, sigma=problem.sigma, log_N=math.log(problem.count), delta=1e-12,
            approx=problem.approx,
        ),
        [{"problem": p, "Γ": p.kind, "n": p.spectrum.n, "functions": p.count, "σ": p.sigma}
         for p in problems],
        labels=["Γ", "n", "functions", "σ"],
        title="Corrected lemma: 400 random problems",
        claim=f"{claim} Each problem has a random covariance and a finite class; t is the best, "
        "so the other forms are larger still.",
        rng=seed,
    )  # fmt: skip


def _growth(n: Any, values: Any, rate: Rate, title: str, claim: str, name: str) -> Check:
    check = check_slope(n, values, float(rate.exponent), bound=True, title=title, name=name)
    return replace(check, claim=claim, reproduce="")


def theorem1(seed: int) -> Iterator[Check]:
    """Check that the ratio of risk to bound stays bounded, as a hidden constant requires."""
    sizes = [10**k for k in range(8, 17)]
    cases = [common_shock(n, n**-0.5, own=1) for n in sizes]
    risks = np.array([constants_risk(case["spread"]) for case in cases])
    spectra: dict[str, Any] = {
        name: np.array([case[name] for case in cases], float) for name in _SPECTRUM
    }
    for form, title, source in [
        ("printed", "Theorem 1 as printed", "the bound in Theorem 1 of Li et al. (Section 3.2)"),
        ("best", "Theorem 1, corrected", "theorykit's corrected bound"),
    ]:
        bound = bounds.theorem1(
            **spectra, sigma=1, depth=1, sparsity=2, dim=1, delta=1 / spectra["n"], form=form
        )
        claim = (
            f"The risk is at most a constant times {source}, so their ratio does not grow. "
            "With identical covariates a fixed network is a constant; Γ = I + 11′/√n. "
            f"{_CONSTANTS}"
        )
        yield _growth(sizes, risks / bound.value, Rate(0), title, claim, "ratio")


def theorem2(seed: int) -> Iterator[Check]:
    """Set each form's rate against a lower bound that no estimator can beat."""
    kernel, cls, sizes = Cauchy(theta=0.6), Holder(2), 2 ** np.arange(8, 15)
    columns = (kernel(np.arange(n)) + (np.arange(n) == 0) for n in sizes)
    floors = [ndtr(-1) / solve_toeplitz(column, np.ones(len(column))).sum() for column in columns]
    rates = bounds.risk_rates(cls, Rate(1), Rate(0.4), memory=0.6)
    for form, title, source in [
        ("printed", "Theorem 2 as printed", "ςₙ in Theorem 2 of Li et al. (Section 3.2)"),
        ("best", "Theorem 2, corrected", "theorykit's corrected bound"),
    ]:
        claim = (
            f"For β = 2 and Γ = (1 + lag)^(−0.6), {source} gives the rate "
            f"{rates[form].rate}. Then the minimax lower bound Φ(−1)/(1′(Γ + I)⁻¹1), from two "
            "constant truths, falls at least as fast. Powers of n are compared, since no "
            "logarithm can make up a power."
        )
        yield _growth(sizes, floors, rates[form].rate, title, claim, "lower bound")
    n = 10.0 ** np.arange(40, 101, 10)
    values = bounds.theorem2(
        cls, n=n, trace_sq=n**1.5, depth=np.log2(n), width=n**0.2, form="printed"
    ).value
    claim = (
        "Li et al. (2023), after Theorem 2, let L ≍ log n, N ≍ n^(1/5) and tr Γ² = "
        "o(n^(9/5)·(log n)^(−3)), “as a result of which” ςₙ ≍ n^(−4/5)·(log n)^(3) + Δₙ; these are "
        "their exponents at β* = 2 and r* = 1. Here tr Γ² = n^(3/2) and Δₙ = 0. Only that order is "
        "on trial: the sentence's conclusion, that ςₙ = o(1), stands."
    )
    title = "The order of ςₙ under the condition on tr Γ²"
    check = check_slope(n, values, -0.8, bound=True, log_power=3, title=title, name="bound")
    yield replace(check, claim=claim, reproduce="")


def proof_steps(seed: int) -> Iterator[Check]:
    """Check the steps of Li's proofs that fail, each beside its repair."""
    design = [
        {
            "n": n,
            "side": n // 10,
            "ρ": rho,
            "Γ": covariance_matrix(Matern(0.5, rho), Grid(n, n / 10)),
        }
        for n in (100, 200, 300)
        for rho in (0.1, 0.5, 1.0)
    ]
    noises = {"variance": [0.01, 0.25, 1.0, 4.0], "σ": [0.01, 0.5, 1.0]}
    classes = [
        {
            "a": a,
            "cls": CompositionalClass(
                [2, 1], [1, 1], domains=[(-a, a), (-10, 10), (-10, 10)], constants=[10, 10]
            ),
        }
        for a in (2, 5, 10)
    ]

    def quadratic(Γ: Any) -> float:
        return float(Γ.sum())

    def noise(variance: float, σ: float) -> float:
        return math.sqrt(2 / math.pi * (variance + σ**2))

    def norms(a: float) -> Any:
        return holder_norm(f"(10*sin({2 * a}*x1 - {a}) + 10)/20", 2)

    yield checked_inequality(
        quadratic,
        lambda Γ: (Γ**2).sum(),
        design,
        labels=["n", "side", "ρ"],
        title="a′Γa ≤ tr Γ²·‖a‖ₙ², in the proof of Lemma 1",
        claim="Li et al. (2023), Section 6.2, in the bound on T₂ after (9), replace "
        "a′Γa + nσ²‖a‖ₙ² by (tr Γ² + nσ²)‖a‖ₙ². Here a = 1, on their Design 1.",
    )
    yield checked_inequality(
        quadratic,
        lambda Γ: len(Γ) * np.linalg.eigvalsh(Γ)[-1],
        design,
        labels=["n", "side", "ρ"],
        title="a′Γa ≤ n·λ_max·‖a‖ₙ²",
        claim="The repair: a′Γa ≤ n·λ_max·‖a‖ₙ². Here a = 1, on Li's Design 1.",
    )
    yield checked_inequality(
        noise,
        lambda variance, σ: variance + σ,
        noises,
        title="E|e| ≤ tr Γ/n + σ, in the proof of Lemma 1",
        claim="Li et al. (2023), Section 6.2, after (9): T₁ ≤ 2δ(tr Γ/n + σ), where T₁ is 2δ "
        "times the mean of the total noise |e|.",
    )
    yield checked_inequality(
        noise,
        lambda variance, σ: math.sqrt(variance + σ**2),
        noises,
        title="E|e| ≤ √(tr Γ/n + σ²)",
        claim="The repair: E|e| ≤ √(tr Γ/n + σ²), for the total noise e.",
    )
    yield checked_inequality(
        lambda a: norms(a).constant,
        lambda cls: printed_norms(cls)[0],
        classes,
        title="h₀ is (β₀, C̃₀)-Hölder, in the proof of Lemma 2",
        claim="Li et al. (2023), Section 6.3: the rescaled layers “are all (βᵢ, C̃ᵢ)-Hölder "
        "smooth”, in the sense of their Definition 1. Here g₀ is 10·sin x on [−a, a].",
    )
    yield checked_inequality(
        lambda a: norms(a).summed,
        lambda cls: rescaled_norms(cls)[0],
        classes,
        title="‖h₀‖ ≤ the valid norm in Lemma 2",
        claim="The repair, which scales a derivative of order k by the k-th power of the length, "
        "bounds even the sum of h₀'s norms. Here g₀ is 10·sin x on [−a, a].",
    )


def concentration(seed: int) -> Iterator[Check]:
    """Solve Szabó's concentration equation numerically, and transform his spectral density."""
    alpha, beta, dim, sizes = 2.5, 1.5, 1, 10.0 ** np.arange(6, 19, 2)
    tau, eps = np.meshgrid(np.geomspace(1, 1e3, 700), np.geomspace(1, 1e-8, 2000))
    powers = [dict(term.unknowns) for term in concentration_terms(alpha, beta, dim)]
    needed = sum(tau ** float(p.get("tau", 0)) * eps ** float(p["eps"] - 2) for p in powers)
    at = (np.arange(len(eps)), np.argmin(needed, axis=1))
    solved = bounds.concentration_rates(alpha, beta, dim)
    printed = {"eps": -beta / (2 * beta + dim), "tau": (alpha - beta) / (alpha * (2 * beta + dim))}
    for name, symbol, grid in (("eps", "εₙ", eps), ("tau", "τₙ", tau)):
        values = np.interp(sizes, np.asarray(needed)[at], grid[at])
        check = check_slope(sizes, values, printed[name], title=f"Szabó's {symbol}", name=symbol)
        claim = (
            f"For α = {alpha}, β = {beta} and d = {dim}, the least ε with φ(ε) ≤ nε² has "
            f"{symbol} ≍ {Rate(printed[name])} (Szabó 2025, slide “Vecchia GP: posterior "
            "contraction”), taking his bound on φ as given. Balancing exponents gives "
            f"{solved[name]}; here the equation is solved numerically."
        )
        yield replace(check, claim=claim, basis=Basis.COMPUTATION, reproduce="")

    def transform(tau: float, lag: float) -> float:
        scale = 2 * math.sqrt(math.pi) * math.gamma(2) * 3**1.5 / (math.gamma(1.5) * tau**3)
        integral = integrate.quad(
            lambda x: scale * (3 / tau**2 + (math.tau * x) ** 2) ** -2,
            0,
            np.inf,
            weight="cos",
            wvar=math.tau * lag,
        )
        return float(2 * integral[0])

    cases = {"tau": [0.5, 1.0, 3.0], "lag": [0.1, 0.4, 1.0]}
    yield checked_inequality(
        lambda tau, lag: abs(transform(tau, lag) - Matern(1.5)(tau * lag)),
        lambda: 1e-6,
        cases,
        title="The Matérn spectral density, as that of W(τt)",
        claim="Szabó (2025), slide “Matérn covariance kernel”, defines the process as W(τt), with "
        "a spectral density proportional to (2α/τ² + 4π²‖λ‖²)^(−α−d/2). Then for α = 3/2 its "
        "transform is within 10⁻⁶ of the unit kernel at τ·lag. Only notation is at stake: no "
        "later statement uses the density.",
    )
    yield checked_inequality(
        lambda tau, lag: abs(transform(tau, lag) - Matern(1.5)(lag / tau)),
        lambda: 1e-6,
        cases,
        title="The Matérn spectral density, as that of W(t/τ)",
        claim="The same density is right if its τ is read as a range: its transform is within "
        "10⁻⁶ of the unit kernel at lag/τ.",
    )
