"""The leading term of noise-free errors, from the limit of their local slopes."""

import math

import numpy as np
from numpy.polynomial.legendre import legvander

from theorykit.evidence.asymptote import Asymptote, LocalSlopes
from theorykit.evidence.curve import Curve
from theorykit.evidence.law import Agreement, Estimate, Law

_LEVEL = 0.02  # a limiting slope this near 0 is a floor
_DEGREE = 10
_ROUGHNESS = 3e-5  # relative noise below this is taken for the rounding of exact errors
_LOGARITHMIC = 0.15  # as in `Approach.logarithmic`


def is_smooth(curve: Curve) -> bool:
    """Say whether a polynomial follows the logarithms more closely than noise would let it."""
    x, y = curve.logs
    degree = min(len(x) - 2, _DEGREE)
    shapes = legvander(2 * (x - x[0]) / np.ptp(x) - 1, degree)
    residuals = y - shapes @ np.linalg.lstsq(shapes, y)[0]
    return bool(residuals @ residuals <= (len(x) - degree - 1) * _ROUGHNESS**2)


def leading_term(curve: Curve) -> Estimate | None:
    """Follow the local slopes to their limit, if they are regular enough to have one."""
    local = LocalSlopes.of(*curve.logs)
    limit = local.asymptote()
    if limit and _is_a_power(limit):
        return _through_last_size(curve, local, limit, floors=(0.0, 0.0, 0.0))
    if (local.slopes >= 0).any() or len(local.slopes) < 5:
        return None

    # The falls from one size to the next have the errors' exponent, and no floor.
    errors = np.exp(np.append(0, np.cumsum(local.slopes) * local.step))
    falls = -np.diff(errors) / errors[-1]
    if (falls <= 0).any():
        return None
    local = LocalSlopes(np.diff(np.log(falls)) / local.step, local.step)
    limit = local.asymptote()
    if not limit or not _is_a_power(limit) or max(limit.high, local.slopes[-1]) > -_LEVEL:
        return None
    # What is still to fall is a geometric series, at a rate between the last and the limit.
    rates = np.array([local.slopes[-1], limit.low, limit.high])
    floors = (curve.mean[-1] * (1 - falls[-1] / np.expm1(-rates * local.step))).clip(min=0)
    floor = float(floors[0]) if floors.min() > 0 else 0.0
    if floor >= curve.mean[-1]:
        return None
    return _through_last_size(curve, local, limit, floors=(floors.min(), floor, floors.max()))


def _is_a_power(limit: Asymptote) -> bool:
    """Say whether a limit is finite, and clear of 0."""
    clear = limit.high < -_LEVEL or limit.low > _LEVEL
    return clear and math.isfinite(limit.high - limit.low)


def _through_last_size(
    curve: Curve, local: LocalSlopes, limit: Asymptote, *, floors: tuple[float, float, float]
) -> Estimate:
    """Return the law with this limit. ``floors`` are the least, the likely and the greatest."""
    least, floor, greatest = map(float, floors)
    x = math.log(curve.n[-1])
    approach = local.approach(limit.value)
    log_power = 0.0
    if approach and x > 1 and approach.logarithmic(_LOGARITHMIC):
        log_power = approach.log_power
    # A logarithm could account for any part of what the last slope still lacks.
    lacking = [(local.slopes[-1] - end) * abs(x) for end in (limit.lowest, limit.highest)]
    log_powers = [log_power, *lacking]
    log_constant = math.log(curve.mean[-1] - floor) - limit.value * x
    if log_power:
        log_constant -= log_power * math.log(x)
    return Estimate(
        Law(log_constant, limit.value, log_power, floor),
        Agreement.LIMIT,
        exponents=(min(limit.lowest, limit.low), max(limit.highest, limit.high)),
        floors=(least, greatest),
        log_powers=(float(min(log_powers)), float(max(log_powers))),
        if_form_known=(limit.low, limit.high),
    )
