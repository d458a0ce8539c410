"""A regression problem: the truths, the design, the noise, the loss, and where it is measured.

Every draw is keyed by size, truth and replicate, never by its turn. So the data do not depend on
which other replicates run, or where.
"""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.replicates import Key
from theorykit.studies.design_laws import DesignLaw, read_design_law
from theorykit.studies.designs import MAX_SIZE, Design
from theorykit.studies.losses import GivenLoss, Loss, NamedLoss, read_loss
from theorykit.studies.noise import FieldNoise
from theorykit.studies.noise_laws import GivenResponses, Noise, read_noise
from theorykit.studies.truths import POOLED, Truths

NEW_POINTS = 4096
_PROBES = 512  # points at which a truth is compared with the stored one


class RiskAt(StrEnum):
    """The points at which the loss is measured."""

    DESIGN = "design"
    NEW = "new"


class Stream(IntEnum):
    """The independent uses of randomness. Their numbers are part of each seed."""

    NOISE = 0
    DESIGN = 1
    NEW_POINTS = 2
    ESTIMATOR = 3
    FIELD = 4
    TRIAL = 5


class Data(NamedTuple):
    """Replicates on one design: each one's responses at X, and its truth where it is scored."""

    X: Floats
    X_new: Floats | None
    responses: list[Floats]
    targets: list[Floats]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """y = f(x) + noise + field, for each of some truths f.

    Attributes
    ----------
    truths, design
        The functions, and where they are observed.
    design_law
        The law of a random design, unless that is uniform.
    noise, field
        The law of the responses about the truth; and a Gaussian field, if one is added.
    loss, risk_at, posterior
        The loss, where it is measured, and whether it is that of a draw from the posterior.
    seed
        Of all the data.
    """

    truths: Truths
    design: Design
    design_law: DesignLaw | None
    noise: Noise
    field: FieldNoise | None
    loss: Loss
    risk_at: RiskAt
    posterior: bool
    seed: int
    _shared_values: dict[tuple[RiskAt, int, int], Floats] = dataclasses.field(default_factory=dict)
    _new_points: dict[int, Floats] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        f: Any,
        *,
        dim: int | None,
        design: Any,
        noise: Any,
        loss: Any,
        field: Any,
        domain: str,
        scale: float,
        covariates: str | None,
        site_dim: int | None,
        risk: str,
        posterior: bool,
        rng: arguments.Seed,
    ) -> "Problem":
        """Check these arguments of `check_rate`, and fill in those that are None."""
        seed = arguments.seed(rng)
        truths = Truths.of(f, dim, seed)
        design_law = read_design_law(design, truths.box)
        layout = Design.RANDOM if design_law else Design.of(design, dim=truths.dim)
        measure = read_loss(loss)
        if arguments.flag("posterior", posterior) and measure != NamedLoss.SQUARED:
            raise InputError(
                "posterior=True adds the posterior variance to a squared error, so it needs "
                "loss='squared'"
            )
        arguments.one_of("domain", domain, ("expanding", "fixed"))
        if field is not None:
            field = FieldNoise.of(
                field,
                domain=domain,
                scale=scale,
                covariates=covariates,
                site_dim=site_dim,
                design=layout,
                dim=truths.dim,
            )
        return cls(
            truths=truths,
            design=layout,
            design_law=design_law,
            noise=read_noise(noise),
            field=field,
            loss=measure,
            risk_at=arguments.member("risk", risk, RiskAt),
            posterior=bool(posterior),
            seed=seed,
        )

    def try_functions(self, n: int) -> None:
        """Raise if a function for the noise or the loss is plainly wrong on a design of size n."""
        if not (isinstance(self.noise, GivenResponses) or isinstance(self.loss, GivenLoss)):
            return
        X = self._design_points((n, 0, 0))
        for truth, values in enumerate(self.signal(n)[:POOLED]):
            if isinstance(self.noise, GivenResponses):
                self.noise.check_centred(values, X, self.generator(Stream.TRIAL, truth))
            if isinstance(self.loss, GivenLoss):
                self.loss.try_on(values)

    def draw(self, keys: list[Key]) -> Data:
        """Draw the data for these (n, truth, replicate), which must share a design."""
        n = keys[0][0]
        X = self._design_points(keys[0])
        X_new = self._points_to_score(n) if self.risk_at == RiskAt.NEW else None
        data = Data(X, X_new, responses=[], targets=[])
        for key in keys:
            truth = key[1]
            if self.design == Design.GRID:
                signal = self._shared(truth, X, RiskAt.DESIGN, n)
            else:
                signal = self.truths.values(truth, X)
            y = self.noise.respond(signal, X, self.generator(Stream.NOISE, *key))
            if self.field:
                y += self.field.draw(self.truths.to_unit(X), self.generator(Stream.FIELD, *key))
            data.responses.append(y)
            target = signal if X_new is None else self._shared(truth, X_new, RiskAt.NEW, n)
            data.targets.append(target)
        return data

    def generator(self, stream: Stream, *key: int) -> np.random.Generator:
        """Return the generator for one purpose."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, *key)))

    @property
    def largest(self) -> int:
        """The largest size at which it can be drawn."""
        return self.field.largest if self.field else MAX_SIZE

    @property
    def shares_points(self) -> bool:
        """Whether all the replicates of a size measure their error at the same points."""
        return self.design == Design.GRID or self.risk_at == RiskAt.NEW

    def signal(self, n: int) -> Floats:
        """Return the truths on the first design of this size, one a row."""
        X = self._design_points((n, 0, 0))
        return np.array([self.truths.values(j, X) for j in range(len(self.truths.members))])

    def identity(self, truth: int) -> tuple[Any, ...]:
        """Return all that one truth's data depend on, for a store to digest."""
        probes = self._uniform(_PROBES, self.generator(Stream.DESIGN))
        function = truth, self.truths.values(truth, probes), self.truths.identity(truth)
        field = self.field.identity if self.field else None
        design = self.design_law.identity if self.design_law else self.design.value
        data = self.truths.box, design, self.noise.identity, field, self.seed
        return function, data, self.risk_at.value, self.posterior, self.loss.identity

    def _design_points(self, key: Key) -> Floats:
        rng = self.generator(Stream.DESIGN, *key)
        if self.design_law:
            return self.design_law.points(key[0], rng)
        return self.truths.from_unit(self.design.points(key[0], dim=self.truths.dim, rng=rng))

    def _points_to_score(self, n: int) -> Floats:
        """Return the new points of size n, which follow the design's law."""
        rng = self.generator(Stream.NEW_POINTS, n)
        if self.design_law is None:
            return self._uniform(NEW_POINTS, rng)
        if n not in self._new_points:
            points = self.design_law.new_points(NEW_POINTS, n=n, rng=rng)
            if points is None:
                raise InputError(
                    "design gives the same points every time, so there are no new points to draw "
                    "from it; draw them from rng, or use risk='design'"
                )
            self._new_points[n] = points
        return self._new_points[n]

    def _uniform(self, count: int, rng: np.random.Generator) -> Floats:
        return self.truths.from_unit(rng.random((count, self.truths.dim)))

    def _shared(self, truth: int, X: Floats, where: RiskAt, n: int) -> Floats:
        """Evaluate a truth just once, at points that all the replicates of size n share."""
        if (where, n, truth) not in self._shared_values:
            self._shared_values[where, n, truth] = self.truths.values(truth, X)
        return self._shared_values[where, n, truth]
