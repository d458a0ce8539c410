"""The linear part of a Gaussian process's mean."""

import numpy as np

from theorykit.core.arguments import Floats


class Trend:
    """An orthonormal basis for some features and perhaps a constant. Redundant ones drop out."""

    def __init__(self, features: Floats, constant: bool) -> None:
        self.constant, self._centre = constant, features.mean(axis=0) * constant
        centred = features - self._centre
        varies = np.ptp(features, axis=0) > 0 if constant else features.any(axis=0)
        scale = np.where(varies, np.sqrt((centred**2).mean(axis=0)), np.inf)
        sizes, axes = np.linalg.eigh((centred / scale).T @ (centred / scale) / len(features))
        self._map = (axes / scale[:, None])[:, sizes > 1e-12] / np.sqrt(sizes[sizes > 1e-12])

    def basis(self, features: Floats) -> Floats:
        """Return H, whose columns have mean square one on the training rows."""
        ones = np.ones((len(features), int(self.constant)))
        return np.column_stack([ones, (features - self._centre) @ self._map])

    @property
    def to_features(self) -> Floats:
        """The matrix that turns coefficients of H into an intercept and a slope a feature."""
        slopes = np.vstack([-self._centre @ self._map, self._map])
        return np.column_stack([np.eye(len(slopes), int(self.constant)), slopes])
