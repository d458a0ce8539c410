"""The functions that a formula may call."""

import unicodedata
from fractions import Fraction

from theorykit.formulas.nodes import HEAVISIDE, RELU, Elementary, Power, Side
from theorykit.formulas.parse import parse

ELEMENTARY = {function.value: function for function in Elementary}
POWERS = {
    "abs": Power(Fraction(1), Side.EVEN),
    "relu": RELU,
    "sign": Power(Fraction(0), Side.ODD),
    "heaviside": HEAVISIDE,
    "cbrt": Power(Fraction(1, 3), Side.ODD),
}
#: Functions of u, in terms of the others.
DEFINITIONS = {
    name: parse(text)
    for name, text in {
        "sqrt": "u^(1/2)",
        "tan": "sin(u)/cos(u)",
        "cot": "cos(u)/sin(u)",
        "sec": "1/cos(u)",
        "csc": "1/sin(u)",
        "cosh": "(exp(u) + exp(-u))/2",
        "asin": "2*atan(u/(1 + sqrt(1 - u^2)))",
        "acos": "pi/2 - asin(u)",
        "acosh": "log(u + sqrt(u - 1)*sqrt(u + 1))",
        "atanh": "(log(1 + u) - log(1 - u))/2",
        "log2": "log(u)/log(2)",
        "log10": "log(u)/log(10)",
        "log1p": "log(1 + u)",
        "erfc": "1 - erf(u)",
        "sigmoid": "(1 + tanh(u/2))/2",
        "softplus": "log(1 + exp(u))",
        "ceil": "-floor(-u)",
    }.items()
}
_ALIASES = {"ln": "log", "ceiling": "ceil", "expit": "sigmoid", "maximum": "max", "minimum": "min"}
FUNCTIONS = sorted({*ELEMENTARY, *POWERS, *DEFINITIONS, "floor", "max", "min"})


def standard_name(written: str) -> str:
    """Return a function's name as `FUNCTIONS` would spell it.

    Examples
    --------
    >>> standard_name("ArcTan"), standard_name("ln")
    ('atan', 'log')
    """
    plain = unicodedata.normalize("NFKC", written).lower()
    return _ALIASES.get(plain, plain).replace("arc", "a", 1)
