"""A Gaussian field as part of a rate check's noise."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.rate import Rate
from theorykit.fields.domains import Field
from theorykit.fields.kernels import recipe
from theorykit.fields.simulation import Sampler, sampler
from theorykit.functions.classes import CompositionalClass
from theorykit.studies.designs import MAX_SIZE, Design

MAX_SCATTERED = 5000


@dataclass(frozen=True)
class FieldNoise:
    """A field on regular sites.

    Attributes
    ----------
    tied
        Whether the covariates are its sites, rescaled; or else independent of them.
    scattered
        Whether it must be drawn at scattered sites, being tied to a design that is no grid.
    """

    field: Field
    tied: bool
    scattered: bool
    _samplers: dict[int, Sampler] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        kernel: Any,
        *,
        domain: str,
        scale: float,
        covariates: str | None,
        site_dim: int | None,
        design: Design,
        dim: int,
    ) -> "FieldNoise":
        """Check these arguments of `check_rate`, and fill in those that are None."""
        if covariates is None:
            tied = design == Design.GRID
        else:
            tied = arguments.one_of("covariates", covariates, ("sites", "independent")) == "sites"
        if tied and site_dim not in (None, dim):
            raise InputError(f"site_dim is {site_dim}, but the sites are the {dim} covariates")
        if site_dim is None:
            site_dim = dim if tied else min(dim, 2)
        field = Field.of(kernel, domain=domain, dim=site_dim, scale=scale)
        return cls(field, tied=tied, scattered=tied and design != Design.GRID)

    @property
    def largest(self) -> int:
        """The most sites that it can be drawn at."""
        return MAX_SCATTERED if self.scattered else MAX_SIZE

    def check_size(self, n: int) -> None:
        """Raise if it cannot be drawn at so many scattered sites."""
        if self.scattered:
            arguments.whole("the largest size, for a field at random sites,", n, most=self.largest)

    def draw(self, unit: Floats, rng: np.random.Generator) -> Floats:
        """Draw the field for a design, given in the unit cube."""
        n = len(unit)
        grid = self.field.grid(n)
        if self.scattered:
            return sampler(self.field.kernel, grid.side * unit)(rng)
        if n not in self._samplers:
            self._samplers[n] = sampler(self.field.kernel, grid)
        values = self._samplers[n](rng)[:n]
        return values if self.tied else rng.permutation(values)

    def guarantee(self, cls: CompositionalClass) -> Rate:
        """Return the squared risk that the corrected Theorem 2 guarantees."""
        from theorykit.bounds.dependence import growth_of  # SymPy is slow to import
        from theorykit.bounds.rates import risk_rates

        return risk_rates(cls, *growth_of(self.field))["best"].rate

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that describe it again, but for the kernel."""
        return {
            "domain": self.field.domain,
            "scale": self.field.scale,
            "site_dim": self.field.dim,
            "covariates": "sites" if self.tied else "independent",
        }

    @property
    def identity(self) -> tuple[Any, ...]:
        """All that its draws depend on, for a store to digest."""
        return self.settings, self.field.kernel

    @property
    def recipe(self) -> str:
        """The code that builds its kernel."""
        return recipe(self.field.kernel)

    def __str__(self) -> str:
        how = "are the sites, rescaled" if self.tied else "are independent of the sites"
        return f"{self.field}; the covariates {how}"
