"""Check that a quantity scales as a formula in several variables does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.files import File
from theorykit.core.observers import observed
from theorykit.evidence.band import Band
from theorykit.evidence.check import Check
from theorykit.running.cases import list_cases
from theorykit.running.runner import running
from theorykit.studies.experiment import Experiment
from theorykit.studies.observations import as_frame
from theorykit.studies.scaling_claim import ScalingClaim
from theorykit.studies.scaling_runs import FIRST_LOOK, REPLICATES, ScalingRuns


@observed
def check_scaling(
    data: Any,
    formula: Any,
    value: str = "value",
    *,
    rivals: Sequence[Any] = (),
    bound: bool = False,
    limit: float | Mapping[str, float] | None = None,
    variables: Sequence[str] | None = None,
    tolerance: float | None = None,
    confidence_level: float = 0.95,
    title: str | None = None,
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]] | None = None,
    replicates: int | None = None,
    budget: float | None = None,
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    rng: arguments.Seed = 0,
) -> Check:
    """Check that the mean of some values is a formula, up to a constant, in every variable.

    Parameters
    ----------
    data
        A table with a row a run: a data frame, a mapping of columns, or a file. Or an experiment to
        run at some ``cases``, as in `simulate`.
    formula
        The claimed order, as text or from SymPy, such as ``"s*log(d)/n"`` or ``"0.8^k"``. Its names
        are columns. Each term of a sum may have a constant of its own.
    value
        The column that is claimed to scale so.
    rivals
        Other formulas. The reason says which of them the data rule out, and which they cannot.
    bound
        Whether the claim is only "at most a constant times the formula".
    limit
        What the variables tend to, 0 or ``math.inf``: one for all, or a mapping by name. By default
        0 if no value exceeds 1; and for values on both sides of 1, where the formula falls.
    variables
        The further columns in which the claim must hold, though the formula leaves them out. By
        default they are those that were varied by design.
    tolerance
        The largest slope of log(value/formula) that agrees, taken at its word. The default, 0.08,
        only allows for lower-order terms.
    confidence_level, title
        As in `check_slope`.
    cases, replicates
        For an experiment, as in `simulate`: by default 50 runs a case, or 16 to begin a budget.
    budget
        Seconds in which to add replicates, to the cases that tell most for their cost, until the
        claim and its rivals are decided. The error rates allow for stopping then.
    store, executor, n_jobs, progress, rng
        For an experiment, as in `check_rate`.

    Examples
    --------
    >>> import numpy as np
    >>> def largest_square(n, d, rng):  # of d means, each of n standard normal draws
    ...     return np.max(rng.standard_normal(d) ** 2) / n
    >>> cases = {"n": [100, 400, 1600, 6400], "d": [4, 16, 64, 256]}
    >>> print(check_scaling(largest_square, "log(d)/n", cases=cases).verdict)
    supported
    >>> check = check_scaling(largest_square, "1/n", cases=cases)
    >>> print(check.verdict, check.quantity, round(check.measured, 1))
    contradicted slope in d 0.3
    """
    is_experiment = callable(data)
    if is_experiment != (cases is not None):
        raise InputError("an experiment and cases go together: give both, or else a table")
    if not is_experiment and (budget is not None or replicates is not None):
        raise InputError("budget and replicates are for an experiment, but data is a table")
    listed = list_cases(cases) if is_experiment else []
    known = pd.DataFrame(listed) if is_experiment else data
    claim = ScalingClaim.of(
        formula,
        rivals,
        declared=known if isinstance(known, pd.DataFrame | Mapping) else (),
        value=value,
        band=Band.about(0, tolerance=tolerance, bound=bound, confidence_level=confidence_level),
        limit=limit,
        variables=variables,
        title=title,
    )
    if not is_experiment:
        return claim.check(claim.weigh(as_frame(data, [*claim.names, value])))

    if budget is not None:
        budget = arguments.positive("budget", budget)
    if replicates is None:
        replicates = REPLICATES if budget is None else FIRST_LOOK
    seed = arguments.seed(rng)
    claim.check_cases(known)
    # An entry that only the formula takes, such as a constant, is no slip of the pen.
    experiment = Experiment(data, listed, replicates=replicates, seed=seed, labels=claim.names)
    options = {"replicates": experiment.replicates, "budget": budget, "rng": seed}
    label = "Simulating" if progress else None
    with running(experiment, store=store, executor=executor, n_jobs=n_jobs, label=label) as runner:
        weighed, stop = ScalingRuns(runner, experiment, claim).run(budget=budget)
        return runner.keep(claim.check(weighed, experiment=options, stop=stop))
