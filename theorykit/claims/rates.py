"""The papers' rates under independent noise."""

from collections.abc import Iterator
from dataclasses import replace

from theorykit.evidence.check import Check
from theorykit.fields.matern import Matern
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.gp.exact import ExactGP
from theorykit.gp.norming import NormingGP
from theorykit.networks.sparse_relu import SparseReLU
from theorykit.studies.rate import check_rate

_CONTRACTION = (
    "The slides' theorem is that the whole posterior contracts at the root of this rate, under τₙ "
    "or a hyperprior; this check measures the posterior mean."
)


def _adding(check: Check, sentence: str) -> Check:
    return replace(check, claim=f"{check.claim} {sentence}")


def exact_gp(seed: int) -> Iterator[Check]:
    """Check the exact GP, on the sizes that a dense solve affords."""
    title = "Exact GP, empirical Bayes, β = 1, d = 1"
    yield _adding(check_rate(Holder(1, 1), ExactGP(), title=title, rng=seed), _CONTRACTION)


def norming_gp(seed: int) -> Iterator[Check]:
    """Check the norming GP under each way of setting its scale."""
    for how, gp, dim in [
        ("the theorem's τₙ", NormingGP(tune="theory", beta=1), 1),
        ("hyperprior", NormingGP(tune="hyperprior"), 1),
        ("empirical Bayes", NormingGP(), 1),
        ("empirical Bayes", NormingGP(), 2),
    ]:
        title = f"Norming GP, {how}, β = 1, d = {dim}"
        yield _adding(check_rate(Holder(1, dim), gp, title=title, rng=seed), _CONTRACTION)


def network(seed: int) -> Iterator[Check]:
    """Check that a network escapes the curse of dimension on a sum of rough functions."""
    cls, title = (
        CompositionalClass.additive(1, dim=5),
        "Sparse ReLU network, additive, β = 1, d = 5",
    )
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
