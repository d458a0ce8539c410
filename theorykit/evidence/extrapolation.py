"""The slope that noisy errors would reach, once a lower-order term has died away."""

from typing import NamedTuple, Self

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.curve import Curve, line


class Extrapolation(NamedTuple):
    """A least-squares fit of log error = a + slope·log n + b·n^(−gap).

    Attributes
    ----------
    value, doubt
        The slope, and the half-width of its interval.
    shift_doubt
        The half-width for its difference from the slope of a plain line.
    scatter
        The residual variance.
    """

    value: float
    doubt: float
    shift_doubt: float
    scatter: float

    @classmethod
    def of(cls, curve: Curve, *, gap: float, level: float) -> Self:
        """Fit a curve with at least four sizes, at this level of confidence."""
        x, y = np.log(curve.n / curve.n[0]), np.log(curve.mean)
        design = np.column_stack([x, np.exp(-gap * x), np.ones(len(x))])
        solver = np.linalg.pinv(design)
        residuals = y - design @ (solver @ y)
        freedom = len(x) - 3
        scatter = float(residuals @ residuals) / freedom

        def doubt(weights: Floats) -> float:
            return max(curve.half_widths(weights, scatter, freedom, level).values())

        weights = solver[0]
        plain_weights, _ = line(x, y)
        return cls(
            value=float(weights @ y),
            doubt=doubt(weights),
            shift_doubt=doubt(weights - plain_weights),
            scatter=scatter,
        )

    def falls_short(self, claimed: float, *, towards: float, by: float) -> bool:
        """Say whether it stays more than ``by`` short of the claim, which lies ``towards`` ±1."""
        return towards * (claimed - self.value) - self.doubt > by
