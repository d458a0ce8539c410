"""One interface to the estimators that a rate check accepts."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.base import clone

from theorykit.core.arguments import Floats, floats
from theorykit.core.errors import InputTypeError
from theorykit.core.estimator import Estimator, seeded
from theorykit.running.isolation import Code

BLOWN_UP = "the predictions are infinite"
_FORMS = (
    "a scikit-learn regressor, a function (X, y) -> predictor, a function "
    "(X, y, X_new) -> predictions, or a factory n -> either"
)


@dataclass(frozen=True)
class Learner:
    """An estimator, or a plain function of two or three arguments, ready to be fitted afresh."""

    subject: Any
    code: Code = field(default_factory=Code)

    @property
    def ours(self) -> Estimator | None:
        """The estimator, if it makes the promises of `Estimator`."""
        return self.subject if isinstance(self.subject, Estimator) else None

    @property
    def name(self) -> str:
        """Its name alone."""
        return str(getattr(self.subject, "__name__", type(self.subject).__name__)).strip("<>")

    @property
    def recipe(self) -> str:
        """The code that names or builds it."""
        if isinstance(self.subject, Scaling):
            return self.subject.recipe
        if not hasattr(self.subject, "get_params"):
            return self.name if self.name != "lambda" else "estimator"
        text = " ".join(repr(self.subject).split())
        return "tk." + text.replace("=Matern(", "=tk.Matern(") if self.ours else text

    def scope(self, diagnostics: list[dict[str, Any]]) -> str | None:
        """Return what one of our estimators says that its fits are no evidence about."""
        say = getattr(self.ours, "scope", None)
        return say(diagnostics) if say else None

    def run(
        self, X: Floats, y: Floats, X_new: Floats | None, seed: int, with_sd: bool = False
    ) -> tuple[Any, Any]:
        """Fit, and return the predictions at ``X_new`` (or else at X) and the diagnostics.

        ``with_sd`` makes the predictions a pair of means and standard deviations.
        """
        options = {"return_std": True} if with_sd else {}
        at = (X if X_new is None else X_new).copy()
        if hasattr(self.subject, "fit"):
            model = seeded(self.subject, seed)
            model.fit(X.copy(), y)
            return model.predict(at, **options), _diagnostics(model)
        if _arity(self.subject) == 3:
            return self.subject(X.copy(), y, at), {}
        fitted = self.subject(X.copy(), y)
        if callable(predict := getattr(fitted, "predict", fitted)):
            return predict(at, **options), _diagnostics(fitted)
        if X_new is not None:
            raise InputTypeError("risk='new' needs a function that returns a predictor, not values")
        return fitted, {}


@dataclass(frozen=True)
class Scaling:
    """A factory that sets some parameters to times·nᵖᵒʷᵉʳ, rounded up if they count."""

    estimator: Any
    laws: dict[str, tuple[float, Fraction]]

    def _whole(self, name: str) -> bool:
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
        laws = (
            f"{name}="
            + ("math.ceil({})" if self._whole(name) else "{}").format(f"{times!r} * n ** ({power})")
            for name, (times, power) in self.laws.items()
        )
        return f"lambda n: {Learner(self.estimator).recipe}.set_params({', '.join(laws)})"


def _diagnostics(model: Any) -> Any:
    """Find what a fitted model says of its tuning: its own report, or a search's winner."""
    steps = getattr(model, "steps", [(None, model)])
    for name in ("diagnostics_", "best_params_"):
        if hasattr(steps[-1][1], name):
            return getattr(steps[-1][1], name)
    return {}


def _arity(function: Callable[..., Any]) -> int:
    return sum(
        p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        for p in inspect.signature(function).parameters.values()
    )


def is_factory(estimator: Any) -> bool:
    """Tell a function of n alone from the other forms."""
    return callable(estimator) and not hasattr(estimator, "fit") and _arity(estimator) == 1


def learner_for(estimator: Any, n: int) -> Learner:
    """Return the learner for size ``n``."""
    subject = estimator(n) if is_factory(estimator) else estimator
    if isinstance(subject, type):
        raise InputTypeError(f"estimator must be an instance: write {subject.__name__}()")
    if not (
        (hasattr(subject, "fit") and hasattr(subject, "predict"))
        or (callable(subject) and _arity(subject) in (2, 3))
    ):
        raise InputTypeError(f"estimator must be {_FORMS}; got {subject!r}")
    if isinstance(subject, Estimator):
        subject.check_parameters()
    return Learner(subject, Code.of(subject, vouched=isinstance(subject, Estimator)))


def blown_up(predictions: Any) -> bool:
    """Say whether some predictions are infinite, or so large that their squares are."""
    return bool((np.abs(floats("the predictions", predictions)) > 1e150).any())
