"""What chance can do to a fitted law: how much it can add to the squares, and what it cannot."""

import math

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import fdtrc, stdtrit

from theorykit.core.arguments import Floats
from theorykit.evidence.curve import Cause, Curve, line
from theorykit.evidence.law import Agreement
from theorykit.evidence.law_fit import Fit, Surface

_BORROWED = 10  # degrees of freedom that each size's variance takes from the pooled one
_SHAPES = 3  # the smoothest ones, along which a misfit is sought
_MISFIT = 0.005  # the chance below which residuals are not noise
_SUSPECT = 0.1  # and below which their scatter counts, though replicates give the noise


def working_variances(curve: Curve) -> Floats:
    """Return steady variances of the log means, by which to weigh them; all 1 if none is known."""
    if not curve.noisy:
        return np.ones(len(curve.n))
    single = curve.log_variance() * curve.count
    pooled = np.average(single, weights=curve.freedom)
    steadied = (curve.freedom * single + _BORROWED * pooled) / (curve.freedom + _BORROWED)
    return np.asarray(steadied / curve.count)


class Residuals:
    """What a fit leaves of a curve. ``free`` are the places of the parameters that it chose."""

    def __init__(self, curve: Curve, surface: Surface, fit: Fit, free: list[int]) -> None:
        self.curve = curve
        self.weights = surface.weights
        self.squares = fit.squares
        self.freedom = len(curve.n) - len(free)
        self.values, derivatives = surface.linearised(fit.parameters)
        x = np.log(curve.n)
        self._powers = (
            legvander(2 * (x - x[0]) / np.ptp(x) - 1, 3 + _SHAPES) * self.weights[:, None]
        )
        # Orthonormal shapes that the law cannot take, the smoothest first.
        shapes = np.column_stack([derivatives[free].T, self._powers[:, len(free) :]])
        self._bends = np.linalg.qr(shapes).Q[:, len(free) :].T

    def rise(self, level: float) -> float:
        """Return how much chance may add to the squares when one parameter is held at the truth.

        It is t²σ² for independent errors. Otherwise it is the most that the slope or the curvature
        needs, by the rules of `Curve`.
        """
        rises = []
        if not self.curve.noisy or self._chance() < _SUSPECT:
            rises.append(stdtrit(self.freedom, (1 + level) / 2) ** 2 * self.squares / self.freedom)
        for shape in np.linalg.qr(self._powers[:, :3]).Q.T[1:]:
            rises.append(self._noise(shape, level) ** 2)
        left = self.curve.divided_by(self.curve.mean * np.exp(-self.values / self.weights))
        slope = left.slope(level)
        if slope.cause in (Cause.DEPENDENCE, Cause.BEND):
            variance = np.sum((line(*left.logs)[0] / self.weights) ** 2)
            rises.append(((slope.high - slope.low) / 2) ** 2 / variance)
        return float(max(rises))

    def _noise(self, shape: Floats, level: float) -> float:
        """Return the half-width that the replicates give the residuals' part along a shape."""
        return self.curve.half_widths(shape * self.weights, 0, 1, level)[Cause.NOISE]

    def agreement(self) -> Agreement:
        """Say whether they are noise."""
        if not self.curve.noisy and self.freedom < 3:
            return Agreement.UNTESTED
        return Agreement.MISFIT if self._chance() < _MISFIT else Agreement.WITHIN_NOISE

    def _chance(self) -> float:
        """Return the chance that noise alone would leave such residuals."""
        curve = self.curve
        if not curve.noisy:
            return self._chance_of_smoothness()
        if curve.by_path is None:
            return float(fdtrc(self.freedom, curve.freedom.sum(), self.squares / self.freedom))
        # Whole runs are the replicates, so each smooth shape is tested across them.
        bends = self._bends[:_SHAPES]
        runs = int(curve.count.min())
        errors = np.linalg.norm(curve.by_path.T @ (bends * self.weights).T, axis=0)
        largest = np.max(np.abs(bends @ self.values) / (errors + 1e-7))
        return len(bends) * float(fdtrc(1, runs - 1, largest**2 * (runs - 1) / runs))

    def _chance_of_smoothness(self) -> float:
        """Return the chance that so much of independent noise lies along the smoothest shapes."""
        bends = self._bends[: min(_SHAPES, self.freedom // 2)]
        if not len(bends):
            return 1.0
        smooth = float(np.sum((bends @ self.values) ** 2))
        rest = self.freedom - len(bends)
        rough = self.squares - smooth
        ratio = smooth * rest / (rough * len(bends)) if rough > 0 else math.inf
        return float(fdtrc(len(bends), rest, ratio))
