"""How the sites grow with n: filling a fixed domain, or expanding at a fixed spacing."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from theorykit.core import arguments
from theorykit.evidence.rate import Rate, exact
from theorykit.fields.kernels import Kernel, as_kernel
from theorykit.fields.sites import Grid
from theorykit.fields.spectrum import Spectrum, spectrum


class Growth(NamedTuple):
    """How tr Γ² and λ_max grow with n. With ``memory`` θ < 1, λⱼ ≍ (n/j)^(1−θ) for every j."""

    trace_sq: Rate
    lambda_max: Rate
    memory: Fraction | None = None


@dataclass(frozen=True)
class Field:
    """A kernel on a sequence of regular grids.

    ``scale`` is the side of a fixed domain, or the spacing of an expanding one.
    """

    kernel: Kernel
    domain: str
    dim: int
    scale: float

    @classmethod
    def of(cls, kernel: Any, domain: str, dim: int, scale: float) -> "Field":
        """Check the arguments."""
        field = cls(
            as_kernel(kernel),
            arguments.one_of("domain", domain, ("expanding", "fixed")),
            arguments.whole("the dimension of the sites", dim, most=8),
            arguments.positive("scale", scale),
        )
        field.kernel.check_dim(field.dim)
        arguments.positive("the kernel at distance 0", float(field.kernel(0)))
        return field

    def grid(self, n: int) -> Grid:
        """Return the smallest square grid with at least n sites."""
        count = max(math.ceil(n ** (1 / self.dim) - 1e-9), 2)
        return Grid(
            [count] * self.dim, self.scale * (count - 1 if self.domain == "expanding" else 1)
        )

    def ladder(self, largest: int) -> list[Spectrum]:
        """Return the spectra of up to seven grids, each half the size of the next."""
        top = round(largest ** (1 / self.dim))
        counts = sorted({max(round(top / 2 ** (k / self.dim)), 2) for k in range(7)})
        return [spectrum(self.kernel, self.grid(count**self.dim)) for count in counts]

    @property
    def growth(self) -> Growth | None:
        """The growth that the kernel's decay implies, if that is known."""
        if self.domain == "fixed":
            # However short the range, the sites come to crowd within it.
            correlated = self.kernel.decay is not None or self.kernel(1e-12 * self.scale) != 0
            return Growth(Rate(2), Rate(1)) if correlated else None
        if (decay := self.kernel.decay) is None or decay > self.dim:
            return None if decay is None else Growth(Rate(1), Rate(0))
        theta = exact("theta", decay) / self.dim  # rows of Γ sum like Σ j^(−θ)
        squares = Rate(max(2 - 2 * theta, Fraction(1)), log_power=int(2 * theta == 1))
        return Growth(
            squares, Rate(1 - theta, log_power=int(theta == 1)), theta if theta < 1 else None
        )

    def __str__(self) -> str:
        how = (
            "an expanding grid of spacing"
            if self.domain == "expanding"
            else "a fixed domain of side"
        )
        return (
            f"{self.kernel!r} on {how} {self.scale:g} in {self.dim} dimension{'s' * (self.dim > 1)}"
        )
