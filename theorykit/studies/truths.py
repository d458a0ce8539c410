"""The truths of a rate check, in whichever form they were given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.rate import short
from theorykit.formulas.parse import is_sympy
from theorykit.functions.analysis.analyze import analyze
from theorykit.functions.analysis.formula import Formula
from theorykit.functions.classes import MAX_DIM, CompositionalClass, CompositionalFunction

POOLED = 4  # members drawn from a class
MAX_TRUTHS = 100


@dataclass(frozen=True)
class Truths:
    """One or more functions on one box, with the class that they share, if any."""

    members: list[Callable[[Floats], Any]]
    box: Floats
    function_class: CompositionalClass | None
    hard: bool
    name: str
    recipe: str

    @classmethod
    def of(cls, f: Any, dim: int | None, seed: int) -> "Truths":
        """Read the first argument of `check_rate`."""
        if isinstance(f, str) or is_sympy(f):
            f = analyze(f, dim=dim, rng=seed)
        if isinstance(f, CompositionalClass):
            members: list[Any] = [f.sample(POOLED * seed + j) for j in range(POOLED)]
        else:
            members = list(f) if isinstance(f, list | tuple) else [f]
        arguments.whole("the number of truths in f", len(members), most=MAX_TRUTHS)
        if not all(map(callable, members)):
            raise InputTypeError(
                f"f must be a function, a list of them, a formula or a class, got {f!r}"
            )
        if not all(isinstance(member, CompositionalFunction) for member in members):
            width = 1 if dim is None else arguments.whole("dim", dim, most=MAX_DIM)
            name = "the given function" + "s" * (len(members) > 1)
            return cls(members, np.tile([0.0, 1.0], (width, 1)), None, False, name, "f")

        first, shared = members[0], members[0].function_class
        if dim not in (None, shared.dim):
            raise InputError(f"dim is {dim}, but f has {shared.dim} covariates; leave dim out")
        for other in members[1:]:
            if other.function_class.rate != shared.rate or not np.array_equal(other.box, first.box):
                raise InputError(
                    f"pooled truths must share a rate and a box, unlike {first} and {other}"
                )
        hard = all(member.hard for member in members)
        if len(members) == 1:
            return cls(members, first.box, shared, hard, first.name, first.recipe)
        name = f"{len(members)} {'hard ' * hard}members of the {shared}"
        recipe = f"[{', '.join(member.recipe for member in members)}]"
        return cls(
            members,
            first.box,
            shared,
            hard,
            name,
            f"tk.{f!r}" if isinstance(f, CompositionalClass) else recipe,
        )

    @property
    def summary(self) -> str:
        """A few words for a title."""
        if (c := self.function_class) is None or isinstance(self.members[0], Formula):
            return self.name
        if len(c.beta) == 1 and c.r_star == c.dim:
            return f"β = {short(c.beta_star)}, d = {c.dim}"
        return f"β* = {short(c.beta_star)}, r* = {c.r_star}, d = {c.dim}"
