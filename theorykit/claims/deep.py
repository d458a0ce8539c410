"""The slides' conjecture on deep Vecchia GPs, and what motivates it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Check
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.evidence.slope import check_slope
from theorykit.fields.sites import Grid
from theorykit.functions.classes import CompositionalClass, Holder
from theorykit.gp.deep.vecchia import DeepVecchiaGP
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
from theorykit.studies.rate import check_rate


def _generalised_additive(beta: float, dim: int) -> CompositionalClass:
    return CompositionalClass([beta, math.inf, 2], [1, dim, 1], dim=dim)


def conjecture(seed: int, full: bool) -> Iterator[Check]:
    """Measure the whole posterior's rate on h(Σ gⱼ(xⱼ)), with the graph given."""
    for beta, dim in [(1, 5), (1.5, 5)] if full else [(1, 3)]:
        gp = DeepVecchiaGP(f"h({' + '.join(f'g(x{j + 1})' for j in range(dim))})")
        sizes, replicates = (None, None) if full else ([2**k for k in range(9, 14)], 1)
        check = check_rate(
            _generalised_additive(beta, dim), gp, sizes, replicates, posterior=True, rng=seed,
            title=f"The conjecture: deep Vecchia GP, β = {beta}, d = {dim}",
        )  # fmt: skip
        yield replace(
            check,
            claim=f"{check.claim} The slides conjecture that the whole posterior contracts at the "
            "root of that rate, up to logarithms, with the graph learned too. Here it is given.",
        )


def gp_limit(seed: int, full: bool) -> Iterator[Check]:
    """Claim the compositional rate for a tuned plain GP, which theory says cannot have it."""
    for dim in (3, 5) if full else (3,):
        limit, sizes = Fraction(dim + 2, 2 * dim + 2), [2**k for k in range(9, 14)]
        check = check_rate(
            _generalised_additive(1, dim), NNGP(), sizes, 2, rng=seed,
            title=f"A plain GP on a generalised additive truth, d = {dim}",
        )  # fmt: skip
        yield replace(
            check,
            claim=f"{check.claim} By Giordano et al. (2022) this should be contradicted: at worst "
            f"over that class no Gaussian prior beats n^(−{limit}). An isotropic one has only "
            f"{Holder(1, dim).rate}.",
            reason=check.reason + " It is slower even than the isotropic rate, "
            "so these sizes do not yet resolve the truth."
            * (check.interval[0] > Holder(1, dim).rate.exponent),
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
    unmixed = 1 - means[:, 4].min() > 0.1
    yield replace(
        check,
        claim="Where the truth is smooth, the deep GP's squared sup-norm error falls at least "
        "as fast as (log n/n)^(4/5), the rate for β = 2, though it has β = ½ elsewhere. The "
        "slides list this as work to do.",
        verdict=type(check.verdict).INCONCLUSIVE if unmixed else check.verdict,
        reason=f"{check.reason} At the largest n that error is "
        f"{means[-1, 0] / means[-1, 2]:.2f} times the plain GP's."
        + " Over a tenth of the chains at some size had not mixed."
        * bool(unmixed),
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
