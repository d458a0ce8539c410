"""The values of a formula at given points, where it need not be defined anywhere else."""

import difflib
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.formulas.terms import Head, Term
from theorykit.formulas.vocabulary import DEFINITIONS, ELEMENTARY, FUNCTIONS, POWERS, standard_name

_EXTREMES = {"max": np.maximum, "min": np.minimum}
_ROOTS = ("sqrt", "cbrt")


def evaluate(
    term: Term, columns: Mapping[str, Any], *, factors: Mapping[Term, float] | None = None
) -> Floats:
    """Return a formula's values, which are NaN or infinite where it is not defined.

    ``columns`` has the values of its variables. A term in ``factors`` is multiplied by its own.

    Examples
    --------
    >>> from theorykit.formulas.parse import parse
    >>> evaluate(parse("sqrt(d)/n"), {"d": np.array([4.0, 9.0]), "n": 10.0})
    array([0.2, 0.3])
    """
    with np.errstate(all="ignore"):
        return np.asarray(_value(term, columns, factors or {}), dtype=float)


def evaluate_log(
    term: Term, columns: Mapping[str, Any], *, factors: Mapping[Term, float] | None = None
) -> Floats:
    """Return the log of what `evaluate` would, even where that overflows or underflows.

    Examples
    --------
    >>> from theorykit.formulas.parse import parse
    >>> evaluate_log(parse("exp(-k)/2^k"), {"k": np.array([1000.0])}).round()
    array([-1693.])
    """
    with np.errstate(all="ignore"):
        return np.asarray(_log(term, columns, factors or {}), dtype=float)


def _log(term: Term, columns: Mapping[str, Any], factors: Mapping[Term, float]) -> Any:
    plain = np.log(_value(term, columns, factors))
    lost = np.abs(plain) > 700
    if not lost.any():
        return plain
    logs = [_log(arg, columns, factors) for arg in term.args]
    match term.head:
        case Head.SUM:
            careful = reduce(np.logaddexp, logs)
        case Head.PRODUCT:
            careful = reduce(np.add, logs)
        case Head.INVERSE:
            careful = -logs[0]
        case Head.POWER:
            careful = logs[0] * _value(term.args[1], columns, factors)
        case Head.CALL if standard_name(term.name) == "exp":
            careful = _value(term.args[0], columns, factors)
        case _:
            return plain
    return np.where(lost, careful + np.log(factors.get(term, 1.0)), plain)


def _value(term: Term, columns: Mapping[str, Any], factors: Mapping[Term, float]) -> Any:
    args = [_value(arg, columns, factors) for arg in term.args]
    match term.head:
        case Head.NUMBER:
            value = np.float64(term.value)
        case Head.NAME:
            value = columns[term.name]
        case Head.SUM:
            value = reduce(np.add, args)
        case Head.PRODUCT:
            value = reduce(np.multiply, args)
        case Head.NEGATIVE:
            value = np.negative(args[0])
        case Head.INVERSE:
            value = np.divide(1.0, args[0])
        case Head.POWER:
            value = np.power(args[0], args[1])
        case Head.CALL:
            value = _call(term, args)
        case _:
            raise InputError(f"{term}: write a formula's cases with max or min")
    return factors.get(term, 1.0) * value


def _call(term: Term, args: list[Any]) -> Any:
    name = standard_name(term.name)
    if name not in FUNCTIONS:
        near = difflib.get_close_matches(name, FUNCTIONS, n=1)
        remedy = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(FUNCTIONS)}"
        raise InputError(f"{term}: no such function; {remedy}")
    if name in _EXTREMES and args:
        return reduce(_EXTREMES[name], args)
    if len(args) != 1:
        raise InputError(f"{term}: {name} takes one argument, got {len(args)}")
    (u,) = args
    if name in DEFINITIONS:
        return _value(DEFINITIONS[name], {"u": u}, {})
    if name in POWERS:
        return POWERS[name](u)
    return np.floor(u) if name == "floor" else ELEMENTARY[name](u)


def open_sums(term: Term) -> Iterator[Term]:
    """Yield each sum, maximum and minimum whose terms' constants an order of growth leaves open.

    One inside an exponent or a logarithm is not among them; nor is a difference.

    Examples
    --------
    >>> from theorykit.formulas.parse import parse
    >>> [str(term) for term in open_sums(parse("sqrt(h^4 + 1/(n*h)) * log(1 + n)"))]
    ['h^4 + 1/(n*h)']
    """
    function = standard_name(term.name) if term.head is Head.CALL else None
    is_sum = term.head is Head.SUM and all(arg.head is not Head.NEGATIVE for arg in term.args)
    inner: tuple[Term, ...] = ()
    if is_sum or function in _EXTREMES:
        yield term
        inner = term.args
    elif term.head in (Head.PRODUCT, Head.INVERSE) or function in _ROOTS:
        inner = term.args
    elif term.head is Head.POWER and not term.args[1].names():
        inner = term.args[:1]
    for arg in inner:
        yield from open_sums(arg)
