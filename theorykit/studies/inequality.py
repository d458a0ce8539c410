"""Check an inequality with explicit constants, over given cases or by a search for the worst."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.studies.trials import (
    MAX_CASES,
    Sides,
    Trial,
    list_cases,
    search_ends,
    search_worst,
    shown,
)

_ROUND_OFF = 1e-9
_COLUMNS = ("value", "se", "bound", "ratio")


@observed
def check_bound(
    value: Callable[..., Any],
    bound: Callable[..., Any],
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]] | None = None,
    *,
    search: Mapping[str, tuple[float, float] | range] | None = None,
    budget: int = 400,
    replicates: int = 200,
    confidence_level: float = 0.95,
    claim: str = "The value is at most the bound in every case.",
    title: str = "An inequality",
    rng: arguments.Seed = 0,
) -> Check:
    """Check that ``value(**case) <= bound(**case)`` in every case.

    Parameters
    ----------
    value
        The left side, such as a risk. If it has a parameter ``rng`` it is simulated: it gets a
        generator and returns one draw or an array of independent ones, whose mean is the value.
    bound
        The right side: a number, or a `Bound` with explicit constants. Each function gets those
        entries of the case that it has parameters for.
    cases
        A list of mappings; or a mapping of lists, for all their combinations.
    search
        Ranges (low, high) of further parameters, in which to look for the worst case. A ``range``
        gives integers. A wide positive one is searched on a log scale.
    budget
        The number of cases that a search tries.
    replicates
        The least number of draws for a simulated case.
    confidence_level
        Of the verdict, over all the simulated cases together.
    claim, title
        For reports.
    rng
        Seed of the search and the draws.

    Examples
    --------
    >>> check = check_bound(lambda x: 1 - np.exp(-x), lambda x: x / (1 + x), search={"x": (0, 5)})
    >>> print(check.verdict, round(check.measured, 3))
    contradicted 1.298
    """
    level, seed = arguments.confidence(confidence_level), arguments.seed(rng)
    replicates = arguments.whole("replicates", replicates, least=2, most=10**7)
    budget = arguments.whole("budget", budget, least=4, most=MAX_CASES)
    sides, listed = Sides(value, bound, replicates, seed), list_cases(cases, search)
    if search:
        trials = search_worst(sides, listed, search, budget, np.random.default_rng(seed))
    else:
        trials = [trial for case in listed if (trial := sides(case))]
    if not trials:
        raise InputError(f"no case meets the bound's hypotheses: {'; '.join(sides.skipped)}")
    trials.sort(key=lambda trial: -trial.ratio)

    # The errors of all the simulated cases are covered at once, so picking the worst is fair.
    joint = 1 - (1 - level) / 2 / max(sum(bool(trial.se) for trial in trials), 1)
    margins = np.array([trial.margin(joint) for trial in trials])
    gaps = np.array([t.value - t.bound - _ROUND_OFF * abs(t.value) for t in trials])
    violated, doubtful = gaps > margins, gaps > -margins
    worst, margin = trials[violated.argmax()], margins[violated.argmax()]
    count, found = f"{len(trials)} case{'s' * (len(trials) > 1)}", _describe(worst, margin)
    if violated.any():
        verdict = Verdict.CONTRADICTED
        reason = f"It is violated in {violated.sum()} of {count}. The worst is {found}."
    elif doubtful.any():
        verdict = Verdict.INCONCLUSIVE
        reason = (
            f"In {doubtful.sum()} of {count} the two sides are within Monte Carlo error; more "
            f"replicates would decide it, unless they are equal. The closest is {found}."
        )
    else:
        verdict = Verdict.SUPPORTED
        many = f"None of {count} violates it. The closest is {found}."
        reason = many if len(trials) > 1 else f"It holds: {found}."

    table = pd.DataFrame(map(_row, trials))
    spread = margin / abs(worst.bound) if worst.bound else 0.0
    ranges = search_ends(search or {})
    searched = (f"{name} searched from {a:g} to {b:g}" for name, (a, b) in ranges.items())
    how = f"simulated, with at least {replicates} draws a case" if sides.simulated else "exact"
    settings = {"budget": budget, "replicates": replicates, "confidence_level": level, "rng": seed}
    code = ["value", "bound", "None" if cases is None else "cases"]
    return Check(
        title=title,
        claim=claim,
        verdict=verdict,
        basis=Basis.SIMULATION if sides.simulated else Basis.COMPUTATION,
        reason=reason,
        quantity="worst ratio",
        predicted=1,
        measured=worst.ratio,
        interval=(worst.ratio - spread, worst.ratio + spread),
        confidence_level=level,
        table=table if sides.simulated else table.drop(columns="se"),
        notes=tuple(f"Left out {k} cases that fail {why}." for why, k in sides.skipped.items()),
        setup={"Cases": "; ".join([count, *searched]), "Left side": how},
        settings=settings | {"search": {name: list(ends) for name, ends in ranges.items()}},
        reproduce=call("check_bound", code, {"search": search} | settings),
        panels=_panels(table, violated),
    )


def _describe(trial: Trial, margin: float) -> str:
    text = f"{trial.value:.3g}" + f" ± {margin:.2g}" * bool(margin)
    entries = list(shown(trial.case).items())[:4]
    where = ", ".join(f"{k} = {v:{'.4g' * isinstance(v, float)}}" for k, v in entries)
    return f"{text} against a bound of {trial.bound:.3g}" + f", at {where}" * bool(where)


def _row(trial: Trial) -> dict[str, Any]:
    case = {f"case_{k}" if k in _COLUMNS else k: v for k, v in shown(trial.case).items()}
    return case | {name: getattr(trial, name) for name in _COLUMNS}


def _panels(table: pd.DataFrame, violated: np.ndarray) -> tuple[Panel, ...]:
    table = table.assign(rank=np.arange(len(table)) + 1, violated=violated)
    table = table[np.isfinite(table["bound"]) & np.isfinite(table["ratio"])]
    logs = (table["bound"] > 0).all() and (table["value"] >= 0).all()
    near = table[table["ratio"] > 1e-4 * table["ratio"].max()] if logs else table
    sides, scale = near[["value", "bound"]].to_numpy(), "log" if logs else "linear"
    ends = [sides.min(), sides.max()] if len(sides) else []

    def points(rows: pd.DataFrame, x: str, y: str) -> list[Trace]:
        held, broken = rows[~rows["violated"]], rows[rows["violated"]]
        return [
            Trace("points", "measured", "not violated", held[x], held[y]),
            Trace("points", "predicted", "violated", broken[x], broken[y]),
        ]

    both = *points(near, "bound", "value"), Trace("dashes", "muted", "equality", ends, ends)
    limit = Trace("dashes", "muted", "equality", [0.5, len(violated) + 0.5], [1, 1])
    ratios = *points(table, "rank", "ratio"), limit
    return (
        Panel("bound", "value", both, scale, scale),
        Panel("cases, worst first", "value / bound", ratios, "linear", "linear"),
    )
