"""How far an estimate is from the truth."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.studies.given_function import GivenFunction

_ROUND_OFF = 1e-13  # a relative error of a few hundred units in the last place
_SQUARED_ROUND_OFF = 1e-26
_CANCELLATION = 1e-14  # how far below zero round-off may leave a loss


class NamedLoss(StrEnum):
    """The mean squared error, the mean absolute error, or the largest absolute error."""

    SQUARED = "squared"
    ABSOLUTE = "absolute"
    SUP = "sup"

    def __call__(self, estimate: Floats, truth: Floats) -> float:
        """Measure an estimate."""
        errors = estimate - truth
        if self == NamedLoss.SQUARED:
            return float(np.mean(errors**2))
        if self == NamedLoss.ABSOLUTE:
            return float(np.mean(np.abs(errors)))
        return float(np.max(np.abs(errors)))

    @property
    def power(self) -> int:
        """The power of the errors' size to which it is proportional."""
        return 2 if self == NamedLoss.SQUARED else 1

    @property
    def risk_name(self) -> str:
        """What its expectation is called."""
        return "sup-norm risk" if self == NamedLoss.SUP else f"{self} risk"

    @property
    def description(self) -> str:
        """What it measures."""
        return "largest absolute error" if self == NamedLoss.SUP else f"mean {self} error"

    def floor(self, signal: Floats) -> float:
        """Return the loss that is only round-off, for truths with these values, one a row."""
        if self == NamedLoss.SQUARED:
            return _SQUARED_ROUND_OFF * float(np.mean(signal**2))
        return _ROUND_OFF * self(np.zeros_like(signal), signal)

    @property
    def identity(self) -> str:
        """What a store should digest."""
        return self.value


@dataclass(frozen=True)
class GivenLoss:
    """A function (estimate, truth) -> float. Its members are as in `NamedLoss`."""

    given: GivenFunction
    power = None

    def __call__(self, estimate: Floats, truth: Floats) -> float:
        """Measure an estimate."""
        return arguments.real("the loss", self._value(estimate, truth))

    def _value(self, estimate: Floats, truth: Floats) -> float:
        """Return one number that is not negative, though it may be NaN or infinite."""
        value = arguments.floats("the loss", self.given.function(estimate.copy(), truth.copy()))
        if value.size != 1:
            raise InputError(
                f"loss must return one number, such as a mean over the points; got shape "
                f"{value.shape}"
            )
        number: float = value.item()
        if number < -_CANCELLATION:
            raise InputError(
                f"loss must not be negative, but gave {number:.3g}; use an absolute value, or "
                "subtract its least value"
            )
        return 0.0 if number < 0 else number

    def try_on(self, truth: Floats) -> None:
        """Raise if it is malformed or negative, for some estimates within the truth's range."""
        with np.errstate(all="ignore"):
            for level in (truth.min(), truth.mean(), truth.max()):
                self._value((truth + level) / 2, truth)

    @property
    def risk_name(self) -> str:
        """What its expectation is called."""
        return "expected loss"

    @property
    def description(self) -> str:
        """What it measures."""
        return f"the loss from {self.given}"

    def floor(self, signal: Floats) -> float:
        """Return the loss that is only round-off, for truths with these values, one a row."""
        with np.errstate(all="ignore"):
            rises = [
                self._value(truth * (1 + side * _ROUND_OFF), truth) - self._value(truth, truth)
                for truth in signal
                for side in (-1, 1)
            ]
        # A loss that jumps, as a count of errors does, has no round-off.
        return max((rise for rise in rises if 0 < rise < 1e-6), default=0.0)

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return self.given.function


Loss: TypeAlias = NamedLoss | GivenLoss


def read_loss(loss: Any) -> Loss:
    """Check the argument ``loss``."""
    if isinstance(loss, str):
        return arguments.member("loss", loss, NamedLoss)
    if not callable(loss):
        raise InputTypeError(
            "loss must be 'squared', 'absolute', 'sup' or a function (estimate, truth) -> float; "
            f"got {loss!r:.60}"
        )
    return GivenLoss(GivenFunction.of("loss", loss, takes=["estimate", "truth"]))
