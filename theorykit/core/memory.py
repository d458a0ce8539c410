"""Work arrays for compiled kernels."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def aligned_zeros(size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(size + 64, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]
