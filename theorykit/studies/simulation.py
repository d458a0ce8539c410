"""Run any experiment over cases and replicates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from theorykit.core import arguments
from theorykit.core.files import File
from theorykit.running.runner import running
from theorykit.studies.experiment import Experiment


def simulate(
    experiment: Callable[..., Any],
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]] | pd.DataFrame,
    replicates: int = 50,
    *,
    labels: Sequence[str] = (),
    store: File | None = None,
    executor: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    rng: arguments.Seed = 0,
) -> pd.DataFrame:
    """Run ``experiment(**case, rng=…)`` for each case and replicate, and tabulate the results.

    Parameters
    ----------
    experiment
        A function that returns a number, or a mapping of numbers. It gets those entries of the case
        that it has parameters for, and a NumPy generator if it has a parameter ``rng``.
    cases
        A mapping of lists, for all their combinations; a list of mappings; or a data frame with a
        row for each. The values may be numbers, text or other objects.
    replicates
        Runs of each case.
    labels
        Entries of the cases that only describe them. Any other must be the experiment's parameter.
    store, executor, n_jobs, progress
        As in `check_rate`.
    rng
        Seed. A replicate's draws depend only on it, on what its case holds, and on its own number.

    Returns
    -------
    pandas.DataFrame
        A row a replicate: the case's entries, ``replicate``, and ``value`` or the mapping's keys.
        One that raised an error has NaN values, and its message in a further column ``failure``.
        ``attrs["notes"]`` counts failures and warnings, and ``attrs["variables"]`` names the cases'
        entries.

    Examples
    --------
    >>> def squared_mean(n, rng):
    ...     return rng.standard_normal(n).mean() ** 2
    >>> runs = simulate(squared_mean, {"n": [10, 100]}, replicates=2000)
    >>> list(runs.columns), len(runs)
    (['n', 'replicate', 'value'], 4000)
    >>> print(runs.groupby("n")["value"].mean().round(2).tolist())
    [0.1, 0.01]
    """
    seed = arguments.seed(rng)
    source = Experiment(experiment, cases, replicates=replicates, seed=seed, labels=labels)
    label = "Simulating" if progress else None
    with running(source, store=store, executor=executor, n_jobs=n_jobs, label=label) as runner:
        return source.frame(runner.run())
