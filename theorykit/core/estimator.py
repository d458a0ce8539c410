"""What theorykit's regressors have in common, and what a rate check may ask of them."""

import copy
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, blaming_input

_UNCHECKED = {"dtype": float, "ensure_all_finite": False}  # our own check names the rows


def seeded(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy of any estimator, with ``seed`` for each unset ``random_state``.

    That includes those of its parts, its splitters, and the candidates in a search's grid.
    """
    model = clone(estimator, safe=False)
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    for path, value in parameters.items():
        name = path.split("__")[-1]
        if name == "random_state" and value is None:
            model.set_params(**{path: seed})
        elif _shuffles_unseeded(value):
            model.set_params(**{path: seeded_splitter(value, seed)})
        elif name in ("param_grid", "param_distributions"):
            model.set_params(**{path: _seeded_grid(value, seed)})
    return model


def seeded_splitter(splitter: Any, seed: int) -> Any:
    """Return a copy of a splitter with ``seed``, if it shuffles and has none; otherwise itself."""
    if not _shuffles_unseeded(splitter):
        return splitter
    splitter = copy.copy(splitter)
    splitter.random_state = seed
    return splitter


def _shuffles_unseeded(value: Any) -> bool:
    unseeded = hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None
    return unseeded and bool(getattr(value, "shuffle", True))


def _seeded_grid(grid: Any, seed: int) -> Any:
    if isinstance(grid, dict):
        return {name: _seeded_grid(options, seed) for name, options in grid.items()}
    if isinstance(grid, list):
        return [_seeded_grid(option, seed) for option in grid]
    return seeded(grid, seed) if hasattr(grid, "get_params") else seeded_splitter(grid, seed)


class Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn regressor, safe on threads, that fits the columns of a 2-D y independently.

    The columns of a data frame go by name, and what is masked counts as missing.

    Attributes
    ----------
    diagnostics_
        The tuning, as a dict of numbers and words; the entry ``"note"`` reports a repair. For a
        2-D y this and the other fitted attributes are lists, with one entry a column.
    """

    #: Whether fitting many columns at once is cheaper than fitting each.
    shares_work: ClassVar[bool] = False
    #: The labels of the training columns, if they had any.
    _names: list[Any] | None = None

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
        if reset:
            self._names = labels.column_names(X)
        y = labels.in_row_order("y", y, "X", X)
        X = labels.with_columns("X", X, self._names)
        with blaming_input():
            X, y = arguments.unmasked(X), arguments.unmasked(y)
            X, y = validate_data(self, X, y, reset=reset, validate_separately=separately)
            check_consistent_length(X, y)
        X, y = arguments.finite("X", X), arguments.finite("y", y)
        if max(np.abs(X).max(), np.abs(y).max()) > 1e100:
            raise InputError("X or y has values beyond 1e100, whose squares overflow; rescale them")
        self._single = y.ndim == 1
        return X, y.reshape(len(y), -1).T.copy()

    def _new_points(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "diagnostics_")
        X = labels.with_columns("X", X, self._names)
        with blaming_input():
            X = validate_data(self, arguments.unmasked(X), reset=False, **_UNCHECKED)
        return arguments.finite("X", X)

    def _sites_and_covariates(self, X: ArrayLike, metric: str) -> tuple[Floats, Floats]:
        """Split X by the estimator's ``site_columns``, before or after a fit."""
        X = labels.with_columns("X", X, self._names)
        names = labels.column_names(X) or self._names
        points = arguments.points("X", X)
        if names is not None and len(names) != points.shape[1]:
            names = None
        positions = labels.site_positions(
            self.site_columns, points.shape[1], names, lonlat=metric == "lonlat"
        )
        return labels.split_sites(points, positions)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the coefficient of determination, R², of the predictions at ``X``."""
        y = arguments.finite("y", labels.in_row_order("y", y, "X", X))
        if sample_weight is not None:
            sample_weight = labels.in_row_order("sample_weight", sample_weight, "X", X)
            sample_weight = arguments.finite("sample_weight", sample_weight)
        return float(super().score(X, y, sample_weight=sample_weight))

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
