"""Check an inequality with explicit constants, over given cases or by a search for the worst."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.mean import Sampling
from theorykit.running.isolation import Code
from theorykit.studies.cases import Case, Search, shown
from theorykit.studies.round_off import Gap, examine
from theorykit.studies.sides import PRECISION, Sides, Simulator, Trial

_COLUMNS = ("value", "se", "draws", "bound", "ratio")


@observed
def check_bound(
    value: Callable[..., Any],
    bound: Callable[..., Any],
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]] | None = None,
    *,
    search: Mapping[str, tuple[float, float] | range] | None = None,
    labels: Sequence[str] = (),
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
        generator and returns one draw or an array of them, whose mean is the value.
    bound
        The right side: a number, or a `Bound` with explicit constants. Each function gets those
        entries of the case that it has parameters for.
    cases
        A list of mappings; or a mapping of lists, for all their combinations.
    search
        Ranges (low, high) of further parameters, in which to look for the worst case. A ``range``
        gives integers. A wide positive one is searched on a log scale.
    labels
        Entries of the cases that only describe them. Any other must be a side's parameter.
    budget
        The number of cases that a search tries, or more if that leaves under four for each listed
        one. Ranges of integers that fit in it are tried whole.
    replicates
        The least number of draws for a simulated case. Rare events and heavy tails get more.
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
    sides, plan = Sides(value, bound), Search.of(cases, search, budget)
    labels = arguments.listed("labels", labels)
    sides.check_names(plan.names, labels)
    code, simulator = Code.of(value, bound, vouched=False), None
    with code.seeded(seed):
        trials = [] if sides.takes_rng else _run(plan, sides, sides.exact, seed)
        if sides.takes_rng or _is_random(sides, trials, code):
            simulator = Simulator(sides, replicates, plan.count, level, seed)
            trials = _run(plan, sides, simulator, seed)
            _refuse_random_bound(sides, trials[0])
        notes = [f"Left out {k} cases that fail {why}." for why, k in sides.skipped.items()]
        simulated = any(trial.mean.draws for trial in trials)
        found = _Findings.of_draws(trials) if simulator else _Findings.of_values(trials, sides)
    if simulator and not sides.takes_rng:
        notes.append("The value is random though it takes no rng, so its draws were averaged.")
    if simulator and simulator.batched:
        notes.append(
            f"In {_count(simulator.batched)} the draws of one call seemed dependent, so each "
            "call's mean counts as one draw."
        )
    if found.forgiven:
        notes.append(f"In {_count(found.forgiven)} the value exceeds the bound by round-off alone.")

    verdict, worst, reason = found.conclusion(trials)
    table = pd.DataFrame(map(_row, trials))
    searched = [f"{name} searched from {a:g} to {b:g}" for name, (a, b) in plan.ends.items()]
    how = f"simulated, with at least {replicates} draws a case" if simulated else "exact"
    settings = {
        "budget": plan.budget,
        "replicates": replicates,
        "confidence_level": level,
        "rng": seed,
    }
    options = {"search": search, "labels": labels or None, **settings}
    broken = set(map(id, found.violated))
    return Check(
        title=title,
        claim=claim,
        verdict=verdict,
        basis=Basis.SIMULATION if simulated else Basis.COMPUTATION,
        reason=reason,
        quantity="worst ratio",
        predicted=1,
        measured=worst.ratio,
        interval=(worst.ratio_at(worst.mean.low), worst.ratio_at(worst.mean.high)),
        confidence_level=level,
        table=table if simulated else table.drop(columns=["se", "draws"]),
        notes=tuple(notes),
        setup={"Cases": "; ".join([_count(len(trials)), *searched]), "Left side": how},
        settings=settings | {"search": {name: list(ends) for name, ends in plan.ends.items()}},
        reproduce=call(
            "check_bound", ["value", "bound", "None" if cases is None else "cases"], options
        ),
        panels=_panels(table, np.array([id(trial) in broken for trial in trials])),
    )


def _run(
    plan: Search, sides: Sides, evaluate: Callable[[Case], Trial | None], seed: int
) -> list[Trial]:
    """Return the trials of all the cases that meet the bound's hypotheses, the worst first."""
    trials = []

    def ratio(case: Case) -> float:
        trial = evaluate(case)
        if trial is None:
            return -math.inf
        trials.append(trial)
        return trial.ratio

    sides.skipped.clear()
    plan.run(ratio, np.random.default_rng(seed))
    if not trials:
        raise InputError(f"no case meets the bound's hypotheses: {'; '.join(sides.skipped)}")
    return sorted(trials, key=lambda trial: -trial.ratio)


def _is_random(sides: Sides, trials: list[Trial], code: Code) -> bool:
    """Say whether a value without ``rng`` is random, by computing the worst case again."""
    worst, values = trials[0], {trial.mean.value for trial in trials}
    _refuse_random_bound(sides, worst)
    again = sides.value(worst.case)
    # Whole numbers often repeat by chance, and zeros and ones nearly always.
    if all(value.is_integer() for value in values) and code.draws_in(again):
        return True
    for _ in range(20 if values <= {0, 1} else 1):
        if not math.isclose(np.ravel(again())[0], worst.mean.value, rel_tol=PRECISION):
            return True
    return False


def _refuse_random_bound(sides: Sides, trial: Trial) -> None:
    again = sides.bound(trial.case)
    if again is None or not math.isclose(np.ravel(again)[0], trial.bound, rel_tol=PRECISION):
        raise InputError(
            f"bound gave {trial.bound} and then {again} for {shown(trial.case)}, but must be "
            "exact; move what is random into value"
        )


class _Findings(NamedTuple):
    """The trials that violate the bound, those in doubt, and how many exceed it by round-off."""

    violated: list[Trial]
    doubtful: list[Trial]
    forgiven: int = 0

    @classmethod
    def of_draws(cls, trials: list[Trial]) -> "_Findings":
        violated = [trial for trial in trials if trial.violated]
        return cls(violated, [trial for trial in trials if not (trial.violated or trial.holds)])

    @classmethod
    def of_values(cls, trials: list[Trial], sides: Sides) -> "_Findings":
        """Measure the numerical noise at each violation, until one proves to be real."""
        sizes = (abs(side) for trial in trials for side in (trial.mean.value, trial.bound))
        scale, doubtful = max(size for size in sizes if size < math.inf), list[Trial]()
        suspects = [trial for trial in trials if trial.violated]
        for k, trial in enumerate(suspects):
            gap = examine(sides, trial, scale)
            if gap == Gap.REAL:
                return cls(suspects[k:], doubtful)
            if gap == Gap.SWAMPED:
                doubtful.append(trial)
        # Noise can hide a violation too, when every digit of the value has cancelled.
        vanished = not suspects and trials[0].mean.value == 0
        if vanished and examine(sides, trials[0], scale) == Gap.SWAMPED:
            doubtful.append(trials[0])
        above = sum(trial.mean.value > trial.bound for trial in trials)
        return cls([], doubtful, forgiven=0 if doubtful else above)

    def conclusion(self, trials: list[Trial]) -> tuple[Verdict, Trial, str]:
        """Return the verdict, the trial that decides it, and the reason."""
        total = _count(len(trials))
        if self.violated:
            worst = self.violated[0]
            reason = f"It is violated in {len(self.violated)} of {total}. The worst is "
            return Verdict.CONTRADICTED, worst, f"{reason}{_describe(worst)}."
        if self.doubtful:
            worst = self.doubtful[0]
            reason = f"In {len(self.doubtful)} of {total} it is in doubt. The closest is "
            return Verdict.INCONCLUSIVE, worst, f"{reason}{_describe(worst)}. {_doubt(worst)}"
        worst = next((trial for trial in trials if trial.holds), trials[0])
        reason = "It holds:"
        if len(trials) > 1:
            reason = f"None of {total} violates it. The closest is"
        return Verdict.SUPPORTED, worst, f"{reason} {_describe(worst)}."


def _count(cases: int) -> str:
    return "1 case" if cases == 1 else f"{cases} cases"


def _doubt(trial: Trial) -> str:
    """Say why a trial is in doubt, and what would decide it."""
    mean = trial.mean
    if not mean.draws:
        return (
            "The sides jump by as much between neighbouring inputs, as round-off makes them; "
            "compute them in a stabler form, such as log1p or expm1, or keep away from there."
        )
    if mean.sampling == Sampling.HEAVY:
        return (
            "Their tail is too heavy for a t interval, and may have no "
            "mean; check a probability or a truncated mean instead."
        )
    room = abs(trial.bound - mean.value)
    if mean.sampling != Sampling.REGULAR and room:
        needed = 2 * mean.draws * (mean.high - mean.low) / room
        return (
            f"They hold too few events; about {needed:.1g} would decide it, as "
            "would importance sampling."
        )
    return "More replicates would decide it, unless the two sides are equal."


def _describe(trial: Trial) -> str:
    mean, digits = trial.mean, 3
    while digits < 10 and mean.value != trial.bound:  # enough of them to tell the sides apart
        if f"{mean.value:.{digits}g}" != f"{trial.bound:.{digits}g}":
            break
        digits += 1
    text = f"{mean.value:.{digits}g}"
    if mean.draws:
        text += f" ({mean.low:.3g} to {mean.high:.3g}, from {mean.draws:,} draws)"
    text = f"{text} against a bound of {trial.bound:.{digits}g}".replace("inf", "∞")
    entries = list(shown(trial.case).items())[:4]
    where = [f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}" for k, v in entries]
    return f"{text}, at {', '.join(where)}" if where else text


def _row(trial: Trial) -> dict[str, Any]:
    case = {f"case_{k}" if k in _COLUMNS else k: v for k, v in shown(trial.case).items()}
    values = trial.mean.value, trial.mean.se, trial.mean.draws, trial.bound, trial.ratio
    return case | dict(zip(_COLUMNS, values, strict=True))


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
