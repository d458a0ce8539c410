"""Rates nᵃ(log n)ᵇ with exact exponents."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core.arguments import Floats, real


def exact(name: str, value: Any) -> Fraction:
    """Read a number as the fraction that was meant: 0.8 as 4/5, and ``1/3`` as a third."""
    if isinstance(value, Fraction):
        return value
    number = real(name, value)
    simple = Fraction(number).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(repr(number))


def signed(value: float | Fraction, spec: str = "") -> str:
    """Format a number with a true minus sign."""
    text = format(value, spec)
    return (text.lstrip("-") if not text.strip("-0.") else text).replace("-", "−")


def short(value: Fraction | float) -> str:
    """Format a simple fraction as one, and any other number in decimals."""
    if isinstance(value, Fraction) and value.denominator < 100:
        return signed(value)
    return signed(float(value), ".4g").replace("inf", "∞")


@dataclass(frozen=True, init=False)
class Rate:
    """The sequence n^exponent · (log n)^log_power, up to a constant.

    Examples
    --------
    >>> rate = Rate(-0.8, log_power=3)
    >>> rate.exponent
    Fraction(-4, 5)
    >>> print(rate)
    n^(−4/5)·(log n)^(3)
    """

    exponent: Fraction
    log_power: Fraction

    def __init__(self, exponent: float | Fraction, log_power: float | Fraction = 0) -> None:
        object.__setattr__(self, "exponent", exact("exponent", exponent))
        object.__setattr__(self, "log_power", exact("log_power", log_power))

    def __call__(self, n: ArrayLike) -> Floats:
        """Evaluate the rate at ``n``."""
        n = np.asarray(n, dtype=float)
        return np.asarray(n ** float(self.exponent) * np.log(n) ** float(self.log_power))

    def __str__(self) -> str:
        powers = {"n": self.exponent, "(log n)": self.log_power}
        factors = [base if p == 1 else f"{base}^({short(p)})" for base, p in powers.items() if p]
        return "·".join(factors) or "1"

    def __repr__(self) -> str:
        return f"Rate({self.exponent}{f', log_power={self.log_power}' if self.log_power else ''})"
