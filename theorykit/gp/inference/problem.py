"""What a solver is asked to fit."""

from dataclasses import dataclass

from theorykit.core.arguments import Floats
from theorykit.gp.inference.trend import Trend
from theorykit.gp.inference.tuning import Tuning


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Responses at sites, with the trend and the tuning to fit them by.

    Attributes
    ----------
    sites
        Points of the Euclidean space in which the kernel measures distance.
    H
        The trend's basis at those points.
    Y
        The responses, as rows.
    tol
        How much log-likelihood a search may leave ungained; None for each search's own default.
    """

    sites: Floats
    H: Floats
    Y: Floats
    trend: Trend
    tuning: Tuning
    tol: float | None
