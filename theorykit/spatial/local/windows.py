"""Local polynomial fits with a Gaussian kernel, at one bandwidth.

`Direct` fits at each query, from the rows near it. `Lattice` fits at nodes a third of a bandwidth
apart and blends those fits, in time linear in the rows. It approximates only the kernel's weights:
the moments are the rows' own, so it too reproduces polynomials exactly.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map
from theorykit.spatial.local import _moments
from theorykit.spatial.local.monomials import Monomials

#: A fit is used only if its variance is at most that of so many single responses.
MOST_VARIANCE = 2.0

_DIRECT_ROWS = 500  # so few are always fitted directly
_DIRECT_REACH = 7.0  # bandwidths, beyond which a row has no weight
_BLOCK = 128  # queries for one thread at a time
_LATTICE_REACH = 5.0
_LATTICE_DIM = 3
_NODES_PER_BANDWIDTH = 3
_MARGIN = 3  # nodes beyond the rows, on each side
_NODES_PER_ROW = 32
_MOST_MOMENTS = 2**25  # in a whole lattice


class Estimates(NamedTuple):
    """Local fits at some points.

    Attributes
    ----------
    values
        The estimates.
    variances
        Bounds on their variances, as multiples of the noise's.
    leverages
        At a point that is one of the rows, the weight of its own response.
    """

    values: Floats
    variances: Floats
    leverages: Floats


@dataclass(frozen=True)
class Rows:
    """The data of a fit. Each coordinate of the points starts at 0, and none is constant."""

    points: Floats
    y: Floats
    basis: Monomials

    @cached_property
    def extents(self) -> Floats:
        """The range of each coordinate."""
        return np.array([column.max() for column in self.points.T])

    def window(self, bandwidth: float) -> "Direct | Lattice":
        """Return the quicker way to fit at this bandwidth. That never depends on the queries."""
        n, dim = self.points.shape
        spacing = np.minimum(bandwidth, self.extents) / _NODES_PER_BANDWIDTH
        if n > _DIRECT_ROWS and dim <= _LATTICE_DIM:
            shape = np.floor(self.extents / spacing) + 2 * _MARGIN + 2
            most = min(_NODES_PER_ROW * n, _MOST_MOMENTS / self.basis.moments)
            if np.log(shape).sum() <= math.log(most):
                return Lattice(self, bandwidth, spacing=spacing, shape=shape.astype(np.int64))
        return Direct(self, bandwidth, spacing=spacing)


class Direct:
    """Fits at the queries themselves. Offsets are measured in units of ``spacing``."""

    def __init__(self, rows: Rows, bandwidth: float, *, spacing: Floats) -> None:
        order = np.argsort(rows.points[:, 0], kind="stable")
        self._points = rows.points[order] / spacing
        self._y = rows.y[order]
        self._basis = rows.basis
        self._spacing = spacing
        self._rates = (spacing / bandwidth) ** 2 / 2
        self._reach = _DIRECT_REACH * bandwidth / spacing[0]

    def at(self, queries: Floats) -> Estimates:
        """Return the estimates at some points."""
        queries = np.ascontiguousarray(queries / self._spacing)
        values, variances = np.empty((2, len(queries)))

        def work(part: slice) -> None:
            block = queries[part]
            moments = np.zeros((len(block), self._basis.moments))
            _moments.sum_over_rows(
                self._points, self._y, block, self._rates, self._reach, self._basis.steps, moments
            )
            _moments.at_centres(_factors(moments, self._basis), values[part], variances[part])

        parts = [slice(k, k + _BLOCK) for k in range(0, len(queries), _BLOCK)]
        list(thread_map(work, parts, worthwhile=len(queries) * len(self._y) > 1e6))
        return Estimates(values, variances, leverages=variances)


class Lattice:
    """Fits at the nodes of a lattice of this ``shape`` and ``spacing``, blended between them."""

    def __init__(self, rows: Rows, bandwidth: float, *, spacing: Floats, shape: Ints) -> None:
        basis = rows.basis
        self._spacing = spacing
        self._shape = shape
        self._strides = tuple(int(shape[axis + 1 :].prod()) for axis in range(len(shape)))
        steps = tuple((earlier, axis) for earlier, axis in basis.steps.tolist())
        self._own_steps = steps[: basis.terms]
        self._drops = -np.expm1(-((spacing / bandwidth) ** 2) / 2)

        shared = np.zeros((shape.prod(), basis.moments))
        places = self._places(rows.points)
        _moments.share_among_nodes(places, rows.y, self._strides, steps, shared)
        moments = shared.T.reshape(-1, *shape)
        for axis, width in enumerate(bandwidth / spacing):
            of_points, of_y = np.split(moments, [len(basis.exponents)])
            moments = np.array(
                [
                    *_gathered(of_points, basis.exponents, axis=axis, width=width),
                    *_gathered(of_y, basis.exponents[: basis.terms], axis=axis, width=width),
                ]
            )
        self._factors = _factors(moments.reshape(basis.moments, -1).T.copy(), basis)

    def _places(self, points: Floats) -> Floats:
        return np.ascontiguousarray(points / self._spacing + _MARGIN)

    def at(self, queries: Floats) -> Estimates:
        """Return the estimates at some points. Those off the lattice have infinite variance."""
        places = self._places(queries)
        outside = ((places < 0) | (places >= self._shape - 1)).any(axis=1)
        places[outside] = 0
        found = Estimates(*np.zeros((3, len(places))))
        _moments.blend(self._factors, places, self._strides, self._own_steps, self._drops, *found)
        found.variances[outside] = math.inf
        return found


def _factors(moments: Floats, basis: Monomials) -> Floats:
    factors = np.zeros((len(moments), basis.terms + 1, basis.terms))
    _moments.factorise(moments, basis.products, factors)
    return factors


def _gathered(moments: Floats, exponents: Ints, *, axis: int, width: float) -> list[Floats]:
    """Weigh the nodes along one axis by the kernel, and move their moments to each node in turn.

    A moment moves by the binomial theorem. ``width`` is the bandwidth, in nodes.
    """
    reach = min(math.ceil(_LATTICE_REACH * width), moments.shape[axis + 1])
    lags = np.arange(-reach, reach + 1.0)
    kernel = np.exp(-((lags / width) ** 2) / 2)
    by_powers = dict(zip(map(tuple, exponents.tolist()), moments, strict=True))
    gathered = []
    for powers in by_powers:
        total = np.zeros(moments.shape[1:])
        for k in range(powers[axis] + 1):
            lower = by_powers[*powers[:axis], k, *powers[axis + 1 :]]
            taps = math.comb(powers[axis], k) * lags ** (powers[axis] - k) * kernel
            total += ndimage.correlate1d(lower, taps, axis=axis, mode="constant")
        gathered.append(total)
    return gathered
