"""One interface to the estimators that a rate check accepts."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from theorykit.core.arguments import Floats, floats
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import Estimator, seeded
from theorykit.running.isolation import Code

_USUAL_RANGE = 2**7, 2**13  # of sizes, for an estimator that does not say what it can afford
_USUAL_REPLICATES = 20
_FORMS = (
    "a scikit-learn regressor, a function (X, y) -> predictor, a function "
    "(X, y, X_new) -> predictions, or a factory n -> either"
)


class Report(NamedTuple):
    """What a fit says of itself: its tuning, any numerical repair, and whether its chains mixed."""

    tuning: dict[str, Any]
    repair: str | None
    mixed: bool


class Fitted(NamedTuple):
    """The predictions of a fit, and its diagnostics, both as the estimator gave them."""

    predictions: Any
    diagnostics: Any = None

    def columns(self) -> Iterator["Fitted"]:
        """Take apart a fit to several responses."""
        by_response = np.moveaxis(np.asarray(self.predictions), -1, 0)
        return map(Fitted, by_response, self.diagnostics)

    def report(self) -> Report:
        """Read the diagnostics, in which `Estimator` reserves two names."""
        given = self.diagnostics if isinstance(self.diagnostics, dict) else {}
        tuning = {str(name): _plain(value) for name, value in given.items()}
        repair = tuning.pop("note", None)
        mixed = tuning.pop("mixed", True)
        return Report(tuning, repair=str(repair) if repair else None, mixed=bool(mixed))


@dataclass(frozen=True)
class Method:
    """An estimator, or a plain function of two or three arguments, ready to be fitted afresh."""

    subject: Any
    code: Code

    @classmethod
    def at(cls, estimator: Any, n: int, *, scored_by: Any = None) -> "Method":
        """Check the argument ``estimator``, and return the method that it gives for size ``n``.

        ``scored_by`` is any further code that runs with each fit.
        """
        subject = estimator(n) if is_factory(estimator) else estimator
        if isinstance(subject, type):
            raise InputTypeError(f"estimator must be an instance: write {subject.__name__}()")
        is_regressor = hasattr(subject, "fit") and hasattr(subject, "predict")
        if not (is_regressor or (callable(subject) and _arity(subject) in (2, 3))):
            raise InputTypeError(f"estimator must be {_FORMS}; got {subject!r}")
        if isinstance(subject, Estimator):
            subject.check_parameters()
        return cls(subject, Code.of(subject, scored_by, vouched=is_ours(subject)))

    def fit(
        self, X: Floats, y: Floats, X_new: Floats | None, *, seed: int, with_sd: bool
    ) -> Fitted:
        """Fit, and predict at ``X_new``, or else at X.

        ``with_sd`` makes the predictions a pair of means and standard deviations.
        """
        options = {"return_std": True} if with_sd else {}
        at = (X if X_new is None else X_new).copy()
        if hasattr(self.subject, "fit"):
            model = seeded(self.subject, seed)
            model.fit(X.copy(), y)
            return Fitted(model.predict(at, **options), _diagnostics(model))
        if _arity(self.subject) == 3:
            return Fitted(self.subject(X.copy(), y, at))
        result = self.subject(X.copy(), y)
        predict = getattr(result, "predict", result)
        if callable(predict):
            return Fitted(predict(at, **options), _diagnostics(result))
        if X_new is not None:
            raise InputTypeError("risk='new' needs a function that returns a predictor, not values")
        return Fitted(result)

    @property
    def name(self) -> str:
        """Its name alone."""
        return _name(self.subject)

    # What follows is asked of an `Estimator`. Any other method gets the plainest answer.

    @property
    def _estimator(self) -> Estimator | None:
        return self.subject if isinstance(self.subject, Estimator) else None

    @property
    def shares_work(self) -> bool:
        """Whether fitting many responses at once is cheaper than fitting each."""
        return self._estimator.shares_work if self._estimator else False

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return self._estimator.default_range(dim, design) if self._estimator else _USUAL_RANGE

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return self._estimator.default_replicates(dim) if self._estimator else _USUAL_REPLICATES

    def theory_tuning(self) -> str | None:
        """Say how the tuning depends on the truth's smoothness, if it does."""
        return self._estimator.theory_tuning() if self._estimator else None

    def scope(self, diagnostics: list[dict[str, Any]]) -> str | None:
        """Say what fits with these diagnostics are no evidence about, if anything."""
        say = getattr(self._estimator, "scope", None)
        return say(diagnostics) if say else None


@dataclass(frozen=True)
class Scaling:
    """A factory that sets some parameters to times·nᵖᵒʷᵉʳ, rounded up if they count."""

    estimator: Any
    laws: dict[str, tuple[float, Fraction]]

    def _whole(self, name: str) -> bool:
        """Say whether a parameter counts something."""
        default = self.estimator.get_params()[name]
        return (
            isinstance(default, int)
            or name.startswith("n_")
            or name in ("max_leaf_nodes", "max_depth")
        )

    def __call__(self, n: int) -> Any:
        """Return the estimator for size ``n``."""
        values = {name: times * n ** float(power) for name, (times, power) in self.laws.items()}
        settled = {k: math.ceil(v) if self._whole(k) else v for k, v in values.items()}
        return clone(self.estimator).set_params(**settled)

    @property
    def recipe(self) -> str:
        """The code of an equal factory."""
        settings = []
        for name, (times, power) in self.laws.items():
            value = f"{times!r} * n ** ({power})"
            if self._whole(name):
                value = f"math.ceil({value})"
            settings.append(f"{name}={value}")
        return f"lambda n: {recipe_of(self.estimator)}.set_params({', '.join(settings)})"


def recipe_of(estimator: Any) -> str:
    """Return the code that names or builds an estimator, in any of its forms."""
    if isinstance(estimator, Scaling):
        return estimator.recipe
    if not hasattr(estimator, "get_params"):
        name = _name(estimator)
        return "estimator" if name == "lambda" else name
    text = " ".join(repr(estimator).split())
    if is_ours(estimator):
        return "tk." + text.replace("=Matern(", "=tk.Matern(")
    return text


def _name(subject: Any) -> str:
    return str(getattr(subject, "__name__", type(subject).__name__)).strip("<>")


def _plain(value: Any) -> float | str | None:
    """Reduce a diagnostic to what a store gives back unchanged."""
    if isinstance(value, numbers.Real | np.bool_):
        return float(value) if math.isfinite(value) else None
    return None if value is None else str(value)


def _diagnostics(model: Any) -> Any:
    """Find what a fitted model says of its tuning: its own report, or a search's winner."""
    if hasattr(model, "steps"):  # a pipeline
        _, model = model.steps[-1]
    if hasattr(model, "diagnostics_"):
        return model.diagnostics_
    return getattr(model, "best_params_", None)


def _arity(function: Callable[..., Any]) -> int:
    """Count the positional arguments that a function requires."""
    return sum(
        p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        for p in inspect.signature(function).parameters.values()
    )


def is_ours(estimator: Any) -> bool:
    """Say whether theorykit defines an estimator, and so knows that it keeps no state.

    A subclass of `Estimator` from elsewhere may draw from a global generator, or hold the GIL.
    """
    return type(estimator).__module__.startswith("theorykit.") and isinstance(estimator, Estimator)


def is_factory(estimator: Any) -> bool:
    """Tell a function of n alone from the other forms."""
    return callable(estimator) and not hasattr(estimator, "fit") and _arity(estimator) == 1


def blown_up(predictions: Any) -> bool:
    """Say whether some predictions are infinite, or so large that their squares are."""
    return bool((np.abs(floats("the predictions", predictions)) > 1e150).any())
