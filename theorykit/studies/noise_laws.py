"""How responses scatter about the truth. Each law has ``respond``, and says what it is."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.studies.distributions import Distribution
from theorykit.studies.given_function import GivenFunction

_TRIAL_VALUES = 200_000  # responses that test a function's centring
_TRIAL_DRAWS = 100, 2000  # the fewest and the most data sets that they come in
_GROUPS = 6  # of the points, by the truth and by each of the first covariates
_GROUPED_COVARIATES = 10
_PLAIN = 7.0  # standard errors, at which a mean is plainly not zero
_NEGLIGIBLE = 0.01  # a mean, as a share of the noise's size


@dataclass(frozen=True)
class GaussianNoise:
    """Independent Gaussian noise."""

    sd: float

    def respond(self, truth: Floats, X: Floats, rng: np.random.Generator) -> Floats:
        """Return responses whose mean is the truth."""
        return truth + self.sd * rng.standard_normal(len(truth))

    @property
    def identity(self) -> float:
        """What a store should digest."""
        return self.sd

    def __str__(self) -> str:
        return f"Gaussian noise of sd {self.sd:g}"


@dataclass(frozen=True)
class AddedNoise:
    """Independent noise from a distribution whose mean is zero."""

    given: Distribution

    def __post_init__(self) -> None:
        mean = self.given.mean
        if not math.isfinite(mean):
            raise InputError(
                f"noise is {self.given}, which has no mean, so the truth would not be the mean "
                "response; use lighter tails, as of scipy.stats.t(3)"
            )
        if abs(mean) > 1e-8 * np.abs(self.given.tails(np.array([0.01]))).max():
            raise InputError(
                f"noise is {self.given}, whose mean is {mean:.6g} and not 0, so no estimate would "
                f"near the truth; subtract {mean!r} from its loc"
            )

    def respond(self, truth: Floats, X: Floats, rng: np.random.Generator) -> Floats:
        """Return responses whose mean is the truth."""
        return truth + self.given.draw(truth.shape, rng)

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return self.given.identity

    def __str__(self) -> str:
        sd = self.given.sd
        size = f"sd {sd:.3g}" if sd < math.inf else "infinite variance"
        return f"noise from {self.given}, of {size},"


@dataclass(frozen=True)
class GivenResponses:
    """A function (truth, X, rng) -> y."""

    given: GivenFunction

    def respond(self, truth: Floats, X: Floats, rng: np.random.Generator) -> Floats:
        """Return the function's responses."""
        y = self.given.draw(truth.copy(), X.copy(), rng=rng)
        return arguments.vector("the responses from noise", y, len(truth)).copy()

    def check_centred(self, truth: Floats, X: Floats, rng: np.random.Generator) -> None:
        """Raise if the mean response is plainly not the truth, overall or in some region.

        Standard errors come from whole data sets, so the noise within one may be dependent.
        """
        count = int(np.clip(_TRIAL_VALUES // len(truth), *_TRIAL_DRAWS))
        regions = _regions(truth, X)
        means = np.empty((count, len(regions)))
        size = 0.0
        for draw in range(count):
            errors = self.respond(truth, X, rng) - truth
            means[draw] = [errors[points].mean() for points in regions.values()]
            size += float(np.abs(errors).mean()) / count

        offsets = means.mean(axis=0)
        allowances = np.maximum(
            _PLAIN * means.std(axis=0, ddof=1) / math.sqrt(count),
            _NEGLIGIBLE * size + 1e-6 * np.abs(truth).max(),  # the latter for single precision
        )
        for where, offset, allowance in zip(regions, offsets, allowances, strict=True):
            if abs(offset) > allowance:
                raise InputError(
                    f"noise must return responses y whose mean is the truth, but y − truth "
                    f"averages {offset:.3g} {where}. Return the truth plus the noise, drawn from "
                    "rng; and for a link, as with 0/1 responses, make the truth the mean response"
                )

    @property
    def identity(self) -> Any:
        """What a store should digest."""
        return self.given.function

    def __str__(self) -> str:
        return f"responses from {self.given}"


def _regions(truth: Floats, X: Floats) -> dict[str, Any]:
    """Group the points by the truth's value and by each covariate, and name each group."""
    regions: dict[str, Any] = {"over all the points": slice(None)}
    columns = {f"x{j + 1}": column for j, column in enumerate(X.T[:_GROUPED_COVARIATES])}
    for name, values in ({"the truth": truth} | columns).items():
        for points in np.array_split(np.argsort(values), min(_GROUPS, len(values))):
            low, high = values[points[[0, -1]]]
            regions[f"where {name} is from {low:.4g} to {high:.4g}"] = points
    return regions


Noise: TypeAlias = GaussianNoise | AddedNoise | GivenResponses


def read_noise(noise: Any) -> Noise:
    """Check the argument ``noise``."""
    distribution = Distribution.of("noise", noise)
    if distribution:
        return AddedNoise(distribution)
    if callable(noise):
        return GivenResponses(GivenFunction.of("noise", noise, takes=["truth", "X", "rng"]))
    try:
        return GaussianNoise(arguments.positive("noise", noise, or_zero=True, most=1e100))
    except InputTypeError:
        raise InputTypeError(
            "noise must be a number (its sd), a scipy.stats distribution of one variable, or a "
            f"function (truth, X, rng) -> y; got {noise!r:.60}"
        ) from None
