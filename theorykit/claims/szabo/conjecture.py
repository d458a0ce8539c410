"""The conjecture on deep Vecchia GPs, and the limit of plain GPs that motivates it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Trace
from theorykit.evidence.rate import signed
from theorykit.evidence.replicates import MOST_LOST
from theorykit.evidence.slope import check_slope
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.gp.deep.base import MAX_R_HAT
from theorykit.gp.deep.vecchia import DeepVecchiaGP
from theorykit.gp.nngp import NNGP
from theorykit.studies.rate import check_rate

#: The seed of every truth on which the conjecture has been tried at full size. Add any new one.
TRIED = (*range(1001, 1009), *range(1012, 1016))
_HOW_CHOSEN = (
    "all that have been tried. The sampler's start was changed after seeing 1001 to 1004, and "
    "again after 1005 to 1008, so only 1012 to 1015 had no influence on it"
)
_CONJECTURE = (
    "Szabó (2025) conjectures that rate's root as an upper bound on the posterior's contraction, "
    "up to logarithms, under a hierarchical prior that learns the graph (slide “Deep Vecchia GP: "
    "Theory”). Here the graph is given and the prior is simpler, so no verdict settles it."
)


def deep_gp(options: Options) -> Iterator[Check]:
    """Measure the whole posterior's rate on h(Σ gⱼ(xⱼ)), with the graph given."""
    if options.full:
        for beta in (1, 1.5):
            check = on_each_truth(
                _generalised_additive(beta, dim=5),
                _given_graph(dim=5),
                truths=TRIED,
                sizes=[2**k for k in range(9, 15)],
                seed=options.seed,
                title=f"The conjecture: deep Vecchia GP, β = {beta}, d = 5",
            )
            yield annotated(check, source=_CONJECTURE, setup={"Truths": _HOW_CHOSEN, **check.setup})
    else:
        check = check_rate(
            _generalised_additive(1, dim=3),
            _given_graph(dim=3),
            sizes=[2**k for k in range(9, 14)],
            replicates=1,
            posterior=True,
            title="The conjecture: deep Vecchia GP, β = 1, d = 3",
            rng=options.seed,
        )
        yield annotated(check, source=_CONJECTURE)


def plain_gp(options: Options) -> Iterator[Check]:
    """Claim the compositional rate for a tuned plain GP, as a foil to the conjecture."""
    yield _plain_gp(dim=3, seed=options.seed)
    if options.full:
        yield _plain_gp(dim=5, seed=options.seed)


def _generalised_additive(beta: float, dim: int) -> CompositionalClass:
    return CompositionalClass(beta=[beta, math.inf, 2], active=[1, dim, 1], dim=dim)


def _given_graph(dim: int) -> DeepVecchiaGP:
    terms = " + ".join(f"g(x{j + 1})" for j in range(dim))
    return DeepVecchiaGP(f"h({terms})")


def _plain_gp(*, dim: int, seed: int) -> Check:
    rate = check_rate(
        _generalised_additive(1, dim),
        NNGP(),
        sizes=[2**k for k in range(9, 14)],
        replicates=2,
        title=f"A plain GP on a generalised additive truth, d = {dim}",
        rng=seed,
    )
    verdict = rate.verdict
    reason = rate.reason
    unstructured = Holder(1, dim).rate
    if rate.interval[0] > unstructured.exponent:
        verdict = Verdict.INCONCLUSIVE
        reason += (
            f" But it is slower even than {unstructured}, which needs no structure, so these sizes "
            "do not yet resolve the truth; larger ones would decide."
        )
    limit = Fraction(dim + 2, 2 * dim + 2)
    return Check(
        title=rate.title,
        claim=f"{rate.claim} Neither paper claims this. Szabó (2025), slide “Limitations of GPs”, "
        f"cites a theorem that no Gaussian prior beats n^(−{limit}) at its worst over generalised "
        "additive functions. A few truths and a tuned prior can only illustrate that.",
        verdict=verdict,
        basis=rate.basis,
        reason=reason,
        table=rate.table,
        notes=rate.notes,
        setup=rate.setup,
        findings=rate.findings,
        reproduce=rate.reproduce,
        panels=rate.panels,
        **measurement(rate),
    )


def on_each_truth(
    cls: CompositionalClass,
    gp: DeepVecchiaGP,
    *,
    truths: Sequence[int],
    sizes: Sequence[int],
    seed: int,
    title: str,
) -> Check:
    """Judge the posterior's rate on all the truths together, and show each one's slope and mixing.

    ``truths`` are seeds of members of ``cls``. Each gets one data set of each size.
    """
    runs = {
        truth: check_rate(
            cls.sample(truth),
            gp,
            sizes=sizes,
            replicates=1,
            posterior=True,
            title=f"{title}, truth {truth}",
            rng=np.random.default_rng([seed, truth]),
        )
        for truth in truths
    }
    columns = ["n", "risk", "r_hat", "coverage"]
    fits = pd.concat(
        [run.table.reindex(columns=columns).assign(truth=truth) for truth, run in runs.items()],
        ignore_index=True,
    )
    fits["unmixed"] = ~(fits["r_hat"] <= MAX_R_HAT)  # a missing R-hat counts as unmixed
    finished = fits[np.isfinite(fits["risk"])]
    pooled = check_slope(
        finished["n"], finished["risk"], predicted=cls.rate, paths=finished["truth"], name="risk"
    )

    by_truth = finished.groupby("truth")
    table = pd.DataFrame(_own_row(truth, own) for truth, own in by_truth)
    fastest = signed(table["slope"].min(), ".3f")
    slowest = signed(table["slope"].max(), ".3f")
    reason = (
        f"{pooled.reason} The truths' own slopes run from {fastest} to {slowest}, and "
        f"{fits['unmixed'].sum()} of {len(fits)} fits had not mixed."
    )
    doubt = _doubt(fits)
    own_notes = [f"Truth {truth}: {note}" for truth, run in runs.items() for note in run.notes]
    own_curves = [Trace("line", "faint", "", own["n"], own["risk"]) for _, own in by_truth]
    risks, *other_panels = pooled.panels
    return Check(
        title=title,
        claim=f"On {len(truths)} hard members of the {cls}, the squared risk of a draw from "
        f"DeepVecchiaGP's posterior falls like the minimax rate, {cls.rate}.",
        verdict=Verdict.INCONCLUSIVE if doubt else pooled.verdict,
        basis=pooled.basis,
        reason=f"{doubt} {reason}" if doubt else reason,
        table=table,
        notes=(*pooled.notes, *own_notes),
        setup={
            "Estimator": runs[truths[0]].setup["Estimator"],
            "Data": f"one data set for each truth and size, with noise of sd 0.5; seed {seed}",
            **pooled.setup,
            "Table": f"a row for each truth's seed. A fit has not mixed above R-hat = {MAX_R_HAT}",
        },
        panels=(replace(risks, traces=(*own_curves, *risks.traces)), *other_panels),
        **measurement(pooled, samples=fits),
    )


def _doubt(fits: pd.DataFrame) -> str | None:
    """Say why these fits can give no verdict, if they cannot."""
    failed = (~np.isfinite(fits["risk"])).sum()
    if failed:
        return f"{failed} fits failed, which may bias the rest."
    unmixed = fits.groupby("n")["unmixed"].mean()
    if unmixed.max() > MOST_LOST:
        return (
            f"At n = {unmixed.idxmax()}, {unmixed.max():.0%} of the fits' chains had not mixed, "
            "so longer chains are needed."
        )
    return None


def _own_row(truth: object, fits: pd.DataFrame) -> dict[str, object]:
    return {
        "truth": truth,
        "slope": np.polyfit(np.log(fits["n"]), np.log(fits["risk"]), 1)[0],
        "worst_R-hat": fits["r_hat"].max(),
        "unmixed_at": " ".join(map(str, fits["n"][fits["unmixed"]])),
        "coverage": fits["coverage"].mean(),
        **{f"risk_{n}": risk for n, risk in zip(fits["n"], fits["risk"], strict=True)},
    }
