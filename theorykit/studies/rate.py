"""Check an estimator's rate of convergence by simulation."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.files import File
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.rate import Rate
from theorykit.functions.classes import CompositionalClass, CompositionalFunction
from theorykit.running.results import Result
from theorykit.running.runner import Runner
from theorykit.running.workers import using
from theorykit.studies import wording
from theorykit.studies.budget import Counts, at_look, until_decided
from theorykit.studies.conclusion import Study
from theorykit.studies.learners import BLOWN_UP
from theorykit.studies.noise import FieldNoise
from theorykit.studies.plan import MAX_SIZE, Plan
from theorykit.studies.simulation import Experiment
from theorykit.studies.source import RateSource
from theorykit.studies.tally import Tally
from theorykit.studies.truths import Truths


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
        only a guarantee: with a field, from the class of a truth that is not a hard member, or
        from a class whose rate is not minimax.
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
        A folder that keeps each finished replicate. A later run repeats only a few, to prove that
        they are still right.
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
    >>> print(check.verdict, round(check.predicted, 3))
    supported -0.667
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
            raise InputError("f has no function class, so give predicted, such as predicted=-0.8")
        predicted = (dependent.guarantee(cls) if dependent else cls.rate).exponent
    band = Band.about(predicted, tolerance, bound, log_power, confidence_level)
    noise = arguments.positive("noise", noise, or_zero=True, most=1e100)
    risk = arguments.one_of("risk", risk, ("design", "new"))
    posterior = arguments.flag("posterior", posterior)
    data = truths.members, truths.box, plan.design, noise, dependent
    experiment = Experiment(*data, risk, seed, posterior)
    title = title or f"{plan.first.name} on {truths.summary}"
    study = Study(title, truths, plan, experiment, band, budget)
    with using(store, executor, n_jobs) as resources, ExitStack() as stack:
        digest = stack.enter_context(resources.store.keys()) if resources.store else None
        source = RateSource(experiment, plan, digest)
        runner = stack.enter_context(Runner(source, resources, title if progress else None))
        if budget is None:
            keys = source.keys(dict.fromkeys(plan.learners, plan.replicates))
            check = study.conclude(runner.run(keys), band)
        else:
            check = _within_budget(study, source, runner, budget)
        if resources.store:
            resources.store.keep(check)
            check = replace(check, notes=(*check.notes, *runner.notes, *resources.store.troubles))
    return check


def _within_budget(study: Study, source: RateSource, runner: Runner, budget: float) -> Check:
    """Extend the ladder until there is a verdict, or the time is spent."""
    plan, started, dependent = study.plan, time.monotonic(), study.experiment.dependent
    results: list[Result] = []
    refused: dict[int, str] = {}  # added sizes that the estimator could not fit

    def measure(counts: Counts) -> tuple[Ladder, Floats, float]:
        keys = source.keys({n: count for n, count in counts.items() if n not in refused})
        done = runner.run(keys, deadline=started + budget)
        for n, group in itertools.groupby(done, lambda result: result.key[0]):
            failures = [result.failure for result in group]
            if n not in plan.learners and all(failures) and BLOWN_UP not in failures:
                refused[n] = str(failures[0])
        results[:] = [result for result in done if result.key[0] not in refused]
        ladder, spent = study.usable(Tally(results)), time.monotonic() - started
        seconds = np.array(
            [np.mean([r.seconds for r in results if r.key[0] == n]) for n in ladder.n]
        )
        # Fits overlap, and have overheads; but stored ones say nothing of that.
        pace = spent / runner.worked if runner.worked else 1
        return ladder, pace * len(study.truths.members) * seconds, budget - spent

    def after(n: int) -> int | None:
        larger = plan.after(n)
        return (
            None if refused or larger > (dependent.largest if dependent else MAX_SIZE) else larger
        )

    looks = until_decided(study.band, dict.fromkeys(plan.learners, plan.replicates), measure, after)
    spent, check = time.monotonic() - started, study.conclude(results, at_look(study.band, looks))
    reason = check.reason
    if (factor := check.findings.get("cost_factor", math.inf)) <= wording.OUT_OF_REACH:
        reason += f" That is a budget of about {float(f'{factor * spent:.1g}'):g} s."
    stopped = (
        f"after {looks} look{'s' * (looks > 1)} and {spent:.1f} s of {budget:g}; the interval is "
        f"widened so that all the looks together keep {study.band.level:.0%} confidence"
    )
    notes = (f"The ladder could not grow to n = {n}: {why}" for n, why in refused.items())
    return replace(
        check,
        reason=reason,
        setup={**check.setup, "Stopped": stopped},
        notes=(*check.notes, *notes),
    )
