"""Functions of which a formula knows only the smoothness."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.formulas.nodes import Unknown
from theorykit.functions.classes import CompositionalFunction, Holder
from theorykit.functions.structure import Smoothness, smoothness


@dataclass(frozen=True)
class Declared(Unknown):
    """An unknown function of known smoothness. When called, a hard member stands in for it."""

    beta: Smoothness
    arity: int
    seed: int

    @classmethod
    def read(cls, name: str, declaration: Any, arity: int, seed: int) -> "Declared":
        """Read a smoothness, or a mapping with ``beta`` and ``range``."""
        parts = declaration if isinstance(declaration, Mapping) else {"beta": declaration}
        for key in parts:
            arguments.one_of(f"key in the declaration of {name}:", key, ("beta", "range"))
        ends = (-math.inf, math.inf)
        if "range" in parts:
            ends = arguments.interval(f"the range of {name}", parts["range"])
        beta = smoothness(f"the smoothness of {name}", parts.get("beta"))
        return cls(name, range=ends, beta=beta, arity=arity, seed=seed)

    @cached_property
    def _stand_in(self) -> CompositionalFunction:
        rng = np.random.default_rng([self.seed, *self.name.encode()])
        return Holder(self.beta, self.arity).sample(rng)

    def __call__(self, *args: Floats) -> Floats:
        """Evaluate the stand-in, squeezed smoothly into the range if there is one."""
        values = self._stand_in(np.column_stack(np.broadcast_arrays(*args)))
        low, high = self.range
        return values if high == math.inf else low + (high - low) * (1 + np.tanh(values / 2)) / 2
