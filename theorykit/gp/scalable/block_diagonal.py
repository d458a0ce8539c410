"""A correlation that is exact within each expert's sites, and zero between experts."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import thread_map
from theorykit.gp.dense import DenseModel
from theorykit.gp.inference.model import Model, Predictor, Shape
from theorykit.gp.vecchia import neighbours


class ExpertsModel(Model):
    """Independent exact processes on some ``parts`` of the distinct ``points``.

    ``site`` is the point of each observation. Each expert predicts under ``inflation`` times the
    prior covariance.
    """

    def __init__(self, points: Floats, site: Ints, parts: list[Ints], inflation: float = 1) -> None:
        order = np.concatenate(parts)
        counts = np.bincount(site)
        self.points = points[order]
        self.site = np.argsort(order)[site]
        self.counts = counts[order].astype(float)
        self.inflation = inflation
        self.ends = np.cumsum([len(part) for part in parts])
        self.experts = [
            DenseModel(points[part], site=np.arange(len(part)).repeat(counts[part]))
            for part in parts
        ]
        self.cost = sum(expert.cost for expert in self.experts)

    @abstractmethod
    def assign(self, X: Floats) -> tuple[list[Ints], float]:
        """Return the new sites that each expert predicts, and the weight of its predictions."""

    def split(self, Z: Floats) -> list[Floats]:
        """Return each expert's rows."""
        return np.split(Z, self.ends[:-1])

    def forms(self, shape: Shape, Z: Floats, p: int) -> tuple[float, Floats]:
        """See `Model.forms`. This is the sum of the experts' own likelihoods, with no inflation."""
        pairs = zip(self.experts, self.split(Z), strict=True)
        logdets, products = zip(*(expert.forms(shape, z, p) for expert, z in pairs), strict=True)
        return sum(logdets), np.sum(products, axis=0)

    def inflated(self, shape: Shape) -> Shape:
        """Return the shape that the experts condition under."""
        return shape._replace(g=shape.g / self.inflation)

    def coefficients(self, shape: Shape, Z: Floats) -> Floats:
        """Return each expert's in turn."""
        parts = self.split(Z)

        def solve(k: int) -> Floats:
            return self.experts[k].coefficients(self.inflated(shape), parts[k])

        return np.concatenate(list(thread_map(solve, range(len(parts)))))

    def predictor(self, X: Floats) -> "ExpertsPredictor":
        """See `Model.predictor`."""
        return ExpertsPredictor(self, X)


class AveragedExperts(ExpertsModel):
    """Experts that each cover the whole space thinly, and whose draws are averaged."""

    def assign(self, X: Floats) -> tuple[list[Ints], float]:
        """See `ExpertsModel.assign`."""
        everywhere = np.arange(len(X))
        return [everywhere for _ in self.experts], 1 / len(self.experts)

    def resolving(self, sites: Floats) -> Floats:
        """See `Model.resolving`. One expert's sites lie further apart than all of them do."""
        return self.experts[0].sites


class LocalExperts(ExpertsModel):
    """Experts with regions of their own: a new site goes to the expert of the nearest old one."""

    def assign(self, X: Floats) -> tuple[list[Ints], float]:
        """See `ExpertsModel.assign`."""
        nearest = neighbours.nearest(neighbours.plant(self.points), X, 1)[:, 0]
        owner = np.searchsorted(self.ends, nearest, side="right")
        loads = np.bincount(owner, minlength=len(self.experts))
        return np.split(owner.argsort(), loads.cumsum()[:-1]), 1


class ExpertsPredictor:
    """Sums the experts' shares of each prediction."""

    def __init__(self, model: ExpertsModel, X: Floats) -> None:
        self._model = model
        self._X = X
        self._rows, self._share = model.assign(X)

    def _add(self, total: Floats, weight: float, ask: Callable[[int, Predictor], Floats]) -> Floats:
        """Add to ``total`` what ``ask`` gets from each expert's number and predictor."""

        def work(k: int) -> Floats:
            return ask(k, self._model.experts[k].predictor(self._X[self._rows[k]]))

        answers = thread_map(work, range(len(self._rows)))
        for rows, answer in zip(self._rows, answers, strict=True):
            total[rows] += weight * answer
        return total

    def mean(self, shape: Shape, coefficients: Floats) -> Floats:
        """See `Predictor.mean`."""
        parts = self._model.split(coefficients)
        total = np.zeros((len(self._X), coefficients.shape[1]))
        return self._add(total, self._share, lambda k, expert: expert.mean(shape, parts[k]))

    def variance(self, shape: Shape) -> Floats:
        """See `Predictor.variance`."""
        inflated = self._model.inflated(shape)
        weight = self._share**2 * self._model.inflation
        total = np.zeros(len(self._X))
        return self._add(total, weight, lambda _, expert: expert.variance(inflated))
