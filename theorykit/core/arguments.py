"""Array types, and checks whose errors name the argument, its value and the remedy."""

import difflib
import math
import numbers
import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theorykit.core.errors import InputError, InputTypeError, blaming_input

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Interval: TypeAlias = tuple[float, float]
Seed: TypeAlias = int | np.random.Generator | None
Choice = TypeVar("Choice", bound=StrEnum)


def real(name: str, value: Any) -> float:
    """Return ``value`` as a finite float."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputTypeError(f"{name} must be a number, got {value!r}")
    if isinstance(value, np.floating):  # the limits below would overflow a float32
        value = float(value)
    if not -1e308 < cast(float, value) < 1e308:
        raise InputError(f"{name} must be finite, got {value}")
    return float(value)


def positive(name: str, value: Any, *, or_zero: bool = False, most: float = math.inf) -> float:
    """Return ``value`` as a finite float above zero."""
    number = real(name, value)
    if number < 0 or (number == 0 and not or_zero):
        wanted = "zero or positive" if or_zero else "positive"
        raise InputError(f"{name} must be {wanted}, got {value}")
    if number > most:
        raise InputError(f"{name} must be at most {most:g}, got {value}")
    return number


def whole(name: str, value: Any, *, least: float = 1, most: float = math.inf) -> int:
    """Return ``value`` as an integer between ``least`` and ``most``."""
    if not real(name, value).is_integer():
        raise InputError(f"{name} must be a whole number, got {value}")
    if not least <= value <= most:
        limit = f"at least {least}" if value < least else f"at most {most:,}"
        raise InputError(f"{name} must be {limit}, got {value}")
    return int(value)


def number(name: str, value: Any) -> float | Fraction:
    """Return a number that may be written as text, such as "-2/3"."""
    if not isinstance(value, str):
        return real(name, value)
    text = value.replace("−", "-")
    try:
        return Fraction(text) if "/" in text else float(text)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{name} must be a number, like 0.8 or 2/3, got {value!r}") from None


def confidence(value: Any) -> float:
    """Return a confidence level."""
    if not 0.5 <= real("confidence_level", value) < 1:
        raise InputError(f"confidence_level must be from 0.5 to below 1, got {value}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return ``value`` as a bool, refusing what is merely truthy."""
    if not isinstance(value, bool | np.bool_):
        raise InputTypeError(f"{name} must be true or false, got {value!r}")
    return bool(value)


def one_of(name: str, value: Any, options: Collection[str]) -> str:
    """Return ``value`` if it is among ``options``; otherwise suggest the nearest."""
    if isinstance(value, str) and value in options:
        return value
    near = difflib.get_close_matches(str(value).lower(), options, n=1)
    remedy = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(options)}"
    raise InputError(f"unknown {name} {value!r}; {remedy}")


def member(name: str, value: Any, kind: type[Choice]) -> Choice:
    """Return the member of an enumeration that the text ``value`` stands for."""
    return kind(one_of(name, value, [choice.value for choice in kind]))


def listed(name: str, value: Any) -> list[Any]:
    """Return a sequence as a list."""
    if isinstance(value, str | dict) or not np.iterable(value):
        raise InputTypeError(f"{name} must be a list, got {value!r}")
    return list(value)


def interval(name: str, value: Any) -> Interval:
    """Return a pair (low, high) with low < high."""
    ends = [real(name, end) for end in listed(name, value)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{name} must be a pair (low, high) with low < high, got {value!r}")
    return ends[0], ends[1]


def seed(rng: Seed) -> int:
    """Reduce ``rng`` to one integer that a result can record."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**32))
    return whole("rng", rng, least=0)


def rows(mask: NDArray[np.bool_]) -> str:
    """Name the first few rows where ``mask`` holds."""
    index = np.flatnonzero(mask)
    more = f" and {len(index) - 5} more" if len(index) > 5 else ""
    noun = "rows" if len(index) > 1 else "row"
    return f"{noun} {', '.join(map(str, index[:5]))}{more} (counting from 0)"


def rows_as_lines(text: str, lines: Sequence[int]) -> str:
    """Rewrite what `rows` named as lines of the file that the rows came from.

    Examples
    --------
    >>> rows_as_lines(f"wild in {rows(np.array([True, False, True]))}", [4, 5, 9])
    'wild in lines 4, 9'
    """

    def rewritten(match: re.Match[str]) -> str:
        plural, listed_rows, more = match.groups(default="")
        numbers = ", ".join(str(lines[int(row)]) for row in listed_rows.split(", "))
        return f"line{plural} {numbers}{more}"

    return re.sub(r"row(s?) (\d+(?:, \d+)*)( and \d+ more)? \(counting from 0\)", rewritten, text)


def unmasked(values: Any) -> Any:
    """Return a masked array, or a list of them, with NaN where masked; and anything else as it is.

    NumPy's and scikit-learn's conversions drop the mask, and expose the fill value under it.
    """
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values.data))
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
            return [unmasked(value) for value in values]
    return values


def floats(name: str, values: Any) -> Floats:
    """Return a float array, with NaN for whatever is masked or missing.

    Examples
    --------
    >>> floats("y", np.ma.masked_equal([1, -9999], -9999))
    array([ 1., nan])
    """
    with blaming_input(f"{name} must be an array of numbers: "):
        array = np.asarray(unmasked(values))
        if array.dtype.kind == "c":
            if array.imag.any():
                raise InputTypeError("it is complex; pass its absolute value or its real part")
            array = array.real
        if array.dtype.kind in "OmM":  # pandas' NA and NaT have no float of their own
            from pandas import isna

            present = ~np.asarray(isna(array))
            filled = np.full(array.shape, np.nan)
            filled[present] = array[present].astype(float)
            return filled
        return array.astype(float, copy=False)


def finite(name: str, values: ArrayLike) -> Floats:
    """Return a float array in which nothing is masked, NaN or infinite."""
    array = np.atleast_1d(floats(name, values))
    if not np.isfinite(array).all():
        bad = np.atleast_1d(~np.isfinite(array).reshape(len(array), -1).all(axis=1))
        fault = "masked, NaN or infinite" if np.ma.is_masked(values) else "NaN or infinite"
        raise InputError(f"{name} is {fault} in {rows(bad)}; mend or drop them")
    return array


def points(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return points as an (n, d) array; a flat array is n points on the line."""
    array = finite(name, values)
    if array.ndim == 1 and dim in (None, 1):
        array = array[:, None]
    if array.ndim != 2 or dim not in (None, array.shape[1]):
        raise InputError(f"{name} must have shape (n, {dim or 'd'}), got {array.shape}")
    return array


def vector(name: str, values: Any, n: int) -> Floats:
    """Return n finite values as a flat array, whether they came flat or as a column."""
    array = floats(name, values)
    if array.shape not in ((n,), (n, 1)):
        raise InputError(f"{name} must have shape ({n},), got {array.shape}")
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} are NaN or infinite at {np.sum(~np.isfinite(array))} of {n} points"
        )
    return array.reshape(n)
