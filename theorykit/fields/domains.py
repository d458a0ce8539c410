"""How the sites grow with n: filling a fixed domain, or expanding at a fixed spacing."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from theorykit.core import arguments
from theorykit.evidence.rate import Rate, exact
from theorykit.fields.kernels import Kernel, as_kernel, decay_of, is_built_in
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

    Attributes
    ----------
    domain
        ``"fixed"`` or ``"expanding"``.
    dim
        The dimension of the sites.
    scale
        The side of a fixed domain, or the spacing of an expanding one.
    """

    kernel: Kernel
    domain: str
    dim: int
    scale: float

    @classmethod
    def of(cls, kernel: Any, domain: str, dim: int, scale: float) -> "Field":
        """Build a field from a user's arguments, checking each."""
        field = cls(
            kernel=as_kernel(kernel),
            domain=arguments.one_of("domain", domain, ("expanding", "fixed")),
            dim=arguments.whole("the dimension of the sites", dim, most=8),
            scale=arguments.positive("scale", scale),
        )
        field.kernel.check_dim(field.dim)
        arguments.positive("the kernel at distance 0", float(field.kernel(0)))
        return field

    @property
    def expands(self) -> bool:
        """Whether the domain grows with n."""
        return self.domain == "expanding"

    def grid(self, n: int) -> Grid:
        """Return the smallest square grid with at least n sites."""
        count = max(math.ceil(n ** (1 / self.dim) - 1e-9), 2)
        side = self.scale * (count - 1) if self.expands else self.scale
        return Grid([count] * self.dim, side)

    def spectra(self, largest: int) -> list[Spectrum]:
        """Return the spectra of up to seven grids, each half the size of the next."""
        top = round(largest ** (1 / self.dim))
        counts = sorted({max(round(top / 2 ** (k / self.dim)), 2) for k in range(7)})
        return [spectrum(self.kernel, self.grid(count**self.dim)) for count in counts]

    @property
    def growth(self) -> Growth | None:
        """The growth that the kernel's decay implies, if that is known."""
        if not self.expands:
            # However short the range, the sites come to crowd within it; but white noise has none.
            correlated = is_built_in(self.kernel) or self.kernel(1e-12 * self.scale) != 0
            return Growth(trace_sq=Rate(2), lambda_max=Rate(1)) if correlated else None
        decay = decay_of(self.kernel, unit=self.scale)
        if decay is None:
            return None
        if decay > self.dim:
            return Growth(trace_sq=Rate(1), lambda_max=Rate(0))
        theta = exact("theta", decay) / self.dim  # rows of Γ sum like Σ j^(−θ)
        return Growth(
            trace_sq=Rate(max(2 - 2 * theta, Fraction(1)), log_power=int(2 * theta == 1)),
            lambda_max=Rate(1 - theta, log_power=int(theta == 1)),
            memory=theta if 0 < theta < 1 else None,
        )

    def __str__(self) -> str:
        how = "an expanding grid of spacing" if self.expands else "a fixed domain of side"
        dimensions = "1 dimension" if self.dim == 1 else f"{self.dim} dimensions"
        return f"{self.kernel!r} on {how} {self.scale:g} in {dimensions}"
