"""The rates that the bounds give, once their free sizes are chosen well."""

import math
from fractions import Fraction

from theorykit.core import arguments
from theorykit.core.errors import InputTypeError
from theorykit.evidence.balance import Balance, balance
from theorykit.evidence.rate import Rate, exact
from theorykit.functions.classes import CompositionalClass

_n = Rate(1)
_log = Rate(0, log_power=1)
_bounded = Rate(0)


def risk_rates(
    cls: CompositionalClass,
    trace_sq: Rate = _n,
    lambda_max: Rate = _bounded,
    memory: float | Fraction | None = None,
) -> dict[str, Balance]:
    """Return the best width N and squared risk under each form of Theorem 2, at depth L ≍ log n.

    Parameters
    ----------
    cls
        The class.
    trace_sq, lambda_max
        How tr Γ² and λ_max grow with n. The defaults are those of short memory.
    memory
        A θ below 1 such that λⱼ ≍ (n/j)^(1−θ), if the whole spectrum is known to fall so.

    Returns
    -------
    A `Balance` for ``"printed"``, ``"trace"``, ``"eigenvalue"`` and ``"best"``; the last is what
    is guaranteed. No rate is worse than the trivial 1.

    Examples
    --------
    >>> import theorykit as tk
    >>> rates = risk_rates(tk.Holder(2), lambda_max=Rate(0.4), memory=0.6)
    >>> [str(rates[form].rate.exponent) for form in rates]
    ['-4/5', '-4/9', '-12/25', '-12/23']
    """
    if not isinstance(cls, CompositionalClass):
        raise InputTypeError(f"cls must be a function class, got {cls!r:.80}")
    for name, rate in {"trace_sq": trace_sq, "lambda_max": lambda_max}.items():
        if not isinstance(rate, Rate):
            raise InputTypeError(f"{name} must be a Rate, such as Rate(1), got {rate!r}")
    N = Rate.unknown("N")
    K = N * _log**3
    stochastic = {
        "printed": (trace_sq + _n) * K / _n**2,
        "trace": (K * trace_sq) ** 0.5 / _n,
        "eigenvalue": lambda_max * K / _n,
    }
    if memory is not None:
        arguments.positive("memory", memory, most=1)
        stochastic["best"] = (K / _n) ** exact("memory", memory)
    bias = [] if cls.beta_star == math.inf else [N ** (-2 * cls.beta_star / cls.r_star)]
    trivial = Balance(_bounded, {"N": _bounded})
    rates = {}
    for form, term in stochastic.items():
        balanced = balance(term, K / _n, *bias, subject_to=[1 / N])
        rates[form] = balanced if balanced.rate < 1 else trivial
    valid = [b for form, b in rates.items() if form != "printed"]
    return rates | {"best": min(valid, key=lambda b: b.rate)}


def concentration_terms(alpha: float, beta: float, dim: int) -> list[Rate]:
    """Return Szabó's (2025) bound on the concentration function, in unknowns tau and eps."""
    arguments.positive("beta", beta, most=arguments.positive("alpha", alpha))
    a = exact("alpha", alpha)
    b = exact("beta", beta)
    d = arguments.whole("dim", dim)
    tau = Rate.unknown("tau")
    eps = Rate.unknown("eps")
    return [
        tau**d * eps ** (-d / a),
        tau ** (-2 * a) * eps ** (-(2 * a - 2 * b + d) / b),
        eps ** (-d / b),
    ]


def concentration_rates(alpha: float, beta: float, dim: int) -> dict[str, Rate]:
    """Solve Szabó's (2025) equation φ(ε) ≲ nε² for the least ε, and the scale τ that allows it.

    Parameters
    ----------
    alpha
        The smoothness of the Matérn prior.
    beta
        The smoothness of the truth, at most ``alpha``.
    dim
        Number of covariates.

    Examples
    --------
    >>> concentration_rates(alpha=2.5, beta=1.5, dim=1)
    {'eps': Rate(-3/8), 'tau': Rate(1/10)}
    """
    eps = Rate.unknown("eps")
    limits = [term / (_n * eps**2) for term in concentration_terms(alpha, beta, dim)]
    return dict(balance(eps, subject_to=limits).values)
