"""Choose unknown rates so that a sum is as small as can be: a linear programme in the exponents."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.rate import Rate

_MAX_VERTICES = 20_000
_TOTAL = ""  # names the sum among the unknowns; it sorts first, so it is minimised first


class Balance(NamedTuple):
    """The least rate of the sum, and the values of the unknowns that attain it."""

    rate: Rate
    values: Mapping[str, Rate]


def balance(*terms: Rate, subject_to: Iterable[Rate] = ()) -> Balance:
    """Minimise the sum of ``terms`` over their unknowns, keeping each of ``subject_to`` bounded.

    Parameters
    ----------
    *terms
        Rates that hold unknowns, made with `Rate.unknown`.
    subject_to
        Further rates, each of which must be O(1).

    Examples
    --------
    Squared bias against variance, for a width N:

    >>> N, n = Rate.unknown("N"), Rate(1)
    >>> balance(N**-4, N / n)
    Balance(rate=Rate(-4/5), values={'N': Rate(1/5)})
    """
    limits = list(subject_to)
    if not terms or not all(isinstance(term, Rate) for term in (*terms, *limits)):
        raise InputTypeError(
            f"balance needs one or more Rate objects, got {terms!r} and {limits!r}"
        )
    total = Rate.unknown(_TOTAL)
    limits += [term / total for term in terms]
    names = sorted({name for limit in limits for name, _ in limit.unknowns})
    if math.comb(len(limits) + 1, len(names)) > _MAX_VERTICES:
        raise InputError(
            f"{len(limits)} terms in {len(names) - 1} unknowns are too many to balance"
        )
    bottom = Rate(-(10**9))  # reached only if the sum can be made as small as one likes
    limits.append(bottom / total)
    vertices = (_solve(tight, names) for tight in itertools.combinations(limits, len(names)))
    feasible = [v for v in vertices if v and all(limit.at(**v) <= 1 for limit in limits)]
    if not feasible:
        raise InputError("no choice of the unknowns meets subject_to, or they are not determined")
    best = min(feasible, key=lambda values: [values[name] for name in names])
    if best[_TOTAL] == bottom:
        raise InputError(
            "the sum can be made as small as one likes; a term must grow with each unknown"
        )
    return Balance(best.pop(_TOTAL), best)


def _solve(equations: Iterable[Rate], names: list[str]) -> dict[str, Rate] | None:
    """Solve for the unknowns that make each of these rates 1, if there is one solution."""
    left = list(equations)
    solved: dict[str, Rate] = {}
    for name in names:
        pivot = next((rate for rate in left if name in dict(rate.unknowns)), None)
        if pivot is None:
            return None
        left.remove(pivot)
        value = {name: Rate.unknown(name) / pivot ** (1 / dict(pivot.unknowns)[name])}
        left = [rate.at(**value) for rate in left]
        solved = {other: rate.at(**value) for other, rate in solved.items()} | value
    return solved
