"""The cost of the Vecchia density on the norming DAG."""

from collections.abc import Iterator

import numpy as np

from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.evidence.check import Check
from theorykit.evidence.slope import check_slope
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.norming_dag import NormingDAG


def checks(options: Options) -> Iterator[Check]:
    """Count the operations of the prior's density and of the exact posterior, on real graphs."""
    rng = np.random.default_rng(options.seed)
    sizes = [2**k for k in range(11, 18)]
    density = []
    posterior = []
    for n in sizes:
        dag = NormingDAG(rng.random((n, 2)), nu=2.5)
        family_sizes = 1 + (dag.parents >= 0).sum(axis=1)
        density.append(int((family_sizes**3).sum()))
        posterior.append(LatentModel(dag).elimination.operations)

    slope = check_slope(sizes, density, predicted=1, tolerance=0.2, bound=True, name="operations")
    posterior_slope = np.polyfit(np.log(sizes), np.log(posterior), 1)[0]
    yield Check(
        title="Linear cost of the Vecchia density, d = 2",
        claim="Szabó (2025), slide “Our Contributions”: norming parents have m = O(1), which gives "
        "O(n) computational complexity. We read that as the cost of evaluating the density.",
        verdict=slope.verdict,
        basis=slope.basis,
        reason=f"{slope.reason} Our exact posterior costs more: its operations grow like "
        f"n^({posterior_slope:.2f}).",
        table=slope.table.drop(columns=["replicates", "se"]).assign(posterior_operations=posterior),
        notes=slope.notes,
        setup={
            **slope.setup,
            "Counted": "(parents + 1)³ for each node of the graph, on uniform sites with α = 2.5",
        },
        panels=slope.panels,
        **measurement(slope),
    )
