"""The verdict on a slope: an equivalence test against a band about the prediction."""

import math
from dataclasses import dataclass
from fractions import Fraction

from theorykit.core import arguments
from theorykit.evidence.check import Verdict
from theorykit.evidence.ladder import Slope
from theorykit.evidence.rate import Rate, signed

_REMEDIES = {
    "scatter": "The rungs scatter about the line; more sizes, and larger ones, would decide it.",
    "truths": "The truths' slopes differ; more truths, or larger sizes, would decide it.",
    "bend": "The local slopes bend away at the last rungs; larger sizes would decide it.",
}


@dataclass(frozen=True)
class Band:
    """A claimed rate, and the slopes that would count as agreeing with it."""

    rate: Rate
    tolerance: float
    bound: bool  # whether faster slopes agree too
    level: float

    @classmethod
    def about(
        cls,
        predicted: float | Fraction | Rate,
        tolerance: float | None,
        bound: bool,
        log_power: float,
        confidence_level: float,
    ) -> "Band":
        """Check the arguments of a slope's claim, and fill in the default tolerance."""
        if not isinstance(predicted, Rate):
            arguments.real("predicted", predicted)
            predicted = Rate(predicted)
        predicted(2)  # raises if it holds unknowns
        if arguments.real("log_power", log_power):
            predicted = Rate(predicted.exponent, log_power)
        if tolerance is None:
            tolerance = min(0.08, abs(float(predicted.exponent)) / 4) or 0.08
        level = arguments.confidence(confidence_level)
        tolerance = arguments.positive("tolerance", tolerance)
        return cls(predicted, tolerance, arguments.flag("bound", bound), level)

    @property
    def centre(self) -> float:
        """The predicted slope."""
        return float(self.rate.exponent)

    @property
    def edges(self) -> tuple[float, float]:
        """The fastest and the slowest slope that agree with the claim."""
        return (
            -math.inf if self.bound else self.centre - self.tolerance,
            self.centre + self.tolerance,
        )

    @property
    def predicate(self) -> str:
        """What the claim says that the error does."""
        if self.centre < 0:
            return f"falls {'at least as fast as' if self.bound else 'like'} {self.rate}"
        return f"{'grows no faster than' if self.bound else 'behaves like'} {self.rate}"

    @property
    def settings(self) -> dict[str, float | bool]:
        """The arguments that state this claim again."""
        return {
            "predicted": self.centre,
            "tolerance": self.tolerance,
            "bound": self.bound,
            "log_power": float(self.rate.log_power),
            "confidence_level": self.level,
        }

    def __str__(self) -> str:
        if self.bound:
            return f"the limit {signed(self.edges[1], '.3f')}"
        return f"the band {signed(self.centre, '.3f')} ± {self.tolerance:.3g}"

    def verdict(self, slope: Slope) -> Verdict:
        """Compare the slope's interval with the band."""
        fastest, slowest = self.edges
        if fastest <= slope.low and slope.high <= slowest:
            return Verdict.SUPPORTED
        clear = slope.low > slowest or slope.high < fastest
        return Verdict.CONTRADICTED if clear else Verdict.INCONCLUSIVE

    def judge(self, slope: Slope, squared: bool) -> tuple[Verdict, str]:
        """Return the verdict and its reason. ``squared``: the errors are known to be squared."""
        verdict = self.verdict(slope)
        low, value, high = (signed(v, ".3f") for v in (slope.low, slope.value, slope.high))
        found = f"The slope is {value}, and its {100 * self.level:g}% interval ({low} to {high})"
        if verdict == Verdict.SUPPORTED:
            where = "is no slower than" if self.bound else "lies inside"
            return verdict, f"{found} {where} {self}."
        hint = self._factor_of_two(slope, squared)
        if verdict == Verdict.CONTRADICTED:
            side = "slower" if slope.value > self.centre else "faster"
            return verdict, f"{found} is wholly {side} than {self}.{hint}"
        where = "reaches past" if self.bound else "crosses an edge of"
        return verdict, f"{found} {where} {self}. {self._remedy(slope)}{hint}"

    def _remedy(self, slope: Slope) -> str:
        if slope.limit != "noise":
            return _REMEDIES[slope.limit]
        room = min(abs(slope.value - edge) for edge in self.edges)
        if slope.high - slope.value > 7 * room:
            return "The slope sits on that edge, so larger sizes would tell more than replicates."
        factor = math.ceil(((slope.high - slope.value) / room) ** 2)
        return f"About {factor} times the replicates would decide it."

    def _factor_of_two(self, slope: Slope, squared: bool) -> str:
        ratio = slope.value / self.centre if self.centre else math.nan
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
