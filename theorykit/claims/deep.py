"""Szabó's conjecture on deep Vecchia GPs, and what motivates it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from theorykit.claims.sources import sourced
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.evidence.rate import signed
from theorykit.evidence.slope import check_slope
from theorykit.fields.sites import Grid
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.gp.deep.base import MAX_R_HAT
from theorykit.gp.deep.vecchia import DeepVecchiaGP
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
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
_UNMIXED_SHARE = 0.1  # of the fits at one size, beyond which there is no verdict


def _generalised_additive(beta: float, dim: int) -> CompositionalClass:
    return CompositionalClass([beta, math.inf, 2], [1, dim, 1], dim=dim)


def _given_graph(dim: int) -> DeepVecchiaGP:
    return DeepVecchiaGP(f"h({' + '.join(f'g(x{j + 1})' for j in range(dim))})")


def conjecture(seed: int, full: bool) -> Iterator[Check]:
    """Measure the whole posterior's rate on h(Σ gⱼ(xⱼ)), with the graph given."""
    if full:
        for beta in (1, 1.5):
            check = on_each_truth(
                _generalised_additive(beta, 5),
                _given_graph(5),
                truths=TRIED,
                sizes=[2**k for k in range(9, 15)],
                seed=seed,
                title=f"The conjecture: deep Vecchia GP, β = {beta}, d = 5",
            )
            check = replace(check, setup={"Truths": _HOW_CHOSEN, **check.setup})
            yield sourced(check, _CONJECTURE)
    else:
        check = check_rate(
            _generalised_additive(1, 3),
            _given_graph(3),
            sizes=[2**k for k in range(9, 14)],
            replicates=1,
            posterior=True,
            title="The conjecture: deep Vecchia GP, β = 1, d = 3",
            rng=seed,
        )
        yield sourced(check, _CONJECTURE)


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
    runs = [
        check_rate(
            cls.sample(truth),
            gp,
            sizes,
            replicates=1,
            posterior=True,
            title=f"{title}, truth {truth}",
            rng=np.random.default_rng([seed, truth]),
        )
        for truth in truths
    ]
    fits = pd.concat(
        run.table.reindex(columns=["n", "risk", "r_hat", "coverage"]).assign(truth=truth)
        for truth, run in zip(truths, runs, strict=True)
    ).reset_index(drop=True)
    fits["unmixed"] = ~(fits["r_hat"] <= MAX_R_HAT)
    finished = fits[np.isfinite(fits["risk"])]
    check = check_slope(
        finished["n"], finished["risk"], cls.rate, paths=finished["truth"], title=title, name="risk"
    )
    table = pd.DataFrame(_own_row(truth, part) for truth, part in finished.groupby("truth"))

    verdict, reason = check.verdict, check.reason
    unmixed = fits.groupby("n")["unmixed"].mean()
    if len(finished) < len(fits):
        verdict = Verdict.INCONCLUSIVE
        reason = f"{len(fits) - len(finished)} fits failed, which may bias the rest. {reason}"
    elif unmixed.max() > _UNMIXED_SHARE:
        verdict = Verdict.INCONCLUSIVE
        reason = (
            f"At n = {unmixed.idxmax()}, {unmixed.max():.0%} of the fits' chains had not mixed, "
            f"so longer chains are needed. {reason}"
        )
    fastest, slowest = (signed(slope, ".3f") for slope in table["slope"].agg(["min", "max"]))
    lines = [
        Trace("line", "faint", "", part["n"], part["risk"]) for _, part in finished.groupby("truth")
    ]
    risks, *others = check.panels
    return replace(
        check,
        claim=f"On {len(truths)} hard members of the {cls}, the squared risk of a draw from "
        f"DeepVecchiaGP's posterior falls like the minimax rate, {cls.rate}.",
        verdict=verdict,
        reason=f"{reason} The truths' own slopes run from {fastest} to {slowest}, and "
        f"{fits['unmixed'].sum()} of {len(fits)} fits had not mixed.",
        table=table,
        samples=fits,
        notes=(
            *check.notes,
            *(
                f"Truth {truth}: {note}"
                for truth, run in zip(truths, runs, strict=True)
                for note in run.notes
            ),
        ),
        setup={
            "Estimator": runs[0].setup["Estimator"],
            "Data": f"one data set for each truth and size, with noise of sd 0.5; seed {seed}",
            **check.setup,
            "Table": f"a row for each truth's seed. A fit has not mixed above R-hat = {MAX_R_HAT}",
        },
        panels=(replace(risks, traces=(*lines, *risks.traces)), *others),
        reproduce="",
    )


def _own_row(truth: object, fits: pd.DataFrame) -> dict[str, object]:
    return {
        "truth": truth,
        "slope": np.polyfit(np.log(fits["n"]), np.log(fits["risk"]), 1)[0],
        "worst_R-hat": fits["r_hat"].max(),
        "unmixed_at": " ".join(map(str, fits["n"][fits["unmixed"]])),
        "coverage": fits["coverage"].mean(),
        **{f"risk_{n}": risk for n, risk in zip(fits["n"], fits["risk"], strict=True)},
    }


def gp_limit(seed: int, full: bool) -> Iterator[Check]:
    """Claim the compositional rate for a tuned plain GP, as a foil to the conjecture."""
    for dim in (3, 5) if full else (3,):
        limit, isotropic = Fraction(dim + 2, 2 * dim + 2), Holder(1, dim).rate
        check = check_rate(
            _generalised_additive(1, dim),
            NNGP(),
            sizes=[2**k for k in range(9, 14)],
            replicates=2,
            title=f"A plain GP on a generalised additive truth, d = {dim}",
            rng=seed,
        )
        if check.interval[0] > isotropic.exponent:
            check = replace(
                check,
                verdict=Verdict.INCONCLUSIVE,
                reason=f"{check.reason} But it is slower even than {isotropic}, which needs no "
                "structure, so these sizes do not yet resolve the truth; larger ones would decide.",
            )
        yield sourced(
            check,
            "Neither paper claims this. Szabó (2025), slide “Limitations of GPs”, cites a theorem "
            f"that no Gaussian prior beats n^(−{limit}) at its worst over generalised additive "
            "functions. A few truths and a tuned prior can only illustrate that.",
        )


def local_adaptation(seed: int) -> Iterator[Check]:
    """Measure the sup-norm error where the truth is smooth, though it is rough elsewhere."""
    rough, sizes = Holder(0.5).sample(seed), [2**k + 1 for k in range(9, 15)]

    def truth(X: Floats) -> Floats:
        window = np.sin(np.pi * ((X[:, 0] - 0.7) / 0.3).clip(0)) ** 2
        return np.asarray(np.sin(6 * X[:, 0]) + window * rough(X))

    def errors(job: tuple[int, int]) -> list[float]:
        X, rng = Grid(job[0]).points, np.random.default_rng([seed, *job])
        y, smooth = truth(X) + 0.5 * rng.standard_normal(len(X)), (X[:, 0] > 0.05) & (X[:, 0] < 0.6)
        deep = DeepVecchiaGP("h(g(x1))", random_state=job[1]).fit(X, y)
        plain = NormingGP().fit(X, y)
        squares = [(gp.predict(X) - truth(X)) ** 2 for gp in (deep, plain)]
        worst = [part.max() for square in squares for part in (square[smooth], square)]
        return [*worst, deep.diagnostics_["mixed"]]

    jobs = [(n, r) for n in sizes for r in range(8)]
    with serial_blas():
        results = np.array(list(thread_map(errors, jobs)))
    title = "Local adaptation of the deep Vecchia GP"
    check = check_slope(
        [n for n, _ in jobs],
        results[:, 0],
        -0.8,
        bound=True,
        log_power=0.8,
        title=title,
        name="risk",
    )
    means = results.reshape(len(sizes), -1, 5).mean(axis=1)
    names = ["deep, smooth part", "deep, everywhere", "plain, smooth part", "plain, everywhere"]
    curves = tuple(Trace("line", role(k), name, sizes, means[:, k]) for k, name in enumerate(names))
    verdict = check.verdict
    reason = (
        f"{check.reason} At the largest n that error is {means[-1, 0] / means[-1, 2]:.2f} times "
        "the plain GP's."
    )
    if 1 - means[:, 4].min() > _UNMIXED_SHARE:
        verdict = Verdict.INCONCLUSIVE
        reason += " Over a tenth of the chains at some size had not mixed."
    yield replace(
        check,
        claim="Where the truth is smooth, the deep GP's squared sup-norm error falls at least "
        "as fast as (log n/n)^(4/5), the rate for β = 2, though it has β = ½ elsewhere. The "
        "claim is ours: Szabó (2025) lists local adaptation as work to do, and states no rate "
        "(slide “Deep Vecchia GP: extension/ongoing work”).",
        verdict=verdict,
        reason=reason,
        table=check.table.assign(
            **{name.replace(", ", "_"): means[:, k] for k, name in enumerate(names) if k},
            mixed=means[:, 4],
        ),
        setup={
            "Truth": f"sin 6x, plus a hard ½-Hölder function windowed to x > 0.7; seed {seed}",
            "Risk": "the largest squared error of the posterior mean on 0.05 < x < 0.6",
            **check.setup,
        },
        panels=(check.panels[0], Panel("n", "squared sup-norm error", curves)),
        reproduce="",
    )
