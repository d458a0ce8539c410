"""Training data, in standard units, with the contrasts that define the loss."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from theorykit.core.arguments import Floats, Ints


class Contrasts(NamedTuple):
    """Weighted sums of residuals that are uncorrelated, with equal variances.

    Both arrays have a row a contrast. Its first member is the row of the data that it stands for.
    """

    members: Ints
    coefficients: Floats

    def __call__(self, residuals: Floats) -> Floats:
        """Return the contrasts of some residuals."""
        return np.asarray((self.coefficients * residuals[self.members]).sum(axis=1))


@dataclass(frozen=True)
class Data:
    """Rows, and the contrasts whose squares make the loss; by default each row's own residual."""

    X: Floats
    y: Floats
    contrasts: Contrasts | None = None

    def __len__(self) -> int:
        return len(self.contrasts.members if self.contrasts else self.y)

    @property
    def family(self) -> int:
        """The number of rows in each contrast."""
        return self.contrasts.members.shape[1] if self.contrasts else 1

    def subset(self, rows: Ints) -> "Data":
        """Keep the part of the loss that these rows stand for."""
        if not self.contrasts:
            return Data(self.X[rows], self.y[rows])
        members, coefficients = self.contrasts
        kept = np.isin(members[:, 0], rows)
        return replace(self, contrasts=Contrasts(members[kept], coefficients[kept]))

    def loss(self, fitted: Floats) -> float:
        """Return the sum of squared contrasts."""
        errors = fitted - self.y
        if self.contrasts:
            errors = self.contrasts(errors)
        return float((errors**2).sum())

    def blocks(self, size: int) -> Iterator[tuple[Floats, Floats, Callable[[Floats], Floats]]]:
        """Yield the X and y that some contrasts need, and the function that takes them."""
        for start in range(0, len(self), size):
            part = slice(start, start + size)
            if not self.contrasts:
                yield self.X[part], self.y[part], np.asarray
                continue
            rows, columns = np.unique(self.contrasts.members[part].ravel(), return_inverse=True)
            starts = np.arange(0, len(columns) + 1, self.family)
            matrix = sparse.csr_array((self.contrasts.coefficients[part].ravel(), columns, starts))
            yield self.X[rows], self.y[rows], matrix.dot


class Units(NamedTuple):
    """The centres and scales of the covariates and the response."""

    centre: Floats
    scale: Floats  # infinite for a constant covariate
    level: float
    spread: float

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "Units":
        """Take them from data."""
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        return cls(X.mean(axis=0), scale, level=float(y.mean()), spread=float(y.std()))

    def apply(self, X: Floats, y: Floats, contrasts: Contrasts | None = None) -> Data:
        """Standardise data."""
        X = (X - self.centre) / self.scale
        y = (y - self.level) / (self.spread or 1)
        return Data(X, y, contrasts)

    def limits(self, F: float) -> Floats:
        """Return −F and F in standard units."""
        return np.divide([-F - self.level, F - self.level], self.spread or 1, dtype=float)

    def absorbed(self, layers: list[Floats]) -> list[Floats]:
        """Change, in place, a network in standard units to one in the data's."""
        layers[0][:-1] /= self.scale[:, None]
        layers[0][-1] -= self.centre @ layers[0][:-1]
        layers[-1] *= self.spread
        layers[-1][-1] += self.level
        return layers
