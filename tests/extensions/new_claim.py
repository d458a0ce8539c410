"""A new claim: Hoeffding's inequality, for a fair coin."""

import math
from collections.abc import Iterator

from scipy.stats import binom

from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality
from theorykit.evidence.check import Check


def checks(options: Options) -> Iterator[Check]:
    yield check_inequality(
        lambda n, t: binom.sf(n * (0.5 + t), n, 0.5),
        lambda n, t: math.exp(-2 * n * t**2),
        {"n": [10, 100, 1000], "t": [0.05, 0.1, 0.2]},
        title="Hoeffding's inequality",
        claim="The share of heads in n tosses exceeds ½ + t with chance at most exp(−2nt²).",
    )
