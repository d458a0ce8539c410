"""The scalable GPs that Szabó (2025) lists: when each keeps the exact GP's rate."""

import math
import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import NO_CODE
from theorykit.core.arguments import Floats
from theorykit.core.estimator import Estimator
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.functions.classes import Holder
from theorykit.gp.exact import ExactGP
from theorykit.gp.scalable.experts import MixtureOfExperts, ProductOfExperts
from theorykit.gp.scalable.iterative import IterativeGP
from theorykit.gp.scalable.variational import VariationalGP
from theorykit.studies.rate import check_rate
from theorykit.studies.truths import Truths

_KERNEL = Matern(1, length_scale=0.1)  # α = β, so the exact GP needs no tuning
_PRIOR: dict[str, Any] = {"kernel": _KERNEL, "noise_variance": 0.25, "mean": "zero", "tune": False}
_SIZES = [2**k + 1 for k in range(7, 13)]
_LOSS = 1.2  # of the exact GP's risk, which counts as keeping it
_MOST_FEATURES = 400  # or iterations, in the search for the fewest that will do
_SOURCE = "The claim and the tuning are ours: Szabó (2025) lists such methods, and states no rate."


class Setting(StrEnum):
    """How the number k of experts, features or iterations is set from n."""

    ENOUGH = "as theory says"
    STARVED = "starved"


_EXPECTED = {Setting.ENOUGH: Verdict.SUPPORTED, Setting.STARVED: Verdict.CONTRADICTED}


class Method(NamedTuple):
    """An approximation with k experts, features or iterations.

    Attributes
    ----------
    build
        Makes the estimator from k.
    enough, starved
        Give k from n, in each `Setting`.
    has_experts
        Whether k counts experts, so that a larger k is the coarser approximation.
    build_starved
        Replaces ``build``, if starving changes the method too.
    """

    build: Callable[[int], Estimator]
    enough: Callable[[int], float]
    starved: Callable[[int], float]
    has_experts: bool = False
    build_starved: Callable[[int], Estimator] | None = None


class _Run(NamedTuple):
    """One method's rate in one setting; and its k, coverage and time at the largest n."""

    method: str
    setting: Setting
    check: Check
    k: int
    coverage: float
    seconds: float


def _ample(n: int) -> float:
    return float(8 * n ** (1 / 3))


METHODS = {
    "Product of experts": Method(
        lambda k: ProductOfExperts(n_experts=k, **_PRIOR),
        enough=lambda n: n ** (1 / 3) / 2,
        starved=lambda n: n / 64,
        has_experts=True,
        build_starved=lambda k: ProductOfExperts(n_experts=k, rescale=False, **_PRIOR),
    ),
    "Mixture of experts": Method(
        lambda k: MixtureOfExperts(n_experts=k, **_PRIOR),
        enough=lambda n: n ** (1 / 3),
        starved=lambda n: n / 8,
        has_experts=True,
    ),
    "Inducing points": Method(
        lambda k: VariationalGP(n_features=k, **_PRIOR),
        enough=_ample,
        starved=lambda n: 12,
    ),
    "Spectral features": Method(
        lambda k: VariationalGP(n_features=k, features="spectral", **_PRIOR),
        enough=_ample,
        starved=lambda n: 12,
    ),
    "Conjugate gradients": Method(
        lambda k: IterativeGP(n_iter=k, **_PRIOR),
        enough=_ample,
        starved=lambda n: 2,
    ),
    "Lanczos": Method(
        lambda k: IterativeGP(n_iter=k, method="lanczos", **_PRIOR),
        enough=_ample,
        starved=lambda n: 12,
    ),
}


def checks(options: Options) -> Iterator[Check]:
    """Run each method in each setting, and compare them. At full size, show each run too."""
    runs = []
    for name in METHODS:
        for setting in Setting:
            run = _run(name, setting, options)
            runs.append(run)
            if options.full:
                yield annotated(run.check, source=_SOURCE, reproduce=NO_CODE)
    yield _comparison(runs, _limits(options.seed))


def _run(name: str, setting: Setting, options: Options) -> _Run:
    method = METHODS[name]
    if setting is Setting.ENOUGH:
        build = method.build
        count = method.enough
    else:
        build = method.build_starved or method.build
        count = method.starved

    def factory(n: int) -> Estimator:
        return build(math.ceil(count(n)))

    cls = Holder(1)
    sizes = _SIZES if options.full else _SIZES[:-1]
    check = check_rate(
        cls,
        factory,
        sizes=sizes,
        replicates=8 if options.full else 4,
        bound=True,
        title=f"{name}, {setting}",
        rng=options.seed,
    )

    n = sizes[-1]
    X = Grid(n).points
    y = cls.sample(options.seed)(X)
    start = time.perf_counter()
    factory(n).fit(X, y).predict(X)
    seconds = time.perf_counter() - start
    bands = check_rate(
        cls, factory, sizes=[n], replicates=1, posterior=True, progress=False, rng=options.seed
    )
    coverage = bands.table["coverage"].iloc[0]
    return _Run(name, setting, check, k=math.ceil(count(n)), coverage=coverage, seconds=seconds)


def _limits(seed: int) -> pd.DataFrame:
    """Tabulate each method's `_limit`, with a column for each of some sizes."""
    truths = Truths.of(Holder(1), dim=None, seed=seed)
    rng = np.random.default_rng(seed)
    columns = {}
    for n in _SIZES[::2]:
        X = Grid(n).points
        F = np.column_stack([f(X) for f in truths.members])
        Y = F + 0.5 * rng.standard_normal(F.shape)
        exact_risk = np.mean((ExactGP(**_PRIOR).fit(X, Y).predict(X) - F) ** 2)
        columns[n] = {name: _limit(method, X, F, Y, exact_risk) for name, method in METHODS.items()}
    return pd.DataFrame(columns)


def _limit(method: Method, X: Floats, F: Floats, Y: Floats, exact_risk: float) -> int:
    """Bisect for the most experts, or the fewest features or iterations, that keep the exact risk.

    Each column of ``F`` is a truth at ``X``, and that of ``Y`` its data.
    """
    counts = sorted({round(2 ** (j / 2)) for j in range(2 * int(math.log2(len(X))) - 2)})
    if not method.has_experts:  # so that here too the finest approximation comes first
        counts = [k for k in reversed(counts) if k <= _MOST_FEATURES]
    low, high = 0, len(counts)
    while high - low > 1:
        middle = (low + high) // 2
        fitted = method.build(counts[middle]).fit(X, Y).predict(X)
        if np.mean((fitted - F) ** 2) <= _LOSS * exact_risk:
            low = middle
        else:
            high = middle
    return int(counts[low])


def _comparison(runs: list[_Run], limits: pd.DataFrame) -> Check:
    agreeing = sum(run.check.verdict == _EXPECTED[run.setting] for run in runs)
    undecided = sum(run.check.verdict == Verdict.INCONCLUSIVE for run in runs)
    if agreeing + undecided < len(runs):
        verdict = Verdict.CONTRADICTED
    elif undecided:
        verdict = Verdict.INCONCLUSIVE
    else:
        verdict = Verdict.SUPPORTED

    largest = limits.columns[-1]
    table = pd.DataFrame(
        {
            "method": run.method,
            "setting": str(run.setting),
            "k": run.k,
            "slope": run.check.measured,
            "verdict": str(run.check.verdict),
            "coverage": run.coverage,
            "ms_a_fit": 1e3 * run.seconds,
            "limit": str(limits.loc[run.method, largest]) if run.setting is Setting.ENOUGH else "",
        }
        for run in runs
    )
    limit_curves = tuple(
        Trace("line", role(k), "", limits.columns, limits.loc[name])
        for k, name in enumerate(METHODS)
    )
    return Check(
        title="The scalable GPs, compared",
        claim="With a prior of the truth's smoothness, each is as fast as the minimax n^(−2/3) "
        "when its experts, features or iterations k grow like n^(1/3), and loses it when starved. "
        f"{_SOURCE}",
        verdict=verdict,
        basis=Basis.SIMULATION,
        reason=f"{agreeing} of {len(runs)} rate checks come out so, and {undecided} cannot decide. "
        "The tuning knows β, so the starved runs are what shows that the test can fail.",
        quantity="as claimed",
        predicted=len(runs),
        measured=agreeing,
        interval=(agreeing, agreeing),
        table=table,
        setup={
            "Data": runs[0].check.setup["Data"],
            "Prior": f"{_KERNEL}, with the noise known",
            "Starved": "n/64 experts with the naive prior; n/8 local experts; a fixed k otherwise",
            "Table": "k, the coverage of 95% bands and the time, at the largest n. The limit is "
            f"the most experts, or fewest of the rest, within {_LOSS} times the exact risk at "
            f"n = {largest}",
        },
        panels=(
            _risks(runs, Setting.ENOUGH, legend=True),
            _risks(runs, Setting.STARVED, legend=False),
            Panel("n", "limit of k", limit_curves),
        ),
    )


def _risks(runs: list[_Run], setting: Setting, *, legend: bool) -> Panel:
    curves = []
    for k, run in enumerate(run for run in runs if run.setting is setting):
        label = run.method if legend else ""
        curves.append(Trace("line", role(k), label, run.check.table["n"], run.check.table["risk"]))
    return Panel("n", "risk", tuple(curves), title=str(setting))
