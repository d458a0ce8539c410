"""What a curve of errors says of a logarithm that its claimed rate may lack."""

import numpy as np

from theorykit.evidence.band import Band
from theorykit.evidence.curve import Curve, Runs
from theorykit.evidence.drift import Drift, log_of
from theorykit.evidence.mixture import Estimate
from theorykit.evidence.projection import Ratios
from theorykit.evidence.rate import signed

_LEAST_POWER = 0.25  # of a logarithm that counts
_MOST_SIZES = 24


def drift_from_claim(curve: Curve, band: Band) -> Drift:
    """Weigh the ratio of the errors to the claimed power of their size."""
    curve = _thinned(curve)
    x = np.log(curve.n)
    logs, variances = curve.moderated()
    previous = np.arange(len(x)) - 1
    ratios = Ratios(
        values=logs - band.centre * x,
        variances=variances,
        x=x,
        log_x=log_of(x),
        others=np.ones((len(x), 1)),
        penalties=np.zeros(1),
        previous=np.full(len(x), -1) if curve.runs == Runs.SEPARATE else previous,
    )
    return Drift(ratios, bound=band.bound, level=band.level)


def _thinned(curve: Curve) -> Curve:
    """Keep a few sizes at even steps of log n. Close ones are often dependent, and add little."""
    if len(curve.n) <= _MOST_SIZES:
        return curve
    wanted = np.geomspace(curve.n[0], curve.n[-1], _MOST_SIZES)
    return curve[np.unique(np.searchsorted(curve.n, wanted))]


def shows_a_logarithm(found: Drift, band: Band) -> bool:
    """Say whether the errors plainly have a logarithm that the claim does not allow."""
    _, low, high = found.log_power
    excluded = low > _LEAST_POWER or (high < -_LEAST_POWER and not band.bound)
    # The slope has had its own chance to contradict the claim, so this one gets a fifth of that.
    return excluded and found.logarithmic and found.log_odds >= np.log(5 / (1 - band.level))


def powers_left(power: Estimate, logarithm: str, *, bound: bool) -> str:
    """Say which further powers of a logarithm the data allow, as a sentence to append.

    It is said of a claim that stands, so 0 is among them.
    """
    low, high = min(power.low, 0), max(power.high, 0)
    if not bound:
        ends = f"{signed(low, '.1f')} to {signed(high, '.1f')}"
        return f" Further powers of {logarithm} from {ends} remain possible."
    if high < 0.05:
        return ""
    return f" A further power of {logarithm} up to {high:.1f} remains possible."
