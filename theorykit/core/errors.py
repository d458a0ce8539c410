"""The exceptions that blame the input. Any other exception is a fault in theorykit or your code."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """An argument or a file is not acceptable. The message names the cause and the remedy.

    Examples
    --------
    >>> import theorykit as tk
    >>> try:
    ...     tk.Holder(beta=-1)
    ... except tk.InputError as error:
    ...     print(error)
    beta must be positive, got -1
    """


class InputTypeError(InputError, TypeError):
    """An argument is of the wrong kind altogether."""


@contextmanager
def blaming_input(prefix: str = "") -> Iterator[None]:
    """Turn a library's refusal into ours. Only for a call that does nothing but read input."""
    try:
        yield
    except TypeError as error:
        raise InputTypeError(f"{prefix}{error}") from None
    except ValueError as error:
        raise InputError(f"{prefix}{error}") from None
