"""Sites: regular grids, repeats, and the sphere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import cosdg, sindg

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputError

EARTH_RADIUS = 6371.0088  # kilometres; the mean


@dataclass(frozen=True, init=False)
class Grid:
    """Equally spaced sites on [0, side]^d, endpoints included.

    Parameters
    ----------
    shape
        The number of sites along each axis; one number for a line.
    side
        The length of every axis.

    Examples
    --------
    >>> Grid((2, 3), side=2.0).points.T
    array([[0., 0., 0., 2., 2., 2.],
           [0., 1., 2., 0., 1., 2.]])
    """

    shape: tuple[int, ...]
    side: float

    def __init__(self, shape: int | Sequence[int], side: float = 1.0) -> None:
        counts = shape if np.iterable(shape) else [shape]
        counts = arguments.listed("shape", counts)
        vars(self)["shape"] = tuple(arguments.whole("shape", k) for k in counts)
        vars(self)["side"] = arguments.positive("side", side)
        arguments.whole("the number of axes in shape", len(self.shape), most=32)

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def axes(self) -> tuple[tuple[int, ...], tuple[float, ...]]:
        """The counts and spacings of the axes that have more than one point."""
        counts = tuple(k for k in self.shape if k > 1)
        return counts, tuple(self.side / (k - 1) for k in counts)

    @property
    def points(self) -> Floats:
        """The sites, of shape (n, d), the last axis varying fastest."""
        axes = [np.linspace(0, self.side, count) for count in self.shape]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(len(self), -1)


def points_of(sites: Grid | Floats) -> Floats:
    """Return a grid's points, or the points that were given."""
    return sites.points if isinstance(sites, Grid) else sites


def varying_axes(sites: Grid | Floats) -> int:
    """Count the axes along which the sites differ."""
    if isinstance(sites, Grid):
        return sum(count > 1 for count in sites.shape)
    return int((np.ptp(sites, axis=0) > 0).sum())


def distinct_rows(X: Floats) -> tuple[Ints, Ints]:
    """Return the index of one copy of each distinct row, and which of those each row is."""
    order = np.lexsort(X.T[::-1])
    fresh = np.concatenate([[True], (X[order[1:]] != X[order[:-1]]).any(axis=1)])
    kind = np.empty(len(X), dtype=int)
    kind[order] = np.cumsum(fresh) - 1
    return order[fresh], kind


def on_sphere(sites: Floats) -> Floats:
    """Turn longitudes and latitudes in degrees into points in space, in kilometres."""
    if sites.shape[1] != 2:
        raise InputError(f"metric='lonlat' needs longitude and latitude, got {sites.shape[1]} axes")
    for name, values, limit in zip(("longitude", "latitude"), sites.T, (720, 90), strict=True):
        bad = np.abs(values) > limit
        if bad.any():
            raise InputError(
                f"{name} {values[bad][0]:g} is outside ±{limit} in {arguments.rows(bad)}; give "
                "longitude and then latitude, in degrees"
            )
    lon = sites[:, 0] % 360
    lat = sites[:, 1]
    unit = np.column_stack([cosdg(lat) * cosdg(lon), cosdg(lat) * sindg(lon), sindg(lat)])
    return np.asarray(EARTH_RADIUS * unit)


def bounding_box(points: Floats) -> Floats:
    """Return the smallest box about the points, widened where they have no extent."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.column_stack([low, np.where(high > low, high, high + np.maximum(np.abs(high), 1))])
