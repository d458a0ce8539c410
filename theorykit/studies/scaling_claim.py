"""What `check_scaling` puts on trial, and its judgement on one table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.cases import Cases
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.replicates import MOST_LOST
from theorykit.evidence.scaling import Scaling, judge_scaling, sift_for
from theorykit.evidence.scaling_report import scaling_check
from theorykit.evidence.sequential import Stop, at_look
from theorykit.formulas.parse import parse
from theorykit.formulas.terms import Term
from theorykit.studies.law import law_on, straddles_one, with_fitted_sums, with_usual_ranges
from theorykit.studies.observations import Observations, read_observations

MAX_RIVALS = 10


class Weighed(NamedTuple):
    """A table, and what it says of a claim and of its rivals."""

    observations: Observations
    cases: Cases
    scaling: Scaling
    rivals: list[Scaling]


@dataclass(frozen=True, kw_only=True)
class ScalingClaim:
    """The arguments of `check_scaling` that say what is on trial."""

    formula: Term
    rivals: list[Term]
    value: str
    band: Band
    limit: float | Mapping[str, float] | None
    variables: list[str] | None
    title: str | None

    @classmethod
    def of(
        cls,
        formula: Any,
        rivals: Any,
        *,
        declared: Iterable[Any],
        value: str,
        band: Band,
        limit: float | Mapping[str, float] | None,
        variables: Sequence[str] | None,
        title: str | None,
    ) -> "ScalingClaim":
        """Check them. A ``declared`` name is a variable, even if it is e or pi."""
        names = [name for name in declared if isinstance(name, str)]
        rivals = [rivals] if isinstance(rivals, str) else arguments.listed("rivals", rivals)
        arguments.whole("the number of rivals", len(rivals), least=0, most=MAX_RIVALS)
        term = parse(formula, names)
        if not term.names() and not variables:
            raise InputError(f"the formula {term} names no column; list them with variables=")
        return cls(
            formula=term,
            rivals=[parse(rival, names) for rival in rivals],
            value=value,
            band=band,
            limit=limit,
            variables=None if variables is None else arguments.listed("variables", variables),
            title=title,
        )

    @property
    def names(self) -> list[str]:
        """The variables that its formulas name."""
        return sorted({name for term in (self.formula, *self.rivals) for name in term.names()})

    def check_cases(self, cases: pd.DataFrame) -> None:
        """Raise if no values at these cases could be judged, before any is simulated."""
        blank = cases.assign(**{self.value: 1.0})
        blank.attrs["variables"] = list(cases.columns)
        gathered = self.read(blank).cases()
        for formula in (self.formula, *self.rivals):
            law_on(gathered, formula, limits=self._limits(list(gathered.points)))

    def read(self, frame: pd.DataFrame) -> Observations:
        """Read its variables and its value from a table."""
        return read_observations(
            frame, named=self.names, value=self.value, variables=self.variables
        )

    def weigh(self, frame: pd.DataFrame, *, look: int | None = None) -> Weighed:
        """Judge the claim and its rivals on a table; at a given ``look``, more strictly."""
        observations = self.read(frame)
        band = at_look(self.band, look) if look else self.band
        cases = observations.cases()
        limits = self._limits(list(cases.points))
        scaling = self._judge(self.formula, cases, band, limits, observations.independent)
        limits |= {v.axis.name: 0 if v.axis.shrinks else math.inf for v in scaling.law.variables}
        rivals = [
            self._judge(rival, cases, band, limits, observations.independent)
            for rival in self.rivals
        ]
        return Weighed(observations, cases, scaling, rivals)

    def check(
        self,
        weighed: Weighed,
        *,
        experiment: Mapping[str, Any] | None = None,
        stop: Stop | None = None,
    ) -> Check:
        """Build the check. ``experiment`` has the options of the simulation, if it ran one."""
        observations = weighed.observations
        settings = {
            "value": self.value,
            "rivals": [_text(rival) for rival in self.rivals] or None,
            "bound": self.band.bound,
            "limit": self.limit,
            "variables": self.variables,
            "tolerance": self.band.stated_tolerance,
            "confidence_level": self.band.level,
            **(experiment or {}),
        }
        settings = {name: value for name, value in settings.items() if value is not None}
        formula = repr(_text(self.formula))
        code = ["experiment", formula, "cases=cases"] if experiment else ["table", formula]
        samples = pd.DataFrame({**observations.columns, self.value: observations.values})
        return scaling_check(
            weighed.cases,
            weighed.scaling,
            rivals=weighed.rivals,
            name=self.value,
            title=self.title,
            withheld=self._given_failures(weighed) or self._given_open_limits(weighed),
            notes=observations.notes,
            setup={"Stopped": stop.summary(self.band)} if stop else {},
            settings={"formula": _text(self.formula), **settings},
            samples=samples,
            reproduce=call("check_scaling", code, settings),
        )

    def _limits(self, names: list[str]) -> dict[str, Any]:
        if not isinstance(self.limit, Mapping):
            return dict.fromkeys(names, self.limit)
        for name in self.limit:
            arguments.one_of("variable in limit:", name, names)
        return dict(self.limit)

    def _judge(
        self, formula: Term, cases: Cases, band: Band, limits: Mapping[str, Any], independent: bool
    ) -> Scaling:
        """Judge a formula as it is written; or failing that, with a constant for each summand."""
        law = law_on(cases, formula, limits=limits)
        sifting = sift_for(cases, law, name=self.value)
        law = with_usual_ranges(law, sifting.used)
        scaling = judge_scaling(cases, law, band, sifting, independent=independent)
        if scaling.verdict == Verdict.SUPPORTED:
            return scaling
        fitted = with_fitted_sums(law, formula, cases, sifting.used)
        if fitted is None:
            return scaling
        return judge_scaling(cases, fitted, band, sifting, independent=independent)

    def _given_open_limits(self, weighed: Weighed) -> str | None:
        """Say so if a bound holds only in the direction that was guessed for some variable."""
        scaling, cases = weighed.scaling, weighed.cases
        if not self.band.bound or scaling.verdict == Verdict.INCONCLUSIVE:
            return None
        limits = self._limits(list(cases.points))
        for variable in scaling.law.variables:
            name = variable.axis.name
            if limits.get(name) is None and straddles_one(cases.points[name]):
                turned = {**limits, name: math.inf if variable.axis.shrinks else 0}
                independent = weighed.observations.independent
                other = self._judge(self.formula, cases, scaling.band, turned, independent)
                if other.verdict != scaling.verdict:
                    return (
                        f"{name} lies on both sides of 1, and the bound is {other.verdict} if it "
                        f"tends to {turned[name]}; say which with limit."
                    )
        return None

    def _given_failures(self, weighed: Weighed) -> str | None:
        """Say why failed runs leave no verdict, unless a few cannot undo a contradiction."""
        observations, scaling = weighed.observations, weighed.scaling
        if observations.first_failure is None:
            return None
        if scaling.verdict == Verdict.CONTRADICTED and observations.share_failed <= MOST_LOST:
            cases = observations.cases(failures_at_worst=True)
            limits = self._limits(list(cases.points))
            at_worst = self._judge(
                self.formula, cases, scaling.band, limits, observations.independent
            )
            if at_worst.verdict == Verdict.CONTRADICTED:
                return None
        failed = np.isnan(observations.values)
        return (
            f"{failed.sum()} of {len(failed)} runs failed, perhaps just those with the largest "
            "values, so the rest prove nothing; mend the cause. The first said: "
            f"{observations.first_failure.rstrip('.')}."
        )


def _text(formula: Term) -> str:
    return " ".join(str(formula.source).split())
