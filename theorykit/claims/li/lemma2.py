"""Lemma 2: explicit ReLU networks that approximate Hölder functions and their compositions."""

from collections.abc import Iterator

import numpy as np

from theorykit.approx.relu.check import check_approximation
from theorykit.approx.relu.gadgets import relu_product
from theorykit.claims.annotation import annotated
from theorykit.claims.options import Options
from theorykit.claims.parts import check_inequality
from theorykit.evidence.check import Check
from theorykit.fields.sites import Grid


def checks(options: Options) -> Iterator[Check]:
    """Check the product gadget, the local Taylor network, and a composed one."""
    X = Grid((513, 513)).points
    yield check_inequality(
        lambda m: np.abs(relu_product(m)(X) - X.prod(axis=1)).max(),
        lambda m: 4.0 ** (-m - 2),
        {"m": [1, 2, 3, 4, 5, 6]},
        title="The product gadget",
        claim="The product network's error is at most 4^(−m−2). That is theorykit's sharper "
        "form of the factor 2^(−m) in Lemma 2 of Li et al. (2023).",
    )

    for formula, beta in [("abs(x1 - 1/3)^1.5", 1.5), ("abs(x1 - 1/3) + abs(x2 - 1/3)", 1)]:
        yield annotated(
            check_approximation(formula, beta=beta, bound=False),
            title=f"Local Taylor network for {formula}",
            source="The lemma is an upper bound; that it is sharp here is our claim.",
        )

    formula = "sqrt(abs(x1*x2 - 1/3))"
    # Many sizes, since the error jumps about with the cusp's place between the knots.
    sizes = [round(side) ** 2 for side in np.geomspace(6, 65, 20)]
    yield annotated(check_approximation(formula, sizes), title=f"Composed network for {formula}")
