"""What theorykit's regressors have in common, and what a rate check may ask of them."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError

_UNCHECKED = {"dtype": float, "ensure_all_finite": False}  # our own check names the rows


def seeded(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy of any estimator, with ``seed`` for each unset ``random_state``."""
    model = clone(estimator, safe=False)
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    for name, value in parameters.items():
        if name.split("__")[-1] == "random_state" and value is None:
            model.set_params(**{name: seed})
    return model


class Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn regressor, safe on threads, that fits the columns of a 2-D y independently.

    Attributes
    ----------
    diagnostics_
        The tuning, as a dict of numbers and words; the entry ``"note"`` reports a repair. For a
        2-D y this and the other fitted attributes are lists, with one entry a column.
    """

    #: Whether fitting many columns at once is cheaper than fitting each.
    shares_work: ClassVar[bool] = False

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 20

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**7, 2**14

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return None

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""

    def _training_data(
        self, X: ArrayLike, y: ArrayLike, reset: bool = True
    ) -> tuple[Floats, Floats]:
        """Validate, and return X and the responses as rows."""
        self.check_parameters()
        separately = (_UNCHECKED, _UNCHECKED | {"ensure_2d": False})
        X, y = validate_data(self, X, y, reset=reset, validate_separately=separately)
        check_consistent_length(X, y)
        X, y = arguments.finite("X", X), arguments.finite("y", y)
        if max(np.abs(X).max(), np.abs(y).max()) > 1e100:
            raise InputError("X or y has values beyond 1e100, whose squares overflow; rescale them")
        self._single = y.ndim == 1
        return X, y.reshape(len(y), -1).T.copy()

    def _new_points(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "diagnostics_")
        return arguments.finite("X", validate_data(self, X, reset=False, **_UNCHECKED))

    def _prediction(self, moments: Floats, return_std: bool, include_noise: bool) -> Any:
        """Shape means and variances, with a row a response, as ``predict`` returns them."""
        mean, variance = moments
        if not return_std:
            return self._by_column(mean).T
        noise = np.reshape(self.noise_variance_, (-1, 1)) if include_noise else 0
        return self._by_column(mean).T, np.sqrt(self._by_column(variance + noise).T)

    def _by_column(self, values: Any) -> Any:
        """Unwrap a list with one entry a response, if y was 1-D."""
        return values[0] if self._single else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
