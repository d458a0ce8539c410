"""The value of a SymPy formula, in whatever arithmetic its arguments need."""

import numbers
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np
import sympy
from numpy.typing import NDArray

from theorykit.core.errors import InputError, InputTypeError

#: Arguments that may be zero; all others must be positive.
_MAY_VANISH = {"trace", "trace_sq", "lambda_max", "sigma", "approx", "gap", "log_N", "t", "excess"}


_precise = np.frompyfunc(mpmath.mpmathify, 1, 1)


def symbol(name: str) -> sympy.Symbol:
    """Return the symbol that stands for this argument."""
    if name in _MAY_VANISH:
        return sympy.Symbol(name, nonnegative=True)
    return sympy.Symbol(name, positive=True)


def read(**given: Any) -> dict[str, Any]:
    """Check the arguments that are not None, and make each an array unless it holds symbols."""
    values = {}
    for name, value in given.items():
        if isinstance(value, sympy.Basic) and value.free_symbols:
            values[name] = value
        elif value is not None:
            values[name] = _numbers(name, value)
    return values


def _numbers(name: str, value: Any) -> NDArray[Any]:
    """Return an array of floats, or of mpmath numbers if they are extreme or came as such."""
    array = np.asarray(value)
    if array.dtype.kind in "iuf":
        array = array.astype(float)
        finite = bool(np.isfinite(array).all())
    elif array.dtype == object and all(
        isinstance(v, numbers.Real | sympy.Basic) for v in array.flat
    ):
        array = np.asarray(_precise(array), dtype=object)
        finite = all(map(mpmath.isfinite, array.flat))
        moderate = finite and np.all((array == 0) | ((array > 1e-100) & (array < 1e100)))
        if moderate and not isinstance(value, mpmath.mpf):
            array = array.astype(float)
    else:
        raise InputTypeError(
            f"{name} must be a number, an array or a SymPy expression, got {value!r}"
        )
    if not finite or np.any(array < 0) or (name not in _MAY_VANISH and np.any(array == 0)):
        least = "zero or positive" if name in _MAY_VANISH else "positive"
        raise InputError(f"{name} must be finite and {least}, got {value!r:.80}")
    return array


def evaluate(expression: Any, values: Mapping[str, Any]) -> Any:
    """Return a float, an array, mpmath numbers where floats overflow, or else an expression."""
    expression = sympy.sympify(expression)
    names = sorted(map(str, expression.free_symbols))
    missing = [name for name in names if not isinstance(values.get(name), np.ndarray)]
    if missing:
        known = {s: values[str(s)] for s in expression.free_symbols if str(s) in values}
        if any(np.ndim(value) for value in known.values()):
            raise InputError(
                f"with arrays, every argument needs a number; give {', '.join(missing)}"
            )
        return expression.subs({s: _symbolic(v) for s, v in known.items()}, simultaneous=True)
    args = [values[name] for name in names]
    floats = all(arg.dtype != object for arg in args)
    if floats:
        with suppress(FloatingPointError, OverflowError), np.errstate(all="raise"):
            return plain(_compiled(expression, "numpy")(*args))
    with mpmath.workdps(max(mpmath.mp.dps, 30)):
        function = np.frompyfunc(_compiled(expression, "mpmath"), len(args), 1)
        result = np.asarray(function(*map(_precise, args)), dtype=object)
    if all(isinstance(v, bool) for v in result.flat):
        return plain(result.astype(bool))
    if floats and all(abs(v) < 1e308 for v in result.flat):
        return plain(result.astype(float))
    return plain(result)


@lru_cache(maxsize=512)
def _compiled(expression: sympy.Basic, module: str) -> Callable[..., Any]:
    """Return the expression as a function of its symbols, in alphabetical order."""
    function: Callable[..., Any] = sympy.lambdify(
        sorted(expression.free_symbols, key=str), expression, module
    )
    return function


def plain(value: Any) -> Any:
    """Return an array as it is, unless it has no axes: then return its one item."""
    array = np.asarray(value)
    return array if array.ndim else array.item()


def _symbolic(value: Any) -> sympy.Basic:
    if isinstance(value, sympy.Basic):
        return value
    number = value.item()
    if number == int(number) and number < 1e15:
        return sympy.Integer(int(number))
    return sympy.Float(number)
