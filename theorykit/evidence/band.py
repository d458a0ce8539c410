"""A claimed rate, and the band of slopes about it."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from theorykit.core import arguments
from theorykit.evidence.axis import Axis
from theorykit.evidence.curve import Slope
from theorykit.evidence.rate import Rate, signed

_TOLERANCE = 0.08  # by default, or a quarter of a nonzero exponent if that is less


@dataclass(frozen=True)
class Band:
    """A claimed rate, and the slopes that would count as agreeing with it.

    Attributes
    ----------
    rate
        The claim, for sizes that grow.
    tolerance, stated
        The band's half-width, and whether the user chose it. A default one allows for lower-order
        terms, but excuses no error that the data can see.
    bound
        Whether faster slopes agree too.
    level
        Of confidence.
    axis
        The sizes, as the user knows them.
    """

    rate: Rate
    tolerance: float
    stated: bool
    bound: bool
    level: float
    axis: Axis = field(default_factory=Axis)

    @classmethod
    def about(
        cls,
        predicted: float | Fraction | Rate,
        *,
        tolerance: float | None = None,
        bound: bool = False,
        log_power: float = 0,
        confidence_level: float = 0.95,
        axis: Axis | None = None,
    ) -> "Band":
        """Check the arguments of a slope's claim, and fill in the default tolerance."""
        axis = axis or Axis()
        if not isinstance(predicted, Rate):
            arguments.real("predicted", predicted)
            predicted = Rate(predicted)
        predicted(2)  # raises if it holds unknowns
        logs = arguments.real("log_power", log_power) or predicted.log_power
        if tolerance is None:
            half_width = min(_TOLERANCE, abs(float(predicted.exponent)) / 4) or _TOLERANCE
        else:
            half_width = arguments.positive("tolerance", tolerance)
        return cls(
            Rate(axis.sign * predicted.exponent, logs),
            tolerance=half_width,
            stated=tolerance is not None,
            bound=arguments.flag("bound", bound),
            level=arguments.confidence(confidence_level),
            axis=axis,
        )

    @property
    def centre(self) -> float:
        """The predicted slope, against growing sizes."""
        return float(self.rate.exponent)

    @property
    def edges(self) -> tuple[float, float]:
        """The fastest and the slowest slope that agree with the claim."""
        fastest = -math.inf if self.bound else self.centre - self.tolerance
        return fastest, self.centre + self.tolerance

    @property
    def predicate(self) -> str:
        """What the claim says that the error does."""
        if self.centre < 0:
            verb = "falls at least as fast as" if self.bound else "falls like"
        else:
            verb = "grows no faster than" if self.bound else "behaves like"
        limit = f" as {self.axis.name} → 0" if self.axis.shrinks else ""
        return f"{verb} {self.axis.formula(self.rate)}{limit}"

    @property
    def stated_tolerance(self) -> float | None:
        """The argument ``tolerance``, which is None for the default."""
        return self.tolerance if self.stated else None

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that state this claim again."""
        return {
            "predicted": self.axis.sign * self.centre,
            "tolerance": self.stated_tolerance,
            "bound": self.bound,
            "log_power": float(self.rate.log_power),
            "confidence_level": self.level,
        }

    def written(self, slope: float) -> str:
        """Write a slope against growing sizes as one against the user's."""
        return signed(self.axis.sign * slope, ".3f").replace("inf", "∞")

    def interval(self, slope: Slope) -> tuple[float, float]:
        """Return a slope's interval, against the user's sizes."""
        return (-slope.high, -slope.low) if self.axis.shrinks else (slope.low, slope.high)

    def written_interval(self, slope: Slope) -> str:
        """Write that interval."""
        ends = (slope.high, slope.low) if self.axis.shrinks else (slope.low, slope.high)
        return " to ".join(map(self.written, ends))

    def __str__(self) -> str:
        if self.bound:
            return f"the limit {self.written(self.edges[1])}"
        return f"the band {self.written(self.centre)} ± {self.tolerance:.3g}"

    def excess(self, low: float, high: float) -> float:
        """Return how far all the slopes from ``low`` to ``high`` are from meeting the claim."""
        too_fast = 0.0 if self.bound else self.centre - high
        return max(low - self.centre, too_fast, 0.0)
