"""Tell a real gap between the two sides of an inequality from their numerical noise.

Round-off makes a computed function jump between neighbouring inputs. So look at windows about a
case, and zoom in wherever the gap is not straight. A smooth function straightens out. Noise ends
in a jump, whose size is the noise. Between whole numbers there is no zooming in, so there noise
shows as high differences that change sign, or as a tiny side that has stopped moving.
"""

import numbers
import warnings
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.trial import PRECISION, Evaluate, Trial

_ORDINARY = 1e-3, 1e6  # inputs beyond these can lose every digit, in steps as wide as themselves
_FINE = 1e-12, 1e-9, 1e-7  # relative half-widths of windows
_WIDE = 1e-5, 1e-3, 0.03, 0.6
_CUTS = 0, 0.17, 0.41, 0.59, 0.83, 1  # irregular, lest they keep step with a sawtooth
_ADJACENT = 1e-14  # a relative width in which nothing smooth can change
_UNDERFLOW = 1e-300
_MOST_ZOOMS = 60  # in one window


class Gap(Enum):
    """What the gap between the two sides is."""

    REAL = auto()
    NEGLIGIBLE = auto()  # noise, and far smaller than the sides are elsewhere
    SWAMPED = auto()  # noise, and so large that it could hide anything


class _Jump(NamedTuple):
    place: float
    size: float


def examine(evaluate: Evaluate, trial: Trial, *, scale: float) -> Gap:
    """Measure the noise about an exact trial. ``scale`` is the largest side in any case."""
    gap = abs(trial.gap)
    if not trial.precision or not 0 < gap < np.inf:  # whole numbers and fractions are exact
        return Gap.REAL
    negligible = max(1e-12 * scale, min(1e-14, 1e-3 * scale))
    if trial.precision > PRECISION:  # single precision
        negligible = max(negligible, trial.precision * scale)
    if gap < _UNDERFLOW:
        return Gap.NEGLIGIBLE
    for name, x in trial.case.items():
        found = Gap.REAL
        if _has_neighbours(x):
            found = _among_reals(evaluate, trial, name, negligible)
        elif isinstance(x, numbers.Integral) and not isinstance(x, bool):
            found = _among_integers(evaluate, trial, name, negligible)
        if found != Gap.REAL:
            return found
    return Gap.REAL


def _among_reals(evaluate: Evaluate, trial: Trial, name: str, negligible: float) -> Gap:
    x = trial.case[name]
    extreme = not _ORDINARY[0] <= abs(x) <= _ORDINARY[1]
    wide = extreme or abs(trial.gap) <= 4 * negligible
    windows = list(_windows(float(x), wide=wide, extreme=extreme))
    if trial.bound == 0:  # it may have underflowed on the way here
        for beside in (0.8 * x, 1.25 * x):
            there = _at(evaluate, trial, name, type(x)(beside))
            if there and there.bound != 0:
                extreme = True
                windows.insert(0, (beside, float(x)))
    for window in windows:
        jump = _find_jump(evaluate, trial, name, window)
        if jump is None:
            continue
        if jump.size <= negligible:
            return Gap.NEGLIGIBLE
        # A large jump may be meant, as floor's are: at the case itself, or well away from it.
        distance = abs(jump.place / x - 1)
        if distance > 10 * _ADJACENT and (extreme or distance <= _FINE[-1]):
            return Gap.SWAMPED
    return Gap.REAL


def _among_integers(evaluate: Evaluate, trial: Trial, name: str, negligible: float) -> Gap:
    gap, size = abs(trial.gap), trial.size
    if gap > max(4 * negligible, 0.02 * size):
        return Gap.REAL
    for direction in (-1, 1):
        beside = (trial.case[name] + direction * step for step in range(1, 11))
        run = list(takewhile(bool, (_at(evaluate, trial, name, k) for k in beside)))
        pairs = np.array([(there.mean.value, there.bound) for there in run if there])
        if len(pairs) < 7 or not np.isfinite(pairs).all():
            continue
        if size <= 4 * negligible and any(map(_has_stalled, pairs.T)):
            return Gap.NEGLIGIBLE
        fourth = np.diff(pairs[:, 0] - pairs[:, 1], 4)
        noise = float(np.abs(fourth).max())  # about ten times the noise's standard deviation
        erratic = np.count_nonzero(fourth[1:] * fourth[:-1] < 0) >= 2
        if erratic and gap <= 3 * noise <= max(0.1 * size, 30 * negligible):
            return Gap.NEGLIGIBLE if gap <= 4 * negligible else Gap.SWAMPED
    return Gap.REAL


def _has_stalled(values: Floats) -> bool:
    """Say whether values repeat, and have the few digits that a cancellation leaves."""
    digits = np.frexp(values)[0] * 2**12
    return bool(values.any() and (np.diff(values) == 0).any() and (digits % 1 == 0).any())


def _has_neighbours(x: Any) -> bool:
    """Say whether an entry is a float, or a whole number so large that it acts as one."""
    if isinstance(x, numbers.Integral):
        return _ORDINARY[1] < abs(int(x)) < 1e300
    return isinstance(x, float | np.floating) and bool(np.isfinite(x) and x != 0)


def _windows(x: float, *, wide: bool, extreme: bool) -> Iterator[tuple[float, float]]:
    """Yield ever wider windows about ``x``; from an extreme one, a row of them towards 1."""
    half_widths = _FINE + _WIDE if wide else _FINE
    for half in half_widths:
        yield x * (1 - half), x * (1 + half)
    if not extreme:
        return
    for _ in range(30):
        x *= 4 if abs(x) < 1 else 1 / 4
        if _ORDINARY[0] <= abs(x) <= _ORDINARY[1]:
            return
        yield x * (1 - _WIDE[-1]), x * (1 + _WIDE[-1])


def _find_jump(
    evaluate: Evaluate, trial: Trial, name: str, window: tuple[float, float]
) -> _Jump | None:
    """Look for a jump of at least a quarter of the trial's gap."""
    kind = type(trial.case[name])
    least = abs(trial.gap) / 4
    at = cache(partial(_at, evaluate, trial, name))
    waiting = [window]
    for _ in range(_MOST_ZOOMS):
        if not waiting:
            break
        low, high = waiting.pop()
        points = sorted({kind(low + cut * (high - low)) for cut in _CUTS})
        if len(points) < 4 or abs(high - low) <= _ADJACENT * abs(low):
            ends = at(points[0]), at(points[-1])
            if (low, high) != window and ends[0] and ends[1]:
                size = abs(ends[1].gap - ends[0].gap)
                if size >= max(least, _last_digits(ends[0])):
                    return _Jump(float(low), size)
            continue
        known = [(x, there) for x in points if (there := at(x)) and np.isfinite(there.bound)]
        if len(known) < 4:
            continue
        steps = np.diff([float(x) for x, _ in known])
        rises = np.diff([there.gap for _, there in known])
        with np.errstate(all="ignore"):
            departures = np.abs(rises - np.median(rises / steps) * steps)
        if departures.max() >= max(least, *(_last_digits(there) for _, there in known)):
            # Where most steps hold a jump, the odd one out is the step without.
            for k in (departures.argmin(), departures.argmax()):
                waiting.append((known[k][0], known[k + 1][0]))
    return None


def _at(evaluate: Evaluate, trial: Trial, name: str, x: Any) -> Trial | None:
    """Evaluate a case that the user did not ask for, and that may be out of the sides' domain."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return evaluate({**trial.case, name: x})
    except Exception:
        return None


def _last_digits(trial: Trial) -> float:
    return trial.precision * trial.size
