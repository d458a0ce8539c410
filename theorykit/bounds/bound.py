"""A bound's value, with its terms and hypotheses."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mpmath
import numpy as np
import pandas as pd
import sympy

from theorykit.bounds.arithmetic import evaluate, plain


class Unprinted(str):
    """A hypothesis that a statement needs, but that its paper does not print."""


@dataclass(frozen=True, eq=False)
class Bound:
    """A bound's value, with what it is made of and what it assumes.

    The functions of `theorykit.bounds` return one. Each parameter is also an attribute.

    Parameters
    ----------
    name, form
        Which statement, and which form of it.
    explicit
        Whether its constants are explicit. If they are hidden, they are taken as 1 and only its
        growth means anything.
    terms
        The terms, which sum to ``value``.
    hypotheses
        Whether each is met; None where the arguments cannot tell.
    expression
        The formula, in symbols.
    details
        Other quantities of the statement, such as the t that was chosen.

    Attributes
    ----------
    value
        The sum of the terms: a float, an array, an mpmath number or a SymPy expression.
    dominant, table
        The name of the largest term, and all of them as a table.
    unmet
        The hypotheses that are known to fail.
    """

    name: str
    form: str
    explicit: bool
    terms: Mapping[str, Any]
    hypotheses: Mapping[str, Any]
    expression: Any
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        name: str,
        form: str,
        explicit: bool,
        values: Mapping[str, Any],
        terms: Mapping[str, Any],
        hypotheses: Mapping[str, Any],
        details: Mapping[str, Any],
    ) -> "Bound":
        """Evaluate a statement's formulas. A hypothesis is a relation, a bool or None."""
        return cls(
            name=name,
            form=form,
            explicit=explicit,
            terms={key: evaluate(term, values) for key, term in terms.items()},
            hypotheses={key: _met(relation, values) for key, relation in hypotheses.items()},
            expression=sympy.Add(*terms.values()),
            details={key: evaluate(detail, values) for key, detail in details.items()},
        )

    @property
    def value(self) -> Any:
        """The sum of the terms."""
        return sum(self.terms.values())

    @property
    def dominant(self) -> Any:
        """The name of the largest term; an array of names for arrays, and None for symbols."""
        if isinstance(self.value, sympy.Basic):
            return None
        largest = np.argmax(np.broadcast_arrays(*self.terms.values()), axis=0)
        return plain(np.array(list(self.terms))[largest])

    @property
    def unmet(self) -> list[str]:
        """The hypotheses that are known to fail."""
        return [key for key, met in self.hypotheses.items() if met is not None and not np.all(met)]

    @property
    def table(self) -> pd.DataFrame:
        """One row a term."""
        return pd.DataFrame({"term": list(self.terms), "value": list(self.terms.values())})

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        constants = "explicit constants" if self.explicit else "hidden constants taken as 1"
        dominant = self.dominant if isinstance(self.dominant, str) else None
        lines = [f"{self.name}, {self.form} form, {constants}: {_written(self.value)}"]
        for name, term in self.terms.items():
            mark = " (dominant)" if name == dominant else ""
            lines.append(f"  {name:<16}{_written(term)}{mark}")
        for hypothesis, met in self.hypotheses.items():
            lines.append(f"  {_status(met):<16}{hypothesis}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _met(relation: Any, values: Mapping[str, Any]) -> Any:
    """Say whether a hypothesis holds, for each case; None if the values cannot tell."""
    if relation is None or not set(map(str, sympy.S(relation).free_symbols)) <= set(values):
        return None
    result = evaluate(relation, values)
    if isinstance(result, sympy.Basic):
        return bool(result) if result in (sympy.true, sympy.false) else None
    return result


def _written(value: Any) -> str:
    if isinstance(value, float | mpmath.mpf):
        return str(mpmath.nstr(mpmath.mpf(value), 5))
    return str(value)


def _status(met: Any) -> str:
    if met is None:
        return "unknown"
    return "met" if np.all(met) else "NOT MET"
