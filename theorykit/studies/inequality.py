"""Check an inequality with explicit constants, over given cases or by a search for the worst."""

import inspect
import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.functions.classes import interval

MAX_CASES = 100_000
_ROUND_OFF = 1e-9
_COLUMNS = ("value", "se", "bound", "ratio")


class Trial(NamedTuple):
    """The two sides in one case."""

    case: Mapping[str, Any]
    value: float
    se: float
    freedom: int
    bound: float

    @property
    def ratio(self) -> float:
        """The left side over the right; for a bound that is not positive, what stands for that."""
        if self.bound > 0:
            return self.value / self.bound
        gap = self.value - self.bound
        return 1 + (gap / -self.bound if self.bound else math.copysign(math.inf, gap) if gap else 0)

    def margin(self, level: float) -> float:
        """Return the one-sided Monte Carlo error at this level."""
        return float(stdtrit(self.freedom, level)) * self.se if self.se else 0.0


def check_bound(
    value: Callable[..., Any],
    bound: Callable[..., Any],
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]] | None = None,
    *,
    search: Mapping[str, tuple[float, float]] | None = None,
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
        Ranges (low, high) of further parameters, in which to look for the worst case. A range of
        two integers gives integers, and a wide positive one is searched on a log scale.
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
    level = Band.about(0, None, False, 0, confidence_level).level
    seed, listed = arguments.seed(rng), _listed(cases, search)
    sides = _Sides(
        value, bound, arguments.whole("replicates", replicates, least=2, most=10**7), seed
    )
    if search:
        budget = arguments.whole("budget", budget, least=4, most=MAX_CASES)
        trials = _search(sides, listed, search, budget, np.random.default_rng(seed))
    else:
        trials = [trial for case in listed if (trial := sides(case))]
    if not trials:
        raise ValueError(f"no case meets the bound's hypotheses: {'; '.join(sides.skipped)}")

    # The errors of all the simulated cases are covered at once, so picking the worst is fair.
    joint = 1 - (1 - level) / 2 / max(sum(bool(trial.se) for trial in trials), 1)
    gaps = np.array(
        [t.value - t.bound - _ROUND_OFF * max(abs(t.value), abs(t.bound)) for t in trials]
    )
    margins = np.array([trial.margin(joint) for trial in trials])
    violated, doubtful = gaps > margins, gaps > -margins
    table = pd.DataFrame([_row(trial) for trial in trials])
    suspects = table["ratio"][violated if violated.any() else slice(None)]
    worst, margin = trials[suspects.idxmax()], margins[suspects.idxmax()]
    where = ", ".join(
        f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}"
        for k, v in _shown(worst.case).items()
    )
    found = f"{worst.value:.3g}{f' ± {margin:.2g}' if margin else ''} against a bound of {worst.bound:.3g}"
    found += f", at {where}" if where else ""
    count = f"{len(trials)} case{'s' * (len(trials) > 1)}"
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
        verdict, reason = Verdict.SUPPORTED, f"It holds in all {count}. The closest is {found}."
    spread = margin / abs(worst.bound) if worst.bound else 0.0
    ranges = {name: list(map(float, ends)) for name, ends in (search or {}).items()}
    return Check(
        title=title,
        claim=claim,
        verdict=verdict,
        reason=reason,
        quantity="worst ratio",
        predicted=1,
        measured=worst.ratio,
        interval=(worst.ratio - spread, worst.ratio + spread),
        confidence_level=level,
        table=table.sort_values("ratio", ascending=False, kind="stable").reset_index(drop=True),
        notes=tuple(
            f"Left out {k} cases in which this fails: {why}." for why, k in sides.skipped.items()
        ),
        setup={
            "Cases": count
            + "".join(f"; {k} searched from {a:g} to {b:g}" for k, (a, b) in ranges.items()),
            "Left side": f"simulated, with at least {replicates} draws a case"
            if sides.simulated
            else "exact",
        },
        settings={
            "search": ranges,
            "replicates": replicates,
            "confidence_level": level,
            "rng": seed,
        },
        reproduce=f"tk.check_bound(value, bound, cases, search={search!r}, replicates={replicates}, rng={seed})",
        panels=_panels(table, violated),
    )


def _listed(cases: Any, search: Any) -> list[Mapping[str, Any]]:
    if cases is None and not search:
        raise ValueError("give cases to check, or ranges to search")
    if isinstance(cases, Mapping):
        names = list(cases)
        lists = [arguments.listed(f"cases[{name!r}]", cases[name]) for name in names]
        cases = (dict(zip(names, values, strict=True)) for values in itertools.product(*lists))
    listed = [{}] if cases is None else list(itertools.islice(cases, MAX_CASES + 1))
    arguments.whole("the number of cases", len(listed), most=MAX_CASES)
    if not all(isinstance(case, Mapping) for case in listed):
        raise TypeError(f"each case must map parameters to values, got {listed[0]!r:.80}")
    return listed


def _shown(case: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the entries of a case that fit in a table."""
    simple = {k: v for k, v in case.items() if isinstance(v, numbers.Real | str)}
    return {k: v if isinstance(v, str | numbers.Integral) else float(v) for k, v in simple.items()}


def _row(trial: Trial) -> dict[str, Any]:
    case = {f"case_{k}" if k in _COLUMNS else k: v for k, v in _shown(trial.case).items()}
    return case | {name: getattr(trial, name) for name in _COLUMNS}


class _Sides:
    """Evaluates both sides of a case."""

    def __init__(self, value: Any, bound: Any, replicates: int, seed: int) -> None:
        if not (callable(value) and callable(bound)):
            raise TypeError(
                f"value and bound must be functions of a case, got {value!r:.40} and {bound!r:.40}"
            )
        self.value, self.bound, self.replicates, self.seed = value, bound, replicates, seed
        self.parameters = {f: inspect.signature(f).parameters for f in (value, bound)}
        self.simulated = "rng" in self.parameters[value]
        self.skipped: dict[str, int] = {}
        self._count = itertools.count()

    def _call(self, function: Any, case: Mapping[str, Any], **extra: Any) -> Any:
        parameters = self.parameters[function]
        everything = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        return function(**{k: v for k, v in case.items() if everything or k in parameters}, **extra)

    def __call__(self, case: Mapping[str, Any]) -> Trial | None:
        rng = np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=[next(self._count)])
        )
        bound = self._call(self.bound, case)
        if isinstance(bound, Bound):
            if not bound.explicit:
                raise ValueError(
                    f"{bound.name} has a hidden constant, so no single case can violate it; check "
                    "the growth of the ratio with check_slope(n, ratio, 0, bound=True)"
                )
            if unmet := [why for why in bound.unmet if "not printed" not in why]:
                self.skipped[unmet[0]] = self.skipped.get(unmet[0], 0) + 1
                return None
        draws: list[float] = []
        while len(draws) < (self.replicates if self.simulated else 1):
            new = np.ravel(self._call(self.value, case, **({"rng": rng} if self.simulated else {})))
            if not len(new) or (len(new) > 1 and not self.simulated):
                raise ValueError(f"value must give one number for {_shown(case)}, got {len(new)}")
            draws += new.astype(float).tolist()
        if not np.isfinite(draws).all() or math.isnan(bound := float(bound)):
            raise ValueError(f"value or bound is not a finite number for {_shown(case)}")
        se = np.std(draws, ddof=1) / math.sqrt(len(draws)) if self.simulated else 0.0
        return Trial(case, float(np.mean(draws)), float(se), len(draws) - 1, bound)


def _search(
    sides: _Sides,
    listed: list[Mapping[str, Any]],
    ranges: Mapping[str, tuple[float, float]],
    budget: int,
    rng: np.random.Generator,
) -> list[Trial]:
    """Spend half the budget at random, and half in ever smaller steps from the worst so far."""
    ends = {name: interval(f"search[{name!r}]", pair) for name, pair in ranges.items()}

    def parameter(name: str, u: float) -> float:
        low, high = ends[name]
        x = low * (high / low) ** u if high > 10 * low > 0 else low + (high - low) * u
        x = min(max(x, low), high)
        return round(x) if all(isinstance(end, int) for end in ranges[name]) and low > 0 else x

    trials, worst = [], (-math.inf, listed[0], np.full(len(ends), 0.5))
    for k in range(budget):
        base, u = listed[k % len(listed)], rng.uniform(-0.05, 1.05, len(ends))
        if k >= budget / 2:
            step = 0.3 * 1e-3 ** (rng.random() * (2 * k / budget - 1))
            base, u = worst[1], worst[2] + step * rng.standard_normal(len(ends))
        u = u.clip(0, 1)
        if trial := sides(
            {**base, **{name: parameter(name, x) for name, x in zip(ends, u.tolist(), strict=True)}}
        ):
            trials.append(trial)
            worst = (trial.ratio, base, u) if trial.ratio > worst[0] else worst
    return trials


def _panels(table: pd.DataFrame, violated: np.ndarray) -> tuple[Panel, ...]:
    shown = np.isfinite(table["bound"]) & np.isfinite(table["ratio"])
    sides = table.loc[shown, ["value", "bound"]].to_numpy()
    scale = "log" if (sides > 0).all() else "linear"
    ends = [sides.min(), sides.max()] if len(sides) else []
    groups: list[tuple[Any, str, Any]] = [
        ("measured", "holds", ~violated),
        ("predicted", "violated", violated),
    ]
    rank = table["ratio"].rank(ascending=False, method="first")

    def points(x: pd.Series, y: str) -> list[Trace]:
        return [
            Trace("points", role, label, x[rows & shown], table[y][rows & shown])
            for role, label, rows in groups
        ]

    equal = Trace("dashes", "muted", "equality", ends, ends)
    limit = Trace("dashes", "muted", "equality", [0.5, len(table) + 0.5], [1, 1])
    return (
        Panel("bound", "value", (*points(table["bound"], "value"), equal), scale, scale),
        Panel(
            "cases, worst first",
            "value / bound",
            (*points(rank, "ratio"), limit),
            "linear",
            "linear",
        ),
    )
