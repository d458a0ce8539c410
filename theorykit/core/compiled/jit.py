"""Numba, set up once: kernels release the GIL and are cached on disk where that is possible."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba import types
from numba.extending import intrinsic

from theorykit.core.compiled.cache import SourceCache

F = TypeVar("F", bound=Callable[..., Any])

#: What `at` returns. It is indexed like an array, with no length and no negative indices.
Pointer: TypeAlias = Any

# Division by zero gives infinity, and a product may be fused with a sum. Nothing is reordered.
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract"}}


def jit(function: F) -> F:
    """Compile ``function``. Sums keep their order, so results do not depend on batching."""
    kernel = numba.njit(nogil=True, **_ARITHMETIC)(function)
    with suppress(OSError, RuntimeError):  # no source file, or nowhere to write
        kernel._cache = SourceCache(function)
    return cast(F, kernel)


def inlined(function: F) -> F:
    """Compile a helper of the innermost loops into each kernel that calls it."""
    return cast(F, numba.njit(forceinline=True, **_ARITHMETIC)(function))


def _at(_: Any, array: Any, offset: Any) -> Any:
    """Point at entry ``offset`` of a contiguous array, or that far past another pointer.

    Unlike a slice this counts no references, so the array must be an argument of the kernel.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start, count = args
        if isinstance(array, types.Array):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [count])

    return types.CPointer(array.dtype)(array, types.intp), emit


at: Callable[[Any, int], Pointer] = intrinsic(_at)
