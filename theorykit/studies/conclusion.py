"""Turn a rate study's outcomes into a check, with all that a reader needs to know of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Basis, Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import MIN_SIZES
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.screening import Rows
from theorykit.evidence.slope import Assessment, assess, slope_check
from theorykit.running.results import Result
from theorykit.studies import wording
from theorykit.studies.budget import price
from theorykit.studies.plan import Plan
from theorykit.studies.simulation import NEW_POINTS, Experiment
from theorykit.studies.tally import Tally, sizes_of
from theorykit.studies.truths import Truths

_FAILURE_SHARE = 0.1  # of one size, beyond which the others prove nothing


@dataclass(frozen=True)
class Study:
    """All that `check_rate` was asked."""

    title: str
    truths: Truths
    plan: Plan
    experiment: Experiment
    band: Band
    budget: float | None

    def _signal(self) -> Floats:
        X = self.experiment.sites(min(self.plan.learners), 0, 0)
        return np.array([self.experiment.truth_at(X, j) for j in range(len(self.truths.members))])

    def _floor(self) -> float:
        """Return the risk of errors of a few hundred units in the last place."""
        return 1e-26 * float(np.mean(self._signal() ** 2))

    def _assess(self, rows: Rows, band: Band) -> Assessment:
        return assess(rows, band, "risk", self._floor())

    def usable(self, tally: Tally) -> Ladder:
        """Return the sizes whose slope is judged, without any known logarithm."""
        return self._assess(tally.rows(), self.band).kept

    def conclude(self, results: list[Result], band: Band) -> Check:
        """Judge the results against ``band``: the study's own, or a stricter one."""
        tally, plan, dependent = Tally(results), self.plan, self.experiment.dependent
        assessment = self._assess(tally.rows(), band)
        check = slope_check(assessment, band, "risk", self._floor(), self.title)
        table, reason, panels = tally.extend(check.table), check.reason, check.panels
        setup, findings = {**self._setup(), **check.setup}, {}
        cls, kept = self.truths.function_class, assessment.kept
        if cls is not None and not (band.bound or dependent):
            setup["Test"] += f", which admits {wording.admitted_range(band, cls.r_star)}"
            reason += wording.resolution(band, cls.r_star) if check else ""
        if check.verdict == Verdict.INCONCLUSIVE and len(kept.n) >= MIN_SIZES:
            findings["cost_factor"], doublings = price(kept, assessment.judgement.slope, band)
            reason += wording.cost(findings["cost_factor"], doublings and kept.n[-1] * 2**doublings)
        if plan.tuned:
            reason += wording.theory_warning(plan.tuned, table)
            panels = (_with_parts(panels[0], table), *panels[1:])
        verdict, reason = _unless_unmixed(check.verdict, reason, tally)
        if tally.failures:
            verdict, reason = self._given_failures(verdict, reason, tally, band)
        scope = plan.first.scope([result.details for result in results if not result.failure])
        if scope:
            reason += f" {scope}"

        recipes = {"truth": self.truths.recipe, "estimator": plan.recipe}
        code = list(recipes.values())
        if dependent:
            recipes["field"] = dependent.recipe
            code.append(f"field={dependent.recipe}")
        return replace(
            check,
            claim=wording.claim(plan.first.name, self.truths, band, dependent),
            verdict=verdict,
            basis=Basis.SIMULATION,
            reason=reason,
            table=table,
            samples=tally.samples,
            notes=(*plan.notes, *check.notes, *tally.notes()),
            setup=setup,
            settings=self._settings() | recipes,
            reproduce=call("check_rate", code, self._settings()),
            findings=findings,
            panels=panels,
        )

    def _given_failures(
        self, verdict: Verdict, reason: str, tally: Tally, band: Band
    ) -> tuple[Verdict, str]:
        """Revise a verdict on the survivors. A fit may fail just where its error is largest."""
        sizes, total = tally.samples["n"], len(tally.samples)
        infinite = [result.key for result in tally.failures if result.values]
        if infinite:
            found = (
                f"The predictions are infinite in {len(infinite)} of {total} replicates "
                f"({sizes_of(infinite)}), so the risk there is infinite."
            )
            if infinite[-1][0] >= sizes.unique()[-2:][0] and sizes.nunique() >= MIN_SIZES:
                return Verdict.CONTRADICTED, found
            return Verdict.INCONCLUSIVE, f"{found} Larger sizes alone would show if that stops."
        share = tally.samples["risk"].isna().groupby(sizes).mean().max()
        if verdict == Verdict.CONTRADICTED and share <= _FAILURE_SHARE:
            at_worst = self._assess(tally.rows(failures_at_worst=True), band)
            if at_worst.judgement.verdict == verdict:
                return verdict, reason
        return Verdict.INCONCLUSIVE, (
            f"{len(tally.failures)} of {total} replicates failed "
            f"({sizes_of(result.key for result in tally.failures)}), perhaps just those with the "
            "largest errors, so the rest prove nothing. Mend the cause, or give the estimator a "
            f"fallback. The first said: {tally.failures[0].failure}"
        )

    def _setup(self) -> dict[str, str]:
        plan, experiment = self.plan, self.experiment
        where = "the design points" if experiment.risk == "design" else f"{NEW_POINTS} new points"
        return {
            "Truth": self.truths.name,
            "Estimator": plan.recipe.replace("tk.", "") + (f"; {plan.tuned}" if plan.tuned else ""),
            "Data": f"{plan.design} design; Gaussian noise of sd {experiment.noise:g} on a truth "
            f"of sd {self._signal().std(axis=1).mean():.2g}; seed {experiment.seed}",
            **({"Field": str(experiment.dependent)} if experiment.dependent else {}),
            "Risk": f"mean squared error at {where}"
            + ", of a posterior draw" * experiment.posterior,
        }

    def _settings(self) -> dict[str, Any]:
        plan, experiment = self.plan, self.experiment
        return {
            "sizes": list(plan.learners),
            "replicates": plan.replicates,
            "design": plan.design,
            "noise": experiment.noise,
            "risk": experiment.risk,
            "rng": experiment.seed,
            **({"posterior": True} if experiment.posterior else {}),
            **({} if self.truths.function_class else {"dim": len(self.truths.box)}),
            **self.band.settings,
            **({"budget": self.budget} if self.budget else {}),
            **(experiment.dependent.settings if experiment.dependent else {}),
        }


def _unless_unmixed(verdict: Verdict, reason: str, tally: Tally) -> tuple[Verdict, str]:
    """Withhold the verdict if too many replicates' chains did not mix."""
    if tally.unmixed() <= _FAILURE_SHARE:
        return verdict, reason
    otherwise = "" if verdict == Verdict.INCONCLUSIVE else f" Otherwise it would be {verdict}."
    return Verdict.INCONCLUSIVE, (
        f"At one size {tally.unmixed():.0%} of the replicates' chains had not mixed, so longer "
        f"chains are needed.{otherwise} {reason}"
    )


def _with_parts(panel: Panel, table: pd.DataFrame) -> Panel:
    """Add squared bias and variance to the plot of the risk."""
    if "squared_bias" not in table:
        return panel
    bias, variance = (table[table[name] > 0] for name in ("squared_bias", "variance"))
    parts = (
        Trace("line", "other", "squared bias", bias["n"], bias["squared_bias"]),
        Trace("line", "muted", "variance", variance["n"], variance["variance"]),
    )
    return replace(panel, traces=(*panel.traces, *parts))
