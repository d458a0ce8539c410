"""The errors of Gaussian and polynomial interpolation on a given function."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.kriging import kriging_weights
from theorykit.approx.lagrange import interpolation_weights
from theorykit.approx.polynomials import basis_values, centred
from theorykit.approx.shrinking import SHRINKING, ShrinkingStencil, judge_in_r, read_factors
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check
from theorykit.evidence.figure import Trace
from theorykit.fields.matern import Matern
from theorykit.fields.sites import bounding_box

_HALVINGS = tuple(2.0**-k for k in range(3, 13))


@observed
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
    stencil, r = ShrinkingStencil(nodes, x, nu, None), read_factors(factors)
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
        level = max(level, 1e-13 * float(np.abs(gaussian) @ np.abs(values[:m])))
    errors, others, best = np.transpose(rows) * norming
    bounds = (1 + stencil.constant.upper) * best if norming else best
    band = Band.about(exponent, tolerance, True, 0, 0.95, SHRINKING)
    title = title or f"Interpolation error, ν = {stencil.nu:g}, d = {dim}"
    check = judge_in_r(r, errors, band, "kriging error", title, level)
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
    claim = f"Kriging's error at the child falls at least as fast as r^({exponent:g})."
    code = [getattr(func, "recipe", "func")]
    return stencil.finish(
        check,
        claim,
        "check_interpolation",
        code,
        beta=exponent,
        factors=r.tolist(),
        tolerance=band.settings["tolerance"],
    )
