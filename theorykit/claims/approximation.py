"""Norming sets, the flat limit, and the explicit networks of Li's Lemma 2."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorykit.approx.flat_limit import check_flat_limit
from theorykit.approx.interpolation import check_interpolation
from theorykit.approx.norming import norming_constant
from theorykit.approx.polynomials import corner_set, multi_indices
from theorykit.approx.relu.check import check_approximation
from theorykit.approx.relu.gadgets import relu_product
from theorykit.claims.bounds import checked_inequality
from theorykit.claims.sources import sourced
from theorykit.evidence.check import Check
from theorykit.fields.sites import Grid
from theorykit.functions.analysis.analyze import analyze
from theorykit.gp.vecchia.norming_dag import NormingDAG


def norming(seed: int) -> Iterator[Check]:
    """Check that corner sets are norming, and uniformly so throughout the layered DAG."""
    known = {1: 3, 2: 17, 3: 111}
    yield checked_inequality(
        lambda degree: norming_constant(corner_set(degree, 2), degree, rtol=1e-10).upper,
        lambda degree: known[degree],
        {"degree": list(known)},
        title="Corner sets are norming",
        claim="On the unit square the corner sets of degree 1, 2 and 3 have norming constants of "
        "at most 3, 17 and 111. The left side is a proved upper bound. Szabó (2025) shows a "
        "corner set on the slide “Norming Sets”; these constants are theorykit's.",
    )

    def worst(nu: float, dim: int, layer: int) -> float:
        dag = NormingDAG(Grid([2**layer + 1] * dim).points, nu)
        return float(dag.norming_constants()[dag.layers == layer].max())

    yield checked_inequality(
        worst,
        lambda nu, dim: worst(nu, dim, 4),
        {"nu": [1.5, 2.5, 3.5], "dim": [1, 2], "layer": [5, 6, 7]},
        title="The layered DAG is uniformly norming",
        claim="No parent set in a finer layer has a larger constant than the worst of layer 4. "
        "Szabó (2025) asks only that each be norming (slide “Layered Norming DAGs”).",
    )


def flat_limit(seed: int) -> Iterator[Check]:
    """Check Szabó's lemma on kriging weights, and three laws of our own."""
    child = [0.3, 0.6]

    def check(nu: float, dim: int, law: str, title: str) -> Check:
        nodes = multi_indices(math.ceil(nu) - 1, dim)
        return check_flat_limit(nodes, child[:dim], nu, law, title=f"{title}, ν = {nu}, d = {dim}")

    lemma = (
        "That is the lemma on the slide “Conditional expectation”. The slide does not define its "
        "degree, so we take ⌈α⌉ − 1; and r measures the parents together with the child."
    )
    ours = "This law is theorykit's; Szabó (2025) does not state it."
    yield sourced(check(1.3, 2, "slides", "Flat limit: Szabó's bound"), lemma)
    yield sourced(check(0.8, 1, "slides", "Flat limit: Szabó's bound"), lemma)
    yield sourced(check(0.8, 1, "sharp", "Flat limit: the sharp law"), ours)
    yield sourced(check(2, 1, "sharp", "Flat limit: the sharp law"), ours)
    yield sourced(check(2.5, 2, "variance", "Flat limit: the variance"), ours)
    cusp = analyze("abs(x1 - 0.3)^1.5 + sin(x2)")
    yield sourced(check_interpolation(cusp, corner_set(1, 2), child, 1.5), ours)


def lemma2(seed: int) -> Iterator[Check]:
    """Check the product gadget, the local Taylor network, and a composed one."""
    X = Grid((513, 513)).points
    yield checked_inequality(
        lambda m: np.abs(relu_product(m)(X) - X.prod(axis=1)).max(),
        lambda m: 4.0 ** (-m - 2),
        {"m": [1, 2, 3, 4, 5, 6]},
        title="The product gadget",
        claim="The product network's error is at most 4^(−m−2). That is theorykit's sharper "
        "form of the factor 2^(−m) in Lemma 2 of Li et al. (2023).",
    )
    for text, beta in [("abs(x1 - 1/3)^1.5", 1.5), ("abs(x1 - 1/3) + abs(x2 - 1/3)", 1)]:
        check = check_approximation(text, beta=beta, bound=False)
        check = sourced(check, "The lemma is an upper bound; that it is sharp here is our claim.")
        yield replace(check, title=f"Local Taylor network for {text}")
    # Many sizes, since the error jumps about with the cusp's place between the knots.
    text, sizes = "sqrt(abs(x1*x2 - 1/3))", [round(side) ** 2 for side in np.geomspace(6, 65, 20)]
    yield replace(check_approximation(text, sizes), title=f"Composed network for {text}")
