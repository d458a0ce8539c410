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

_NO_RECIPE = "f"  # stands in code for a function that only the user can build


@dataclass(frozen=True, kw_only=True)
class Truths:
    """One or more functions on one box.

    Attributes
    ----------
    members, box
        The functions, and a row (low, high) for each covariate.
    function_class, hard
        The class that they share, if any; and whether they are no smoother than it says.
    name, recipe
        What they are in words, and the code that builds them.
    """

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
            drawn = [f.sample(POOLED * seed + j) for j in range(POOLED)]
            return cls._of_one_class(drawn, dim=dim, recipe=f"tk.{f!r}")

        members = list(f) if isinstance(f, list | tuple) else [f]
        arguments.whole("the number of truths in f", len(members), most=MAX_TRUTHS)
        if not all(map(callable, members)):
            raise InputTypeError(
                f"f must be a function, a list of them, a formula or a class, got {f!r}"
            )
        if all(isinstance(member, CompositionalFunction) for member in members):
            recipes = ", ".join(member.recipe for member in members)
            recipe = recipes if len(members) == 1 else f"[{recipes}]"
            return cls._of_one_class(members, dim=dim, recipe=recipe)
        width = 1 if dim is None else arguments.whole("dim", dim, most=MAX_DIM)
        return cls(
            members=members,
            box=np.tile([0.0, 1.0], (width, 1)),
            function_class=None,
            hard=False,
            name="the given function" if len(members) == 1 else "the given functions",
            recipe=_NO_RECIPE,
        )

    @classmethod
    def _of_one_class(
        cls, members: list[CompositionalFunction], *, dim: int | None, recipe: str
    ) -> "Truths":
        first = members[0]
        shared = first.function_class
        if dim not in (None, shared.dim):
            raise InputError(f"dim is {dim}, but f has {shared.dim} covariates; leave dim out")
        for other in members[1:]:
            if other.function_class.rate != shared.rate or not np.array_equal(other.box, first.box):
                raise InputError(
                    f"pooled truths must share a rate and a box, unlike {first} and {other}"
                )
        hard = all(member.hard for member in members)
        kind = "hard members" if hard else "members"
        return cls(
            members=list(members),
            box=first.box,
            function_class=shared,
            hard=hard,
            name=first.name if len(members) == 1 else f"{len(members)} {kind} of the {shared}",
            recipe=recipe,
        )

    @property
    def dim(self) -> int:
        """The number of covariates."""
        return len(self.box)

    def values(self, truth: int, X: Floats) -> Floats:
        """Evaluate one of them."""
        return arguments.vector("the truth's values", self.members[truth](X.copy()), len(X))

    def from_unit(self, unit: Floats) -> Floats:
        """Map points of the unit cube to the box."""
        low, high = self.box.T
        return np.asarray(np.minimum(low + (high - low) * unit, high))

    def to_unit(self, X: Floats) -> Floats:
        """Map points of the box to the unit cube."""
        low, high = self.box.T
        return np.asarray((X - low) / (high - low))

    def identity(self, truth: int) -> Any:
        """Return what a store should digest: the recipe, which is short, or else the function."""
        member = self.members[truth]
        recipe = getattr(member, "recipe", _NO_RECIPE)
        return member if recipe == _NO_RECIPE else recipe

    @property
    def summary(self) -> str:
        """A few words for a title."""
        cls = self.function_class
        if cls is None or isinstance(self.members[0], Formula):
            return self.name
        if len(cls.beta) == 1 and cls.r_star == cls.dim:
            return f"β = {short(cls.beta_star)}, d = {cls.dim}"
        return f"β* = {short(cls.beta_star)}, r* = {cls.r_star}, d = {cls.dim}"
