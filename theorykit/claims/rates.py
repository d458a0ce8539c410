"""The papers' rates under independent noise."""

from collections.abc import Iterator
from dataclasses import replace

from theorykit.evidence.check import Check
from theorykit.evidence.figure import Panel, Trace
from theorykit.fields.matern import Matern
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.gp.exact import ExactGP
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.rate import check_rate

_CONTRACTION = (
    "The risk is that of a draw from the posterior. By Markov's inequality the whole posterior "
    "contracts at the root of its rate, as the slides' theorem says under τₙ or a hyperprior."
)


def _adding(check: Check, sentence: str) -> Check:
    return replace(check, claim=f"{check.claim} {sentence}")


def exact_gp(seed: int) -> Iterator[Check]:
    """Check the exact GP, on the sizes that a dense solve affords."""
    title = "Exact GP, empirical Bayes, β = 1, d = 1"
    yield _adding(
        check_rate(Holder(1, 1), ExactGP(), posterior=True, title=title, rng=seed), _CONTRACTION
    )


def norming_gp(seed: int) -> Iterator[Check]:
    """Check the norming GP under each way of setting its scale."""
    for how, gp, dim in [
        ("the theorem's τₙ", NormingGP(tune="theory", beta=1), 1),
        ("hyperprior", NormingGP(tune="hyperprior"), 1),
        ("empirical Bayes", NormingGP(), 1),
        ("empirical Bayes", NormingGP(), 2),
    ]:
        title = f"Norming GP, {how}, β = 1, d = {dim}"
        check = check_rate(Holder(1, dim), gp, posterior=True, title=title, rng=seed)
        yield _adding(check, _CONTRACTION)


def smoothing(seed: int) -> Iterator[Check]:
    """Check the rate and the credible bands of fixed priors that are too rough or too smooth."""
    for word, nu, exponent in (("Under", 0.5, -1 / 2), ("Over", 2.5, -1 / 3)):
        gp = NormingGP(Matern(nu, length_scale=0.1), noise_variance=0.25, tune=False)
        check = check_rate(
            Holder(1, 1), gp, [2**k + 1 for k in range(9, 17)], 4, predicted=exponent, bound=True,
            posterior=True, title=f"{word}-smoothing: a fixed prior with α = {nu}, β = 1", rng=seed,
        )  # fmt: skip
        n, coverage = check.table["n"], check.table["coverage"]
        traces = (
            Trace("points", "measured", "pointwise 95% bands", n, coverage),
            Trace("dashes", "predicted", "nominal", n, [0.95] * len(n)),
        )
        yield replace(
            _adding(check, "A fixed prior guarantees only n^(−2·min(α, β)/(2α + d))."),
            reason=f"{check.reason} The 95% bands cover {coverage.iloc[0]:.0%} of the truth at the "
            f"smallest n, and {coverage.iloc[-1]:.0%} at the largest.",
            panels=(check.panels[0], Panel("n", "coverage", traces, yscale="linear")),
        )


def scattered(seed: int, full: bool) -> Iterator[Check]:
    """Check both Vecchia processes on random designs, and the form of NNGP that falls short."""
    for name, gp, dim in [
        ("Norming GP", NormingGP(), 1),
        ("NNGP", NNGP(), 1),
        ("NNGP with the nugget inside", NNGP(latent=False), 1),
        *[("Norming GP", NormingGP(), 2), ("NNGP", NNGP(), 2)] * full,
    ]:
        title, count = f"{name}, random design, β = 1, d = {dim}", None if full else 3
        yield check_rate(Holder(1, dim), gp, None, count, "random", title=title, rng=seed)


def network(seed: int) -> Iterator[Check]:
    """Check that a network escapes the curse of dimension on a sum of rough functions."""
    cls = CompositionalClass.additive(1, dim=5)
    title = "Sparse ReLU network, additive, β = 1, d = 5"
    yield _adding(
        check_rate(cls, SparseReLU(), title=title, rng=seed),
        f"Without the structure the rate would be {Holder(1, 5).rate}. Li's Theorem 2 is an upper "
        "bound that allows a further factor (log n)^(3) and the optimisation gap Δₙ.",
    )


def control(seed: int) -> Iterator[Check]:
    """Claim the minimax rate for a fixed prior that is much smoother than the truth."""
    gp = NormingGP(Matern(nu=2.5, length_scale=0.3), tune=False)
    title = "Negative control: a fixed, over-smooth prior"
    yield _adding(
        check_rate(Holder(0.5, 1), gp, title=title, rng=seed),
        "The claim is false by design, and should be contradicted.",
    )
