"""Turn a judged scaling law into its check: the reason, the table and the collapse."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.evidence.cases import Cases
from theorykit.evidence.check import Basis, Check, Measurement, Verdict
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.evidence.logarithms import powers_left
from theorykit.evidence.mixture import Estimate
from theorykit.evidence.rate import signed
from theorykit.evidence.scaling import Finding, Obstacle, Scaling, Variable

_COLUMNS = ("replicates", "se", "formula", "ratio", "used")
_MOST_LINES = 5  # that a panel tells apart by colour


def scaling_check(
    cases: Cases,
    scaling: Scaling,
    *,
    rivals: Sequence[Scaling],
    name: str,
    title: str | None,
    withheld: str | None,
    notes: Sequence[str],
    setup: Mapping[str, str],
    settings: Mapping[str, Any],
    samples: pd.DataFrame | None,
    reproduce: str,
) -> Check:
    """Build the check of a law, for values that are called ``name``.

    ``withheld`` says why there can be no verdict, if there cannot. The remaining
    options are fields of the check.
    """
    law, band = scaling.law, scaling.band
    words = _Words(cases, scaling, name)
    verdict = scaling.verdict
    reason = " ".join([*words.reason(), *map(words.rival, rivals)])
    if withheld:
        reason = f"{withheld} Otherwise it would be {verdict}. {reason}"
        verdict = Verdict.INCONCLUSIVE
    exact = all(finding.exact for finding in scaling.findings) or np.ptp(words.log_ratios) < 1e-9
    relation = "at most a constant times" if band.bound else "within constant factors of"
    return Check(
        title=title or f"{name[:1].upper()}{name[1:]} against {law.text}",
        claim=f"The {name} is {relation} {law.text}, as {words.limits()}{words.proviso()}.",
        verdict=verdict,
        basis=Basis.COMPUTATION if exact and not cases.curve.noisy else Basis.SIMULATION,
        reason=reason,
        withheld=bool(withheld or scaling.sifting.fault),
        quantity=f"slope in {scaling.deciding.variable.axis.name}",
        **words.measurement(scaling.deciding),
        table=_table(cases, scaling, name),
        notes=(*notes, *scaling.sifting.notes, *words.notes()),
        setup={"Cases": words.cases_tried(), "Test": words.test(), **setup},
        settings=settings,
        findings=words.findings(),
        samples=samples,
        reproduce=reproduce,
        panels=tuple(_collapse(cases, scaling, variable, name) for variable in law.variables),
    )


class _Words:
    """Says what was found, in terms of the user's own variables."""

    def __init__(self, cases: Cases, scaling: Scaling, name: str) -> None:
        self.cases = cases
        self.scaling = scaling
        self.name = name
        self.used = scaling.sifting.used
        self.log_formula = scaling.law.log_values[self.used]
        self.log_ratios = np.log(cases.curve.mean[self.used]) - self.log_formula
        if not self.used.any():
            self.log_ratios = np.array([math.nan])

    def reason(self) -> list[str]:
        scaling = self.scaling
        if scaling.sifting.fault:
            return [scaling.sifting.fault]
        by_verdict = {
            verdict: [finding for finding in scaling.findings if finding.verdict == verdict]
            for verdict in Verdict
        }
        sentences = [self._failure(finding) for finding in by_verdict[Verdict.CONTRADICTED]]
        sentences += [self._doubt(finding) for finding in by_verdict[Verdict.INCONCLUSIVE]]
        sentences += [self._agreement(finding) for finding in by_verdict[Verdict.SUPPORTED]]
        if scaling.verdict == Verdict.SUPPORTED:
            low, high = np.exp([self.log_ratios.min(), self.log_ratios.max()])
            return [
                f"The ratio to {scaling.law.text} stays from {low:.3g} to {high:.3g}.",
                *sentences,
            ]
        if scaling.verdict == Verdict.CONTRADICTED:
            return sentences
        doubts = [scaling.sifting.reservation] if scaling.sifting.reservation else []
        doubts += [
            f"The term {term} does not show in these cases; try some where it should lead."
            for term in scaling.unseen
        ]
        return [*doubts, *sentences]

    def _agreement(self, finding: Finding) -> str:
        return f"It agrees in {_name(finding)}: {self._slope(finding)}.{self._logs_left(finding)}"

    def _failure(self, finding: Finding) -> str:
        assert finding.drift is not None
        variable, drift = finding.variable, finding.drift
        values = self._values(variable)
        first, last = values[np.argsort(variable.x[self.used])[[0, -1]]]
        change = drift.slope.value * np.ptp(variable.x[self.used])
        way = "grows" if change > 0 else "falls"
        text = (
            f"It fails in {_name(finding)}: {self._slope(finding)}. From {_name(finding)} = "
            f"{first:g} to {last:g} the ratio to {self.scaling.law.text} {way} "
            f"{math.exp(min(abs(change), 700)):.3g}-fold"
        )
        if not self.scaling.band.stated:
            text += ", which no lower-order term explains"
        if drift.logarithmic:
            power = signed(drift.log_power.value, ".2g")
            return f"{text}; a further factor near {_logarithm(variable)}^({power}) would."
        return f"{text}."

    def _doubt(self, finding: Finding) -> str:
        name = _name(finding)
        further = finding.variable.axis.further
        if finding.obstacle == Obstacle.TOO_FEW:
            count = len(np.unique(self._values(finding.variable)))
            return (
                f"In {name} there are too few usable values ({count}), or too narrow a range, for "
                f"a verdict; add {further} ones."
            )
        found = f"It is undecided in {name}: {self._slope(finding)}."
        if finding.interplay:
            other, first, last = finding.interplay
            ends = self._values(other)[np.argsort(other.x[self.used])[[0, -1]]]
            slopes = [self._own(finding.variable, end).value for end in (first, last)]
            return (
                f"{found} That slope depends on {other.axis.name}: it is {_number(slopes[0])} at "
                f"{ends[0]:g} and {_number(slopes[1])} at {ends[1]:g}. The formula may lack a "
                "term, or hold only in some regime; keep to cases within it."
            )
        if finding.obstacle == Obstacle.LEVELLING:
            return (
                f"{found} But the ratio to the formula levels off towards the end; drop the first "
                f"values of {name}, and add {further} ones."
            )
        if finding.obstacle == Obstacle.UNSETTLED:
            remedy = f"A lower-order term could explain that; {further} {name} would decide it."
        else:
            remedy = f"More replicates, or {further} {name}, would decide it."
        return f"{found} {remedy}{self._logs_left(finding)}"

    def _slope(self, finding: Finding) -> str:
        slope = self._own(finding.variable, finding.slope)
        claimed = _number(self._claimed(finding.variable))
        subject = "the slope tends to" if finding.exact else "the slope is"
        if finding.drift and finding.slope is finding.drift.limit:
            subject = "beyond a lower-order term the slope is"
        if not math.isfinite(slope.high - slope.low):
            return f"the slope is {_number(slope.value)} and still moving, against {claimed}"
        interval = f"{_number(slope.low)} to {_number(slope.high)}"
        return f"{subject} {_number(slope.value)} ({interval}), against the formula's {claimed}"

    def _logs_left(self, finding: Finding) -> str:
        """Say which further powers of the logarithm the data allow."""
        if finding.drift is None or (finding.exact and finding.verdict == Verdict.SUPPORTED):
            return ""
        logarithm = _logarithm(finding.variable).strip("()")
        return powers_left(finding.drift.log_power, logarithm, bound=self.scaling.band.bound)

    def rival(self, rival: Scaling) -> str:
        text = rival.law.text
        variable = self.scaling.against(rival)
        if variable:
            return f"The rival {text} is ruled out, in {variable.axis.name}."
        if self.scaling.verdict == Verdict.CONTRADICTED:
            return f"The rival {text} is {rival.verdict}."
        return f"These data cannot tell it from the rival {text}, which is {rival.verdict}."

    def _values(self, variable: Variable) -> Floats:
        return self.cases.points[variable.axis.name][self.used]

    def _coordinate(self, variable: Variable) -> Floats:
        """Return what slopes are quoted against: a variable's log, or itself if it is geometric."""
        values = self._values(variable)
        return values if variable.geometric else np.log(values)

    def _partial_slope(self, y: Floats, variable: Variable) -> float:
        """Return the least-squares slope in one variable, with the others held fixed."""
        others = [v for v in self.scaling.law.variables if v is not variable]
        columns = [self._coordinate(v) for v in (variable, *others)]
        if len(y) <= len(columns):
            return math.nan
        return float(np.linalg.lstsq(np.column_stack([*columns, np.ones(len(y))]), y)[0][0])

    def _claimed(self, variable: Variable) -> float:
        return round(self._partial_slope(self.log_formula, variable), 12) + 0.0

    def _own(self, variable: Variable, excess: Estimate) -> Estimate:
        """Turn a slope of the ratio against ``x`` into one of the value against the variable."""
        scale = round(self._partial_slope(variable.x[self.used], variable), 12)
        value, *ends = (self._claimed(variable) + scale * number for number in excess)
        return Estimate(value, *sorted(ends))

    def measurement(self, finding: Finding) -> Measurement:
        slope = self._own(finding.variable, finding.slope)
        return Measurement(
            predicted=self._claimed(finding.variable),
            measured=slope.value,
            interval=(slope.low, slope.high),
            confidence_level=self.scaling.band.level,
        )

    def findings(self) -> dict[str, float]:
        found = {"constant": float(np.exp(self.log_ratios.mean()))}
        for finding in self.scaling.findings:
            name = _name(finding)
            slope = self._own(finding.variable, finding.slope)
            found[f"slope_{name}"] = slope.value
            found[f"excess_{name}"] = slope.value - self._claimed(finding.variable)
            if finding.drift:
                found[f"log_power_low_{name}"] = finding.drift.log_power.low
                found[f"log_power_high_{name}"] = finding.drift.log_power.high
        return found

    def limits(self) -> str:
        axes = [variable.axis for variable in self.scaling.law.variables]
        return ", ".join(f"{axis.name} → {'0' if axis.shrinks else '∞'}" for axis in axes)

    def proviso(self) -> str:
        settings = self.scaling.law.settings
        return f", for each fixed {' and '.join(settings)}" if settings else ""

    def cases_tried(self) -> str:
        ranges = []
        for name, values in self.cases.points.items():
            low, high = values.min(), values.max()
            ranges.append(
                f"{name} = {low:g}" if low == high else f"{name} from {low:g} to {high:g}"
            )
        return f"{len(self.cases)}, with {'; '.join(ranges)}; {len(self.cases.values)} runs in all"

    def test(self) -> str:
        band = self.scaling.band
        limit = f"at most {band.tolerance:g}" if band.bound else f"within ±{band.tolerance:g}"
        test = f"the slope of log({self.name}/formula) in each variable, which must be {limit}"
        return test if band.stated else f"{test} and no more than lower-order terms explain"

    def notes(self) -> list[str]:
        law = self.scaling.law
        notes = [
            f"{name} takes too few values to tend to a limit, so the constant may depend on it."
            for name in law.settings
        ]
        fixed = [name for name, values in self.cases.points.items() if np.ptp(values) == 0]
        notes += [f"{name} never changes, so the claim is not tested in it." for name in fixed]
        if law.shares:
            notes.append(f"Each of the terms {', '.join(law.shares)} has a fitted constant.")
        return notes


def _name(finding: Finding) -> str:
    return finding.variable.axis.name


def _number(value: float) -> str:
    return signed(value, ".3f" if value == 0 or abs(value) >= 0.01 else ".2g")


def _logarithm(variable: Variable) -> str:
    """Write what plays the part of a logarithm."""
    return variable.axis.name if variable.geometric else f"({variable.axis.logarithm})"


def _ratios(cases: Cases, scaling: Scaling) -> Floats:
    with np.errstate(divide="ignore"):
        logs = np.log(cases.curve.mean) - scaling.law.log_values
    return np.asarray(np.exp(logs.clip(max=700)))


def _table(cases: Cases, scaling: Scaling, name: str) -> pd.DataFrame:
    curve = cases.curve
    formula = np.exp(scaling.law.log_values)
    columns: dict[str, Any] = {}
    for variable, values in cases.points.items():
        whole = ((values % 1 == 0) & (abs(values) < 2**53)).all()
        label = f"case_{variable}" if variable in _COLUMNS else variable
        columns[label] = values.astype(int) if whole else values
    columns["replicates"] = curve.count
    columns[f"mean_{name}" if name in _COLUMNS else name] = curve.mean
    columns |= {"se": curve.se, "formula": formula, "ratio": _ratios(cases, scaling)}
    if not scaling.sifting.used.all():
        columns["used"] = scaling.sifting.used
    return pd.DataFrame(columns)


def _collapse(cases: Cases, scaling: Scaling, variable: Variable, name: str) -> Panel:
    """Plot value/formula against one variable. If the claim holds, all the lines lie level."""
    used = scaling.sifting.used
    label = variable.axis.name
    values = cases.points[label]
    ratios = _ratios(cases, scaling)
    bars = np.ones(len(cases))
    bars[used] = np.exp(2 * np.sqrt(cases.curve[used].log_variance()))

    def points(which: Any, colour: str, legend: str) -> Trace:
        y = ratios[which]
        low, high = y / bars[which], y * bars[which]
        return Trace("points", colour, legend, values[which], y, low=low, high=high)

    lines = [line[used[line]] for line in cases.lines(label) if used[line].any()]
    traces = []
    if len(lines) <= _MOST_LINES:
        others = {other: v for other, v in cases.points.items() if other != label and np.ptp(v)}
        for k, line in enumerate(lines):
            legend = ", ".join(f"{other} = {v[line[0]]:.5g}" for other, v in others.items())
            traces.append(Trace("line", role(k), "", values[line], ratios[line]))
            traces.append(points(line, role(k), legend))
    else:
        joined = [line for line in lines if len(line) > 1][:100]
        traces += [Trace("line", "faint", "", values[line], ratios[line]) for line in joined]
        traces.append(points(used, "measured", "each case"))
    if used.any():
        level = np.exp(np.log(ratios[used]).mean())
        ends = [values[used].min(), values[used].max()]
        middle = np.full(2, level)
        legend = "a constant, within a factor of 2"
        traces.append(Trace("dashes", "muted", legend, ends, middle, middle / 2, middle * 2))
    aside = ~used & (ratios > 0)
    traces.append(Trace("crosses", "muted", "set aside", values[aside], ratios[aside]))
    scale = "linear" if variable.geometric else "log"
    return Panel(label, f"{name} / formula", tuple(traces), xscale=scale)
