"""Turn the trials of an inequality into its check."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.core.arguments import Interval
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.mean import Sampling
from theorykit.evidence.round_off import Gap, examine
from theorykit.evidence.trial import Evaluate, Trial, shown

_COLUMNS = ("value", "se", "draws", "bound", "ratio")


@dataclass(frozen=True, kw_only=True)
class Trials:
    """The tidy table of an inequality, and how it was obtained.

    Attributes
    ----------
    rows
        A trial a case, the worst first.
    exactly
        Computes further cases, by which round-off is told; None if the left side is random.
    searched
        The range of each parameter that was searched.
    replicates, level
        The least number of draws of a simulated case, and the confidence of all their limits.
    notes
        What the reader should know of them.
    """

    rows: list[Trial]
    exactly: Evaluate | None
    searched: Mapping[str, Interval]
    replicates: int
    level: float
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row a case, with its two sides."""
        return pd.DataFrame(map(_row, self.rows))


def inequality_check(
    trials: Trials, *, title: str, claim: str, settings: Mapping[str, Any], reproduce: str
) -> Check:
    """Judge the trials, and build the check. The options are its fields."""
    rows = trials.rows
    if trials.exactly:
        found = _Findings.of_values(rows, trials.exactly)
    else:
        found = _Findings.of_draws(rows)
    verdict, worst, reason = found.conclusion(rows)
    notes = trials.notes
    if found.forgiven:
        cases = count_of_cases(found.forgiven)
        notes += (f"In {cases} the value exceeds the bound by round-off alone.",)

    table = trials.table
    panels = _panels(table, rows, found.violated)
    if any(trial.mean.draws for trial in rows):
        basis = Basis.SIMULATION
        left_side = f"simulated, with at least {trials.replicates} draws a case"
    else:
        basis = Basis.COMPUTATION
        left_side = "exact"
        table = table.drop(columns=["se", "draws"])
    ranges = trials.searched.items()
    searched = [f"{name} searched from {low:g} to {high:g}" for name, (low, high) in ranges]
    return Check(
        title=title,
        claim=claim,
        verdict=verdict,
        basis=basis,
        reason=reason,
        quantity="worst ratio",
        predicted=1,
        measured=worst.ratio,
        interval=(worst.ratio_at(worst.mean.low), worst.ratio_at(worst.mean.high)),
        confidence_level=trials.level,
        table=table,
        notes=notes,
        setup={"Cases": "; ".join([count_of_cases(len(rows)), *searched]), "Left side": left_side},
        settings={**settings, "search": {name: list(ends) for name, ends in ranges}},
        reproduce=reproduce,
        panels=panels,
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
    def of_values(cls, trials: list[Trial], exactly: Evaluate) -> "_Findings":
        """Measure the numerical noise at each violation, until one proves to be real."""
        sizes = (abs(side) for trial in trials for side in (trial.mean.value, trial.bound))
        scale = max(size for size in sizes if size < math.inf)
        doubtful: list[Trial] = []
        suspects = [trial for trial in trials if trial.violated]
        for k, trial in enumerate(suspects):
            gap = examine(exactly, trial, scale=scale)
            if gap == Gap.REAL:
                return cls(suspects[k:], doubtful)
            if gap == Gap.SWAMPED:
                doubtful.append(trial)
        # Noise can hide a violation too, when every digit of the value has cancelled.
        vanished = not suspects and trials[0].mean.value == 0
        if vanished and examine(exactly, trials[0], scale=scale) == Gap.SWAMPED:
            doubtful.append(trials[0])
        above = sum(trial.mean.value > trial.bound for trial in trials)
        return cls([], doubtful, forgiven=0 if doubtful else above)

    def conclusion(self, trials: list[Trial]) -> tuple[Verdict, Trial, str]:
        """Return the verdict, the trial that decides it, and the reason."""
        total = count_of_cases(len(trials))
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


def count_of_cases(cases: int) -> str:
    """Write "1 case" or "2 cases"."""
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
    mean = trial.mean
    digits = 3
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


def _panels(table: pd.DataFrame, trials: list[Trial], violated: list[Trial]) -> tuple[Panel, Panel]:
    """Plot the value against the bound, and their ratio in each case."""
    broken = set(map(id, violated))
    table = table.assign(
        rank=np.arange(len(table)) + 1, violated=[id(trial) in broken for trial in trials]
    )
    table = table[np.isfinite(table["bound"]) & np.isfinite(table["ratio"])]
    if (table["bound"] > 0).all() and (table["value"] >= 0).all():
        scale = "log"
        near = table[table["ratio"] > 1e-4 * table["ratio"].max()]
    else:
        scale = "linear"
        near = table
    sides = near[["value", "bound"]].to_numpy()
    ends = [sides.min(), sides.max()] if len(sides) else []
    diagonal = Trace("dashes", "muted", "equality", ends, ends)
    level = Trace("dashes", "muted", "equality", [0.5, len(trials) + 0.5], [1, 1])
    both = (*_points(near, x="bound", y="value"), diagonal)
    ratios = (*_points(table, x="rank", y="ratio"), level)
    return (
        Panel("bound", "value", both, xscale=scale, yscale=scale),
        Panel("cases, worst first", "value / bound", ratios, xscale="linear", yscale="linear"),
    )


def _points(rows: pd.DataFrame, *, x: str, y: str) -> tuple[Trace, Trace]:
    held, broken = rows[~rows["violated"]], rows[rows["violated"]]
    return (
        Trace("points", "measured", "not violated", held[x], held[y]),
        Trace("points", "predicted", "violated", broken[x], broken[y]),
    )
