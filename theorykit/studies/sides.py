"""The two sides of an inequality, as functions that the user wrote."""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from theorykit.bounds.bound import Bound, Unprinted
from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.mean import Mean
from theorykit.evidence.trial import PRECISION, Case, Trial, shown
from theorykit.running.isolation import Code
from theorykit.studies.parameters import CaseFunction, refuse_unused


class Sides:
    """The two functions of a case.

    Attributes
    ----------
    code
        What running them safely takes.
    takes_rng
        Whether the left side asks for a generator, and so is simulated.
    skipped
        How many cases failed each of the bound's hypotheses.
    """

    def __init__(self, value: Any, bound: Any) -> None:
        if not (callable(value) and callable(bound)):
            raise InputTypeError(
                f"value and bound must be functions of a case, got {value!r:.40} and {bound!r:.40}"
            )
        self._value = CaseFunction(value, role="a side")
        self._bound = CaseFunction(bound, role="a side")
        if self._bound.takes_rng:
            raise InputError("bound takes rng, but must be exact; move what is random into value")
        self.code = Code.of(value, bound, vouched=False)
        self.takes_rng = self._value.takes_rng
        self.skipped = Counter[str]()

    def check_names(self, names: Iterable[str], labels: Iterable[str]) -> None:
        """Refuse a key that neither side takes."""
        sides = [self._value, self._bound]
        refuse_unused(names, sides, labels=labels, nobody="neither side takes")

    def limit(self, case: Case) -> float | None:
        """Return the right side, or None if the case fails one of its hypotheses."""
        bound = self._raw_bound(case)
        return None if bound is None else _number("bound", bound, case, infinite=True)

    def _raw_bound(self, case: Case) -> Any:
        bound = self._bound.at(case)()
        if not isinstance(bound, Bound):
            return bound
        if not bound.explicit:
            raise InputError(
                f"{bound.name} has a hidden constant, so no single case can violate it; check "
                "the growth of the ratio with check_slope(n, ratio, 0, bound=True)"
            )
        # A statement as printed is on trial wherever its printed hypotheses hold.
        unmet = [why for why in bound.unmet if not isinstance(why, Unprinted)]
        self.skipped.update(unmet[:1])
        return None if unmet else float(bound)

    def exact(self, case: Case) -> Trial | None:
        """Evaluate both sides once."""
        bound = self._raw_bound(case)
        if bound is None:
            return None
        value = self.value(case)()
        left = _number("value", value, case, infinite=False)
        right = _number("bound", bound, case, infinite=True)
        precision = _precision(value, bound)
        if not precision and left == right and value > bound:  # whole numbers beyond 2⁵³
            left = math.nextafter(left, math.inf)
        return Trial(case, Mean.exact(left), right, precision)

    def value(self, case: Case, rng: np.random.Generator | None = None) -> Callable[[], Any]:
        """Return the left side, ready to call."""
        return partial(self._value.at(case), rng=rng) if self.takes_rng else self._value.at(case)

    def seem_random(self, trials: list[Trial]) -> bool:
        """Say whether a value without ``rng`` is random, by computing the worst case again."""
        worst = trials[0]
        values = {trial.mean.value for trial in trials}
        again = self.value(worst.case)
        # Whole numbers often repeat by chance, and zeros and ones nearly always.
        if all(value.is_integer() for value in values) and self.code.draws_in(again):
            return True
        tries = 20 if values <= {0, 1} else 1
        return any(
            not math.isclose(np.ravel(again())[0], worst.mean.value, rel_tol=PRECISION)
            for _ in range(tries)
        )

    def refuse_random_bound(self, trial: Trial) -> None:
        """Raise unless the right side gives this trial's number again."""
        again = self.limit(trial.case)
        if again is None or not math.isclose(again, trial.bound, rel_tol=PRECISION):
            raise InputError(
                f"bound gave {trial.bound} and then {again} for {shown(trial.case)}, but must be "
                "exact; move what is random into value"
            )


def _number(name: str, value: Any, case: Case, *, infinite: bool) -> float:
    """Read one side's result, which may be ``infinite`` or not."""
    if not isinstance(value, float):
        values = arguments.floats(f"{name}, for {shown(case)},", value)
        if values.size != 1:
            raise InputError(
                f"{name} must give one number for {shown(case)}, got {values.size}; a value that "
                "returns draws takes a parameter rng"
            )
        value = values.item()
    if math.isnan(value) or (math.isinf(value) and not infinite):
        raise InputError(f"{name} is not a finite number for {shown(case)}, but {value}")
    return float(value)


def _precision(*values: Any) -> float:
    """Return the relative gap between some numbers that is put down to their last digits."""
    if all(isinstance(number, numbers.Rational) for number in values):
        return 0.0
    types = (getattr(number, "dtype", None) for number in values)
    return max([PRECISION, *(8 * float(np.finfo(t).eps) for t in types if t and t.kind == "f")])
