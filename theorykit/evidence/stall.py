"""Find where steeply falling errors stop falling, and whether round-off stopped them."""

from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.curve import Curve

_STEEP = 1e3  # the least fall after which errors are said to stall
_DEEP = 1e10  # a fall after which any stall is round-off
_MACHINE = 1e-19, 1e3 * 2.0**-52  # where round-off in a number near one lies


class Stall(NamedTuple):
    """How many sizes come before a stall, and whether it is certainly round-off."""

    start: int
    round_off: bool


def find_stall(curve: Curve, kept: Ints) -> Stall | None:
    """Find a stall among the ``kept`` sizes that is, or may be, round-off.

    It is, in any units, after a fall of ten digits. After a shorter one a smooth levelling off is a
    real constant term; an abrupt or erratic one is round-off near 10⁻¹⁶, and in doubt elsewhere.
    """
    if len(kept) < 2:
        return None
    stall = _levelling_off(curve[kept])
    if stall is None and _falls_to_zero(curve, kept):
        return Stall(len(kept) - 1, round_off=True)
    return stall


def _falls_to_zero(curve: Curve, kept: Ints) -> bool:
    """Say whether a fall of ten digits ends in exact zeros, so that its last step is round-off."""
    errors = curve.mean[kept]
    return bool(curve.mean[-1] <= 0 and np.sort(errors)[-2] > _DEEP * errors[-1])


def _largest_from_here(values: Floats) -> Floats:
    """Return, for each place, the largest of the values from there on."""
    return np.maximum.accumulate(values[::-1])[::-1]


def _levelling_off(curve: Curve) -> Stall | None:
    errors = curve.mean
    x = np.log(curve.n)
    local = curve.local_slopes
    later_most = _largest_from_here(errors)
    later_least = -_largest_from_here(-errors)
    near_machine = (_MACHINE[0] <= later_most) & (later_most <= _MACHINE[1])
    erratic = (local >= 0).any() and (local <= 0).any() and not curve.noisy
    flat = errors[-1] > 0.8 * np.median(errors) and errors.max() < 1e4 * errors.min()
    if near_machine[0] and erratic and flat:
        return Stall(0, round_off=True)

    top = np.sort(errors)[-2]  # not the largest, lest one row decide
    rises_later = np.append(_largest_from_here(local) > 0, False)
    stops = (later_least > errors / 100) | rises_later
    candidates = np.flatnonzero((top > _STEEP * errors) & stops)
    for k in candidates[candidates > 1]:
        before, after = local[: k - 1], local[k - 1 :]
        usual = float(np.median(before))
        if usual >= 0 or after[0] < 0.75 * usual:
            continue
        smooth = len(after) >= 3 and after[0] < after[1] < after[2] < 0 and after.max() < 1e-9
        stays_level = np.median(errors[k:]) > errors[k] / 100
        fell_steadily = np.abs(before[-3:] / usual - 1).max() < 0.25 and not curve.noisy
        deep = top > _DEEP * later_most[k]
        if stays_level and (deep or (near_machine[k] and fell_steadily and not smooth)):
            return Stall(int(k), round_off=True)
        if smooth:
            return None
        slope_after = np.log(errors[-1] / errors[k - 1]) / (x[-1] - x[k - 1])
        if len(after) > 1 and slope_after > 0.4 * usual:
            return Stall(int(k), round_off=False)
    return None
