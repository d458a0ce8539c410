"""Check a field against Li's condition on tr Γ², and find the rate that it allows."""

import math
from typing import Any

import numpy as np
import pandas as pd

from theorykit.bounds.rates import risk_rates
from theorykit.core import arguments
from theorykit.core.observers import observed
from theorykit.evidence.asymptote import LocalSlopes
from theorykit.evidence.balance import Balance
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Curve, Slope
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import MIN_SIZES
from theorykit.evidence.rate import Rate, signed
from theorykit.fields.domains import Field, Growth
from theorykit.fields.kernels import recipe
from theorykit.fields.spectrum import Spectrum
from theorykit.functions.classes import CompositionalClass

_MARGIN = 0.02  # of exponent: closer than this to the limit, logarithms decide
_AGREEMENT = 0.08  # of exponent: a measurement this close confirms the derived growth


def _slopes(spectra: list[Spectrum], level: float = 0.95) -> list[Slope]:
    """Return the exponents of tr Γ² and of λ_max."""
    n = np.array([s.n for s in spectra], dtype=float)
    columns = np.transpose([[s.trace_sq, s.lambda_max] for s in spectra])
    return [Curve.gather(n, values).slope(level) for values in columns]


def _reach(spectra: list[Spectrum], fitted: Slope) -> tuple[float, float]:
    """Return where the exponent of tr Γ² could end up: its local values may still be moving."""
    x, y = np.log([[s.n, s.trace_sq] for s in spectra]).T
    if len(x) < MIN_SIZES:
        return -math.inf, math.inf
    local = LocalSlopes.of(x, y)
    limit = local.asymptote()
    if limit is not None:
        return limit.lowest, limit.highest
    ahead = local.slopes[-1] + 3 * (local.slopes[-1] - local.slopes[0])
    return min(fitted.low, ahead), max(fitted.high, ahead)


def growth_of(field: Field, spectra: list[Spectrum] | None = None) -> Growth:
    """Return the derived growth or, for a kernel of unknown decay, the measured one."""
    if field.growth:
        return field.growth
    squares, top = (round(s.value, 2) for s in _slopes(spectra or field.spectra(2**16)))
    return Growth(trace_sq=Rate(min(max(squares, 1), 2)), lambda_max=Rate(min(max(top, 0), 1)))


@observed
def check_dependence(
    cls: CompositionalClass,
    kernel: Any,
    domain: str = "expanding",
    dim: int = 2,
    *,
    scale: float = 1.0,
    largest: int = 2**16,
    confidence_level: float = 0.95,
    title: str | None = None,
) -> Check:
    """Check Li's consistency condition tr Γ² = o(n^((4β* + r*)/(2β* + r*))·(log n)^(−3)).

    The growth of tr Γ² and λ_max is measured on exact spectra of regular grids. The condition gives
    consistency, not the rate that Li claims; the reason says which rate is guaranteed, and
    ``findings`` has all the exponents.

    Parameters
    ----------
    cls
        The class of the regression function.
    kernel
        The field's covariance: one of ours, or a function of distance.
    domain, scale
        ``"expanding"`` grids of spacing ``scale``, or ``"fixed"`` ones of side ``scale``.
    dim
        The dimension of the sites.
    largest
        About the number of sites of the largest grid.
    confidence_level, title
        As in `check_slope`.

    Examples
    --------
    >>> import theorykit as tk
    >>> print(check_dependence(tk.Holder(2), tk.Matern(0.5, 0.5), domain="fixed").verdict)
    contradicted
    """
    risk_rates(cls)  # checks the class
    field = Field.of(kernel, domain, dim, scale)
    largest = arguments.whole("largest", largest, least=8**field.dim, most=2**24)
    limit = Rate(1 - cls.rate.exponent, log_power=-3)
    level = arguments.confidence(confidence_level)
    spectra = field.spectra(largest)
    squares, top = _slopes(spectra, level)
    growth = growth_of(field, spectra)
    rates = risk_rates(cls, growth.trace_sq, growth.lambda_max, growth.memory)
    edge = float(limit.exponent)
    verdict = _verdict(spectra, squares, field.growth, limit)

    sentences = [
        f"tr Γ² grows with exponent {signed(squares.value, '.3f')}, against the limit "
        f"{edge:.3f}, and λ_max with exponent {signed(top.value, '.3f')}."
    ]
    notes = []
    if field.growth:
        sentences.append(f"In theory they grow like {growth.trace_sq} and {growth.lambda_max}.")
    else:
        notes.append("The kernel's decay is unknown, so the rates rest on the measured growth.")
    if verdict == Verdict.INCONCLUSIVE:
        sentences.append("These grids do not settle it; larger ones, or a shorter range, would.")
    sentences.append(_guarantee(rates["best"], cls))

    setup = {"Field": str(field)}
    findings = {
        "trace_sq_exponent": squares.value,
        "lambda_max_exponent": top.value,
        "limit_exponent": edge,
        "width_exponent": float(rates["best"].values["N"].exponent),
    }
    for form, balanced in rates.items():
        setup[f"{form.capitalize()} form"] = f"risk {balanced.rate} at width {balanced.values['N']}"
        findings[f"{form}_exponent"] = float(balanced.rate.exponent)
    table = _table(spectra)
    settings = {"domain": domain, "dim": field.dim, "scale": field.scale, "largest": largest}
    return Check(
        title=title or f"Li's condition on tr Γ², {domain} domain",
        claim=f"tr Γ² = o({limit}), the condition of Li et al. (2023) for consistency "
        f"over the {cls}.",
        verdict=verdict,
        basis=Basis.COMPUTATION,
        reason=" ".join(sentences),
        quantity="exponent",
        predicted=float(growth.trace_sq.exponent) if field.growth else math.nan,
        measured=squares.value,
        interval=(squares.low, squares.high),
        confidence_level=level,
        table=table,
        notes=tuple(notes),
        setup=setup,
        settings=settings | {"kernel": recipe(field.kernel), "confidence_level": level},
        findings=findings,
        reproduce=call("check_dependence", [f"tk.{cls!r}", recipe(field.kernel)], settings),
        panels=_panels(table, edge),
    )


def _verdict(
    spectra: list[Spectrum], measured: Slope, derived: Growth | None, limit: Rate
) -> Verdict:
    """Judge whether tr Γ² grows more slowly than the limit.

    A derived growth decides if the measurement agrees with it, and otherwise can only cast doubt.
    """
    lowest, highest = _reach(spectra, measured)
    if highest < float(limit.exponent) - _MARGIN:
        verdict = Verdict.SUPPORTED
    elif lowest > float(limit.exponent) + _MARGIN:
        verdict = Verdict.CONTRADICTED
    else:
        verdict = Verdict.INCONCLUSIVE
    if derived is None:
        return verdict
    in_theory = Verdict.SUPPORTED if derived.trace_sq < limit else Verdict.CONTRADICTED
    if verdict == in_theory or abs(measured.value - derived.trace_sq.exponent) <= _AGREEMENT:
        return in_theory
    return Verdict.INCONCLUSIVE


def _guarantee(best: Balance, cls: CompositionalClass) -> str:
    """Say what rate the valid bounds give, and what the dependence costs."""
    if not best.rate < 1:
        return "No valid bound vanishes."
    text = f"The squared risk that is guaranteed is {best.rate}, at width {best.values['N']}"
    if best.rate.exponent == cls.rate.exponent:
        return f"{text}."
    return f"{text}; independent noise gives {cls.rate}."


def _table(spectra: list[Spectrum]) -> pd.DataFrame:
    """Tabulate each grid's spectrum, with the local exponents."""
    table = pd.DataFrame(
        [[s.n, s.trace, s.trace_sq, s.lambda_max] for s in spectra],
        columns=["n", "trace", "trace_sq", "lambda_max"],
    )
    for name in ("trace_sq", "lambda_max"):
        table[f"{name}_exponent"] = np.log(table[name]).diff() / np.log(table["n"]).diff()
    return table


def _panels(table: pd.DataFrame, edge: float) -> tuple[Panel, Panel]:
    """Plot tr Γ² and λ_max against n, and their local exponents, each with the limit."""
    n = table["n"]
    later = table[1:]
    label = f"limit for tr Γ², exponent {edge:.3f}"
    sizes = (
        Trace("points", "measured", "tr Γ²", n, table["trace_sq"]),
        Trace("points", "other", "λ_max", n, table["lambda_max"]),
        Trace("dashes", "predicted", label, n, table["trace_sq"][0] * (n / n[0]) ** edge),
    )
    exponents = (
        Trace("points", "measured", "tr Γ²", later["n"], later["trace_sq_exponent"]),
        Trace("points", "other", "λ_max", later["n"], later["lambda_max_exponent"]),
        Trace("dashes", "predicted", label, n, np.full(len(n), edge)),
    )
    return Panel("n", "size", sizes), Panel("n", "local exponent", exponents, yscale="linear")
