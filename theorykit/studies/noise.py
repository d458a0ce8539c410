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
from theorykit.studies.plan import MAX_SIZE

MAX_SCATTERED = 5000


@dataclass(frozen=True)
class FieldNoise:
    """A field, and whether the covariates are its sites or are independent of them."""

    field: Field
    tied: bool
    on_grid: bool
    _samplers: dict[int, Sampler] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls, kernel: Any, domain: str, scale: float, covariates: str | None, site_dim: int | None,
        design: str, dim: int, largest: int,
    ) -> "FieldNoise":  # fmt: skip
        """Check these arguments of `check_rate`, and fill in those that are None."""
        on_grid = design == "grid"
        covariates = ("sites" if on_grid else "independent") if covariates is None else covariates
        tied = arguments.one_of("covariates", covariates, ("sites", "independent")) == "sites"
        if tied and site_dim not in (None, dim):
            raise InputError(f"site_dim is {site_dim}, but the sites are the {dim} covariates")
        if tied and not on_grid:
            arguments.whole(
                "the largest size, for a field at random sites,", largest, most=MAX_SCATTERED
            )
        site_dim = (dim if tied else min(dim, 2)) if site_dim is None else site_dim
        return cls(Field.of(kernel, domain, site_dim, scale), tied, on_grid)

    @property
    def largest(self) -> int:
        """The most sites that it can be drawn at."""
        return MAX_SCATTERED if self.tied and not self.on_grid else MAX_SIZE

    def draw(self, unit: Floats, rng: np.random.Generator) -> Floats:
        """Draw the field for a design, given in the unit cube."""
        n, grid = len(unit), self.field.grid(len(unit))
        if self.tied and not self.on_grid:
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
            "domain": self.field.domain, "scale": self.field.scale, "site_dim": self.field.dim,
            "covariates": "sites" if self.tied else "independent",
        }  # fmt: skip

    @property
    def recipe(self) -> str:
        """The code that builds its kernel."""
        return recipe(self.field.kernel)

    def __str__(self) -> str:
        how = "are the sites, rescaled" if self.tied else "are independent of the sites"
        return f"{self.field}; the covariates {how}"
