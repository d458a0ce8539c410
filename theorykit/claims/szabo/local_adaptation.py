"""Local adaptation of the deep Vecchia GP, which Szabó (2025) lists as work to do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.evidence.replicates import MOST_LOST
from theorykit.evidence.slope import check_slope
from theorykit.fields.sites import Grid
from theorykit.functions.classes import Holder
from theorykit.gp.deep.vecchia import DeepVecchiaGP
from theorykit.gp.norming import NormingGP

_SIZES = [2**k + 1 for k in range(9, 15)]
_REPLICATES = 8


class _Errors(NamedTuple):
    """The largest squared errors of both GPs on one data set, and whether the chains mixed."""

    deep_smooth: float
    deep_everywhere: float
    plain_smooth: float
    plain_everywhere: float
    mixed: float


def checks(options: Options) -> Iterator[Check]:
    """Measure the sup-norm error where the truth is smooth, though it is rough elsewhere."""
    rough = Holder(0.5).sample(options.seed)

    def truth(X: Floats) -> Floats:
        window = np.sin(np.pi * ((X[:, 0] - 0.7) / 0.3).clip(0)) ** 2
        return np.asarray(np.sin(6 * X[:, 0]) + window * rough(X))

    def fit(job: tuple[int, int]) -> _Errors:
        n, replicate = job
        return _errors(truth, n=n, replicate=replicate, seed=options.seed)

    jobs = [(n, replicate) for n in _SIZES for replicate in range(_REPLICATES)]
    with serial_blas():
        fits = list(thread_map(fit, jobs))
    yield _conclude(fits, options.seed)


def _errors(truth: Callable[[Floats], Floats], *, n: int, replicate: int, seed: int) -> _Errors:
    rng = np.random.default_rng([seed, n, replicate])
    X = Grid(n).points
    f = truth(X)
    y = f + 0.5 * rng.standard_normal(len(X))
    deep = DeepVecchiaGP("h(g(x1))", random_state=replicate).fit(X, y)
    plain = NormingGP().fit(X, y)
    deep_errors = (deep.predict(X) - f) ** 2
    plain_errors = (plain.predict(X) - f) ** 2
    smooth = (X[:, 0] > 0.05) & (X[:, 0] < 0.6)
    return _Errors(
        deep_smooth=deep_errors[smooth].max(),
        deep_everywhere=deep_errors.max(),
        plain_smooth=plain_errors[smooth].max(),
        plain_everywhere=plain_errors.max(),
        mixed=deep.diagnostics_["mixed"],
    )


def _conclude(fits: list[_Errors], seed: int) -> Check:
    slope = check_slope(
        np.repeat(_SIZES, _REPLICATES),
        [fit.deep_smooth for fit in fits],
        predicted=-0.8,
        bound=True,
        log_power=0.8,
        name="risk",
    )
    by_size = np.reshape(fits, (len(_SIZES), _REPLICATES, -1))
    means = pd.DataFrame(by_size.mean(axis=1), columns=_Errors._fields)
    ratios = means["deep_smooth"] / means["plain_smooth"]
    verdict = slope.verdict
    reason = (
        f"{slope.reason} At the largest n that error is {ratios.iloc[-1]:.2f} times the plain GP's."
    )
    if 1 - means["mixed"].min() > MOST_LOST:
        verdict = Verdict.INCONCLUSIVE
        reason += " Over a tenth of the chains at some size had not mixed."

    labels = {
        "deep_smooth": "deep, smooth part",
        "deep_everywhere": "deep, everywhere",
        "plain_smooth": "plain, smooth part",
        "plain_everywhere": "plain, everywhere",
    }
    curves = tuple(
        Trace("line", role(k), label, _SIZES, means[name])
        for k, (name, label) in enumerate(labels.items())
    )
    others = means.drop(columns="deep_smooth").rename(columns={"plain_smooth": "plain_smooth part"})
    return Check(
        title="Local adaptation of the deep Vecchia GP",
        claim="Where the truth is smooth, the deep GP's squared sup-norm error falls at least "
        "as fast as (log n/n)^(4/5), the rate for β = 2, though it has β = ½ elsewhere. The "
        "claim is ours: Szabó (2025) lists local adaptation as work to do, and states no rate "
        "(slide “Deep Vecchia GP: extension/ongoing work”).",
        verdict=verdict,
        basis=slope.basis,
        reason=reason,
        table=slope.table.join(others),
        notes=slope.notes,
        setup={
            "Truth": f"sin 6x, plus a hard ½-Hölder function windowed to x > 0.7; seed {seed}",
            "Risk": "the largest squared error of the posterior mean on 0.05 < x < 0.6",
            **slope.setup,
        },
        panels=(slope.panels[0], Panel("n", "squared sup-norm error", curves)),
        **measurement(slope),
    )
