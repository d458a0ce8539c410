"""The claims that ``theorykit verify`` checks, by name.

Listing them imports nothing heavy: a claim's module, and NumPy, load only when it runs.
"""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import shlex
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.core.errors import InputError
from theorykit.core.files import File
from theorykit.core.observers import observed

if TYPE_CHECKING:
    from theorykit.core.arguments import Seed
    from theorykit.evidence.check import Check


class When(Enum):
    """When a claim runs without being named."""

    ALWAYS = auto()
    #: With ``--full``, since it takes long.
    FULL = auto()
    #: With ``--data``, without which it cannot run at all.
    DATA = auto()


@dataclass(frozen=True)
class Entry:
    """One claim of the catalogue.

    Attributes
    ----------
    summary
        Its line in ``theorykit verify --list``.
    function
        The function that takes `Options` and yields its checks, as ``module:name``. A leading dot
        stands for this package.
    when
        When it runs without being named.
    grows
        Whether ``--full`` makes its simulations larger.
    """

    summary: str
    function: str
    _: KW_ONLY
    when: When = When.ALWAYS
    grows: bool = False

    def load(self) -> Callable[[Options], Iterator[Check]]:
        """Import the function."""
        name = importlib.util.resolve_name(self.function, __package__)
        function: Callable[[Options], Iterator[Check]] = pkgutil.resolve_name(name)
        return function


CATALOGUE = {
    "exact-gp": Entry(
        "The exact Matérn GP attains the minimax rate", ".szabo.contraction:exact_gp"
    ),
    "norming-gp": Entry(
        "So does the Vecchia GP on the layered norming DAG", ".szabo.contraction:norming_gp"
    ),
    "smoothing": Entry(
        "Priors too rough or too smooth, and their bands", ".szabo.contraction:smoothing"
    ),
    "scattered": Entry(
        "Both Vecchia GPs attain it on random designs", ".szabo.contraction:scattered", grows=True
    ),
    "small-ball": Entry(
        "The Vecchia prior's small-ball exponent is d/α",
        ".szabo.small_deviations:small_ball",
        grows=True,
    ),
    "rkhs": Entry("Its RKHS approximates Hölder functions", ".szabo.small_deviations:rkhs"),
    "linear-cost": Entry("Its density takes O(n) operations", ".szabo.linear_cost:checks"),
    "norming-vs-nngp": Entry("The norming DAG estimates as well as NNGP", ".szabo.graphs:checks"),
    "scalable": Entry(
        "Experts, features and iterations keep the rate", ".szabo.scalable:checks", grows=True
    ),
    "gp-limit": Entry(
        "A plain GP, set against the rate of a composition",
        ".szabo.conjecture:plain_gp",
        grows=True,
    ),
    "conjecture": Entry(
        "Our deep Vecchia GP attains it, as conjectured", ".szabo.conjecture:deep_gp", grows=True
    ),
    "local-adaptation": Entry(
        "And adapts to local smoothness", ".szabo.local_adaptation:checks", when=When.FULL
    ),
    "network": Entry("A sparse ReLU network's rate on an additive truth", ".li.network:checks"),
    "lemma1": Entry("Li's Lemma 1, as printed", ".li.lemma1:printed"),
    "corrected-lemma": Entry("The lemma that holds in its place", ".li.lemma1:corrected"),
    "theorem1": Entry("Li's Theorem 1, printed and corrected", ".li.theorem1:checks"),
    "theorem2": Entry("Li's Theorem 2, printed and corrected", ".li.theorem2:checks"),
    "proof-steps": Entry(
        "Three steps of Li's proofs, printed and corrected", ".li.proof_steps:checks"
    ),
    "condition": Entry(
        "The condition on tr Γ², on fixed and expanding domains", ".li.condition:checks"
    ),
    "dependent-rates": Entry("The rates that a spatial field allows", ".li.dependent_rates:checks"),
    "concentration": Entry("Szabó's τₙ, εₙ and spectral density", ".szabo.concentration:checks"),
    "norming-sets": Entry(
        "Corner sets, and the DAG's parent sets, are norming", ".szabo.norming_sets:checks"
    ),
    "flat-limit": Entry("Kriging approaches polynomial interpolation", ".szabo.flat_limit:checks"),
    "lemma2": Entry("Li's explicit networks meet their bounds", ".li.lemma2:checks"),
    "li-floors": Entry("Li's printed errors are possible for their designs", ".li.floors:floors"),
    "li-study": Entry(
        "Our run of Li's Tables 1 to 4 and Figure 1", ".li.tables:checks", grows=True
    ),
    "housing": Entry(
        "Li's Table 5, on the file given by --data", ".li.housing:checks", when=When.DATA
    ),
    "control": Entry("A false claim, to show that a check can fail", ".control:checks"),
}


@observed
def verify(
    *names: str,
    rng: Seed = 0,
    full: bool = False,
    data: File | None = None,
    store: File | None = None,
    executor: Any = None,
) -> list[Check]:
    """Check claims of the catalogue.

    Parameters
    ----------
    *names
        The claims, as ``theorykit verify --list`` names them. By default the usual ones.
    rng
        Seed of the truths and the data.
    full
        Whether to add the long claims, and run the simulations at their full size.
    data
        The file of California housing data. Giving it adds the claim that needs it.
    store, executor
        As in `check_rate`.

    Examples
    --------
    >>> [str(check.verdict) for check in verify("control")]
    ['contradicted']
    """
    from theorykit.running.workers import using

    with using(store, executor, None):
        return list(each_check(*names, rng=rng, full=full, data=data))


def each_check(
    *names: str, rng: Seed = 0, full: bool = False, data: File | None = None
) -> Iterator[Check]:
    """Yield the checks of `verify` as they finish."""
    from theorykit.core import arguments

    full = arguments.flag("full", full)
    chosen = [arguments.one_of("claim", name, CATALOGUE) for name in names or _usual(full, data)]
    for name in chosen:
        if CATALOGUE[name].when is When.DATA and data is None:
            raise InputError(f"{name} needs --data FILE; docs/spatial.md says where to get it")
    seed = arguments.seed(rng)

    for name in dict.fromkeys(chosen):
        entry = CATALOGUE[name]
        options = Options(
            seed=seed,
            full=full and entry.grows,
            data=data if entry.when is When.DATA else None,
        )
        command = _command(name, options)
        claim = entry.load()
        for check in claim(options):
            yield annotated(check, reproduce=f"{command}\n\n{check.reproduce}".strip())


def _usual(full: bool, data: File | None) -> list[str]:
    """Return the claims that run when none is named."""
    runs = {When.ALWAYS: True, When.FULL: full, When.DATA: bool(data)}
    return [name for name, entry in CATALOGUE.items() if runs[entry.when]]


def _command(name: str, options: Options) -> str:
    """Return the command that runs one claim again."""
    words = ["theorykit", "verify", name]
    if options.seed:
        words += ["--seed", str(options.seed)]
    if options.full:
        words.append("--full")
    if options.data:
        words += ["--data", os.path.basename(options.data)]
    return shlex.join(words)
