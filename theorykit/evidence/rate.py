"""Rates nᵃ(log n)ᵇ with exact exponents, and their algebra."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core.arguments import Floats, positive, real
from theorykit.core.errors import InputError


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

    Rates multiply, divide and take powers. A sum is its larger term. ``a < b`` means a = o(b), and
    ``a <= b`` means a = O(b). A rate may hold unknowns, such as a width, for `balance` to choose.

    Examples
    --------
    >>> rate = Rate(-0.8, log_power=3)
    >>> rate.exponent
    Fraction(-4, 5)
    >>> print((rate + Rate(-1)) ** 0.5)
    n^(−2/5)·(log n)^(3/2)
    >>> Rate(-0.8) < rate < Rate(-0.79)
    True
    """

    exponent: Fraction
    log_power: Fraction
    unknowns: tuple[tuple[str, Fraction], ...]  # names, with their powers

    def __init__(
        self,
        exponent: float | Fraction,
        log_power: float | Fraction = 0,
        unknowns: Mapping[str, Fraction] | None = None,
    ) -> None:
        vars(self).update(
            exponent=exact("exponent", exponent),
            log_power=exact("log_power", log_power),
            unknowns=tuple(sorted(pair for pair in (unknowns or {}).items() if pair[1])),
        )

    @classmethod
    def unknown(cls, name: str) -> "Rate":
        """Return a rate that is yet to be chosen."""
        return cls(0, 0, {name: Fraction(1)})

    def at(self, **values: "Rate") -> "Rate":
        """Give these unknowns their values."""
        result = self
        for name, power in self.unknowns:
            if name in values:
                result *= (values[name] / Rate.unknown(name)) ** power
        return result

    def _order(self) -> tuple[Fraction, Fraction]:
        if self.unknowns:
            raise InputError(f"{self} holds unknowns; give them values with at(), or use balance")
        return self.exponent, self.log_power

    def __call__(self, n: ArrayLike) -> Floats:
        """Evaluate the rate at ``n``."""
        n, (a, b) = np.asarray(n, dtype=float), map(float, self._order())
        return np.asarray(n**a * np.log(n) ** b)

    def __mul__(self, other: "Rate | float") -> "Rate":
        other, powers = _rate(other), dict(self.unknowns)
        for name, power in other.unknowns:
            powers[name] = powers.get(name, 0) + power
        return Rate(self.exponent + other.exponent, self.log_power + other.log_power, powers)

    def __pow__(self, power: float | Fraction) -> "Rate":
        p = exact("a power", power)
        return Rate(p * self.exponent, p * self.log_power, {k: p * v for k, v in self.unknowns})

    def __truediv__(self, other: "Rate | float") -> "Rate":
        return self * _rate(other) ** -1

    def __rtruediv__(self, other: float) -> "Rate":
        return _rate(other) / self

    def __add__(self, other: "Rate | float") -> "Rate":
        return self if other == 0 else max(self, _rate(other))

    __rmul__, __radd__ = __mul__, __add__

    def __lt__(self, other: "Rate | float") -> bool:
        return (self / other)._order() < Rate(0)._order()

    def __le__(self, other: "Rate | float") -> bool:
        return (self / other)._order() <= Rate(0)._order()

    def __gt__(self, other: "Rate | float") -> bool:
        return not self <= other

    def __ge__(self, other: "Rate | float") -> bool:
        return not self < other

    def __str__(self) -> str:
        powers = [*self.unknowns, ("n", self.exponent), ("(log n)", self.log_power)]
        return (
            "·".join(base if p == 1 else f"{base}^({short(p)})" for base, p in powers if p) or "1"
        )

    def __repr__(self) -> str:
        if self.unknowns:
            return f"<Rate {self}>"
        return f"Rate({self.exponent}{f', log_power={self.log_power}' if self.log_power else ''})"


def _rate(value: Rate | float) -> Rate:
    """Read a positive constant as the rate 1."""
    if not isinstance(value, Rate):
        positive("a constant in a rate", value)
    return value if isinstance(value, Rate) else Rate(0)
