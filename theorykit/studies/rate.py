"""Check an estimator's rate of convergence by simulation."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.files import File
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.check import Check, Verdict
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.rate import Rate
from theorykit.evidence.slope import MIN_RUNGS, judge_ladder
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.composition import CompositionalFunction
from theorykit.studies import wording
from theorykit.studies.budget import Counts, at_look, price, until_decided
from theorykit.studies.noise import FieldNoise
from theorykit.studies.plan import Plan
from theorykit.studies.runner import Runner
from theorykit.studies.simulation import NEW_POINTS, Experiment, Outcome
from theorykit.studies.tally import Tally
from theorykit.studies.truths import Truths
from theorykit.studies.workers import using

_FAILURE_SHARE = 0.1  # of one rung, beyond which the survivors prove nothing


@observed
def check_rate(
    f: CompositionalFunction | CompositionalClass | Callable[[Floats], Any] | Sequence[Any] | str,
    estimator: Any,
    sizes: Sequence[int] | None = None,
    replicates: int | None = None,
    design: str | None = None,
    noise: float = 0.5,
    field: Any = None,
    domain: str = "expanding",
    *,
    scale: float = 1.0,
    covariates: str | None = None,
    site_dim: int | None = None,
    predicted: float | Fraction | Rate | None = None,
    tolerance: float | None = None,
    bound: bool | None = None,
    log_power: float = 0,
    risk: str = "design",
    posterior: bool = False,
    dim: int | None = None,
    confidence_level: float = 0.95,
    title: str | None = None,
    budget: float | None = None,
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    rng: arguments.Seed = 0,
) -> Check:
    """Check whether an estimator's squared risk falls at the predicted rate.

    Parameters
    ----------
    f
        The truth: a member of a class, a list of them to pool, a class (four hard members are
        pooled), or a formula. Any vectorised function on the unit cube will do, given
        ``predicted`` and ``dim``.
    estimator
        One of ours; any scikit-learn regressor; a function ``(X, y)`` that returns a predictor or
        fitted values; a function ``(X, y, X_new)``; or a factory ``n -> estimator``.
    sizes
        The ladder of sample sizes. By default, what the estimator can afford.
    replicates
        Data sets for each size and truth.
    design
        ``"grid"`` or ``"random"`` (uniform). By default a grid in one or two dimensions.
    noise
        Standard deviation of the Gaussian white noise.
    field
        A kernel, for a Gaussian field on regular sites that is added to the noise.
    domain, scale
        Whether the sites are ``"expanding"`` at spacing ``scale``, or fill a ``"fixed"`` domain of
        side ``scale``.
    covariates
        ``"sites"`` (rescaled; the default on a grid) or ``"independent"`` of them.
    site_dim
        The dimension of independent sites; by default that of the covariates, but at most 2.
    predicted
        The claimed exponent. By default the class's minimax one or, with a field, the power of n
        that the corrected Theorem 2 guarantees.
    tolerance, log_power, confidence_level, title
        As in `check_slope`.
    bound
        Whether the claim is only "at least this fast". By default that is so for a rate that is
        only a guarantee: with a field, or from the class of a truth that is not a hard member.
    risk
        Mean squared error at the ``"design"`` points, as in both papers, or at ``"new"`` ones.
    posterior
        Whether the risk is that of a draw from the posterior: the mean's, plus the variance that
        ``predict(return_std=True)`` states. Its rate is one at which the whole posterior
        contracts. The table then gives the coverage of pointwise 95% credible bands.
    dim
        Number of covariates of a plain function ``f``.
    budget
        Seconds in which to add replicates or larger sizes, whichever narrows the interval more,
        until there is a verdict. The error rates allow for stopping then. A fit that has begun is
        finished.
    store
        A folder that keeps each finished replicate, so that no run repeats one.
    executor
        A `concurrent.futures` executor or a Dask client, to run the replicates on.
    n_jobs
        Local cores to use; by default all. The numbers do not depend on it.
    progress
        Whether to show a bar, in terminals and notebooks.
    rng
        Seed. Each replicate's data depend only on it, the size, the truth and its own number.

    Examples
    --------
    >>> import theorykit as tk
    >>> check = check_rate(tk.Holder(beta=1, dim=1), tk.NormingGP())
    >>> print(check.verdict, round(check.measured, 1))
    supported -0.7
    """
    seed = arguments.seed(rng)
    truths = Truths.of(f, dim, seed)
    if budget is not None:
        budget = arguments.positive("budget", budget)
        replicates = max(8 // len(truths.members), 2) if replicates is None else replicates
    plan, dependent = Plan.make(estimator, truths, sizes, replicates, design), None
    arguments.one_of("domain", domain, ("expanding", "fixed"))
    if field is not None:
        layout = plan.design, len(truths.box), max(plan.learners)
        dependent = FieldNoise.of(field, domain, scale, covariates, site_dim, *layout)
    if bound is None:
        bound = predicted is None and (dependent is not None or not truths.hard)
    if predicted is None:
        if (cls := truths.function_class) is None:
            raise ValueError("f has no function class, so give predicted, such as predicted=-0.8")
        predicted = (dependent.guarantee(cls) if dependent else cls.rate).exponent
    band = Band.about(predicted, tolerance, bound, log_power, confidence_level)
    noise = arguments.positive("noise", noise, or_zero=True, most=1e100)
    risk = arguments.one_of("risk", risk, ("design", "new"))
    experiment = Experiment(
        truths.members,
        truths.box,
        plan.design,
        noise,
        dependent,
        risk,
        seed,
        arguments.flag("posterior", posterior),
    )
    title = title or f"{plan.first.name} on {truths.summary}"
    with using(store, executor, n_jobs) as resources, ExitStack() as stack:
        key = stack.enter_context(resources.store.keys()) if resources.store else None
        runner = Runner(experiment, resources, key, title if progress else None)
        if budget is None:
            outcomes = runner.run(plan.learners, dict.fromkeys(plan.learners, plan.replicates))
            check = _conclude(Tally(outcomes), band, truths, plan, experiment, title)
        else:
            check = _within_budget(runner, band, truths, plan, title, budget)
        if resources.store:
            resources.store.keep(check)
            check = replace(check, notes=(*check.notes, *resources.store.troubles))
    return check


def _within_budget(
    runner: Runner, band: Band, truths: Truths, plan: Plan, title: str, budget: float
) -> Check:
    """Extend the ladder until there is a verdict, or the time is spent."""
    started, outcomes, learners = time.monotonic(), list[Outcome](), dict(plan.learners)

    def measure(counts: Counts) -> tuple[Ladder, Floats, float]:
        learners.update({n: plan.learner(n) for n in counts if n not in learners})
        outcomes[:] = runner.run(learners, counts, started + budget)
        ladder, spent = Tally(outcomes).ladder(), time.monotonic() - started
        ladder = ladder[ladder.mean > ladder.round_off_floor()]
        seconds = np.array(
            [np.mean([o.seconds + 1e-4 for o in outcomes if o.n == n]) for n in ladder.n]
        )
        # Fits overlap, and have overheads; but stored ones say nothing of that.
        pace = spent / runner.worked if runner.worked else 1
        ladder = ladder.divided_by(Rate(0, band.rate.log_power)(ladder.n))
        return ladder, pace * len(truths.members) * seconds, budget - spent

    looks = until_decided(band, dict.fromkeys(learners, plan.replicates), measure, plan.after)
    spent, strict = time.monotonic() - started, at_look(band, looks)
    check = _conclude(
        Tally(outcomes),
        strict,
        truths,
        plan,
        runner.experiment,
        title,
        {**band.settings, "budget": budget},
    )
    reason = check.reason
    if math.isfinite(factor := check.findings.get("cost_factor", math.inf)):
        reason += f" That would be a budget of about {float(f'{factor * spent:.1g}'):g} s."
    stopping = (
        f"after {looks} look{'s' * (looks > 1)} and {spent:.1f} s of {budget:g}; the interval is "
        f"widened so that all the looks together keep {band.level:.0%} confidence"
    )
    return replace(check, reason=reason, setup={**check.setup, "Stopped": stopping})


def _conclude(
    tally: Tally,
    band: Band,
    truths: Truths,
    plan: Plan,
    experiment: Experiment,
    title: str,
    asked: dict[str, Any] | None = None,
) -> Check:
    """Judge the ladder of risks, and say all that a reader needs to know of the simulation."""
    sample = experiment.sites(min(plan.learners), 0, 0)
    signal = np.array([experiment.truth_at(sample, j) for j in range(len(truths.members))])
    ladder = tally.ladder()
    floor = 1e-26 * float(np.mean(signal**2))  # errors of a few hundred units in the last place
    check = judge_ladder(ladder, band, "risk", floor, title)
    table, verdict, reason = tally.extend(check.table), check.verdict, check.reason

    where = "the design points" if experiment.risk == "design" else f"{NEW_POINTS} new points"
    setup = {
        "Truth": truths.name,
        "Estimator": plan.recipe.replace("tk.", "") + (f"; {plan.tuned}" if plan.tuned else ""),
        "Data": f"{plan.design} design; Gaussian noise of sd {experiment.noise:g} on a truth of sd "
        f"{signal.std(axis=1).mean():.2g}; seed {experiment.seed}",
        **({"Field": str(experiment.dependent)} if experiment.dependent else {}),
        "Risk": f"mean squared error at {where}" + ", of a posterior draw" * experiment.posterior,
        **check.setup,
    }
    if (cls := truths.function_class) is not None and not (band.bound or experiment.dependent):
        setup["Test"] += f", which admits {wording.admitted_range(band, cls.r_star)}"
        reason += wording.resolution(band, cls.r_star) if check else ""
    panels, findings = check.panels, {}
    if (
        verdict == Verdict.INCONCLUSIVE
        and len(usable := ladder[ladder.mean > floor].n) >= MIN_RUNGS
    ):
        kept = ladder[ladder.mean > floor].divided_by(Rate(0, band.rate.log_power)(usable))
        findings["cost_factor"], doublings = price(kept, kept.slope(band.level), band)
        reason += wording.cost(findings["cost_factor"], doublings and usable[-1] * 2**doublings)
    if plan.tuned:
        reason += wording.theory_warning(plan.tuned, table)
        panels = (_with_parts(panels[0], table), *panels[1:])
    if tally.unmixed() > _FAILURE_SHARE:
        verdict, reason = Verdict.INCONCLUSIVE, (
            f"At one size {tally.unmixed():.0%} of the replicates' chains had not mixed, so longer "
            f"chains are needed. Otherwise it would be {verdict}. {reason}"
        )  # fmt: skip
    if (table["failed"] > _FAILURE_SHARE * (table["failed"] + table["replicates"])).any():
        verdict, reason = Verdict.INCONCLUSIVE, (
            f"{len(tally.failures)} of {len(tally.samples)} replicates failed, too many to trust "
            f"the rest. The first said: {tally.failures[0].failure}"
        )  # fmt: skip

    settings = {
        "sizes": list(plan.learners), "replicates": plan.replicates, "design": plan.design,
        "noise": experiment.noise, "risk": experiment.risk, "rng": experiment.seed,
        **({"posterior": True} if experiment.posterior else {}),
        **({} if cls else {"dim": len(truths.box)}), **(asked or band.settings),
    }  # fmt: skip
    recipes = {"truth": truths.recipe, "estimator": plan.recipe}
    code = list(recipes.values())
    if experiment.dependent:
        settings |= experiment.dependent.settings
        recipes["field"] = experiment.dependent.recipe
        code.append(f"field={experiment.dependent.recipe}")
    return replace(
        check,
        claim=wording.claim(plan.first.name, truths, band, experiment.dependent),
        verdict=verdict,
        reason=reason,
        table=table,
        samples=tally.samples,
        notes=(*plan.notes, *check.notes, *tally.notes()),
        setup=setup,
        settings=settings | recipes,
        reproduce=call("check_rate", code, settings),
        findings=findings,
        panels=panels,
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
