"""The layered norming DAG, set against the nearest-neighbour graph."""

import math
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from theorykit.claims.options import Options
from theorykit.claims.parts import measurement
from theorykit.core.threads import serial_blas
from theorykit.evidence.check import Check
from theorykit.evidence.figure import Panel, Trace, role
from theorykit.evidence.slope import check_slope
from theorykit.fields.matern import Matern
from theorykit.fields.sites import Grid
from theorykit.functions.classes import Holder
from theorykit.gp.covariance import correlations
from theorykit.gp.inference.model import Shape
from theorykit.gp.nngp import NNGP
from theorykit.gp.norming import NormingGP
from theorykit.gp.vecchia._lanes import descend
from theorykit.gp.vecchia.graph import Graph
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.studies.truths import Truths

_MOTHER = Matern(1.5, length_scale=0.1)  # the process that each graph approximates
_SIDES = (13, 17, 25, 33, 49, 65)
_DENSE_BELOW = 1500  # sites, for the Wasserstein distance
_NORMING = "norming DAG"
_FIXED = "NNGP, m = 3"
_GROWING = "NNGP, m = log²n / 2"


def checks(options: Options) -> Iterator[Check]:
    """Fit the same data on three graphs, and judge the ratio of the first's risk to the last's."""
    truths = Truths.of(Holder(1, dim=2), dim=None, seed=options.seed)
    rng = np.random.default_rng(options.seed)
    rows = []
    ratios = []
    for side in _SIDES:
        X = Grid((side, side)).points
        n = len(X)
        F = np.column_stack([f(X) for f in truths.members])
        Y = F + 0.5 * rng.standard_normal(F.shape)
        risks = {}
        for name, gp in _models(n).items():
            start = time.perf_counter()
            gp.fit(X, Y)
            seconds = time.perf_counter() - start
            risks[name] = ((gp.predict(X) - F) ** 2).mean(axis=0)
            with serial_blas():
                distance = wasserstein(gp.dag_, _MOTHER) if n < _DENSE_BELOW else math.nan
            rows.append((n, name, gp.dag_.parents.shape[1], risks[name].mean(), distance, seconds))
        for truth, ratio in enumerate(risks[_NORMING] / risks[_GROWING]):
            ratios.append((n, truth, ratio))

    measures = ["risk", "squared_Wasserstein", "seconds"]
    table = pd.DataFrame(rows, columns=["n", "graph", "m", *measures])
    sizes, paths, values = np.transpose(ratios)
    slope = check_slope(sizes, values, predicted=0, bound=True, paths=paths, name="ratio")
    last_seconds = table.groupby("graph")["seconds"].last()
    yield Check(
        title="Norming DAG against maximin NNGP, β = 1, d = 2",
        claim="With three parents a site, the norming DAG's risk stays within a constant factor "
        "of that of an NNGP whose m grows. The claim is ours: Szabó (2025) only pictures the two "
        "(slide “Vecchia NNGP vs Layered Norming DAG”).",
        verdict=slope.verdict,
        basis=slope.basis,
        reason=f"{slope.reason} At n = {table['n'].max()} its risk is "
        f"{slope.table['ratio'].iloc[-1]:.2f} times the growing NNGP's, in "
        f"{last_seconds[_NORMING] / last_seconds[_GROWING]:.0%} of the time.",
        table=table,
        notes=slope.notes,
        setup={
            "Data": f"{truths.name}, on grids, with noise of sd 0.5; seed {options.seed}",
            "Fits": "α = 1.5, latent, by empirical Bayes",
            "Wasserstein": f"per site, from {_MOTHER}; dense, so only up to n = 1089",
            "Test": slope.setup["Test"],
        },
        panels=tuple(_by_graph(table, measure) for measure in measures),
        **measurement(slope),
    )


def wasserstein(graph: Graph, kernel: Matern) -> float:
    """Return the squared distance from the mother process on the nodes, per node."""
    n = len(graph.points)
    shape = Shape(kernel.nu, kernel.taus, 0)
    laws = LatentModel(graph).laws(shape)
    root = np.diag(np.sqrt(laws.variances[:, 0]))
    descend(np.ascontiguousarray(laws.weights[:, 0]), graph.parents, root)
    shared = np.linalg.eigvalsh(root.T @ correlations(shape, graph.points, graph.points) @ root)
    return float(kernel.variance * (n + (root**2).sum() - 2 * np.sqrt(shared.clip(0)).sum()) / n)


def _models(n: int) -> dict[str, NormingGP | NNGP]:
    return {
        _NORMING: NormingGP(_MOTHER),
        _FIXED: NNGP(_MOTHER, n_neighbors=3, latent=True),
        _GROWING: NNGP(_MOTHER, n_neighbors=round(math.log(n) ** 2 / 2), latent=True),
    }


def _by_graph(table: pd.DataFrame, measure: str) -> Panel:
    curves = tuple(
        Trace("line", role(k), str(name), rows["n"], rows[measure])
        for k, (name, rows) in enumerate(table.groupby("graph", sort=False))
    )
    return Panel("n", measure.replace("_", " "), curves)
