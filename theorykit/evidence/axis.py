"""Sizes that grow, like a sample's, or shrink, like a mesh width."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.rate import Rate, product


@dataclass(frozen=True)
class Axis:
    """What the sizes are called, and the limit that they approach.

    All the statistics see sizes that grow. Shrinking ones are inverted on the way in, and slopes
    change sign on the way out, so h and 1/h cannot give different verdicts.
    """

    name: str = "n"
    shrinks: bool = False

    @classmethod
    def of(cls, sizes: Floats, limit: Any, name: Any) -> "Axis":
        """Check the arguments ``limit`` and ``size_name``, and fill in those that are None."""
        if limit is None:
            limit = 0 if sizes.max() <= 1 else math.inf
        if isinstance(limit, bool) or limit not in (0, math.inf):
            raise InputError(
                f"limit must be 0 or math.inf, got {limit!r}; for another, use the distance to it"
            )
        if name is None:
            name = "h" if limit == 0 else "n"
        if not isinstance(name, str) or not name:
            raise InputError(f"size_name must be text, got {name!r}")
        return cls(name, shrinks=limit == 0)

    @property
    def sign(self) -> int:
        """The factor between a slope against these sizes and one against growing sizes."""
        return -1 if self.shrinks else 1

    @property
    def further(self) -> str:
        """The word for sizes nearer the limit."""
        return "smaller" if self.shrinks else "larger"

    @property
    def logarithm(self) -> str:
        """The logarithm that grows towards the limit."""
        return f"log 1/{self.name}" if self.shrinks else f"log {self.name}"

    def turned(self, sizes: Floats) -> Floats:
        """Turn these sizes into growing ones, or back."""
        return np.asarray(1 / sizes) if self.shrinks else sizes

    def formula(self, rate: Rate) -> str:
        """Write a rate for growing sizes in terms of these."""
        power = self.name, self.sign * rate.exponent
        logarithm = f"({self.logarithm})", rate.log_power
        return product([power, logarithm])

    def listing(self, sizes: Floats) -> str:
        """Name some growing sizes as the user knows them, such as "h = 0.5, 0.25"."""
        words = [f"{size:.10g}" for size in self.turned(sizes)]
        if len(words) > 10:
            words = [*words[:4], "…", *words[-2:]]
        return f"{self.name} = {', '.join(words) or 'none'}"
