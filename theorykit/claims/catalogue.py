"""The statements that ``theorykit verify`` checks, by name."""

import inspect
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from theorykit.core import arguments
from theorykit.core.errors import InputError
from theorykit.core.files import File
from theorykit.core.observers import observed

if TYPE_CHECKING:
    from theorykit.evidence.check import Check


class Entry(NamedTuple):
    """A statement, and the function that yields its checks.

    That takes a seed, and if it has such parameters ``full`` and ``data``.
    """

    summary: str
    function: str  # module.name in this folder; imported late, so that listing is quick
    when: str = ""  # what it waits for, unless named: "full" or "data"


CATALOGUE = {
    "exact-gp": Entry("The exact Matérn GP attains the minimax rate", "rates.exact_gp"),
    "norming-gp": Entry("So does the Vecchia GP on the layered norming DAG", "rates.norming_gp"),
    "smoothing": Entry("Priors too rough or too smooth, and their bands", "rates.smoothing"),
    "scattered": Entry("Both Vecchia GPs attain it on random designs", "rates.scattered"),
    "small-ball": Entry("The Vecchia prior's small-ball exponent is d/α", "vecchia.small_ball"),
    "rkhs": Entry("Its RKHS approximates Hölder functions", "vecchia.rkhs"),
    "linear-cost": Entry("Its density takes O(n) operations", "vecchia.linear_cost"),
    "norming-vs-nngp": Entry("The norming DAG estimates as well as NNGP", "vecchia.comparison"),
    "scalable": Entry("Experts, features and iterations keep the rate", "scalable.rates"),
    "gp-limit": Entry("A plain GP, set against the rate of a composition", "deep.gp_limit"),
    "conjecture": Entry("Our deep Vecchia GP attains it, as conjectured", "deep.conjecture"),
    "local-adaptation": Entry("And adapts to local smoothness", "deep.local_adaptation", "full"),
    "network": Entry("A sparse ReLU network's rate on an additive truth", "rates.network"),
    "lemma1": Entry("Li's Lemma 1, as printed", "bounds.lemma1"),
    "corrected-lemma": Entry("The lemma that holds in its place", "bounds.corrected_lemma"),
    "theorem1": Entry("Li's Theorem 1, printed and corrected", "bounds.theorem1"),
    "theorem2": Entry("Li's Theorem 2, printed and corrected", "bounds.theorem2"),
    "proof-steps": Entry("Three steps of Li's proofs, printed and corrected", "bounds.proof_steps"),
    "condition": Entry(
        "The condition on tr Γ², on fixed and expanding domains", "dependence.condition"
    ),
    "dependent-rates": Entry("The rates that a spatial field allows", "dependence.rates"),
    "concentration": Entry("Szabó's τₙ, εₙ and spectral density", "bounds.concentration"),
    "norming-sets": Entry(
        "Corner sets, and the DAG's parent sets, are norming", "approximation.norming"
    ),
    "flat-limit": Entry("Kriging approaches polynomial interpolation", "approximation.flat_limit"),
    "lemma2": Entry("Li's explicit networks meet their bounds", "approximation.lemma2"),
    "li-floors": Entry("Li's printed errors are possible for their designs", "floors.floors"),
    "li-study": Entry("Our run of Li's Tables 1 to 4 and Figure 1", "tables.study"),
    "housing": Entry("Li's Table 5, on the file given by --data", "housing.table5", "data"),
    "control": Entry("A false claim, to show that a check can fail", "rates.control"),
}


def each_check(
    *names: str, rng: arguments.Seed = 0, full: bool = False, data: File | None = None
) -> Iterator["Check"]:
    """Yield the checks of `verify` as they finish."""
    options = {"full": arguments.flag("full", full), "data": data}
    usual = [name for name, entry in CATALOGUE.items() if options.get(entry.when, True)]
    chosen = [arguments.one_of("claim", name, CATALOGUE) for name in names or usual]
    if data is None and (lacking := [name for name in chosen if CATALOGUE[name].when == "data"]):
        raise InputError(f"{lacking[0]} needs --data FILE; docs/spatial.md says where to get it")
    seed = arguments.seed(rng)
    for name in dict.fromkeys(chosen):
        module, attribute = CATALOGUE[name].function.split(".")
        function = getattr(import_module(f"theorykit.claims.{module}"), attribute)
        wanted = {k: v for k, v in options.items() if k in inspect.signature(function).parameters}
        words = ["theorykit", "verify", name, *["--seed", str(seed)] * bool(seed)]
        words += ["--full"] * bool(wanted.get("full"))
        words += ["--data", os.path.basename(data)] if data and "data" in wanted else []
        for check in function(seed, **wanted):
            yield replace(check, reproduce=f"{shlex.join(words)}\n\n{check.reproduce}".strip())


@observed
def verify(
    *names: str,
    rng: arguments.Seed = 0,
    full: bool = False,
    data: File | None = None,
    store: File | None = None,
    executor: Any = None,
) -> list["Check"]:
    """Check the named statements of the catalogue, or the usual ones.

    ``full`` adds the long claims, and runs the simulations at their full size. ``data`` is the
    file of California housing data. ``store`` and ``executor`` are as in `check_rate`.

    Examples
    --------
    >>> [str(check.verdict) for check in verify("control")]
    ['contradicted']
    """
    from theorykit.running.workers import using

    with using(store, executor, None):
        return list(each_check(*names, rng=rng, full=full, data=data))
