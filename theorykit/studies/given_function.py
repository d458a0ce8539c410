"""A user's function that stands for a design, a noise or a loss."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theorykit.core.errors import InputTypeError
from theorykit.running.isolation import Code


@dataclass(frozen=True)
class GivenFunction:
    """A ``function``, and the argument that it was given as: its ``role``."""

    function: Callable[..., Any]
    role: str

    @classmethod
    def of(cls, role: str, function: Callable[..., Any], *, takes: list[str]) -> "GivenFunction":
        """Check that a function accepts these arguments."""
        try:
            inspect.signature(function).bind(*takes)
        except TypeError:
            raise InputTypeError(
                f"a function for {role} must take ({', '.join(takes)}); got {function!r:.60}"
            ) from None
        except ValueError:  # a compiled function need not have a signature
            pass
        return cls(function, role)

    @cached_property
    def _code(self) -> Code:
        return Code.of(self.function, vouched=False)

    def draw(self, *values: Any, rng: np.random.Generator) -> Any:
        """Call it with ``rng`` last. Any other generator that it uses is seeded from that."""
        with self._code.seeded(int(rng.integers(2**31))):
            return self.function(*values, rng)

    @property
    def recipe(self) -> str:
        """Its name, or its role if it has none."""
        name = str(getattr(self.function, "__name__", ""))
        return name if name.isidentifier() else self.role

    def __str__(self) -> str:
        return "the given function" if self.recipe == self.role else f"the function {self.recipe}"
