"""A claimed formula, set on the cases of a table: its values, its variables and their limits."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.axis import Axis
from theorykit.evidence.cases import Cases
from theorykit.evidence.drift import log_of
from theorykit.evidence.scaling import Law, Variable, has_enough_values
from theorykit.formulas.evaluation import evaluate, evaluate_log, open_sums
from theorykit.formulas.terms import Term

_TOGETHER = 0.99  # the share of a variable's variance that the others may explain
_WIDEST = math.log(1e4)  # of the constants in a sum
_MOST_TERMS = 12
_LARGEST_LOG = 600  # of a size, lest it overflow
_GEOMETRIC_RANGE = 7  # of a log size: that of a power, over a factor of about 1000


def law_on(cases: Cases, formula: Term, *, limits: Mapping[str, Any]) -> Law:
    """Evaluate the formula, and settle which variables are on trial and what each tends to."""
    log_values = _log_values(formula, cases.points)
    if not np.isfinite(log_values).all():
        case = int(np.isfinite(log_values).argmin())
        value = np.broadcast_to(evaluate(formula, cases.points), len(cases))[case]
        raise InputError(
            f"the formula {formula} is {value + 0:g} at {cases.describe(case)}, but must be "
            "positive and finite; drop such cases, or write log(1 + d) for log(d)"
        )

    variables, settings = [], []
    varying = [name for name, values in cases.points.items() if np.ptp(values) > 0]
    for name in varying:
        variable = _variable(name, cases, formula, limits.get(name))
        values = cases.points[name]
        named = name in formula.names()
        if variable and (named or has_enough_values(values, variable.x, alone=False)):
            variables.append(variable)
        elif named:
            raise InputError(
                f"{name} must be positive to tend to a limit, but is {values.min():g}; drop such "
                "cases, or hold it fixed"
            )
        else:
            settings.append(name)
    if not variables:
        raise InputError(f"no variable of {formula} changes, so there is no scaling to check")
    _refuse_moving_together(variables)
    return Law(text=str(formula), log_values=log_values, variables=variables, settings=settings)


def with_usual_ranges(law: Law, used: NDArray[np.bool_]) -> Law:
    """Shrink the log size of each geometric variable to the range of a power's.

    A geometric rate may fall by hundreds of digits, where any tolerance would hide a huge drift.
    """
    variables = []
    for variable in law.variables:
        reach = np.ptp(variable.x[used]) if used.any() else 0
        if variable.geometric and reach > _GEOMETRIC_RANGE:
            variable = replace(variable, x=variable.x * _GEOMETRIC_RANGE / reach)
        variables.append(variable)
    return replace(law, variables=variables)


def with_fitted_sums(law: Law, formula: Term, cases: Cases, used: NDArray[np.bool_]) -> Law | None:
    """Give each term of a sum its own constant, as an order of growth does. None if it has none."""
    sums = list(open_sums(formula))
    terms = [term for whole in sums for term in whole.args]
    if not 0 < len(terms) <= _MOST_TERMS or used.sum() < 2:
        return None
    observed, variances = cases.curve[used].moderated()
    weights = 1 / np.sqrt(variances + 0.01**2)

    def log_values(constants: Floats) -> Floats:
        factors = dict(zip(terms, np.exp(constants).tolist(), strict=True))
        return _log_values(formula, cases.points, factors)

    def misfit(constants: Floats) -> Floats:
        residuals = np.nan_to_num(observed - log_values(constants)[used], posinf=1e3, neginf=-1e3)
        residuals -= np.average(residuals, weights=weights**2)
        return np.append(weights * residuals, constants / 2)

    constants = least_squares(misfit, np.zeros(len(terms)), bounds=(-_WIDEST, _WIDEST)).x
    fitted = log_values(constants)
    nudges = 1e-6 * np.eye(len(terms))
    shares = {
        term: (log_values(constants + nudge) - fitted) / 1e-6
        for term, nudge in zip(terms, nudges, strict=True)
    }
    x = np.column_stack([np.ones(len(cases)), *(variable.x for variable in law.variables)])
    unseen = []
    for whole in sums:
        total = sum(np.abs(shares[term]) for term in whole.args) + 1e-12
        for term in whole.args:
            part = (np.abs(shares[term]) / total)[used] + 1e-9
            growth = np.linalg.lstsq(x[used], np.log(part))[0][1:]
            # A minimum or a maximum may hide a term altogether.
            if part.max() < 1 / len(whole.args) and (growth.max() > 0.03 or part.max() < 1e-6):
                unseen.append(str(term))
    named = {str(term): share for term, share in shares.items()}
    return replace(law, log_values=fitted, shares=named, unseen=unseen)


def straddles_one(values: Floats) -> bool:
    """Say whether a variable's values leave it open whether it tends to 0 or to ∞."""
    return bool(0 < values.min() < 1 < values.max())


def _log_values(
    formula: Term, points: Mapping[str, Floats], factors: Mapping[Term, float] | None = None
) -> Floats:
    count = len(next(iter(points.values())))
    return np.broadcast_to(evaluate_log(formula, points, factors=factors), count)


def _variable(name: str, cases: Cases, formula: Term, limit: Any) -> Variable | None:
    """Give a variable its limit and its size; or None, if it is not positive and needs to be."""
    values = cases.points[name]

    def at(value: float) -> Floats:
        """Return the log formula in each case, were this variable to have that value."""
        return _log_values(formula, {**cases.points, name: np.full(len(values), value)})

    if limit is None and straddles_one(values):  # a rate falls towards its limit
        limit = 0 if np.nanmean(at(values.max()) - at(values.min())) > 0 else math.inf
    axis = Axis.of(values, limit, name)
    first, last = values.min(), values.max()
    if axis.shrinks:
        first, last = last, first
    if last <= 0:
        return None

    # The elasticity of an exponential keeps growing; that of a power or a logarithm does not.
    back = 2.0 if axis.shrinks else 0.5
    late, earlier = (np.abs(at(value) - at(value * back**0.1)) for value in (last, last * back))
    elasticity = np.median(late) / (0.1 * math.log(2))
    if elasticity > 1 and np.median(late) > 1.3 * np.median(earlier):
        x = np.abs(_log_values(formula, cases.points) - at(first))
        if np.isfinite(x).all() and np.ptp(x) > 0:
            x *= min(_LARGEST_LOG / np.ptp(x), 1)
            sizes = axis.turned(values)
            return Variable(
                axis, x, np.log(np.maximum(sizes, sizes[sizes > 0].min())), geometric=True
            )
    if values.min() <= 0:
        return None
    x = np.log(axis.turned(values))
    return Variable(axis, x, log_of(x))


def _refuse_moving_together(variables: list[Variable]) -> None:
    """Raise if one variable's size is nearly a product of powers of the others'."""
    for k, variable in enumerate(variables[1:], start=1):
        x = variable.x - variable.x.mean()
        others = np.column_stack([other.x - other.x.mean() for other in variables[:k]])
        coefficients = np.linalg.lstsq(others, x)[0]
        if np.var(x - others @ coefficients) <= (1 - _TOGETHER) * np.var(x):
            parts = np.abs(coefficients) * others.std(axis=0) >= 0.05 * x.std()
            names = [other.axis.name for other, part in zip(variables, parts, strict=False) if part]
            raise InputError(
                f"{' and '.join([*names, variable.axis.name])} move together in these cases, so "
                "their effects cannot be told apart; vary each while the others are fixed, or "
                "write the formula in just one of them"
            )
