"""The rate that a composition's layers allow (Li et al. 2023, Assumption 1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Interval
from theorykit.evidence.rate import Rate, exact, same

#: An exact fraction, or ``math.inf``.
Smoothness: TypeAlias = Fraction | float


def smoothness(name: str, value: Any) -> Smoothness:
    """Return a Hölder exponent exactly."""
    if value == math.inf:
        return math.inf
    arguments.positive(name, value)
    return exact(name, value)


def passed_on(betas: Sequence[Smoothness]) -> Fraction:
    """Return ∏ min(β, 1): the share of its smoothness that a layer keeps under these."""
    return math.prod((Fraction(beta) for beta in betas if beta < 1), start=Fraction(1))


def minimax_rate(beta: Smoothness, dim: int) -> Rate:
    """Return n^(−2β/(2β + dim)), the best possible squared risk."""
    return Rate(-1 if beta == math.inf else -2 * beta / (2 * beta + dim))


@dataclass(frozen=True, repr=False, eq=False)
class Structure:
    """The numbers that describe a compositional class, and all that follows from them alone.

    `CompositionalClass` explains and checks these numbers, and adds the class's members.
    """

    beta: tuple[Smoothness, ...]
    active: tuple[int, ...]
    widths: tuple[int, ...]
    domains: tuple[Interval, ...]
    constants: tuple[float, ...] | None

    @property
    def dim(self) -> int:
        """The number of covariates."""
        return self.widths[0]

    @property
    def effective_beta(self) -> tuple[Smoothness, ...]:
        """βᵢ* = βᵢ·∏ min(βₗ, 1) over the later layers l."""
        return tuple(beta * passed_on(self.beta[i + 1 :]) for i, beta in enumerate(self.beta))

    @property
    def i_star(self) -> int:
        """The first layer that minimises βᵢ*/tᵢ, counting from 0."""
        return self._binding[0]

    @property
    def _binding(self) -> list[int]:
        ratios = [beta / t for beta, t in zip(self.effective_beta, self.active, strict=True)]
        least = min(ratios)
        return [i for i, ratio in enumerate(ratios) if same(ratio, least)]

    @property
    def beta_star(self) -> Smoothness:
        """The intrinsic smoothness."""
        return self.effective_beta[self.i_star]

    @property
    def r_star(self) -> int:
        """The intrinsic dimension."""
        return self.active[self.i_star]

    @property
    def rate(self) -> Rate:
        """The squared risk n^(−2β*/(2β* + r*)) under independent noise; see `is_minimax`."""
        return minimax_rate(self.beta_star, self.r_star)

    @property
    def is_minimax(self) -> bool:
        """Whether no estimator beats `rate`. If not, it is only an upper rate.

        The lower bound hides bumps in the inputs of a binding layer, so the layers before it must
        be wide enough to pass that many coordinates on.

        Examples
        --------
        Every member of this class is a function of one variable, with two derivatives:

        >>> import theorykit as tk
        >>> cls = tk.CompositionalClass(beta=[2, 2], active=[1, 3], dim=1)
        >>> cls.rate, cls.is_minimax
        (Rate(-4/7), False)
        """
        return any(self.active[i] <= min(self.widths[: i + 1]) for i in self._binding)

    @property
    def caveat(self) -> str | None:
        """Why `rate` is only an upper rate, in words; None if it is minimax."""
        if self.is_minimax:
            return None
        narrowest = min(range(self.i_star), key=self.widths.__getitem__)
        return (
            f"This is only an upper rate, and a faster one may be attainable: layer {self.i_star} "
            f"uses {self.r_star} inputs, but layer {narrowest} has only {self.widths[narrowest]}."
        )

    @property
    def table(self) -> pd.DataFrame:
        """One row a layer: the exponent that it alone would allow, and whether it binds."""
        rates = list(map(minimax_rate, self.effective_beta, self.active))
        binding = self._binding
        columns: dict[str, Any] = {
            "inputs": self.widths[:-1],
            "outputs": self.widths[1:],
            "active": self.active,
            "beta": self.beta,
            "effective_beta": self.effective_beta,
            "exponent": [rate.exponent for rate in rates],
            "binds": [i in binding for i in range(len(rates))],
        }
        if self.constants:
            columns["constant"] = self.constants
        return pd.DataFrame(columns).rename_axis("layer")
