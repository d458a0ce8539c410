"""The base of theorykit's regressors and of your own, and the seeding of any other."""

import copy
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from theorykit.core import arguments, labels
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, blaming_input

#: What scikit-learn takes as a ``random_state``.
RandomState: TypeAlias = int | np.random.RandomState | None

_LARGEST_VALUE = 1e100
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
    if not hasattr(value, "get_n_splits") or not hasattr(value, "random_state"):
        return False
    return value.random_state is None and bool(getattr(value, "shuffle", True))


def _seeded_grid(grid: Any, seed: int) -> Any:
    if isinstance(grid, dict):
        return {name: _seeded_grid(options, seed) for name, options in grid.items()}
    if isinstance(grid, list):
        return [_seeded_grid(option, seed) for option in grid]
    if hasattr(grid, "get_params"):
        return seeded(grid, seed)
    return seeded_splitter(grid, seed)


class Estimator(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of theorykit's regressors, and of your own.

    A subclass writes a constructor that only stores its arguments, as scikit-learn requires, and
    two methods: `fit_response` and `predict_response`. It inherits `fit` and `predict`, which
    refuse missing values, match a data frame's columns by name, and fit each column of a 2-D y
    independently.

    It may also override `diagnose`, `check_parameters`, `default_range`, `default_replicates` and
    `theory_tuning`. If it is random, it should draw only from a parameter ``random_state``, which
    a check seeds for each replicate.

    Attributes
    ----------
    learned_
        What `fit_response` returned. For a 2-D y this and ``diagnostics_`` are lists, with one
        entry for each column.
    diagnostics_
        The tuning, as a dict of numbers and words; the entry ``"note"`` reports a repair.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.

    Examples
    --------
    >>> class Polynomial(Estimator):
    ...     def __init__(self, degree=1):
    ...         self.degree = degree
    ...
    ...     def fit_response(self, X, y):
    ...         return np.polyfit(X[:, 0], y, self.degree)
    ...
    ...     def predict_response(self, coefficients, X):
    ...         return np.polyval(coefficients, X[:, 0])
    >>> Polynomial(degree=2).fit([[0], [1], [2]], [0, 1, 4]).predict([[3]]).round(6)
    array([9.])
    """

    #: Whether fitting many columns at once is cheaper than fitting each.
    shares_work: ClassVar[bool] = False
    #: The labels of the training columns, if they had any.
    _names: list[Any] | None = None

    def fit_response(self, X: Floats, y: Floats) -> Any:
        """Fit one response, and return whatever `predict_response` will need.

        X has shape (n, d) and y has shape (n,); both hold finite floats. This is called once for
        each column of y, so it should change neither X nor the estimator. An estimator that
        overrides `fit` and `predict`, as theorykit's own do, has no need of it.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit_response(self, X, y)")

    def predict_response(self, learned: Any, X: Floats, /) -> ArrayLike:
        """Return one prediction for each row of X, given what `fit_response` returned."""
        name = type(self).__name__
        raise NotImplementedError(f"{name} must define predict_response(self, learned, X)")

    def diagnose(self, learned: Any, /) -> dict[str, Any]:
        """Return the ``diagnostics_`` of one response. A rate check tabulates their numbers."""
        return {}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit ``y``, or each of its columns separately."""
        X, Y = self._training_data(X, y)
        self._learned = [self.fit_response(X, response) for response in Y]
        if any(learned is None for learned in self._learned):
            raise InputError(f"{type(self).__name__}.fit_response must return what it learned")
        self.learned_ = self._by_column(self._learned)
        self.diagnostics_ = self._by_column([self.diagnose(each) for each in self._learned])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict at each row of ``X``, with a column for each response if y was 2-D."""
        X = self._new_points(X)
        columns = []
        for learned in self._learned:
            values = arguments.floats("the predictions", self.predict_response(learned, X))
            if values.shape != (len(X),):
                raise InputError(
                    f"{type(self).__name__}.predict_response must return one value for each row, "
                    f"in shape ({len(X)},); got {values.shape}"
                )
            columns.append(values)
        return np.transpose(self._by_column(columns))

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 20

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n of a default check, on a "grid" or "random" design."""
        return 2**7, 2**14

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return None

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid. It is called before each fit, and before a check."""

    def _training_data(
        self, X: ArrayLike, y: ArrayLike, reset: bool = True
    ) -> tuple[Floats, Floats]:
        """Check the parameters and the data; return X, and the responses as rows.

        Without ``reset``, X must have the columns of the previous fit.
        """
        self.check_parameters()
        separately = (_UNCHECKED, _UNCHECKED | {"ensure_2d": False})
        if reset:
            self._names = labels.column_names(X)
        y = labels.in_row_order("y", y, "X", X)
        X = labels.with_columns("X", X, self._names)
        with blaming_input():
            X = arguments.unmasked(X)
            y = arguments.unmasked(y)
            X, y = validate_data(self, X, y, reset=reset, validate_separately=separately)
            check_consistent_length(X, y)
        X = arguments.finite("X", X)
        y = arguments.finite("y", y)
        if max(np.abs(X).max(), np.abs(y).max()) > _LARGEST_VALUE:
            raise InputError("X or y has values beyond 1e100, whose squares overflow; rescale them")
        self._single = y.ndim == 1
        return X, y.reshape(len(y), -1).T.copy()

    def _new_points(self, X: ArrayLike) -> Floats:
        """Check rows to predict at, and return them with the columns of the fit."""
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
        """Shape means and variances, with a row for each response, as ``predict`` returns them."""
        mean, variance = moments
        if not return_std:
            return self._by_column(mean).T
        noise = np.reshape(self.noise_variance_, (-1, 1)) if include_noise else 0
        return self._by_column(mean).T, np.sqrt(self._by_column(variance + noise).T)

    def _by_column(self, values: Any) -> Any:
        """Unwrap a list with one entry for each response, if y was 1-D."""
        return values[0] if self._single else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
