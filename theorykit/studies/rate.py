"""Check an estimator's rate of convergence by simulation."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.files import File
from theorykit.core.observers import observed
from theorykit.evidence.check import Check
from theorykit.evidence.rate import Rate
from theorykit.evidence.risk import risk_check
from theorykit.functions.classes import CompositionalClass, CompositionalFunction
from theorykit.running.budget import within_budget
from theorykit.running.runner import running
from theorykit.studies.fits import Fits
from theorykit.studies.problem import Problem
from theorykit.studies.statement import state_claim


@observed
def check_rate(
    f: CompositionalFunction | CompositionalClass | Callable[[Floats], Any] | Sequence[Any] | str,
    estimator: Any,
    sizes: Sequence[int] | None = None,
    replicates: int | None = None,
    design: Any = None,
    noise: Any = 0.5,
    field: Any = None,
    domain: str = "expanding",
    *,
    loss: str | Callable[[Floats, Floats], float] = "squared",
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
    """Check whether an estimator's risk falls at the predicted rate.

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
        The sample sizes. By default, what the estimator can afford.
    replicates
        Data sets for each size and truth.
    design
        ``"grid"``; ``"random"`` (uniform); a `scipy.stats` distribution, from which each covariate
        is drawn; or a function ``(n, rng)`` that returns X. The points must lie in the truth's
        domain. By default a grid in one or two dimensions.
    noise
        The standard deviation of Gaussian white noise; a `scipy.stats` distribution with mean
        zero; or a function ``(truth, X, rng)`` of the truth's values, that returns responses whose
        mean they are.
    field
        A kernel, for a Gaussian field on regular sites that is added to the noise.
    domain, scale
        Whether the sites are ``"expanding"`` at spacing ``scale``, or fill a ``"fixed"`` domain of
        side ``scale``.
    loss
        The mean ``"squared"`` or ``"absolute"`` error; ``"sup"``, the largest absolute error; or a
        function ``(estimate, truth)`` of the two arrays of values, that returns a number.
    covariates
        ``"sites"`` (rescaled; the default on a grid) or ``"independent"`` of them.
    site_dim
        The dimension of independent sites; by default that of the covariates, but at most 2.
    predicted
        The claimed exponent. By default the class's minimax one for the loss, with the sup norm's
        logarithm; or, with a field, the power of n that the corrected Theorem 2 guarantees. Where
        theory gives none it is required, and the error says why.
    tolerance, log_power, confidence_level, title
        As in `check_slope`.
    bound
        Whether the claim is only "at least this fast". By default that is so for a rate that is
        only a guarantee: with a field, from the class of a truth that is not a hard member, from
        a class whose rate is not minimax, or with noise or a design that may allow a faster one.
    risk
        The loss at the ``"design"`` points, as in both papers, or at ``"new"`` ones from their law.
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
    if budget is not None:
        budget = arguments.positive("budget", budget)
    problem = Problem.of(
        f,
        dim=dim,
        design=design,
        noise=noise,
        loss=loss,
        field=field,
        domain=domain,
        scale=scale,
        covariates=covariates,
        site_dim=site_dim,
        risk=risk,
        posterior=posterior,
        rng=rng,
    )
    fits = Fits(problem, estimator, sizes=sizes, replicates=replicates, budget=budget)
    claim = state_claim(
        fits,
        predicted=predicted,
        tolerance=tolerance,
        bound=bound,
        log_power=log_power,
        confidence_level=confidence_level,
        title=title,
    )
    label = claim.title if progress else None
    with running(fits, store=store, executor=executor, n_jobs=n_jobs, label=label) as runner:
        if budget is None:
            risks, stop = runner.run(), None
        else:
            risks, stop = within_budget(runner, fits, claim, budget=budget)
        return runner.keep(risk_check(risks, claim, stop=stop, scope=fits.scope(risks)))
