"""Gaussian against polynomial interpolation, as a stencil shrinks."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorykit.approx.kriging import kriging_weights, solve_precisely
from theorykit.approx.lagrange import interpolation_weights, read_nodes
from theorykit.approx.norming import NormingConstant, norming_constant
from theorykit.approx.polynomials import basis_values, centred
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Trace
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.rate import exact, short
from theorykit.evidence.slope import judge_ladder
from theorykit.fields.matern import Matern
from theorykit.fields.sites import bounding_box

MAX_NODES, MAX_NU = 40, 12
_FACTORS = tuple(10.0**-k for k in range(5, 11))
_HALVINGS = tuple(2.0**-k for k in range(3, 13))


class _Stencil:
    """Parents and a child, with the norming constant of the parents on the cube about them all."""

    def __init__(self, nodes: ArrayLike, x: ArrayLike, nu: float, degree: int | None) -> None:
        self.nu: float = arguments.positive("nu", nu, most=MAX_NU)
        self.degree = math.ceil(self.nu) - 1 if degree is None else degree
        self.nodes = read_nodes(nodes, self.degree)
        arguments.whole("the number of nodes", len(self.nodes), most=MAX_NODES)
        self.x = arguments.points("x", np.reshape(x, (1, -1)), self.nodes.shape[1])[0]
        self.points = np.vstack([self.nodes, self.x])
        if len(np.unique(self.points, axis=0)) < len(self.points):
            raise ValueError("the nodes and x must all be distinct")
        centre = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        self.cube = centre[:, None] + np.ptp(self.points, axis=0).max() / 2 * np.array([-1, 1])
        self.constant: NormingConstant = norming_constant(
            self.nodes, self.degree, self.cube.tolist()
        )

    def finish(self, check: Check, claim: str, function: str, lead: str, **options: Any) -> Check:
        """Add what every check on a stencil says."""
        settings = {"nodes": self.nodes.tolist(), "x": self.x.tolist(), "nu": self.nu} | options
        call = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        size = len(self.constant.polynomial.series)
        setup = {
            "Stencil": f"parents {self.nodes.tolist()} and child {self.x.tolist()}, shrunk by r",
            "Kernel": f"Matérn with ν = {self.nu:g} and inverse length 1",
            "Polynomials": f"of degree {self.degree}; norming constant {self.constant.value:.4g}",
        }
        check = replace(
            check, claim=claim, setup=setup, settings=settings, reproduce=f"tk.{function}({lead}{call})",
            findings={"norming_constant": self.constant.value, **check.findings},
        )  # fmt: skip
        if self.constant.point is None:
            reason = (
                f"The parents are not norming for degree {self.degree}, so the claim does not apply: "
                f"{self.constant.polynomial} vanishes on them."
            )
            return replace(check, verdict=Verdict.INCONCLUSIVE, reason=reason)
        if len(self.nodes) != size or self.degree != math.ceil(self.nu) - 1:
            note = "The slides take degree ⌈ν⌉ − 1, and just as many parents as it has polynomials."
            return replace(check, notes=(*check.notes, note))
        return check


def _in_r(r: Floats, sizes: Floats, band: Band, name: str, title: str, floor: float = 0) -> Check:
    """Judge sizes ∝ r^p, for a band about −p, and state the result in r."""
    check = judge_ladder(Ladder.gather(1 / r, sizes), band, name, floor, title)
    low, high = check.interval
    exponent, predicted, local = -check.measured, -check.predicted, -check.table["local_slope"]
    reason = "Too few sizes lie above round-off to give an exponent."
    if np.isfinite(low):
        relation = {
            Verdict.SUPPORTED: "no lower than" if band.bound else f"within {band.tolerance:.2g} of",
            Verdict.CONTRADICTED: "below" if exponent < predicted else "above",
            Verdict.INCONCLUSIVE: "not clearly in or out of the band about",
        }[check.verdict]
        reason = (
            f"The exponent of r is {exponent:.3f} ({-high:.3f} to {-low:.3f}), which is {relation} "
            f"the claimed {predicted:.3f}."
        )

    def flipped(trace: Trace, sign: int) -> Trace:
        y, a, b = (sign * np.array(values) for values in (trace.y, trace.low, trace.high))
        return replace(
            trace, x=1 / np.array(trace.x), y=y, low=a, high=b, label=trace.label.replace("−", "")
        )

    curve, slopes = check.panels
    return replace(
        check,
        reason=reason,
        quantity="exponent",
        predicted=predicted,
        measured=exponent,
        interval=(-high, -low),
        table=pd.DataFrame({"r": r, name: sizes, "local_exponent": local}),
        notes=tuple("Set aside the sizes at round-off." for _ in check.notes[:1]),
        panels=(
            replace(curve, xlabel="r", traces=tuple(flipped(t, 1) for t in curve.traces)),
            replace(
                slopes,
                xlabel="r",
                ylabel="local exponent",
                traces=tuple(flipped(t, -1) for t in slopes.traces),
            ),
        ),
    )


def _factors(factors: ArrayLike) -> Floats:
    r = np.unique(arguments.finite("factors", factors))[::-1]
    if not 0 < len(r) <= 50 or r[0] >= 1 or r[-1] < 1e-30:
        raise ValueError(
            f"factors must be up to 50 numbers from 1e-30 to below 1, got {factors!r:.80}"
        )
    return r


def check_flat_limit(
    nodes: ArrayLike,
    x: ArrayLike,
    nu: float,
    law: str = "slides",
    *,
    degree: int | None = None,
    factors: ArrayLike = _FACTORS,
    tolerance: float | None = None,
    title: str | None = None,
) -> Check:
    """Check how fast kriging weights approach polynomial ones, as a stencil shrinks by r.

    Parameters
    ----------
    nodes, x
        The parents, and the child.
    nu
        Smoothness of the Matérn kernel, whose inverse length is 1.
    law
        With l = ⌈ν⌉ − 1: ``"slides"`` claims that the weights' gap is at most a multiple of
        r^(2(ν−l)) + r. ``"sharp"`` claims that it is of order r^(2(ν−l)), and ``"variance"`` that
        the conditional variance is of order r^(2ν); both times log(1/r) at whole ν.
    degree
        Of the polynomials; by default l.
    factors
        The values of r.
    tolerance, title
        As in `check_slope`.

    Examples
    --------
    >>> check_flat_limit([0, 1], 0.3, nu=1.3)
    <Check supported: exponent 0.600 (95% interval 0.600 to 0.600), predicted 0.600>
    """
    stencil, r = _Stencil(nodes, x, nu, degree), _factors(factors)
    law, alpha = (
        arguments.one_of("law", law, ("slides", "sharp", "variance")),
        exact("nu", stencil.nu),
    )
    power = 2 * alpha if law == "variance" else 2 * (alpha - math.ceil(alpha) + 1)
    gaps, variances = np.zeros((2, len(r)))
    for k, factor in enumerate(r if stencil.constant.point is not None else ()):
        weights, variances[k] = solve_precisely(
            stencil.points, stencil.nu, factor, 30 - 2 * int(math.log10(r[-1]))
        )
        gaps[k] = sum((weights - _polynomial_weights(stencil, weights[0].context)) ** 2) ** 0.5
    subject = (
        "The conditional variance"
        if law == "variance"
        else "The gap between kriging and polynomial weights"
    )
    if law == "slides":
        claim = f"{subject} is at most a multiple of r^({short(power)}) + r (Szabó 2025)."
        exponent = min(float(power), 1)
    else:
        logs = np.log(1 / r) ** (alpha.denominator == 1)
        claim = f"{subject} is of order r^({short(power)}){'·log(1/r)' * (alpha.denominator == 1)}."
        exponent = float(power) - (
            Ladder.gather(1 / r, logs).slope(0.95).value if len(r) > 1 else 0
        )
    band = Band.about(-exponent, tolerance, law == "slides", 0, 0.95)
    name, sizes = ("variance", variances) if law == "variance" else ("gap", gaps)
    title = title or f"Flat limit, ν = {short(alpha)}, d = {len(stencil.x)}: {law} law"
    check = _in_r(r, sizes, band, name, title)
    check = replace(check, table=check.table.assign(gap=gaps, variance=variances))
    return stencil.finish(check, claim, "check_flat_limit", "", law=law, degree=stencil.degree,
                          factors=r.tolist(), tolerance=band.tolerance)  # fmt: skip


def _polynomial_weights(stencil: _Stencil, mp: Any) -> Any:
    """Return the shortest weights that reproduce the polynomials, in the precision of ``mp``."""
    points = np.frompyfunc(mp.mpf, 1, 1)(stencil.points)
    *rows, target = basis_values(points - points[-1], stencil.degree, "monomial").tolist()
    V = mp.matrix(rows)
    return np.array(list(V * mp.lu_solve(V.T * V, mp.matrix(target))))


def check_interpolation(
    func: Callable[[Floats], Any],
    nodes: ArrayLike,
    x: ArrayLike,
    nu: float,
    beta: float | None = None,
    *,
    factors: ArrayLike = _HALVINGS,
    tolerance: float | None = None,
    title: str | None = None,
) -> Check:
    """Check the errors of Gaussian and polynomial interpolation at ``x``, as the nodes close in.

    For a β-smooth function the claim is that kriging's error falls at least like r^min(β, ν);
    ``beta`` is ν by default. The table sets both errors beside Lebesgue's bound on the polynomial
    one: 1 + the norming constant, times the best polynomial's error on the stencil's cube. The
    other arguments are as in `check_flat_limit`.

    Examples
    --------
    >>> check = check_interpolation(lambda X: np.abs(X - 0.3) ** 0.7, [0, 1], 0.3, nu=1.5)
    >>> print(check.verdict, round(check.measured, 1))
    contradicted 0.7
    """
    stencil, r = _Stencil(nodes, x, nu, None), _factors(factors)
    exponent = min(arguments.positive("beta", nu if beta is None else beta), float(nu))
    x, dim, norming = stencil.x, len(stencil.x), stencil.constant.point is not None
    corners = np.random.default_rng(0).uniform(-1.1, 1.1, (2000, dim)).clip(-1, 1)
    cloud = np.vstack(
        [stencil.points, stencil.cube.mean(axis=1) + corners * np.ptp(stencil.cube[0]) / 2]
    )
    if (box := getattr(func, "box", None)) is not None:  # keep to the function's own domain
        inside = ((x + r[0] * (cloud - x))[:, :, None] * [1, -1] >= box * [1, -1]).all(axis=(1, 2))
        cloud = cloud[inside | (np.arange(len(cloud)) < len(stencil.points))]
    V, m = basis_values(centred(cloud, bounding_box(cloud)), stencil.degree), len(stencil.nodes)
    polynomial = interpolation_weights(stencil.nodes, x, stencil.degree) if norming else np.zeros(m)
    rows, level = [], 0.0
    for factor in r:
        values = arguments.vector("func's values", func(x + factor * (cloud - x)), len(cloud))
        gaussian = kriging_weights(Matern.from_tau(stencil.nu, factor), stencil.nodes, x).weights
        best = np.abs(V @ np.linalg.lstsq(V, values)[0] - values).max()
        rows.append([*(abs(w @ values[:m] - values[m]) for w in (gaussian, polynomial)), best])
        level = max(level, 1e-13 * np.abs(gaussian) @ np.abs(values[:m]))
    errors, others, best = np.transpose(rows) * norming
    bounds = (1 + stencil.constant.upper) * best if norming else best
    band = Band.about(-exponent, tolerance, True, 0, 0.95)
    title = title or f"Interpolation error, ν = {stencil.nu:g}, d = {dim}"
    check = _in_r(r, errors, band, "kriging error", title, level)
    curve = check.panels[0]
    extra = (
        Trace("line", "other", "polynomial error", r[others > level], others[others > level]),
        Trace(
            "line",
            "muted",
            "(1 + norming constant)·best error",
            r[best > level],
            bounds[best > level],
        ),
    )
    table = check.table.rename(columns={"kriging error": "kriging_error"})
    check = replace(
        check,
        table=table.assign(polynomial_error=others, best_error=best, lebesgue_bound=bounds),
        panels=(replace(curve, traces=(*curve.traces, *extra)), *check.panels[1:]),
    )
    claim = f"The error of kriging this function at the child falls at least as fast as r^({exponent:g})."
    lead = f"{getattr(func, 'recipe', 'func')}, "
    return stencil.finish(
        check,
        claim,
        "check_interpolation",
        lead,
        beta=exponent,
        factors=r.tolist(),
        tolerance=band.tolerance,
    )
