"""Li's condition on tr Γ², and the rates that dependent noise really allows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorykit.bounds.dependence import check_dependence
from theorykit.bounds.rates import risk_rates
from theorykit.claims.sources import sourced
from theorykit.evidence.check import Check
from theorykit.evidence.slope import check_slope
from theorykit.fields.domains import Field
from theorykit.fields.kernels import Cauchy
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.fields.toeplitz import lag_values
from theorykit.functions.classes import Holder
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.rate import check_rate
from theorykit.studies.smoother import best_piecewise_linear
from theorykit.studies.truths import Truths

_NOISE = 0.5
_SIZES = [2**k for k in range(10, 17)]
_FIELDS = {
    "Expanding domain": Field.of(Matern(0.5, 0.5), "expanding", 1, 0.1),  # Li's Design 1
    "Fixed domain": Field.of(Matern(0.5, 0.5), "fixed", 1, 1),
    "Long memory": Field.of(Cauchy(0.6), "expanding", 1, 1),
}


def condition(seed: int) -> Iterator[Check]:
    """Check the condition on the sites of Li's two designs, and under long memory."""
    source = (
        "Section 3.2 offers it as one way to get consistency. The paper does not say that this "
        "field meets it, so a failure is no error of the paper's."
    )
    for dim, spacing in ((1, 0.1), (2, 1.0)):
        for domain, scale in (("fixed", 1.0), ("expanding", spacing)):
            title = f"The condition on tr Γ²: Li's Design {dim}, {domain} domain"
            kernel = Matern(0.5, 0.5)
            check = check_dependence(Holder(2), kernel, domain, dim, scale=scale, title=title)
            yield sourced(check, source)
    title = "The condition on tr Γ²: long memory"
    yield sourced(check_dependence(Holder(2), Cauchy(0.6), dim=1, title=title), source)


def rates(seed: int) -> Iterator[Check]:
    """Measure each setting's rate for β = 2, with the covariate equal to the site."""
    for name, field in _FIELDS.items():
        yield from _setting(name, field, seed)


def _setting(name: str, field: Field, seed: int) -> Iterator[Check]:
    cls = Holder(2)
    assert field.growth
    rate, truths = risk_rates(cls, *field.growth)["best"].rate, Truths.of(cls, None, seed)
    fits = []
    for n in _SIZES:
        X, covariances = Grid(n).points, lag_values(field.kernel, *field.grid(n).axes)
        fits.append([best_piecewise_linear(f(X), covariances, _NOISE) for f in truths.members])
    blocks, bias, variance = np.mean(fits, axis=1).T
    tolerance = 0.05 if field.domain == "fixed" else None
    title = f"{name}: exact risk of a linear smoother"
    check = check_slope(
        np.repeat(_SIZES, len(truths.members)),
        [risk.squared_bias + risk.variance for each_size in fits for risk in each_size],
        rate.exponent,
        tolerance,
        paths=np.tile(range(len(truths.members)), len(_SIZES)),
        title=title,
        name="risk",
    )
    yield replace(
        check,
        claim=f"{check.claim} That is the power of n in theorykit's corrected Theorem 2, for β = 2 "
        "and the covariate equal to the site. The theorem is an upper bound, for networks; that "
        "a linear smoother meets it exactly is our claim.",
        reason=f"{check.reason} The tuning knows Γ and the truth.",
        table=check.table.drop(columns=["replicates", "se"]).assign(
            squared_bias=bias, variance=variance, blocks=blocks
        ),
        setup={
            "Truth": truths.name,
            "Noise": f"white, of sd {_NOISE}, plus {field}",
            "Estimator": "a least-squares line in each of some equal blocks, as many as is best",
        },
        reproduce="",
    )

    def network(n: int) -> SparseReLU:
        return SparseReLU(hidden=[round(2 * blocks[_SIZES.index(n)])], l1=0.0)

    check = check_rate(
        cls, network, _SIZES, 5, noise=_NOISE, field=field.kernel, domain=field.domain,
        scale=field.scale, title=f"{name}: sparse ReLU network", rng=seed,
    )  # fmt: skip
    tuning = (
        "one hidden layer, as wide as the linear smoother has coefficients; so its tuning knows Γ"
    )
    yield replace(
        check, setup={**check.setup, "Estimator": f"SparseReLU with {tuning}"}, reproduce=""
    )
