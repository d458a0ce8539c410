"""The linear part of a Gaussian process's mean."""

from enum import StrEnum

import numpy as np

from theorykit.core.arguments import Floats


class Mean(StrEnum):
    """What a trend holds besides the covariates: a constant, nothing, or a plane over the sites."""

    CONSTANT = "constant"
    ZERO = "zero"
    LINEAR = "linear"


class Trend:
    """A basis for the mean that is orthonormal on the training rows. Redundant terms drop out."""

    def __init__(self, mean: Mean, sites: Floats, covariates: Floats) -> None:
        self._mean = mean
        features = self._features(sites, covariates)
        if mean is Mean.ZERO:
            self._intercepts = 0
            self._centre = np.zeros(features.shape[1])
            varies = features.any(axis=0)
        else:
            self._intercepts = 1
            self._centre = features.mean(axis=0)
            varies = np.ptp(features, axis=0) > 0
        centred = features - self._centre
        scale = np.where(varies, np.sqrt((centred**2).mean(axis=0)), np.inf)
        sizes, axes = np.linalg.eigh((centred / scale).T @ (centred / scale) / len(features))
        kept = sizes > 1e-12
        self._map = (axes / scale[:, None])[:, kept] / np.sqrt(sizes[kept])

    def _features(self, sites: Floats, covariates: Floats) -> Floats:
        if self._mean is Mean.LINEAR:
            return np.column_stack([covariates, sites])
        return covariates

    def basis(self, sites: Floats, covariates: Floats) -> Floats:
        """Return H, whose columns have mean square one on the training rows."""
        ones = np.ones((len(sites), self._intercepts))
        centred = self._features(sites, covariates) - self._centre
        return np.column_stack([ones, centred @ self._map])

    @property
    def to_features(self) -> Floats:
        """The matrix that turns coefficients of H into an intercept and then the slopes."""
        slopes = np.vstack([-self._centre @ self._map, self._map])
        return np.column_stack([np.eye(len(slopes), self._intercepts), slopes])
