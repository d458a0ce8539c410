"""The rates that the corrected Theorem 2 gives under dependent noise, and who attains them."""

from collections.abc import Iterator

import numpy as np

from theorykit.bounds.rates import risk_rates
from theorykit.claims.annotation import annotated
from theorykit.claims.li.smoother import best_piecewise_linear
from theorykit.claims.options import Options
from theorykit.claims.parts import NO_CODE, measurement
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
from theorykit.studies.truths import Truths

_NOISE = 0.5
_SIZES = [2**k for k in range(10, 17)]
_EXPONENTIAL = Matern(0.5, length_scale=0.5)
_FIELDS = {
    "Expanding domain": Field.of(_EXPONENTIAL, "expanding", dim=1, scale=0.1),  # Li's Design 1
    "Fixed domain": Field.of(_EXPONENTIAL, "fixed", dim=1, scale=1),
    "Long memory": Field.of(Cauchy(theta=0.6), "expanding", dim=1, scale=1),
}


def checks(options: Options) -> Iterator[Check]:
    """Measure each field's rate for β = 2, with the covariate equal to the site."""
    for name, field in _FIELDS.items():
        smoother = _linear_smoother(name, field, options.seed)
        yield smoother
        blocks = dict(zip(_SIZES, smoother.table["blocks"], strict=True))
        yield _network(name, field, blocks, options.seed)


def _linear_smoother(name: str, field: Field, seed: int) -> Check:
    """Judge the exact risk of the best piecewise linear smoother for each truth and size."""
    cls = Holder(2)
    truths = Truths.of(cls, dim=None, seed=seed)
    fits = []
    for n in _SIZES:
        X = Grid(n).points
        covariances = lag_values(field.kernel, *field.grid(n).axes)
        fits.append([best_piecewise_linear(f(X), covariances, _NOISE) for f in truths.members])
    blocks, squared_bias, variance = np.mean(fits, axis=1).T

    assert field.growth
    slope = check_slope(
        np.repeat(_SIZES, len(truths.members)),
        [risk.total for each_size in fits for risk in each_size],
        predicted=risk_rates(cls, *field.growth)["best"].rate.exponent,
        tolerance=0.05 if field.domain == "fixed" else None,
        paths=np.tile(range(len(truths.members)), len(_SIZES)),
        name="risk",
    )
    table = slope.table.drop(columns=["replicates", "se"])
    return Check(
        title=f"{name}: exact risk of a linear smoother",
        claim=f"{slope.claim} That is the power of n in theorykit's corrected Theorem 2, for β = 2 "
        "and the covariate equal to the site. The theorem is an upper bound, for networks; that "
        "a linear smoother meets it exactly is our claim.",
        verdict=slope.verdict,
        basis=slope.basis,
        reason=f"{slope.reason} The tuning knows Γ and the truth.",
        table=table.assign(squared_bias=squared_bias, variance=variance, blocks=blocks),
        notes=slope.notes,
        setup={
            "Truth": truths.name,
            "Noise": f"white, of sd {_NOISE}, plus {field}",
            "Estimator": "a least-squares line in each of some equal blocks, as many as is best",
        },
        panels=slope.panels,
        **measurement(slope),
    )


def _network(name: str, field: Field, blocks: dict[int, float], seed: int) -> Check:
    """Simulate a network that is sized by the smoother's mean number of ``blocks`` at each n."""

    def network(n: int) -> SparseReLU:
        return SparseReLU(hidden=[round(2 * blocks[n])], l1=0.0)

    check = check_rate(
        Holder(2),
        network,
        sizes=_SIZES,
        replicates=5,
        noise=_NOISE,
        field=field.kernel,
        domain=field.domain,
        scale=field.scale,
        title=f"{name}: sparse ReLU network",
        rng=seed,
    )
    estimator = (
        "SparseReLU with one hidden layer, as wide as the linear smoother has coefficients; so its "
        "tuning knows Γ"
    )
    return annotated(check, setup={**check.setup, "Estimator": estimator}, reproduce=NO_CODE)
