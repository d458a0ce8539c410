"""The papers' rates under independent noise."""

from collections.abc import Iterator
from dataclasses import replace

from theorykit.claims.sources import sourced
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
    "The risk is that of a draw from the posterior, so by Markov's inequality the whole posterior "
    "contracts at the root of its rate. Szabó (2025) states that, as an upper bound, under τₙ or a "
    "hyperprior (slide “{slide}”). He states nothing for empirical Bayes."
)


def exact_gp(seed: int) -> Iterator[Check]:
    """Check the exact GP, on the sizes that a dense solve affords."""
    title = "Exact GP, empirical Bayes, β = 1, d = 1"
    check = check_rate(Holder(1, 1), ExactGP(), posterior=True, title=title, rng=seed)
    yield sourced(check, _CONTRACTION.format(slide="Gaussian process regression: theory"))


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
        yield sourced(check, _CONTRACTION.format(slide="Vecchia GP: posterior contraction"))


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
            sourced(
                check,
                "The exponent is −2·min(α, β)/(2α + d), the usual one for a fixed prior. Szabó "
                "(2025) pictures such priors, and states no rate for them.",
            ),
            reason=f"{check.reason} The 95% bands cover {coverage.iloc[0]:.0%} of the truth at the "
            f"smallest n, and {coverage.iloc[-1]:.0%} at the largest.",
            panels=(check.panels[0], Panel("n", "coverage", traces, yscale="linear")),
        )


def scattered(seed: int, full: bool) -> Iterator[Check]:
    """Check both Vecchia processes on random designs, and the form of NNGP that falls short."""
    settings = [
        ("Norming GP", NormingGP(), 1),
        ("NNGP", NNGP(), 1),
        ("NNGP with the nugget inside", NNGP(latent=False), 1),
    ]
    if full:
        settings += [("Norming GP", NormingGP(), 2), ("NNGP", NNGP(), 2)]
    for name, gp, dim in settings:
        check = check_rate(
            Holder(1, dim),
            gp,
            replicates=None if full else 3,
            design="random",
            title=f"{name}, random design, β = 1, d = {dim}",
            rng=seed,
        )
        yield sourced(
            check,
            "The claim is ours: Szabó (2025) states no rate for NNGP, and shows his graph only "
            "on grids.",
        )


def network(seed: int) -> Iterator[Check]:
    """Measure a network's rate on a sum of rough functions, and that of its start alone."""
    cls = CompositionalClass.additive(1, dim=5)
    title = "Sparse ReLU network, additive, β = 1, d = 5"
    check = check_rate(cls, SparseReLU(), title=title, rng=seed)
    untrained = SparseReLU(l1=0.0, epochs=1, learning_rate=1e-12)
    start = check_rate(cls, untrained, title=f"{title}, with Adam off", rng=seed)
    check = sourced(
        check,
        f"Without the structure the rate would be {Holder(1, 5).rate}. Li's Theorem 2 is an upper "
        "bound for networks of depth about log n, and allows a further factor (log n)^(3) and the "
        "optimisation gap Δₙ.",
    )
    _, slope, interval = start.figures()
    ratio = start.table["risk"].iloc[-1] / check.table["risk"].iloc[-1]
    curve = Trace("line", "other", "with Adam off", start.table["n"], start.table["risk"])
    risks, *others = check.panels
    yield replace(
        check,
        reason=f"{check.reason} With Adam off, the ridge start alone has the slope {slope} "
        f"({interval}), and {ratio:.2f} times the risk at the largest n.",
        table=check.table.assign(risk_with_Adam_off=start.table["risk"]),
        findings={**check.findings, "slope_with_adam_off": start.measured},
        panels=(replace(risks, traces=(*risks.traces, curve)), *others),
    )


def control(seed: int) -> Iterator[Check]:
    """Claim the minimax rate for a fixed prior that is much smoother than the truth."""
    gp = NormingGP(Matern(nu=2.5, length_scale=0.3), tune=False)
    title = "Negative control: a fixed, over-smooth prior"
    yield sourced(
        check_rate(Holder(0.5, 1), gp, title=title, rng=seed),
        "The claim is false by design, and should be contradicted.",
    )
