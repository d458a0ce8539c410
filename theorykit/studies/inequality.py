"""Check an inequality with explicit constants, over given cases or by a search for the worst."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.observers import observed
from theorykit.evidence.calls import call
from theorykit.evidence.check import Check
from theorykit.evidence.inequality import Trials, count_of_cases, inequality_check
from theorykit.evidence.trial import Evaluate, Trial
from theorykit.running.cases import Search
from theorykit.running.draws import Simulator
from theorykit.studies.sides import Sides


@observed
def check_bound(
    value: Callable[..., Any],
    bound: Callable[..., Any],
    cases: Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]] | None = None,
    *,
    search: Mapping[str, tuple[float, float] | range] | None = None,
    labels: Sequence[str] = (),
    budget: int = 400,
    replicates: int = 200,
    confidence_level: float = 0.95,
    claim: str = "The value is at most the bound in every case.",
    title: str = "An inequality",
    rng: arguments.Seed = 0,
) -> Check:
    """Check that ``value(**case) <= bound(**case)`` in every case.

    Parameters
    ----------
    value
        The left side, such as a risk. If it has a parameter ``rng`` it is simulated: it gets a
        generator and returns one draw or an array of them, whose mean is the value.
    bound
        The right side: a number, or a `Bound` with explicit constants. Each function gets those
        entries of the case that it has parameters for.
    cases
        A list of mappings; or a mapping of lists, for all their combinations.
    search
        Ranges (low, high) of further parameters, in which to look for the worst case. A ``range``
        gives integers. A wide positive one is searched on a log scale.
    labels
        Entries of the cases that only describe them. Any other must be a side's parameter.
    budget
        The number of cases that a search tries, or more if that leaves under four for each listed
        one. Ranges of integers that fit in it are tried whole.
    replicates
        The least number of draws for a simulated case. Rare events and heavy tails get more.
    confidence_level
        Of the verdict, over all the simulated cases together.
    claim, title
        For reports.
    rng
        Seed of the search and the draws.

    Examples
    --------
    >>> import numpy as np
    >>> check = check_bound(lambda x: 1 - np.exp(-x), lambda x: x / (1 + x), search={"x": (0, 5)})
    >>> print(check.verdict, round(check.measured, 3))
    contradicted 1.298
    """
    level = arguments.confidence(confidence_level)
    seed = arguments.seed(rng)
    replicates = arguments.whole("replicates", replicates, least=2, most=10**7)
    sides = Sides(value, bound)
    plan = Search.of(cases, search, budget=budget)
    labels = arguments.listed("labels", labels)
    sides.check_names(plan.names, labels)

    settings = {
        "budget": plan.budget,
        "replicates": replicates,
        "confidence_level": level,
        "rng": seed,
    }
    code = ["value", "bound", "None" if cases is None else "cases"]
    reproduce = call("check_bound", code, {"search": search, "labels": labels or None, **settings})
    with sides.code.seeded(seed):
        trials = _try_cases(sides, plan, replicates=replicates, level=level, seed=seed)
        return inequality_check(
            trials, title=title, claim=claim, settings=settings, reproduce=reproduce
        )


def _try_cases(sides: Sides, plan: Search, *, replicates: int, level: float, seed: int) -> Trials:
    """Compute the sides exactly; or simulate the left one, if it asks for that or proves random."""

    def run(evaluate: Evaluate) -> list[Trial]:
        sides.skipped.clear()
        rows = plan.run(evaluate, seed=seed)
        if not rows:
            raise InputError(f"no case meets the bound's hypotheses: {'; '.join(sides.skipped)}")
        sides.refuse_random_bound(rows[0])
        return rows

    rows = [] if sides.takes_rng else run(sides.exact)
    simulator = None
    if sides.takes_rng or sides.seem_random(rows):
        simulator = Simulator(
            sides, replicates=replicates, cases=plan.count, level=level, seed=seed
        )
        rows = run(simulator)

    notes = [f"Left out {count} cases that fail {why}." for why, count in sides.skipped.items()]
    if simulator and not sides.takes_rng:
        notes.append("The value is random though it takes no rng, so its draws were averaged.")
    if simulator and simulator.batched:
        notes.append(
            f"In {count_of_cases(simulator.batched)} the draws of one call seemed dependent, so "
            "each call's mean counts as one draw."
        )
    if simulator and simulator.hurried:
        notes.append(
            f"In {count_of_cases(simulator.hurried)} further draws would have taken too long, so a "
            "faster machine may get narrower limits."
        )
    return Trials(
        rows=rows,
        exactly=None if simulator else sides.exact,
        searched=plan.ends,
        replicates=replicates,
        level=level,
        notes=tuple(notes),
    )
