"""Read the sizes, errors, names and paths that a user gives."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError

MAX_SIZES = 20_000


def read_errors(n: ArrayLike, errors: ArrayLike) -> tuple[Floats, Floats]:
    """Return the sizes and the errors as flat arrays, or refuse them."""
    sizes = arguments.finite("n", n)
    values = arguments.finite("errors", errors)
    if sizes.ndim != 1 or sizes.shape != values.shape or not len(sizes):
        raise InputError(
            f"n and errors must be flat, not empty and equally long, got shapes {sizes.shape} and "
            f"{values.shape}; repeat a size for each of its replicates"
        )
    if (sizes < 1e-300).any():
        raise InputError(f"n must be positive, but is not in {arguments.rows(sizes < 1e-300)}")
    if (values < 0).any():
        raise InputError(f"errors is negative in {arguments.rows(values < 0)}; square or abs it")
    arguments.whole("the number of distinct sizes", len(np.unique(sizes)), most=MAX_SIZES)
    return sizes, values


def check_names(name: str, size_name: str, others: Sequence[str]) -> None:
    """Refuse names that would give the table two columns alike."""
    if not isinstance(name, str) or name == size_name or {name, size_name} & set(others):
        raise InputError(
            f"name and size_name must be text, unlike each other and {', '.join(others)}; "
            f"got {name!r} and {size_name!r}"
        )


def numbered(paths: ArrayLike, count: int) -> Ints:
    """Number the runs from 0."""
    names = np.asarray(arguments.unmasked(paths), dtype=object)
    if names.shape != (count,):
        raise InputError(f"paths must have a label for each of {count} rows, got {names.shape}")
    numbers: Ints = pd.factorize(names)[0]
    if (numbers < 0).any():
        raise InputError(f"paths has no label in {arguments.rows(numbers < 0)}")
    return numbers
