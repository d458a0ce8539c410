"""Rates nᵃ(log n)ᵇ with exact exponents, and their algebra."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core.arguments import Floats, floats, positive, real
from theorykit.core.errors import InputError

_ARITHMETIC = 1e-13  # what a few operations on numbers near 1 can lose
_INDISTINCT = 10**12  # exponents that differ by one part in this many are one


def exact(name: str, value: Any) -> Fraction:
    """Read a number as the fraction that was meant: 0.8 as 4/5, and ``1 - 2/3`` as a third."""
    if isinstance(value, Fraction):
        return value
    number = real(name, float(value) if isinstance(value, np.floating) else value)
    slack = _ARITHMETIC
    digits = repr(number)
    if isinstance(value, np.floating):
        slack = max(slack, 2 * float(np.finfo(value.dtype).eps))
        digits = str(value)
    # With denominators this small, one number in a thousand is that near a fraction by chance.
    simple = Fraction(number).limit_denominator(math.ceil(0.04 / math.sqrt(slack)))
    if simple and abs(simple - Fraction(number)) <= slack * max(abs(number), 1):
        return simple
    return Fraction(digits)


def same(a: Fraction | float, b: Fraction | float) -> bool:
    """Say whether two exponents differ by no more than round-off in the numbers behind them."""
    if a == b or math.inf in (a, b):
        return a == b
    a, b = Fraction(a), Fraction(b)
    return abs(a - b) * _INDISTINCT <= max(abs(a), abs(b))


def _power(name: str, value: float | Fraction) -> Fraction:
    """Read an exponent. A float such as 0.3 − 0.1 − 0.2 is what round-off left of zero."""
    power = exact(name, value)
    return power if isinstance(value, Fraction) or abs(power) > _ARITHMETIC else Fraction(0)


def _plus(a: Fraction, b: Fraction) -> Fraction:
    """Add exponents, leaving nothing where they cancel but for round-off."""
    return Fraction(0) if same(a, -b) else a + b


def signed(value: float | Fraction, spec: str = "") -> str:
    """Format a number with a true minus sign."""
    text = format(value, spec)
    if not text.strip("-0."):  # it rounds to zero, which has no sign
        text = text.lstrip("-")
    return text.replace("-", "−")


def short(value: Fraction | float) -> str:
    """Format a simple fraction as one, and any other number in decimals."""
    if isinstance(value, Fraction) and value.denominator < 100:
        return signed(value)
    return signed(float(value), ".4g").replace("inf", "∞")


def product(powers: Iterable[tuple[str, Fraction]]) -> str:
    """Write a product of bases to their exponents, such as "n^(−1)·(log n)"."""
    factors = []
    for base, power in powers:
        if power == 1:
            factors.append(base)
        elif power:
            factors.append(f"{base}^({short(power)})")
    return "·".join(factors) or "1"


@dataclass(frozen=True, init=False, eq=False)
class Rate:
    """The sequence n^exponent · (log n)^log_power, up to a constant.

    Rates multiply, divide and take powers. A sum is its larger term. ``a < b`` means a = o(b), and
    ``a <= b`` means a = O(b). A rate may hold unknowns, such as a width, for `balance` to choose.
    Exponents that agree to twelve digits are equal, so round-off never proves an o(·).

    Parameters
    ----------
    exponent, log_power
        The powers of n and of log n. A float is read as the fraction that was meant.
    unknowns
        The power of each unknown, by name. `Rate.unknown` is the usual way to make one.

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
            exponent=_power("exponent", exponent),
            log_power=_power("log_power", log_power),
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
        n = floats("n", n)
        exponent, log_power = map(float, self._order())
        return np.asarray(n**exponent * np.log(n) ** log_power)

    def __mul__(self, other: "Rate | float") -> "Rate":
        other = _rate(other)
        powers = dict(self.unknowns)
        for name, power in other.unknowns:
            powers[name] = _plus(powers.get(name, Fraction(0)), power)
        exponent = _plus(self.exponent, other.exponent)
        return Rate(exponent, _plus(self.log_power, other.log_power), powers)

    def __pow__(self, power: float | Fraction) -> "Rate":
        p = _power("a power", power)
        return Rate(p * self.exponent, p * self.log_power, {k: p * v for k, v in self.unknowns})

    def __truediv__(self, other: "Rate | float") -> "Rate":
        return self * _rate(other) ** -1

    def __rtruediv__(self, other: float) -> "Rate":
        return _rate(other) / self

    def __add__(self, other: "Rate | float") -> "Rate":
        return self if other == 0 else max(self, _rate(other))

    __rmul__ = __mul__
    __radd__ = __add__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rate):
            return NotImplemented
        ratio = self / other
        return not (ratio.exponent or ratio.log_power or ratio.unknowns)

    def __hash__(self) -> int:
        # Equal rates may differ in their last digits, so only the signs can be hashed.
        return hash((self.exponent > 0, self.log_power > 0, *dict(self.unknowns)))

    def __lt__(self, other: "Rate | float") -> bool:
        return (self / other)._order() < Rate(0)._order()

    def __le__(self, other: "Rate | float") -> bool:
        return (self / other)._order() <= Rate(0)._order()

    def __gt__(self, other: "Rate | float") -> bool:
        return not self <= other

    def __ge__(self, other: "Rate | float") -> bool:
        return not self < other

    def __str__(self) -> str:
        return product([*self.unknowns, ("n", self.exponent), ("(log n)", self.log_power)])

    def __repr__(self) -> str:
        if self.unknowns:
            return f"<Rate {self}>"
        if self.log_power:
            return f"Rate({self.exponent}, log_power={self.log_power})"
        return f"Rate({self.exponent})"


def _rate(value: Rate | float) -> Rate:
    """Read a positive constant as the rate 1."""
    if isinstance(value, Rate):
        return value
    positive("a constant in a rate", value)
    return Rate(0)
