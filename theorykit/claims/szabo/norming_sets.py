"""Norming sets: corner sets, and the parent sets of the layered DAG."""

from collections.abc import Iterator

from theorykit.approx.norming import norming_constant
from theorykit.approx.polynomials import corner_set
from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality
from theorykit.evidence.check import Check
from theorykit.fields.sites import Grid
from theorykit.gp.vecchia.norming_dag import NormingDAG

_CORNER_CONSTANTS = {1: 3, 2: 17, 3: 111}  # by degree, on the unit square


def checks(options: Options) -> Iterator[Check]:
    """Check that corner sets are norming, and uniformly so throughout the layered DAG."""
    yield check_inequality(
        lambda degree: norming_constant(corner_set(degree, dim=2), degree, rtol=1e-10).upper,
        lambda degree: _CORNER_CONSTANTS[degree],
        {"degree": list(_CORNER_CONSTANTS)},
        title="Corner sets are norming",
        claim="On the unit square the corner sets of degree 1, 2 and 3 have norming constants of "
        "at most 3, 17 and 111. The left side is a proved upper bound. Szabó (2025) shows a "
        "corner set on the slide “Norming Sets”; these constants are theorykit's.",
    )
    yield check_inequality(
        _worst_constant,
        lambda nu, dim: _worst_constant(nu, dim, layer=4),
        {"nu": [1.5, 2.5, 3.5], "dim": [1, 2], "layer": [5, 6, 7]},
        title="The layered DAG is uniformly norming",
        claim="No parent set in a finer layer has a larger constant than the worst of layer 4. "
        "Szabó (2025) asks only that each be norming (slide “Layered Norming DAGs”).",
    )


def _worst_constant(nu: float, dim: int, layer: int) -> float:
    """Return the largest norming constant of a parent set in one layer of a dyadic grid."""
    dag = NormingDAG(Grid([2**layer + 1] * dim).points, nu)
    return float(dag.norming_constants()[dag.layers == layer].max())
