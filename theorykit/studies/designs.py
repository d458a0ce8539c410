"""Where a regression's covariates lie in the unit cube, and the sample sizes that this allows."""

import math
from enum import StrEnum

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.fields.sites import Grid

MAX_SIZE = 2**22


class Design(StrEnum):
    """A regular grid, or independent uniform points."""

    GRID = "grid"
    RANDOM = "random"

    @classmethod
    def of(cls, design: str | None, *, dim: int) -> "Design":
        """Check the argument ``design``; by default it is a grid in one or two dimensions."""
        if design is None:
            return cls.GRID if dim <= 2 else cls.RANDOM
        return arguments.member("design", design, cls)

    def points(self, n: int, *, dim: int, rng: np.random.Generator) -> Floats:
        """Return n points, one a row."""
        if self == Design.GRID:
            return Grid([_side(n, dim)] * dim).points
        return rng.random((n, dim))

    def rounded(self, sizes: list[int], *, dim: int) -> list[int]:
        """Return the nearest sizes that it can have."""
        if self == Design.RANDOM:
            return sizes
        whole = sorted({max(_side(n, dim), 2) ** dim for n in sizes})
        arguments.whole(f"the size of a grid in {dim} dimensions", whole[-1], most=2 * MAX_SIZE)
        return whole

    def size_after(self, n: int, *, dim: int) -> int:
        """Return a size about twice ``n``."""
        if self == Design.RANDOM:
            return 2 * n
        steps = _side(n, dim) - 1
        return int((math.ceil(steps * 2 ** (1 / dim)) + 1) ** dim)

    def sizes_between(self, low: int, high: int, *, dim: int) -> list[int]:
        """Return sizes from about ``low`` to ``high``, each about twice the last or closer if few.

        Grids have 2ᵏ + 1 or 3·2ᵏ + 1 points a side, which suit layered methods.
        """
        if self == Design.RANDOM:
            return _doubling(low, high)
        if dim == 1:
            return [n + 1 for n in _doubling(low, high)]
        sides = sorted(base * 2**k + 1 for base in (2, 3) for k in range(12))
        sizes = [side**dim for side in sides if 0.75 * low <= side**dim <= 1.25 * high]
        if len(sizes) < 4:
            raise InputError(
                f"grids in {dim} dimensions grow too fast; give sizes or design='random'"
            )
        return sizes


def _side(n: int, dim: int) -> int:
    """Return the points on each side of the grid that has about n in all."""
    side: int = round(n ** (1 / dim))
    return side


def _doubling(low: int, high: int) -> list[int]:
    doublings = round(math.log2(high / low))
    steps = doublings if doublings > 4 else 2 * doublings
    return [round(low * 2 ** (k * doublings / steps)) for k in range(steps + 1)]
