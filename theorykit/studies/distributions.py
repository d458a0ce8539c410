"""One interface to SciPy's distributions of one variable."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from scipy import stats

from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError

_FAMILIES = stats.rv_continuous, stats.rv_discrete
_FAR = np.array([1e-9, 1e-12])  # the tail probabilities between which a tail's index is measured


@dataclass(frozen=True)
class Distribution:
    """A frozen distribution, like ``stats.t(5)``; or a random variable, like ``stats.Normal()``.

    Attributes
    ----------
    given
        SciPy's object.
    role
        The argument that it was given as.
    """

    given: Any
    role: str

    @classmethod
    def of(cls, role: str, value: Any) -> "Distribution | None":
        """Return the distribution that an argument is, or None if it is something else."""
        if isinstance(value, _FAMILIES):
            if value.shapes:
                raise InputError(
                    f"{role} needs its distribution's parameters: write "
                    f"scipy.stats.{value.name}({value.shapes}), with numbers"
                )
            value = value()
        distribution = cls(value, role)
        if not (distribution._frozen or hasattr(value, "iccdf")):
            return None
        ends = np.array(value.support(), float)
        if ends.shape != (2,):
            raise InputError(f"{role} must be one distribution, but its parameters are arrays")
        if np.isnan(ends).any():
            raise InputError(f"{role} is {distribution}, whose parameters are out of range")
        return distribution

    @property
    def _frozen(self) -> bool:
        return isinstance(getattr(self.given, "dist", None), _FAMILIES)

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Return independent values."""
        if self._frozen:
            return np.asarray(self.given.rvs(size=shape, random_state=rng), float)
        return np.asarray(self.given.sample(shape, rng=rng), float)

    @property
    def support(self) -> Interval:
        """The least and the greatest value."""
        low, high = self.given.support()
        return float(low), float(high)

    @property
    def mean(self) -> float:
        """The mean, which is NaN or infinite if there is none."""
        return float(self.given.mean())

    @property
    def sd(self) -> float:
        """The standard deviation, which may be infinite."""
        variance = float(self.given.var() if self._frozen else self.given.variance())
        return math.sqrt(variance) if variance >= 0 else math.inf

    def tails(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Return the values that have these probabilities below them, and above them."""
        if self._frozen:
            return self.given.ppf(probabilities), self.given.isf(probabilities)
        return self.given.icdf(probabilities), self.given.iccdf(probabilities)

    @property
    def tail_index(self) -> float:
        """The order below which its moments are finite, as far quantiles show it; 0 if unknown."""
        with np.errstate(all="ignore"):
            far, farther = np.abs(self.tails(_FAR)).max(axis=0)
            index = float(np.log(_FAR[0] / _FAR[1]) / np.abs(np.log(farther / far)))
        return 0.0 if math.isnan(index) else index

    @property
    def continuous(self) -> bool:
        """Whether it has a density."""
        if self._frozen:
            return isinstance(self.given.dist, stats.rv_continuous)
        return not (hasattr(self.given, "pmf") and self.given.pmf(self.given.median()) > 0)

    def density(self, x: Floats) -> Floats:
        """Evaluate the density, if it is `continuous`."""
        with np.errstate(all="ignore"):
            return np.asarray(self.given.pdf(x))

    @property
    def _call(self) -> str | None:
        """The call that builds it, if it is one of SciPy's named families."""
        if not self._frozen:
            return None
        family = self.given.dist
        namesake = getattr(stats, family.name, None)
        if not isinstance(namesake, type(family)):
            return None
        values = [repr(np.asarray(value).tolist()) for value in self.given.args]
        values += [f"{k}={np.asarray(value).tolist()!r}" for k, value in self.given.kwds.items()]
        return f"{family.name}({', '.join(values)})"

    @property
    def recipe(self) -> str:
        """The code that builds it, or a name for one that only the user can build."""
        return f"scipy.stats.{self._call}" if self._call else self.role

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return (self._call, scipy.__version__) if self._call else self.given

    def __str__(self) -> str:
        return self._call or ("the given distribution" if self._frozen else str(self.given))
