"""Translate a formula for the analysis, which also admits unknown functions and cases."""

from collections.abc import Mapping
from typing import Any

from theorykit.core.errors import InputError
from theorykit.formulas.lowering import Lowering, Scope
from theorykit.formulas.nodes import Node
from theorykit.formulas.ranges import Ranges
from theorykit.formulas.terms import Term
from theorykit.functions.analysis.cases import Cases
from theorykit.functions.analysis.recognition import recognised
from theorykit.functions.analysis.stitching import stitched
from theorykit.functions.analysis.unknown import Declared


class HolderLowering(Lowering):
    """The translation of a formula that must lie in a Hölder class.

    ``declarations`` and ``seed`` are the ``unknown`` and ``rng`` of `analyze`.

    Attributes
    ----------
    called
        The declared functions that the formula has called, by name.
    """

    remedy_for_fault = "no Hölder class holds it, so narrow the domain"
    remedy_for_name = "declare its smoothness as unknown"

    def __init__(self, ranges: Ranges, declarations: Mapping[str, Any], seed: int) -> None:
        super().__init__(ranges)
        self.declarations = declarations
        self.seed = seed
        self.called: dict[str, Declared] = {}

    def call(self, written: str, args: list[Node], term: Term) -> Node:
        """Translate a call, of a declared function or a known one."""
        if written not in self.declarations or not args:
            return super().call(written, args, term)
        function = Declared.read(written, self.declarations[written], len(args), self.seed)
        if self.called.setdefault(written, function).arity != len(args):
            raise InputError(f"{term}: {written} is called with different numbers of arguments")
        return self.algebra.apply(self.called[written], *args)

    def cases(self, term: Term, scope: Scope) -> Node:
        """Rewrite a continuous Piecewise without its conditions, and refuse any other."""
        cases = Cases(term, scope, self)
        return stitched(cases) or recognised(cases)
