"""A stationary covariance on a grid, through Fourier transforms of its lags."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import fft

from theorykit.core.arguments import Floats
from theorykit.core.threads import cores
from theorykit.fields.kernels import Kernel


def lag_values(kernel: Kernel, counts: Sequence[int], spacing: Sequence[float]) -> Floats:
    """Return the covariance at each nonnegative lag of a grid."""
    squares = [(np.arange(k) * h) ** 2 for k, h in zip(counts, spacing, strict=True)]
    return kernel(np.sqrt(reduce(np.add.outer, squares)))


def lag_shares(shape: Sequence[int]) -> Floats:
    """Return the share of a grid's sites that have a partner at each nonnegative lag."""
    return np.asarray(reduce(np.multiply.outer, [1 - np.arange(k) / k for k in shape]))


def even_transform(values: Floats, halves: Sequence[int]) -> Floats:
    """Return the eigenvalues of the circulant of period 2·halves with these lags, and zeros."""
    return np.asarray(fft.dctn(values, 1, [k + 1 for k in halves], workers=workers(values)))


def mirrored(table: Floats, axes: Sequence[int]) -> Floats:
    """Extend half a period of an even table to the whole."""
    for axis in axes:
        half = table.shape[axis] - 1
        table = table.take(half - np.abs(np.arange(2 * half) - half), axis)
    return table


def workers(array: Floats) -> int:
    """Return the threads worth giving to a transform of this array."""
    return cores() if array.size > 2**16 else 1


class Toeplitz:
    """The matrix with these values at the lags of a grid, as an operator on arrays of its shape."""

    def __init__(self, values: Floats) -> None:
        self.shape = values.shape
        self.periods = [2 * fft.next_fast_len(k, real=True) for k in self.shape]
        table = even_transform(values, [period // 2 for period in self.periods])
        self._symbol = mirrored(table, range(values.ndim - 1))

    def __call__(self, x: Floats) -> Floats:
        """Multiply an array, or a stack of them. The padding's zeros are never transformed."""
        threads = workers(x)
        axes = range(-len(self.shape), -1)  # all but the last, whose transform is real
        z = fft.rfft(x, self.periods[-1], workers=threads)
        for axis in reversed(axes):
            z = fft.fft(z, self.periods[axis], axis, overwrite_x=True, workers=threads)
        z *= self._symbol
        for axis in axes:
            z = fft.ifft(z, axis=axis, overwrite_x=True, workers=threads)
            later_axes = [slice(None)] * (-axis - 1)
            z = z[..., : self.shape[axis], *later_axes]
        return np.asarray(fft.irfft(z, self.periods[-1], workers=threads)[..., : self.shape[-1]])
