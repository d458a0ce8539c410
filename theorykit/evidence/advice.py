"""What to tell a user whose slope is not supported: what would decide it, or a likely slip."""

import math

from theorykit.evidence.band import Band
from theorykit.evidence.curve import Cause, Slope

_REMEDIES = {
    Cause.SCATTER: "The errors scatter about the line; more and {further} sizes would decide it.",
    Cause.TRUTHS: "The truths' slopes differ; more truths, or {further} sizes, would decide it.",
    Cause.DEPENDENCE: (
        "The errors wander together across sizes, as those of one run do; several runs, named by "
        "paths, would decide it. If they are exact but rounded, more digits would."
    ),
    Cause.BEND: "The local slopes bend away at the last sizes; {further} ones would decide it.",
    Cause.EXTRAPOLATION: "The local slopes have not settled; {further} sizes would decide it.",
}


def remedy(slope: Slope, band: Band) -> str:
    """Say what would decide a slope whose interval crosses an edge of the band."""
    further = band.axis.further
    if slope.cause != Cause.NOISE:
        return _REMEDIES[slope.cause].format(further=further)
    half_width = slope.high - slope.value
    room = min(abs(slope.value - edge) for edge in band.edges)
    if half_width > 7 * room:
        return f"The slope sits on that edge, so {further} sizes would tell more than replicates."
    return f"About {math.ceil((half_width / room) ** 2)} times the replicates would decide it."


def factor_of_two(slope: Slope, band: Band, *, squared: bool) -> str:
    """Point out a slope near half or twice the claim. ``squared``: the errors are known to be."""
    if not slope.high - slope.low < abs(band.centre) / 2:
        return ""
    ratio = slope.value / band.centre
    if abs(ratio - 0.5) < 0.06 and squared:
        return " That is near half the prediction, though this risk is squared, not its root."
    if abs(ratio - 0.5) < 0.06:
        return (
            " That is near half the prediction: a root error such as RMSE, set against a rate "
            "for squared risk, is off by this factor of two."
        )
    if abs(ratio - 2) < 0.24:
        return (
            " That is near twice the prediction: a squared error, set against a rate for a "
            "norm such as RMSE, is off by this factor of two."
        )
    return ""
