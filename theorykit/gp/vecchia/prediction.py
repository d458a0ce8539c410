"""Prediction at new sites from their parents in a graph."""

from abc import ABC, abstractmethod

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.gp.inference.model import Shape
from theorykit.gp.vecchia._lanes import combine
from theorykit.gp.vecchia.factor import Conditionals


class ParentPredictor(ABC):
    """A `Predictor` whose mean at each new site is a weighted sum over its ``parents``."""

    def __init__(self, parents: Ints) -> None:
        self.parents = parents
        self._latest: tuple[Shape, Conditionals] | None = None

    @abstractmethod
    def _condition(self, shape: Shape) -> Conditionals:
        """Compute the law of each new site given its parents."""

    def laws(self, shape: Shape) -> Conditionals:
        """Return those laws. The latest are kept, since the mean and the variance both ask."""
        if self._latest is None or self._latest[0] != shape:
            self._latest = shape, self._condition(shape)
        return self._latest[1]

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        rows = np.arange(len(self.parents))
        return combine(self.laws(shape).weights, self.parents, rows, coefficients)[:, 0]
