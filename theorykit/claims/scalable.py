"""The scalable GPs that Szabó (2025) lists: when each keeps the exact GP's rate."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.claims.sources import sourced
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

_GIVEN = Matern(1, 0.1), 0.25, "zero", False  # α = β, so the exact GP needs no tuning
_SIZES = [2**k + 1 for k in range(7, 13)]
_LOSS = 1.2  # of the exact GP's risk, which counts as keeping it
_SOURCE = "The claim and the tuning are ours: Szabó (2025) lists such methods, and states no rate."


class Method(NamedTuple):
    """An approximation with k experts, features or iterations, and two ways to set k from n."""

    build: Callable[[int], Any]
    unit: str
    enough: Callable[[int], float]
    starved: Callable[[int], float]
    starve: Callable[[int], Any] | None = None  # if starving changes the method too


def _ample(n: int) -> float:
    return float(8 * n ** (1 / 3))


METHODS = {
    "Product of experts": Method(
        lambda k: ProductOfExperts(*_GIVEN, k),
        "experts",
        lambda n: n ** (1 / 3) / 2,
        lambda n: n / 64,
        lambda k: ProductOfExperts(*_GIVEN, k, rescale=False),
    ),
    "Mixture of experts": Method(
        lambda k: MixtureOfExperts(*_GIVEN, k), "experts", lambda n: n ** (1 / 3), lambda n: n / 8
    ),
    "Inducing points": Method(
        lambda k: VariationalGP(*_GIVEN, k), "features", _ample, lambda _: 12
    ),
    "Spectral features": Method(
        lambda k: VariationalGP(*_GIVEN, k, features="spectral"), "features", _ample, lambda _: 12
    ),
    "Conjugate gradients": Method(
        lambda k: IterativeGP(*_GIVEN, k), "iterations", _ample, lambda _: 2
    ),
    "Lanczos": Method(
        lambda k: IterativeGP(*_GIVEN, k, method="lanczos"), "iterations", _ample, lambda _: 12
    ),
}


def _limit(method: Method, X: Any, F: Any, Y: Any, exact: float) -> int:
    """Return the most experts, or the fewest features or iterations, that keep the exact risk."""
    ladder = sorted({round(2 ** (j / 2)) for j in range(2 * int(math.log2(len(X))) - 2)})
    ladder = ladder if method.unit == "experts" else [k for k in ladder if k <= 400][::-1]
    low, high = 0, len(ladder)
    while high - low > 1:
        fitted = method.build(ladder[middle := (low + high) // 2]).fit(X, Y).predict(X)
        low, high = (middle, high) if np.mean((fitted - F) ** 2) <= _LOSS * exact else (low, middle)
    return int(ladder[low])


def _limits(seed: int) -> pd.DataFrame:
    truths, rng, rows = Truths.of(Holder(1), None, seed), np.random.default_rng(seed), {}
    for n in _SIZES[::2]:
        F = np.column_stack([f(X := Grid(n).points) for f in truths.members])
        Y = F + 0.5 * rng.standard_normal(F.shape)
        exact = np.mean((ExactGP(*_GIVEN).fit(X, Y).predict(X) - F) ** 2)
        rows[n] = {name: _limit(method, X, F, Y, exact) for name, method in METHODS.items()}
    return pd.DataFrame(rows)


def rates(seed: int, full: bool) -> Iterator[Check]:
    """Run each method as theory says and starved; then compare them, in the one default check."""
    rows, checks = [], []
    for name, method in METHODS.items():
        for how, build, count in (
            ("as theory says", method.build, method.enough),
            ("starved", method.starve or method.build, method.starved),
        ):

            def factory(n: int, build: Any = build, count: Any = count) -> Any:
                return build(math.ceil(count(n)))

            sizes, title = _SIZES[: None if full else -1], f"{name}, {how}"
            check = check_rate(
                Holder(1), factory, sizes, 8 if full else 4, bound=True, title=title, rng=seed
            )
            y = Holder(1).sample(seed)(X := Grid(sizes[-1]).points)
            start = time.perf_counter()
            factory(len(X)).fit(X, y).predict(X)
            seconds = time.perf_counter() - start
            bands = check_rate(
                Holder(1), factory, sizes[-1:], 1, posterior=True, progress=False, rng=seed
            )
            checks.append(replace(sourced(check, _SOURCE), reproduce=""))
            rows.append(
                {
                    "method": name,
                    "setting": how,
                    "k": math.ceil(count(sizes[-1])),
                    "slope": check.measured,
                    "verdict": str(check.verdict),
                    "coverage": bands.table["coverage"].iloc[0],
                    "ms_a_fit": 1e3 * seconds,
                }
            )
            if full:
                yield checks[-1]
    yield _comparison(pd.DataFrame(rows), checks, _limits(seed))


def _comparison(table: pd.DataFrame, checks: list[Check], limits: pd.DataFrame) -> Check:
    expected = ["supported", "contradicted"] * len(METHODS)
    agree, open_ = (table["verdict"] == expected).sum(), (table["verdict"] == "inconclusive").sum()
    verdict = Verdict.INCONCLUSIVE if open_ else Verdict.SUPPORTED
    table["limit"] = [k for limit in limits.iloc[:, -1] for k in (str(limit), "")]

    def risks(some: list[Check], title: str, names: list[str]) -> Panel:
        tables = enumerate(check.table for check in some)
        lines = (Trace("line", role(k), names[k], t["n"], t["risk"]) for k, t in tables)
        return Panel("n", "risk", tuple(lines), title=title)

    needs = (
        Trace("line", role(k), "", limits.columns, limits.loc[name])
        for k, name in enumerate(METHODS)
    )
    return Check(
        title="The scalable GPs, compared",
        claim="With a prior of the truth's smoothness, each is as fast as the minimax n^(−2/3) "
        "when its experts, features or iterations k grow like n^(1/3), and loses it when starved. "
        f"{_SOURCE}",
        verdict=Verdict.CONTRADICTED if agree + open_ < len(table) else verdict,
        basis=Basis.SIMULATION,
        reason=f"{agree} of {len(table)} rate checks come out so, and {open_} cannot decide. "
        "The tuning knows β, so the starved runs are what shows that the test can fail.",
        quantity="as claimed",
        predicted=len(table),
        measured=agree,
        interval=(agree, agree),
        table=table,
        setup={
            "Data": checks[0].setup["Data"],
            "Prior": f"{_GIVEN[0]}, with the noise known",
            "Starved": "n/64 experts with the naive prior; n/8 local experts; a fixed k otherwise",
            "Table": "k, the coverage of 95% bands and the time, at the largest n. "
            "The limit is the most "
            f"experts, or fewest of the rest, within {_LOSS} times the exact risk at "
            f"n = {limits.columns[-1]}",
        },
        panels=(
            risks(checks[::2], "as theory says", list(METHODS)),
            risks(checks[1::2], "starved", [""] * len(METHODS)),
            Panel("n", "limit of k", tuple(needs)),
        ),
    )
