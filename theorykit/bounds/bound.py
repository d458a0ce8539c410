"""A bound, written once in SymPy, and its value in whatever arithmetic the arguments need."""

import html
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import pandas as pd
import sympy

from theorykit.core.errors import InputError, InputTypeError

#: Arguments that may be zero; all others must be positive.
_MAY_VANISH = {"trace", "trace_sq", "lambda_max", "sigma", "approx", "gap", "log_N", "t", "excess"}


def symbols(names: str) -> Any:
    """Return the symbols that stand for these arguments."""
    return [
        sympy.Symbol(name, nonnegative=True)
        if name in _MAY_VANISH
        else sympy.Symbol(name, positive=True)
        for name in names.split()
    ]


def read(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the arguments that were given, and put them all in one kind of arithmetic."""
    values = {name: value for name, value in given.items() if value is not None}
    for name, value in values.items():
        if isinstance(value, sympy.Basic) and value.free_symbols:
            continue
        array = np.asarray(value)
        if array.dtype == object and all(
            isinstance(v, numbers.Real | sympy.Basic) for v in array.flat
        ):
            array = np.asarray(_precise(array), dtype=object)
            finite = all(map(mpmath.isfinite, array.flat))
            if (
                finite
                and np.all((array == 0) | ((array > 1e-100) & (array < 1e100)))
                and not isinstance(value, mpmath.mpf)
            ):
                array = array.astype(float)
        elif array.dtype.kind in "iuf":
            array, finite = array.astype(float), np.isfinite(array).all()
        else:
            raise InputTypeError(
                f"{name} must be a number, an array or a SymPy expression, got {value!r}"
            )
        if not finite or np.any(array < 0) or (name not in _MAY_VANISH and np.any(array == 0)):
            least = "zero or positive" if name in _MAY_VANISH else "positive"
            raise InputError(f"{name} must be finite and {least}, got {value!r:.80}")
        values[name] = array
    return values


_precise = np.frompyfunc(mpmath.mpmathify, 1, 1)


@lru_cache(maxsize=512)
def _compiled(expression: Any, module: str) -> tuple[list[str], Any]:
    free = sorted(expression.free_symbols, key=str)
    return list(map(str, free)), sympy.lambdify(free, expression, module)


def evaluate(expression: Any, values: Mapping[str, Any]) -> Any:
    """Return a float, an array, mpmath numbers where floats overflow, or else an expression."""
    expression = sympy.sympify(expression)
    names = sorted(map(str, expression.free_symbols))
    if any(name not in values or isinstance(values[name], sympy.Basic) for name in names):
        known = {s: values[str(s)] for s in expression.free_symbols if str(s) in values}
        if any(np.ndim(value) for value in known.values()):
            missing = [name for name in names if not isinstance(values.get(name), np.ndarray)]
            raise InputError(
                f"with arrays, every argument needs a number; give {', '.join(missing)}"
            )
        return expression.subs({s: _symbolic(v) for s, v in known.items()}, simultaneous=True)
    args = [values[name] for name in names]
    if all(arg.dtype != object for arg in args):
        try:
            with np.errstate(over="raise", under="raise", invalid="raise", divide="raise"):
                return _plain(_compiled(expression, "numpy")[1](*args))
        except (FloatingPointError, OverflowError):
            pass
    with mpmath.workdps(max(mpmath.mp.dps, 30)):
        function = np.frompyfunc(_compiled(expression, "mpmath")[1], len(args), 1)
        result = np.asarray(function(*map(_precise, args)), dtype=object)
    fits = all(arg.dtype != object for arg in args) and all(abs(v) < 1e308 for v in result.flat)
    truths = all(isinstance(v, bool) for v in result.flat)
    return _plain(result.astype(bool) if truths else result.astype(float) if fits else result)


def _plain(value: Any) -> Any:
    array = np.asarray(value)
    return array if array.ndim else array.item()


def _symbolic(value: Any) -> Any:
    if isinstance(value, sympy.Basic):
        return value
    number = value.item()
    return (
        sympy.Integer(int(number))
        if number == int(number) and number < 1e15
        else sympy.Float(number)
    )


@dataclass(frozen=True, eq=False)
class Bound:
    """A bound's value, with what it is made of and what it assumes.

    Attributes
    ----------
    name, form
        Which statement, and which form of it.
    explicit
        Whether its constants are explicit. If they are hidden, they are taken as 1 and only its
        growth means anything.
    terms
        The terms, which sum to ``value``.
    hypotheses
        Whether each is met; None where the arguments cannot tell.
    details
        Other quantities of the statement, such as the t that was chosen.
    expression
        The formula, in symbols.
    """

    name: str
    form: str
    explicit: bool
    terms: Mapping[str, Any]
    hypotheses: Mapping[str, Any]
    expression: Any
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: str, form: str, explicit: bool, values: Mapping[str, Any],
        terms: Mapping[str, Any], hypotheses: Mapping[str, Any], details: Mapping[str, Any],
    ) -> "Bound":  # fmt: skip
        """Evaluate a statement's formulas. A hypothesis is a relation, a bool or None."""

        def met(relation: Any) -> Any:
            if relation is None or not set(map(str, sympy.S(relation).free_symbols)) <= set(values):
                return None
            result = evaluate(relation, values)
            if isinstance(result, sympy.Basic):
                return bool(result) if result in (sympy.true, sympy.false) else None
            return result

        return cls(
            name,
            form,
            explicit,
            {key: evaluate(term, values) for key, term in terms.items()},
            {key: met(relation) for key, relation in hypotheses.items()},
            sympy.Add(*terms.values()),
            {key: evaluate(detail, values) for key, detail in details.items()},
        )

    @property
    def value(self) -> Any:
        """The sum of the terms."""
        return sum(self.terms.values())

    @property
    def dominant(self) -> Any:
        """The name of the largest term; an array of names for arrays, and None for symbols."""
        if isinstance(self.value, sympy.Basic):
            return None
        largest = np.argmax(np.broadcast_arrays(*self.terms.values()), axis=0)
        return _plain(np.array(list(self.terms))[largest])

    @property
    def unmet(self) -> list[str]:
        """The hypotheses that are known to fail."""
        return [key for key, met in self.hypotheses.items() if met is not None and not np.all(met)]

    @property
    def table(self) -> pd.DataFrame:
        """One row a term."""
        return pd.DataFrame({"term": list(self.terms), "value": list(self.terms.values())})

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        def text(value: Any) -> str:
            scalar = isinstance(value, float | mpmath.mpf)
            return mpmath.nstr(mpmath.mpf(value), 5) if scalar else str(value)

        def status(met: Any) -> str:
            return "unknown" if met is None else "met" if np.all(met) else "NOT MET"

        constants = "explicit constants" if self.explicit else "hidden constants taken as 1"
        top = self.dominant if isinstance(self.dominant, str) else None
        return "\n".join([
            f"{self.name}, {self.form} form, {constants}: {text(self.value)}",
            *(f"  {k:<16}{text(v)}{' (dominant)' * (k == top)}" for k, v in self.terms.items()),
            *(f"  {status(met):<16}{key}" for key, met in self.hypotheses.items()),
        ])  # fmt: skip

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
