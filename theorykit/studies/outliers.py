"""Find out whether heavy-tailed noise makes a risk infinite, which no replicates can show."""

import math

import numpy as np

from theorykit.evidence.replicates import Key
from theorykit.studies.fits import Fits
from theorykit.studies.noise_laws import AddedNoise

_OUTLIERS = 1e6, 1e8  # times the largest response
_LIGHT = 8  # a tail index that no loss of the user's is taken to reach
_SLACK = 1.02  # of two measured exponents


def infinite_risk(fits: Fits) -> str | None:
    """Say why the risk seems infinite, if the loss grows with an outlier as the noise's tail thins.

    An estimator that is linear in y has infinite squared risk under t₂ noise, and a median has not.
    """
    noise = fits.problem.noise
    if not isinstance(noise, AddedNoise):
        return None
    index = noise.given.tail_index
    if not 0 < index <= _SLACK * (fits.problem.loss.power or _LIGHT):
        return None
    smaller, larger = (_loss_with_outlier(fits, size) for size in _OUTLIERS)
    if not (0 < smaller < math.inf and 0 < larger < math.inf):
        return None
    growth = math.log(larger / smaller) / math.log(_OUTLIERS[1] / _OUTLIERS[0])
    if _SLACK * growth < index:
        return None
    return (
        f"The loss grows as the power {growth:.2g} of a single outlier, and the noise has moments "
        f"only below order {index:.2g}. So the risk seems infinite, whatever these replicates "
        "show; use a milder loss, or an estimator that resists outliers."
    )


def _loss_with_outlier(fits: Fits, size: float) -> float:
    """Return the first replicate's loss, with one response made huge; NaN if the fit fails."""
    keys: list[Key] = [(min(fits.counts), 0, 0)]
    data = fits.problem.draw(keys)
    (y,) = data.responses
    y[len(y) // 2] = size * np.abs(y).max()
    (replicate,) = fits.task_on(data, keys).run()
    return replicate.values.get("risk", math.nan)
