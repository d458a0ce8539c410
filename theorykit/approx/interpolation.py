"""The errors of Gaussian and polynomial interpolation on a given function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from theorykit.approx.kriging import kriging_weights
from theorykit.approx.lagrange import interpolation_weights
from theorykit.approx.polynomials import basis_values, centred
from theorykit.approx.shrinking import SHRINKING, ShrinkingStencil, assess_in_r, read_factors
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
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

    For a β-smooth function the claim is that kriging's error falls at least like r^min(β, ν). The
    table sets both errors beside Lebesgue's bound on the polynomial one: 1 + the norming constant,
    times the best polynomial's error on the stencil's cube.

    Parameters
    ----------
    func
        A function of an array of points, one a row.
    nodes, x, nu, factors, tolerance, title
        As in `check_flat_limit`.
    beta
        The function's smoothness; by default ν.

    Examples
    --------
    >>> check = check_interpolation(lambda X: np.abs(X - 0.3) ** 0.7, [0, 1], 0.3, nu=1.5)
    >>> print(check.verdict, round(check.measured, 1))
    contradicted 0.7
    """
    stencil = ShrinkingStencil(nodes, x, nu=nu)
    r = read_factors(factors)
    exponent = min(arguments.positive("beta", nu if beta is None else beta), float(nu))
    band = Band.about(exponent, tolerance=tolerance, bound=True, axis=SHRINKING)

    kriging, polynomial, best, floor = _errors(func, stencil, r)
    lebesgue = (1 + stencil.constant.upper) * best if stencil.is_norming else best
    assessment, table = assess_in_r(r, kriging, band, name="kriging error", floor=floor)
    shown = polynomial > floor
    polynomial_curve = Trace("line", "other", "polynomial error", r[shown], polynomial[shown])
    shown = best > floor
    label = "(1 + norming constant)·best error"
    bound_curve = Trace("line", "muted", label, r[shown], lebesgue[shown])
    settings = {
        **stencil.settings,
        "beta": exponent,
        "factors": r.tolist(),
        "tolerance": band.stated_tolerance,
    }
    return stencil.check(
        assessment,
        title=title or f"Interpolation error, ν = {stencil.nu:g}, d = {len(stencil.x)}",
        claim=f"Kriging's error at the child falls at least as fast as r^({exponent:g}).",
        table=table.assign(polynomial_error=polynomial, best_error=best, lebesgue_bound=lebesgue),
        settings=settings,
        reproduce=call("check_interpolation", [getattr(func, "recipe", "func")], settings),
        beside=(polynomial_curve, bound_curve),
    )


class _Errors(NamedTuple):
    """The errors at each r, and the level below which they are round-off."""

    kriging: Floats
    polynomial: Floats
    best: Floats  # of the best polynomial, over the stencil's cube
    floor: float


def _errors(func: Callable[[Floats], Any], stencil: ShrinkingStencil, r: Floats) -> _Errors:
    """Measure the errors. They are reported as zero if the parents are not norming."""
    x = stencil.x
    m = len(stencil.nodes)
    cloud = _cloud(stencil, getattr(func, "box", None), largest=r[0])
    V = basis_values(centred(cloud, bounding_box(cloud)), stencil.degree)
    kriging, polynomial, best = np.zeros((3, len(r)))
    lagrange = None
    if stencil.is_norming:
        lagrange = interpolation_weights(stencil.nodes, x, stencil.degree)
    floor = 0.0
    for k, factor in enumerate(r):
        values = arguments.vector("func's values", func(x + factor * (cloud - x)), len(cloud))
        at_parents, at_child = values[:m], values[m]
        gaussian = kriging_weights(Matern.from_tau(stencil.nu, factor), stencil.nodes, x).weights
        floor = max(floor, 1e-13 * float(np.abs(gaussian) @ np.abs(at_parents)))
        if lagrange is not None:
            kriging[k] = abs(gaussian @ at_parents - at_child)
            polynomial[k] = abs(lagrange @ at_parents - at_child)
            best[k] = np.abs(V @ np.linalg.lstsq(V, values)[0] - values).max()
    return _Errors(kriging, polynomial, best, floor)


def _cloud(stencil: ShrinkingStencil, box: Floats | None, *, largest: float) -> Floats:
    """Return the stencil's points, then random ones of its cube that shrink into the ``box``."""
    dim = len(stencil.x)
    unit = np.random.default_rng(0).uniform(-1.1, 1.1, (2000, dim)).clip(-1, 1)  # some on faces
    points = stencil.cube.mean(axis=1) + unit * np.ptp(stencil.cube[0]) / 2
    if box is not None:
        shrunk = stencil.x + largest * (points - stencil.x)
        low, high = box.T
        points = points[((low <= shrunk) & (shrunk <= high)).all(axis=1)]
    return np.vstack([stencil.points, points])
