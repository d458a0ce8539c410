"""Families of parents and child that repeat a few shapes, each solved to full accuracy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorykit.approx.kriging import Stencils
from theorykit.core.arguments import Floats, Ints


@dataclass(frozen=True, eq=False)
class Families:
    """The parents of some children, and the few distinct shapes that those families take.

    Attributes
    ----------
    parents
        One row of node numbers a child, padded with −1.
    shape
        For each child, which of the distinct shapes its family has.
    offsets
        The shapes, in batches of equal size: parents less child, of shape (count, m, d).
    nu
        Smoothness of the Matérn kernel.
    """

    parents: Ints
    shape: Ints
    offsets: list[Floats]
    nu: float

    @property
    def shape_count(self) -> int:
        """The number of distinct shapes."""
        return sum(map(len, self.offsets))

    @cached_property
    def _stencils(self) -> list[Stencils | None]:
        return [
            Stencils(batch, np.zeros((len(batch), batch.shape[2])), self.nu) if batch.size else None
            for batch in self.offsets
        ]

    def conditionals(
        self, tau: float, tolerance: float = 1e-10, *, floor: float = 0.0
    ) -> tuple[Floats, Floats]:
        """Return each shape's kriging weights and variance, as `Stencils.solve` does."""
        weights = np.zeros((self.shape_count, self.parents.shape[1]))
        variances = np.ones(self.shape_count)
        start = 0
        for batch, stencils in zip(self.offsets, self._stencils, strict=True):
            count, m, _ = batch.shape
            if stencils is not None:
                part = slice(start, start + count)
                weights[part, :m], variances[part] = stencils.solve(tau, tolerance, floor=floor)
            start += count
        return weights, variances


def join(parts: list[Families]) -> Families:
    """List the children of all ``parts`` in turn, and batch their shapes by size."""
    batches = [batch for part in parts for batch in part.offsets]
    sizes = np.concatenate([np.full(len(batch), batch.shape[1]) for batch in batches])
    renumber = np.argsort(np.argsort(sizes, kind="stable"))
    parents = np.full((sum(len(part.shape) for part in parts), sizes.max()), -1)
    shapes = []
    row = 0
    first_shape = 0
    for part in parts:
        parents[row : row + len(part.shape), : part.parents.shape[1]] = part.parents
        shapes.append(first_shape + part.shape)
        row += len(part.shape)
        first_shape += part.shape_count
    return Families(
        parents=parents,
        shape=renumber[np.concatenate(shapes)],
        offsets=[np.concatenate([b for b in batches if b.shape[1] == m]) for m in np.unique(sizes)],
        nu=parts[0].nu,
    )
