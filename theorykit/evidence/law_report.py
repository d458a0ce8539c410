"""Put an estimated law into words, a table, plots and a check."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from theorykit.evidence.axis import Axis
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.curve import Curve
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.law import Agreement, Estimate, Interval
from theorykit.evidence.rate import signed
from theorykit.evidence.screening import Screening

#: The table's columns, besides those of the sizes and the errors.
COLUMNS = ("replicates", "se", "fitted", "used")

_AGREEMENTS = {
    Agreement.EXACT: "The errors follow it to round-off.",
    Agreement.LIMIT: "The errors are free of noise, and their local slopes tend to that law's.",
    Agreement.WITHIN_NOISE: "What it leaves of the errors looks like noise.",
    Agreement.UNTESTED: "So few errors cannot tell a misfit from noise; add sizes or replicates.",
    Agreement.MISFIT: (
        "The errors depart from the law in a way that independent noise would not, so it only "
        "summarises these sizes. Drop the first sizes, or add sizes nearer the limit; if the "
        "errors come from one run, add runs and name them by paths."
    ),
}


def span(interval: Interval, spec: str) -> str:
    """Write an interval."""
    return " to ".join(signed(end, spec).replace("inf", "∞") for end in interval)


def points(curve: Curve, axis: Axis, label: str, *, role: str = "measured") -> Trace:
    """Plot a curve's means, with bars of two standard errors."""
    bar = np.exp(2 * np.sqrt(curve.log_variance()))
    sizes = axis.turned(curve.n)
    return Trace("points", role, label, sizes, curve.mean, curve.mean / bar, curve.mean * bar)


def size_column(curve: Curve, axis: Axis) -> np.ndarray:
    """Return the sizes as the user gave them, and as whole numbers if they are."""
    sizes = np.array([float(f"{size:.15g}") for size in axis.turned(curve.n)])
    return sizes.astype(int) if ((sizes % 1 == 0) & (sizes < 1e15)).all() else sizes


@dataclass(frozen=True)
class Findings:
    """An estimate, and all else that its report needs.

    Attributes
    ----------
    estimate, screening
        The law, for sizes that grow; and all the sizes, with those that were set aside.
    axis, name, level
        The sizes as the user knows them, what the errors are called, and the level of confidence.
    limit_in_doubt
        Whether the sizes may tend to 0, though they were taken to grow.
    settings, reproduce
        The fields of the `Check`.
    """

    estimate: Estimate
    screening: Screening
    axis: Axis
    _: KW_ONLY
    name: str
    level: float
    limit_in_doubt: bool
    settings: Mapping[str, Any]
    reproduce: str

    @property
    def kept(self) -> Curve:
        """The sizes that count."""
        return self.screening.curve[self.screening.used]

    def turned(self, exponents: Interval) -> Interval:
        """Return an interval of exponents against the user's sizes."""
        low, high = exponents
        return (-high, -low) if self.axis.shrinks else (low, high)

    def headline(self) -> str:
        """Give the exponent and its interval."""
        exponent = signed(self.axis.sign * self.estimate.law.exponent, ".3f")
        interval = span(self.turned(self.estimate.exponents), ".3f")
        return f"exponent {exponent} ({100 * self.level:g}% interval {interval})"

    def statement(self) -> str:
        """State the law, and the intervals of its parts."""
        estimate = self.estimate
        law = estimate.law
        text = f"The {self.name} goes as {law.written(self.axis)}, with {self.headline()}."
        if law.floor:
            text += f" The floor's interval is {span(estimate.floors, '.4g')}."
        if law.log_power:
            text += f" That of the logarithm's power is {span(estimate.log_powers, '.2f')}."
        return text

    def doubt(self) -> str | None:
        """Say why the law should not be trusted, if it should not."""
        screening, agreement = self.screening, self.estimate.agreement
        fault = screening.fault or screening.heavy_tail
        if fault:
            return fault
        if self.limit_in_doubt:
            return "The sizes lie on both sides of 1, and may tend to 0; say which with limit."
        tested = agreement == Agreement.WITHIN_NOISE and self.kept.noisy
        if screening.stall and not (tested or agreement == Agreement.EXACT):
            place = self.axis.listing(self.kept.n[[screening.stall]])
            return (
                f"The {self.name} stops falling abruptly at {place}. If that is round-off or a "
                "solver's tolerance, drop the sizes from there on; if not, say so with floor=0."
            )
        if agreement in (Agreement.MISFIT, Agreement.UNTESTED):
            return _AGREEMENTS[agreement]
        if math.isinf(np.ptp(self.estimate.exponents)):
            return (
                f"Too little of the {self.name} is clear of a possible floor to fix the "
                "exponent; a wider range of sizes, or more replicates, would do so."
            )
        return None

    def notes(self) -> tuple[str, ...]:
        """Say what was set aside, and which terms are absent but remain possible."""
        estimate = self.estimate
        law = estimate.law
        notes = list(self.screening.notes)
        if self.kept.n[0] <= 1:
            notes.append(
                f"No logarithm was tried, as {self.axis.logarithm} is not always positive."
            )
        if estimate.agreement == Agreement.LIMIT:
            notes.append("The law is the leading term, drawn through the last size.")
            return tuple(notes)
        possible = []
        if not law.floor and estimate.floors[1]:
            possible.append(f"a floor from {span(estimate.floors, '.2g')}")
        if not law.log_power and any(estimate.log_powers):
            powers = span(estimate.log_powers, ".2f")
            possible.append(f"a power of {self.axis.logarithm} from {powers}")
        if possible:
            known = span(self.turned(estimate.if_form_known), ".3f")
            notes.append(
                f"Not called for, but not ruled out: {', and '.join(possible)}. If the law's form "
                f"is known to be right, the exponent's interval narrows to {known}."
            )
        return tuple(notes)

    def table(self) -> pd.DataFrame:
        """Tabulate every size, with the law's value at those that count."""
        curve, used = self.screening.curve, self.screening.used
        fitted = np.full(len(used), math.nan)
        fitted[used] = self.estimate.law(self.kept.n)
        table = pd.DataFrame({self.axis.name: size_column(curve, self.axis)})
        table["replicates"] = curve.count
        table[self.name] = curve.mean
        table["se"] = curve.se
        table["fitted"] = fitted
        if not used.all():
            table["used"] = used
        return table

    def panels(self) -> tuple[Panel, Panel]:
        """Plot the errors with the law; and their ratio to it."""
        axis, law, kept = self.axis, self.estimate.law, self.kept
        curve = self.screening.curve
        label = "mean ± 2 s.e." if kept.noisy else "measured"
        dense = np.geomspace(kept.n[0], kept.n[-1], 60)
        ends = axis.turned(kept.n[[0, -1]])
        aside = curve[~self.screening.used & (curve.mean > 0)]
        errors = [
            points(kept, axis, label),
            Trace("line", "predicted", law.written(axis), axis.turned(dense), law(dense)),
            Trace("crosses", "muted", "set aside", axis.turned(aside.n), aside.mean),
        ]
        if law.floor:
            errors.append(Trace("dashes", "muted", "floor", ends, [law.floor, law.floor]))
        ratios = (
            points(kept.divided_by(law(kept.n)), axis, label),
            Trace("line", "predicted", "the law", ends, [1, 1]),
        )
        return (
            Panel(axis.name, self.name, tuple(errors)),
            Panel(axis.name, f"{self.name} / law", ratios, yscale="linear"),
        )

    def check(self, title: str | None) -> Check:
        """Build the check of whether the errors follow the law."""
        estimate, axis, curve = self.estimate, self.axis, self.screening.curve
        law = estimate.law
        doubt = self.doubt()
        exact = estimate.agreement in (Agreement.EXACT, Agreement.LIMIT)
        manner = "in the limit" if estimate.agreement == Agreement.LIMIT else "within its noise"
        method = f"least squares on log mean {self.name}, profiled over floors and logarithms"
        if estimate.agreement == Agreement.LIMIT:
            method = f"the limit of the local slopes of log {self.name} on log {axis.name}"
        return Check(
            title=title or f"Estimated rate of the {self.name}",
            claim=f"The {self.name} follows the fitted law {law.written(axis)} {manner}.",
            verdict=Verdict.INCONCLUSIVE if doubt else Verdict.SUPPORTED,
            basis=Basis.COMPUTATION if exact else Basis.SIMULATION,
            reason=f"{self.statement()} {doubt or _AGREEMENTS[estimate.agreement]}",
            quantity="exponent",
            predicted=math.nan,
            measured=axis.sign * law.exponent,
            interval=self.turned(estimate.exponents),
            confidence_level=self.level,
            table=self.table(),
            notes=self.notes(),
            setup={"Sizes": f"{axis.listing(curve.n)}; {curve.count.sum()} runs", "Fit": method},
            settings=self.settings,
            findings={
                "constant": law.constant,
                "floor": law.floor,
                "floor_low": estimate.floors[0],
                "floor_high": estimate.floors[1],
                "log_power": law.log_power,
                "log_power_low": estimate.log_powers[0],
                "log_power_high": estimate.log_powers[1],
            },
            reproduce=self.reproduce,
            panels=self.panels(),
        )
