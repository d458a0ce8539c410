"""The flat limit: as the parents close in, kriging approaches polynomial interpolation."""

import math
from collections.abc import Iterator

from theorykit.approx.flat_limit import check_flat_limit
from theorykit.approx.interpolation import check_interpolation
from theorykit.approx.polynomials import corner_set, multi_indices
from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.evidence.check import Check
from theorykit.functions.analysis.analyze import analyze

_CHILD = [0.3, 0.6]
_LEMMA = (
    "That is the lemma of Szabó (2025), slide “Conditional expectation”. He does not define its "
    "degree, so we take ⌈α⌉ − 1; and r measures the parents together with the child."
)
_OURS = "This law is theorykit's; Szabó (2025) does not state it."


def checks(options: Options) -> Iterator[Check]:
    """Check Szabó's lemma on kriging weights, and three laws of our own."""
    for nu, dim in [(1.3, 2), (0.8, 1)]:
        yield annotated(_law("slides", name="Szabó's bound", nu=nu, dim=dim), source=_LEMMA)
    for nu in (0.8, 2):
        yield annotated(_law("sharp", name="the sharp law", nu=nu, dim=1), source=_OURS)
    yield annotated(_law("variance", name="the variance", nu=2.5, dim=2), source=_OURS)

    cusp = analyze("abs(x1 - 0.3)^1.5 + sin(x2)")
    yield annotated(check_interpolation(cusp, corner_set(1, dim=2), _CHILD, nu=1.5), source=_OURS)


def _law(law: str, *, name: str, nu: float, dim: int) -> Check:
    parents = multi_indices(math.ceil(nu) - 1, dim)
    title = f"Flat limit: {name}, ν = {nu}, d = {dim}"
    return check_flat_limit(parents, _CHILD[:dim], nu=nu, law=law, title=title)
