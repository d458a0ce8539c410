"""A user's function of a case, which gets those entries that it has parameters for."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from theorykit.core.errors import InputError, InputTypeError, blaming_input
from theorykit.evidence.trial import Case, shown


class CaseFunction:
    """A function and its parameters. Messages call it ``role``, such as "the experiment"."""

    def __init__(self, function: Callable[..., Any], *, role: str) -> None:
        with blaming_input(f"{role} must have named parameters, so wrap it in a function: "):
            parameters = inspect.signature(function).parameters.values()
        self.function = function
        self.role = role
        self.names = {parameter.name for parameter in parameters}
        self.takes_rng = "rng" in self.names
        self.takes_anything = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self.required = [
            p.name
            for p in parameters
            if p.default is p.empty and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        ]

    def entries(self, case: Case) -> dict[str, Any]:
        """Return what it takes of a case."""
        for name in self.required:
            if name not in case and name != "rng":
                raise InputTypeError(
                    f"the case {shown(case)} lacks {name!r}, which {self.role} needs"
                )
        return {k: v for k, v in case.items() if self.takes_anything or k in self.names}

    def at(self, case: Case) -> Callable[..., Any]:
        """Return it with a case's entries filled in."""
        return partial(self.function, **self.entries(case))


def refuse_unused(
    names: Iterable[str], functions: Sequence[CaseFunction], *, labels: Iterable[str], nobody: str
) -> None:
    """Refuse a key that no function takes: its parameter would silently keep a default.

    ``nobody`` begins the message, as in "neither side takes".
    """
    if any(function.takes_anything for function in functions):
        return
    known = sorted({name for function in functions for name in function.names} - {"rng"})
    for name in names:
        if name not in (*known, *labels):
            near = difflib.get_close_matches(str(name), known, n=1, cutoff=0.5)
            guess = f"did you mean {near[0]!r}?" if near else f"the parameters are {known}."
            raise InputError(
                f"{nobody} {name!r}; {guess} If it only describes the case, "
                f"say so with labels=[{name!r}]"
            )
