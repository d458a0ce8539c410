"""The law floor + constant·n^exponent·(log n)^log_power, and what some errors say of it."""

import math
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.axis import Axis
from theorykit.evidence.rate import signed

Interval: TypeAlias = tuple[float, float]


class Law(NamedTuple):
    """A law for sizes that grow."""

    log_constant: float
    exponent: float
    log_power: float = 0.0
    floor: float = 0.0

    @property
    def constant(self) -> float:
        """The factor before the power."""
        return math.exp(self.log_constant) if self.log_constant < 709 else math.inf

    def __call__(self, n: Floats) -> Floats:
        """Return the errors at these sizes."""
        logs = self.log_constant + self.exponent * np.log(n)
        if self.log_power:
            logs = logs + self.log_power * np.log(np.log(n))
        return np.asarray(self.floor + np.exp(logs))

    def written(self, axis: Axis) -> str:
        """Write it in terms of the user's sizes."""
        text = f"{self.constant:.3g}·{axis.name}^({signed(axis.sign * self.exponent, '.3f')})"
        if self.log_power:
            text += f"·({axis.logarithm})^({signed(self.log_power, '.2f')})"
        return f"{self.floor:.4g} + {text}" if self.floor else text


class Agreement(Enum):
    """How the errors stand to a law."""

    EXACT = auto()  # they follow it to round-off
    LIMIT = auto()  # they are free of noise, and it is their leading term
    WITHIN_NOISE = auto()
    UNTESTED = auto()  # too few errors to tell a misfit from noise
    MISFIT = auto()


class Estimate(NamedTuple):
    """A law, with intervals for its exponent, floor and power of the logarithm.

    ``if_form_known`` is the exponent's interval if the terms that the law lacks are surely absent.
    """

    law: Law
    agreement: Agreement
    exponents: Interval
    floors: Interval
    log_powers: Interval
    if_form_known: Interval
