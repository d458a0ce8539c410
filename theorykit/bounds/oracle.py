"""Lemma 1 and Theorems 1 and 2 of Li et al. (2023), as printed and as they hold.

The printed proof bounds a′Γa by tr Γ²·‖a‖ₙ², where the best constant is n·λ_max. The valid forms
split the field's spectrum at a level t ≥ 0. What lies above t costs c₁ = √(Σ(λⱼ − t)₊/n), by
Cauchy–Schwarz. The rest is no worse than white noise of variance t, and costs c₂ = √((t + σ²)K/n),
where K = 3·log 𝒩 + 1.
"""

import math
from functools import cache
from typing import Any

import numpy as np
import sympy
from sympy import log, sqrt

from theorykit.bounds.approximation import depth_factor, finite_betas
from theorykit.bounds.bound import Bound, evaluate, read, symbols
from theorykit.bounds.level import best_level
from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.fields.spectrum import Spectrum
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.structure import passed_on

FORMS = ("best", "eigenvalue", "trace", "printed")

n, T1, T2, lam, sigma, F = symbols("n trace trace_sq lambda_max sigma F")
delta, eps, A, Delta, log_N, t, excess = symbols("delta eps approx gap log_N t excess")
L, tau, d, N = symbols("depth sparsity dim width")

_LOG_COVERING = (tau + 1) * (
    (2 * L + 5) * log(2) + log(L + 1) + 2 * L * log(tau) + 2 * log(d) - log(delta)
)
_RANGES = {"0 < δ ≤ 1": delta <= 1, "0 < ε ≤ 1": eps <= 1, "F ≥ 1": F >= 1}
_NOISE = {"Gaussian noise, independent of the covariates": None}
# The printed term is at least the eigenvalue form's, up to constants, only in this case.
_MILD = {"λ_max ≤ tr Γ²/n + 1 (not printed, but needed)": lam <= T2 / n + 1}


def log_covering(
    depth: Any = None, sparsity: Any = None, dim: Any = None, delta: Any = None
) -> Any:
    """Bound the logarithm of the δ-covering number of Li's network class F(L, p, τ, F).

    Examples
    --------
    >>> round(log_covering(depth=3, sparsity=50, dim=5, delta=0.01), 2)
    2055.66
    """
    return evaluate(_LOG_COVERING, read(locals()))


def covering_number(
    depth: Any = None, sparsity: Any = None, dim: Any = None, delta: Any = None
) -> Any:
    """Bound the covering number itself; in mpmath, once it outgrows a float."""
    return evaluate(sympy.exp(_LOG_COVERING, evaluate=False), read(locals()))


@cache
def _split(form: str, K: Any) -> tuple[Any, Any]:
    """Return c₁ and c₂."""
    level, above = {
        "best": (t, excess),
        "eigenvalue": (lam, 0),
        "trace": (sqrt(T2 / (4 * K)), sqrt(K * T2) / 2),  # (λ − t)₊ ≤ λ²/4t
    }[form]
    return sqrt(above / n), sqrt((level + sigma**2) * K / n)


def _printed_discretisation() -> Any:
    return delta * (T1 / n + 2 * sqrt(T2 / n) + 3 * sigma)


@cache
def _lemma_terms(form: str, K: Any) -> dict[str, Any]:
    if form == "printed":
        discretisation = 2 * _printed_discretisation()
        stochastic = 2 * F**2 * K * (T2 / n + sigma**2 + 1) / (n * eps)
    else:
        c1, c2 = _split(form, K)
        discretisation = 2 * delta * (sqrt(T1 / n + sigma**2) + c2)
        stochastic = (1 + eps) * (c1 + c2) ** 2 / eps
    return _oracle_terms(discretisation, stochastic)


def _oracle_terms(discretisation: Any, stochastic: Any) -> dict[str, Any]:
    terms = {"approximation": A, "optimisation": Delta, "discretisation": discretisation,
             "stochastic": stochastic}  # fmt: skip
    return {name: (1 + eps) * term for name, term in terms.items()}


def _arguments(given: dict[str, Any], K: Any) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Read the form and the values, unpack a spectrum, and choose t. Also returns the details."""
    form, spectrum = arguments.one_of("form", given.pop("form"), FORMS), given.pop("spectrum")
    if spectrum is not None:
        if not isinstance(spectrum, Spectrum):
            raise InputTypeError(f"spectrum must come from tk.spectrum, got {spectrum!r:.80}")
        for name in ("n", "trace", "trace_sq", "lambda_max"):
            if given[name] is not None:
                raise InputError(f"give {name} or spectrum, not both")
            given[name] = getattr(spectrum, name) * (1 + spectrum.errors.get(name, 0))
    values = read(given)
    if form == "best":
        form = _choose_t(values, K, spectrum)
    return form, values, {"K": K} | ({"t": t, "excess": excess} if form == "best" else {})


def _choose_t(values: dict[str, Any], K: Any, spectrum: Spectrum | None) -> str:
    """Set t and the excess above it, if there are numbers to search with. Returns the form."""
    if ("trace_sq" in values) != ("lambda_max" in values):
        return "trace" if "trace_sq" in values else "eigenvalue"
    if "lambda_max" not in values:
        return "best"  # wholly in symbols
    known: list[Any] = [values.get(name) for name in ("trace", "trace_sq", "lambda_max", "sigma")]
    known.append(evaluate(K, values))
    if any(value is None or isinstance(value, sympy.Basic) for value in known):
        return "eigenvalue"
    leading = np.zeros(0) if spectrum is None or spectrum.errors else spectrum.eigenvalues
    values["t"], values["excess"] = best_level(leading, *known)
    return "best"


def lemma1(
    spectrum: Spectrum | None = None, *, n: Any = None, trace: Any = None, trace_sq: Any = None,
    lambda_max: Any = None, sigma: Any = None, log_N: Any = None, delta: Any = None, eps: Any = 1,
    F: Any = 1, approx: Any = 0, gap: Any = 0, form: str = "best",
) -> Bound:  # fmt: skip
    """Bound the risk of least squares over a class with covering number 𝒩.

    Parameters
    ----------
    spectrum
        The field's `Spectrum`. Or give ``n``, ``trace``, ``trace_sq`` and ``lambda_max``.
    sigma
        Standard deviation of the white noise.
    log_N, delta
        The logarithm of the class's covering number, at sup-norm radius δ.
    eps, F
        The free constant ε, and the bound on the functions (which only the printed form uses).
    approx, gap
        The approximation error, and the optimisation gap Δₙ.
    form
        ``"best"`` chooses t from all that is known of the spectrum. ``"eigenvalue"`` sets t to
        λ_max, and ``"trace"`` needs only tr Γ². ``"printed"`` is Li's, and is false for some Γ.

    Examples
    --------
    >>> given = dict(n=2000, trace=80, trace_sq=6400, lambda_max=80, sigma=1, delta=1e-6)
    >>> [round(lemma1(**given, log_N=np.log(3), form=form).value, 4) for form in FORMS]
    [0.2427, 0.6959, 0.6803, 0.0447]
    """
    return _lemma(dict(locals()), "Lemma 1", symbols("log_N")[0])


def _lemma(given: dict[str, Any], name: str, entropy: Any) -> Bound:
    K = 3 * entropy + 1
    form, values, details = _arguments(given, K)
    hypotheses = _NOISE | (_RANGES | _MILD if form == "printed" else {})
    return Bound.of(name, form, True, values, _lemma_terms(form, K), hypotheses, details)


def theorem1(
    spectrum: Spectrum | None = None, *, n: Any = None, trace: Any = None, trace_sq: Any = None,
    lambda_max: Any = None, sigma: Any = None, depth: Any = None, sparsity: Any = None,
    dim: Any = None, delta: Any = None, eps: Any = 1, F: Any = 1, approx: Any = 0, gap: Any = 0,
    form: str = "best",
) -> Bound:  # fmt: skip
    """Bound the risk of a network with this ``depth`` L, ``sparsity`` τ and ``dim`` inputs.

    The valid forms are `lemma1` with `log_covering`, so their constants are explicit. The printed
    one has a hidden constant, and its ζ is in ``details``. ``approx`` is the least squared
    sup-norm error of the class; the other arguments are as in `lemma1`.
    """
    if form == "printed":
        return _printed_theorem1(dict(locals()))
    return _lemma(dict(locals()), "Theorem 1", _LOG_COVERING)


def _printed_theorem1(given: dict[str, Any]) -> Bound:
    stochastic = tau / n * (log(L / delta) + L * log(tau)) * (T2 / n + sigma**2 + 1) / eps
    parts = _printed_discretisation() / eps, stochastic
    values, hypotheses = _arguments(given, None)[1], _NOISE | _RANGES | _MILD
    return Bound.of(
        "Theorem 1",
        "printed",
        False,
        values,
        _oracle_terms(*parts),
        hypotheses,
        {"zeta": sum(parts)},
    )


def theorem2(
    cls: CompositionalClass, spectrum: Spectrum | None = None, *, n: Any = None, trace: Any = None,
    trace_sq: Any = None, lambda_max: Any = None, sigma: Any = 1, depth: Any = None,
    width: Any = None, sparsity: Any = None, gap: Any = 0, form: str = "best",
) -> Bound:  # fmt: skip
    """Bound, up to a constant, the risk over ``cls`` of a network of this depth L and width N.

    The valid forms also mend the first term: the construction spends c layers on each halving of
    its error, which gives N·2^(−L/c) where N·2^(−L) is printed. ``sparsity`` enters only the
    hypotheses; the other arguments are as in `lemma1`.

    Examples
    --------
    >>> import theorykit as tk
    >>> theorem2(tk.Holder(2), n=1000, trace_sq=1000, depth=10, width=4, form="printed").dominant
    'stochastic'
    """
    return _theorem2(dict(locals()))


def _theorem2(given: dict[str, Any]) -> Bound:
    cls = given.pop("cls")
    betas = finite_betas(cls)
    K = L * N * log(L * n**2) + L**2 * N * log(L * N)
    form, values, details = _arguments(given, K)
    P = sympy.Rational(passed_on(betas[1:]))
    printed = form == "printed"
    terms = {
        "depth": (N * 2 ** (-L / (1 if printed else depth_factor(cls)))) ** (2 * P),
        "approximation": N ** sympy.Rational(-2 * cls.beta_star / cls.r_star),
        "stochastic": (T2 + n) * K / n**2 if printed else sum(_split(form, K)) ** 2,
        "optimisation": Delta,
    }
    eta = max(
        r * (k + math.ceil(b)) for r, k, b in zip(cls.widths[1:], cls.active, betas, strict=True)
    )
    least = 6 * eta * max((float(b) + 1) ** k for b, k in zip(betas, cls.active, strict=True))
    hypotheses = _NOISE | {
        f"N ≥ {least:.6g}, and more if the class's constants are large": least <= N,
        "τ ≲ LN": None,
        "τ ≥ LN (not printed, but needed up to a constant)": tau >= L * N,
    } | (_MILD if printed else {})  # fmt: skip
    return Bound.of("Theorem 2", form, False, values, terms, hypotheses, details)
