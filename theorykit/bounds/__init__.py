"""Li et al.'s risk bounds, as printed and as they hold, and the rates that follow.

Each bound is valid by default, and as printed with ``form="printed"``. Arguments may be numbers,
arrays, mpmath numbers or SymPy expressions; those left out stay as symbols.
"""

from theorykit.bounds.approximation import lemma2
from theorykit.bounds.bound import Bound
from theorykit.bounds.oracle import covering_number, lemma1, log_covering, theorem1, theorem2
from theorykit.bounds.rates import concentration_rates, risk_rates
from theorykit.bounds.sizing import recommend

__all__ = [
    "Bound",
    "concentration_rates",
    "covering_number",
    "lemma1",
    "lemma2",
    "log_covering",
    "recommend",
    "risk_rates",
    "theorem1",
    "theorem2",
]
