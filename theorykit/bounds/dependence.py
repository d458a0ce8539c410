"""Check a field against Li's condition on tr Γ², and find the rate that it allows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theorykit.bounds.rates import risk_rates
from theorykit.core import arguments
from theorykit.core.observers import observed
from theorykit.evidence.asymptote import LocalSlopes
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
_AGREEMENT = 0.08


def _slopes(spectra: list[Spectrum], level: float = 0.95) -> list[Slope]:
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
    squares, top = (round(s.value, 2) for s in _slopes(spectra or field.ladder(2**16)))
    return Growth(Rate(min(max(squares, 1), 2)), Rate(min(max(top, 0), 1)))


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
    spectra = field.ladder(largest)
    (squares, top), growth = _slopes(spectra, level), growth_of(field, spectra)
    rates = risk_rates(cls, *growth)
    best, edge = rates["best"], float(limit.exponent)

    verdict, (lowest, highest) = Verdict.INCONCLUSIVE, _reach(spectra, squares)
    if highest < edge - _MARGIN or lowest > edge + _MARGIN:
        verdict = Verdict.SUPPORTED if highest < edge else Verdict.CONTRADICTED
    reason = (
        f"tr Γ² grows with exponent {signed(squares.value, '.3f')}, against the limit "
        f"{edge:.3f}, and λ_max with exponent {signed(top.value, '.3f')}."
    )
    if field.growth:
        derived = Verdict.SUPPORTED if growth.trace_sq < limit else Verdict.CONTRADICTED
        reason += f" In theory they grow like {growth.trace_sq} and {growth.lambda_max}."
        if abs(squares.value - growth.trace_sq.exponent) <= _AGREEMENT:
            verdict = derived
        elif verdict != derived:
            verdict = Verdict.INCONCLUSIVE
    if verdict == Verdict.INCONCLUSIVE:
        reason += " These grids do not settle it; larger ones, or a shorter range, would."
    if best.rate < 1:
        reason += (
            f" The squared risk that is guaranteed is {best.rate}, at width {best.values['N']}"
        )
        reason += (
            "."
            if best.rate.exponent == cls.rate.exponent
            else f"; independent noise gives {cls.rate}."
        )
    else:
        reason += " No valid bound vanishes."

    table = pd.DataFrame(
        [[s.n, s.trace, s.trace_sq, s.lambda_max] for s in spectra],
        columns=["n", "trace", "trace_sq", "lambda_max"],
    )
    for name in ("trace_sq", "lambda_max"):
        table[f"{name}_exponent"] = np.log(table[name]).diff() / np.log(table["n"]).diff()
    settings = {"domain": domain, "dim": field.dim, "scale": field.scale, "largest": largest}
    return Check(
        title=title or f"Li's condition on tr Γ², {domain} domain",
        claim=f"tr Γ² = o({limit}), the condition of Li et al. (2023) for consistency "
        f"over the {cls}.",
        verdict=verdict,
        basis=Basis.COMPUTATION,
        reason=reason,
        quantity="exponent",
        predicted=float(growth.trace_sq.exponent) if field.growth else math.nan,
        measured=squares.value,
        interval=(squares.low, squares.high),
        confidence_level=level,
        table=table,
        notes=()
        if field.growth
        else ("The kernel's decay is unknown, so the rates rest on the measured growth.",),
        setup={"Field": str(field)}
        | {
            f"{form.capitalize()} form": f"risk {b.rate} at width {b.values['N']}"
            for form, b in rates.items()
        },
        settings=settings | {"kernel": recipe(field.kernel), "confidence_level": level},
        findings={
            "trace_sq_exponent": squares.value,
            "lambda_max_exponent": top.value,
            "limit_exponent": edge,
            "width_exponent": float(best.values["N"].exponent),
        }
        | {f"{form}_exponent": float(b.rate.exponent) for form, b in rates.items()},
        reproduce=call("check_dependence", [f"tk.{cls!r}", recipe(field.kernel)], settings),
        panels=_panels(table, edge),
    )


def _panels(table: pd.DataFrame, edge: float) -> tuple[Panel, Panel]:
    n, later = table["n"], table[1:]
    line = table["trace_sq"][0] * (n / n[0]) ** edge
    limit = Trace("dashes", "predicted", f"limit for tr Γ², exponent {edge:.3f}", n, line)
    series: list[tuple[Any, str, str]] = [
        ("measured", "tr Γ²", "trace_sq"),
        ("other", "λ_max", "lambda_max"),
    ]
    sizes = [Trace("points", role, label, n, table[name]) for role, label, name in series]
    local = [
        Trace("points", role, label, later["n"], later[f"{name}_exponent"])
        for role, label, name in series
    ]
    return (
        Panel("n", "size", (*sizes, limit)),
        Panel("n", "local exponent", (*local, replace(limit, y=[edge] * len(n))), yscale="linear"),
    )
