"""The statements that ``theorykit verify`` checks, by name."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from theorykit.core import arguments

if TYPE_CHECKING:
    from theorykit.evidence.check import Check


class Entry(NamedTuple):
    """A statement, and the function of a seed that yields its checks."""

    summary: str
    function: str  # module.name in this folder; imported late, so that listing is quick


CATALOGUE = {
    "exact-gp": Entry("The exact Matérn GP attains the minimax rate", "rates.exact_gp"),
    "norming-gp": Entry("So does the Vecchia GP on the layered norming DAG", "rates.norming_gp"),
    "network": Entry("A sparse ReLU network attains the rate of a composition", "rates.network"),
    "lemma1": Entry("Li's Lemma 1, as printed", "bounds.lemma1"),
    "corrected-lemma": Entry("The lemma that holds in its place", "bounds.corrected_lemma"),
    "theorem1": Entry("Li's Theorem 1, printed and corrected", "bounds.theorem1"),
    "theorem2": Entry("Li's Theorem 2, printed and corrected", "bounds.theorem2"),
    "proof-steps": Entry("Three steps of Li's proofs, printed and corrected", "bounds.proof_steps"),
    "condition": Entry(
        "The condition on tr Γ², on fixed and expanding domains", "dependence.condition"
    ),
    "dependent-rates": Entry("The rates that a spatial field allows", "dependence.rates"),
    "concentration": Entry("The slides' τₙ, εₙ and spectral density", "bounds.concentration"),
    "norming-sets": Entry(
        "Corner sets, and the DAG's parent sets, are norming", "approximation.norming"
    ),
    "flat-limit": Entry("Kriging approaches polynomial interpolation", "approximation.flat_limit"),
    "lemma2": Entry("Li's explicit networks meet their bounds", "approximation.lemma2"),
    "control": Entry("A false claim, to show that a check can fail", "rates.control"),
}


def each_check(*names: str, rng: arguments.Seed = 0) -> Iterator["Check"]:
    """Yield the checks of `verify` as they finish."""
    chosen = [arguments.one_of("claim", name, CATALOGUE) for name in names or CATALOGUE]
    seed = arguments.seed(rng)
    for name in dict.fromkeys(chosen):
        module, function = CATALOGUE[name].function.split(".")
        command = f"theorykit verify {name}" + (f" --seed {seed}" if seed else "")
        for check in getattr(import_module(f"theorykit.claims.{module}"), function)(seed):
            yield replace(check, reproduce=f"{command}\n\n{check.reproduce}".strip())


def verify(*names: str, rng: arguments.Seed = 0) -> list["Check"]:
    """Check the named statements of the catalogue, or all of them.

    Examples
    --------
    >>> [str(check.verdict) for check in verify("control")]
    ['contradicted']
    """
    return list(each_check(*names, rng=rng))
