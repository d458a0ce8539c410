"""Posterior contraction of the exact GP and the Vecchia GPs, under independent noise."""

from collections.abc import Iterator

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.evidence.check import Check
from theorykit.evidence.figure import Panel, Trace
from theorykit.fields.matern import Matern
from theorykit.functions.classes import Holder
from theorykit.gp.exact import ExactGP
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
from theorykit.studies.rate import check_rate

_CONTRACTION = (
    "The risk is that of a draw from the posterior, so by Markov's inequality the whole posterior "
    "contracts at the root of its rate. Szabó (2025) states that, as an upper bound, under τₙ or a "
    "hyperprior (slide “{slide}”). He states nothing for empirical Bayes."
)


def exact_gp(options: Options) -> Iterator[Check]:
    """Check the exact GP, on the sizes that a dense solve affords."""
    title = "Exact GP, empirical Bayes, β = 1, d = 1"
    check = check_rate(Holder(1, dim=1), ExactGP(), posterior=True, title=title, rng=options.seed)
    source = _CONTRACTION.format(slide="Gaussian process regression: theory")
    yield annotated(check, source=source)


def norming_gp(options: Options) -> Iterator[Check]:
    """Check the norming GP under each way of setting its scale."""
    source = _CONTRACTION.format(slide="Vecchia GP: posterior contraction")
    for tuning, gp, dim in [
        ("the theorem's τₙ", NormingGP(tune="theory", beta=1), 1),
        ("hyperprior", NormingGP(tune="hyperprior"), 1),
        ("empirical Bayes", NormingGP(), 1),
        ("empirical Bayes", NormingGP(), 2),
    ]:
        title = f"Norming GP, {tuning}, β = 1, d = {dim}"
        check = check_rate(Holder(1, dim), gp, posterior=True, title=title, rng=options.seed)
        yield annotated(check, source=source)


def smoothing(options: Options) -> Iterator[Check]:
    """Check the rate and the credible bands of fixed priors that are too rough or too smooth."""
    yield _fixed_prior("Under-smoothing", alpha=0.5, exponent=-1 / 2, seed=options.seed)
    yield _fixed_prior("Over-smoothing", alpha=2.5, exponent=-1 / 3, seed=options.seed)


def _fixed_prior(name: str, *, alpha: float, exponent: float, seed: int) -> Check:
    rate = check_rate(
        Holder(1, dim=1),
        NormingGP(Matern(alpha, length_scale=0.1), noise_variance=0.25, tune=False),
        sizes=[2**k + 1 for k in range(9, 17)],
        replicates=4,
        predicted=exponent,
        bound=True,
        posterior=True,
        title=f"{name}: a fixed prior with α = {alpha}, β = 1",
        rng=seed,
    )
    n = rate.table["n"]
    coverage = rate.table["coverage"]
    bands = (
        Trace("points", "measured", "pointwise 95% bands", n, coverage),
        Trace("dashes", "predicted", "nominal", n, [0.95] * len(n)),
    )
    return Check(
        title=rate.title,
        claim=f"{rate.claim} The exponent is −2·min(α, β)/(2α + d), the usual one for a fixed "
        "prior. Szabó (2025) pictures such priors, and states no rate for them.",
        verdict=rate.verdict,
        basis=rate.basis,
        reason=f"{rate.reason} The 95% bands cover {coverage.iloc[0]:.0%} of the truth at the "
        f"smallest n, and {coverage.iloc[-1]:.0%} at the largest.",
        table=rate.table,
        notes=rate.notes,
        setup=rate.setup,
        findings=rate.findings,
        reproduce=rate.reproduce,
        panels=(rate.panels[0], Panel("n", "coverage", bands, yscale="linear")),
        **measurement(rate),
    )


def scattered(options: Options) -> Iterator[Check]:
    """Check both Vecchia processes on random designs, and the form of NNGP that falls short."""
    settings = [
        ("Norming GP", NormingGP(), 1),
        ("NNGP", NNGP(), 1),
        ("NNGP with the nugget inside", NNGP(latent=False), 1),
    ]
    if options.full:
        settings += [("Norming GP", NormingGP(), 2), ("NNGP", NNGP(), 2)]
    for name, gp, dim in settings:
        check = check_rate(
            Holder(1, dim),
            gp,
            replicates=None if options.full else 3,
            design="random",
            title=f"{name}, random design, β = 1, d = {dim}",
            rng=options.seed,
        )
        yield annotated(
            check,
            source="The claim is ours: Szabó (2025) states no rate for NNGP, and shows his graph "
            "only on grids.",
        )
