"""The scale τₙ and the rate εₙ that solve the concentration equation, and the spectral density."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import integrate

from theorykit import bounds
from theorykit.bounds.rates import concentration_terms
from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality, measurement
from theorykit.core.arguments import Floats
from theorykit.evidence.check import Basis, Check
from theorykit.evidence.rate import Rate
from theorykit.evidence.slope import check_slope
from theorykit.fields.matern import Matern

_ALPHA = 2.5
_BETA = 1.5
_DIM = 1


def checks(options: Options) -> Iterator[Check]:
    """Solve the concentration equation numerically, and transform the spectral density."""
    sizes = 10.0 ** np.arange(6, 19, 2, dtype=np.float64)
    eps, tau = _solve(sizes)
    balanced = bounds.concentration_rates(_ALPHA, _BETA, _DIM)
    eps_exponent = -_BETA / (2 * _BETA + _DIM)
    tau_exponent = (_ALPHA - _BETA) / (_ALPHA * (2 * _BETA + _DIM))
    yield _order("εₙ", sizes, eps, printed=eps_exponent, balanced=balanced["eps"])
    yield _order("τₙ", sizes, tau, printed=tau_exponent, balanced=balanced["tau"])
    yield from _spectral_density()


def _solve(sizes: Floats) -> tuple[Floats, Floats]:
    """Return, for each n, the least ε with φ(ε) ≤ nε² at some τ; and that τ."""
    tau, eps = np.meshgrid(np.geomspace(1, 1e3, 700), np.geomspace(1, 1e-8, 2000))
    least_n = np.zeros_like(eps)  # φ(ε)/ε²
    for term in concentration_terms(_ALPHA, _BETA, _DIM):
        powers = dict(term.unknowns)
        least_n += tau ** float(powers.get("tau", 0)) * eps ** float(powers["eps"] - 2)
    best = (np.arange(len(eps)), np.argmin(least_n, axis=1))
    return np.interp(sizes, least_n[best], eps[best]), np.interp(sizes, least_n[best], tau[best])


def _order(symbol: str, sizes: Floats, values: Floats, *, printed: float, balanced: Rate) -> Check:
    """Judge the solved values against the printed exponent."""
    slope = check_slope(sizes, values, predicted=printed, name=symbol)
    return Check(
        title=f"Szabó's {symbol}",
        claim=f"For α = {_ALPHA}, β = {_BETA} and d = {_DIM}, the least ε with φ(ε) ≤ nε² has "
        f"{symbol} ≍ {Rate(printed)} (Szabó 2025, slide “Vecchia GP: posterior contraction”), "
        f"taking his bound on φ as given. Balancing exponents gives {balanced}; here the equation "
        "is solved numerically.",
        verdict=slope.verdict,
        basis=Basis.COMPUTATION,  # the values scatter because of the grid, and not by chance
        reason=slope.reason,
        table=slope.table,
        notes=slope.notes,
        setup=slope.setup,
        panels=slope.panels,
        **measurement(slope),
    )


def _transform(tau: float, lag: float) -> float:
    """Return the Fourier transform of the printed spectral density, for α = 3/2 and d = 1."""
    scale = 2 * math.sqrt(math.pi) * math.gamma(2) * 3**1.5 / (math.gamma(1.5) * tau**3)

    def density(frequency: float) -> float:
        return float(scale * (3 / tau**2 + (2 * math.pi * frequency) ** 2) ** -2)

    half, _ = integrate.quad(density, 0, np.inf, weight="cos", wvar=2 * math.pi * lag)
    return float(2 * half)


def _spectral_density() -> Iterator[Check]:
    cases = {"tau": [0.5, 1.0, 3.0], "lag": [0.1, 0.4, 1.0]}
    yield check_inequality(
        lambda tau, lag: abs(_transform(tau, lag) - Matern(1.5)(tau * lag)),
        lambda: 1e-6,
        cases,
        title="The Matérn spectral density, as that of W(τt)",
        claim="Szabó (2025), slide “Matérn covariance kernel”, defines the process as W(τt), with "
        "a spectral density proportional to (2α/τ² + 4π²‖λ‖²)^(−α−d/2). Then for α = 3/2 its "
        "transform is within 10⁻⁶ of the unit kernel at τ·lag. Only notation is at stake: no "
        "later statement uses the density.",
    )
    yield check_inequality(
        lambda tau, lag: abs(_transform(tau, lag) - Matern(1.5)(lag / tau)),
        lambda: 1e-6,
        cases,
        title="The Matérn spectral density, as that of W(t/τ)",
        claim="The same density is right if its τ is read as a range: its transform is within "
        "10⁻⁶ of the unit kernel at lag/τ.",
    )
