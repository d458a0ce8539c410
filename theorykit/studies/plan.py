"""Settle a rate check's design, sizes and replicates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.studies.learners import Learner, is_factory, learner_for
from theorykit.studies.truths import Truths

MAX_SIZE = 2**22
MAX_RUNGS = 200
MAX_REPLICATES = 10_000
_OUTSIDE_RANGE, _OUTSIDE_REPLICATES = (2**7, 2**13), 20


@dataclass(frozen=True)
class Plan:
    """What will be fitted, to what, how often."""

    learners: dict[int, Learner]  # by size, smallest first
    replicates: int
    design: str
    recipe: str
    tuned: str | None  # how the tuning may know the rate, if it may
    notes: list[str]
    estimator: Any
    dim: int

    @property
    def first(self) -> Learner:
        """The learner of the smallest size."""
        return next(iter(self.learners.values()))

    def learner(self, n: int) -> Learner:
        """Return the learner for a further size."""
        return learner_for(self.estimator, n)

    def after(self, n: int) -> int:
        """Return a size about twice ``n`` that suits the design."""
        if self.design != "grid":
            return 2 * n
        steps = round(n ** (1 / self.dim)) - 1
        return int((math.ceil(steps * 2 ** (1 / self.dim)) + 1) ** self.dim)

    @classmethod
    def make(
        cls,
        estimator: Any,
        truths: Truths,
        sizes: Sequence[int] | None,
        replicates: int | None,
        design: str | None,
    ) -> "Plan":
        """Check these arguments of `check_rate`, and fill in those that are None."""
        dim = len(truths.box)
        if sizes is not None:
            sizes = arguments.listed("sizes", sizes)
            arguments.whole("the number of sizes", len(sizes), most=MAX_RUNGS)
            sizes = sorted({arguments.whole("each size", n, least=2, most=MAX_SIZE) for n in sizes})
        probe = learner_for(estimator, sizes[0] if sizes else _OUTSIDE_RANGE[0])
        ours = probe.ours
        if design is None:
            design = "grid" if dim <= 2 else "random"
        arguments.one_of("design", design, ("grid", "random"))
        if sizes is None:
            sizes = _default_sizes(
                *(ours.default_range(dim, design) if ours else _OUTSIDE_RANGE), design, dim
            )
        used = sizes
        if design == "grid":
            used = sorted({max(round(n ** (1 / dim)), 2) ** dim for n in sizes})
            arguments.whole(f"the size of a grid in {dim} dimensions", used[-1], most=2 * MAX_SIZE)
        if replicates is None:  # pooled truths share out the replicates
            usual = ours.default_replicates(dim) if ours else _OUTSIDE_REPLICATES
            replicates = max(math.ceil(usual / len(truths.members)), 2)
        tuned = ours.theory_tuning() if ours else None
        return cls(
            {n: learner_for(estimator, n) for n in used},
            arguments.whole("replicates", replicates, most=MAX_REPLICATES),
            design,
            Learner(estimator).recipe,
            tuned or ("a factory sets the tuning from n" if is_factory(estimator) else None),
            [f"Sizes {sizes} were rounded to whole grids."] * (used != sizes),
            estimator,
            dim,
        )


def _default_sizes(low: int, high: int, design: str, dim: int) -> list[int]:
    """Return sizes from about ``low`` to ``high``, each about twice the last, or closer if few.

    Grids have 2ᵏ + 1 or 3·2ᵏ + 1 points a side, which suit layered methods.
    """
    if design == "random" or dim == 1:
        doublings = round(math.log2(high / low))
        steps = doublings * (1 if doublings > 4 else 2)
        return [
            round(low * 2 ** (k * doublings / steps)) + (design == "grid") for k in range(steps + 1)
        ]
    sides = sorted(base * 2**k + 1 for base in (2, 3) for k in range(12))
    sizes = [side**dim for side in sides if 0.75 * low <= side**dim <= 1.25 * high]
    if len(sizes) < 4:
        raise InputError(f"grids in {dim} dimensions grow too fast; give sizes or design='random'")
    return sizes
