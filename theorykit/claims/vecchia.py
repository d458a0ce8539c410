"""Szabó's statements about the Vecchia prior, and his comparison of two graphs."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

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
from theorykit.gp.vecchia import concentration
from theorykit.gp.vecchia._lanes import descend
from theorykit.gp.vecchia.graph import Graph
from theorykit.gp.vecchia.latent import LatentModel
from theorykit.gp.vecchia.norming_dag import NormingDAG
from theorykit.studies.truths import Truths


def _restated(check: Check, claim: str, setup: dict[str, str]) -> Check:
    return replace(check, claim=claim, setup=setup | {"Test": check.setup["Test"]}, reproduce="")


def small_ball(seed: int, full: bool) -> Iterator[Check]:
    """Measure the growth of −log P(‖Z‖∞ < ε), at radii that the grid still resolves."""
    rng = np.random.default_rng(seed)
    for nu, shape in [(1.5, (1025,)), (2.5, (1025,)), *[(2.5, (129, 129))] * full]:
        dim, dag, kernel = len(shape), NormingDAG(Grid(shape).points, nu), Matern.from_tau(nu, 4)
        # The ball binds on cells of side ε^(1/α)/τ: from a sixteenth of the side to four steps.
        inverse = np.repeat(np.geomspace(4, (shape[0] - 1) / 16, 7) ** nu, 2).round()
        costs = [concentration.small_ball(dag, kernel, 1 / k, rng) for k in inverse]
        title = f"Small balls of the Vecchia prior, α = {nu}, d = {dim}"
        yield _restated(
            check_slope(inverse, costs, dim / nu, title=title, name="−log P", size_name="1/ε"),
            "On the layered norming DAG, −log P(‖Z‖∞ < ε) grows like ε^(−d/α). "
            "Szabó (2025) states the upper bound (slide “Vecchia GP: small deviation bounds”); "
            "that it is also sharp is our claim.",
            {
                "Process": f"τ = 4, on a grid of {len(dag.points)} sites",
                "Method": f"sequential Monte Carlo with 1000 particles; seed {seed}",
            },
        )


def rkhs(seed: int) -> Iterator[Check]:
    """Solve for the least RKHS norm within ε of hard Hölder functions."""
    dag, kernel = NormingDAG(Grid(4097).points, 1.5), Matern.from_tau(1.5, 1)
    truths, inverse = Truths.of(Holder(1, 1), None, seed), 2.0 ** np.arange(2, 6.1, 0.5)
    values = [f(dag.points) for f in truths.members]
    norms = [concentration.decentring(dag, kernel, f, 1 / k) for f in values for k in inverse]
    check = check_slope(
        np.tile(inverse, len(values)),
        norms,
        predicted=2,
        tolerance=0.2,
        bound=True,
        paths=np.repeat(range(len(values)), len(inverse)),
        title="Approximation from the Vecchia RKHS, α = 1.5, β = 1, d = 1",
        name="squared norm",
        size_name="1/ε",
    )
    yield _restated(
        check,
        "The least squared RKHS norm within ε of a β-Hölder function grows no faster than "
        "ε^(−(2α − 2β + d)/β) = ε^(−2), at fixed τ the leading term of the lemma in "
        "Szabó (2025), slide “Vecchia GP: small deviation bounds”.",
        {
            "Truth": truths.name,
            "Method": "the quadratic programme, by an interior-point method on 4097 sites; τ = 1",
        },
    )


def linear_cost(seed: int) -> Iterator[Check]:
    """Count the operations of the prior's density and of the exact posterior, on real graphs."""
    rng, sizes = np.random.default_rng(seed), [2**k for k in range(11, 18)]
    density, posterior = [], []
    for n in sizes:
        dag = NormingDAG(rng.random((n, 2)), 2.5)
        family_sizes = 1 + (dag.parents >= 0).sum(axis=1)
        density.append(int((family_sizes**3).sum()))
        posterior.append(LatentModel(dag).elimination.operations)
    title = "Linear cost of the Vecchia density, d = 2"
    check = check_slope(sizes, density, 1, 0.2, bound=True, title=title, name="operations")
    growth = np.polyfit(np.log(sizes), np.log(posterior), 1)[0]
    yield replace(
        check,
        claim="Szabó (2025), slide “Our Contributions”: norming parents have m = O(1), which gives "
        "O(n) computational complexity. We read that as the cost of evaluating the density.",
        reason=f"{check.reason} Our exact posterior costs more: its operations grow like "
        f"n^({growth:.2f}).",
        table=check.table.drop(columns=["replicates", "se"]).assign(posterior_operations=posterior),
        setup={
            **check.setup,
            "Counted": "(parents + 1)³ for each node of the graph, on uniform sites with α = 2.5",
        },
        reproduce="",
    )


def _timed(function: Any, *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def wasserstein(graph: Graph, kernel: Matern) -> float:
    """Return the squared distance from the mother process on the nodes, per node."""
    shape, n = Shape(kernel.nu, kernel.taus, 0), len(graph.points)
    laws = LatentModel(graph).laws(shape)
    root = np.diag(np.sqrt(laws.variances[:, 0]))
    descend(np.ascontiguousarray(laws.weights[:, 0]), graph.parents, root)
    shared = np.linalg.eigvalsh(root.T @ correlations(shape, graph.points, graph.points) @ root)
    return float(kernel.variance * (n + (root**2).sum() - 2 * np.sqrt(shared.clip(0)).sum()) / n)


def comparison(seed: int) -> Iterator[Check]:
    """Fit the same data on three graphs."""
    truths, rng = Truths.of(Holder(1, 2), None, seed), np.random.default_rng(seed)
    mother, rows, ratios = Matern(1.5, 0.1), [], []
    for side in (13, 17, 25, 33, 49, 65):
        X, n = Grid((side, side)).points, side**2
        F = np.column_stack([f(X) for f in truths.members])
        Y, risks = F + 0.5 * rng.standard_normal(F.shape), []
        for name, gp in {
            "norming DAG": NormingGP(mother),
            "NNGP, m = 3": NNGP(mother, n_neighbors=3, latent=True),
            "NNGP, m = log²n / 2": NNGP(
                mother, n_neighbors=round(math.log(n) ** 2 / 2), latent=True
            ),
        }.items():
            seconds, _ = _timed(gp.fit, X, Y)
            risks.append(((gp.predict(X) - F) ** 2).mean(axis=0))
            with serial_blas():
                distance = wasserstein(gp.dag_, mother) if n < 1500 else math.nan
            rows.append((n, name, gp.dag_.parents.shape[1], risks[-1].mean(), distance, seconds))
        ratios += [(n, truth, ratio) for truth, ratio in enumerate(risks[0] / risks[-1])]
    table = pd.DataFrame(
        rows, columns=["n", "graph", "m", "risk", "squared_Wasserstein", "seconds"]
    )
    sizes, paths, values = np.transpose(ratios)
    title = "Norming DAG against maximin NNGP, β = 1, d = 2"
    check = check_slope(sizes, values, 0, bound=True, paths=paths, title=title, name="ratio")
    graphs, last = list(enumerate(table.groupby("graph", sort=False))), table.tail(3)
    yield replace(
        check,
        claim="With three parents a site, the norming DAG's risk stays within a constant factor "
        "of that of an NNGP whose m grows. The claim is ours: Szabó (2025) only pictures the two "
        "(slide “Vecchia NNGP vs Layered Norming DAG”).",
        reason=f"{check.reason} At n = {n} its risk is {check.table['ratio'].iloc[-1]:.2f} times "
        f"the growing NNGP's, in {last['seconds'].iloc[0] / last['seconds'].iloc[2]:.0%} of "
        "the time.",
        table=table,
        setup={
            "Data": f"{truths.name}, on grids, with noise of sd 0.5; seed {seed}",
            "Fits": "α = 1.5, latent, by empirical Bayes",
            "Wasserstein": f"per site, from {mother}; dense, so only up to n = 1089",
            "Test": check.setup["Test"],
        },
        panels=tuple(
            Panel(
                "n",
                column.replace("_", " "),
                tuple(
                    Trace("line", role(k), str(name), part["n"], part[column])
                    for k, (name, part) in graphs
                ),
            )
            for column in table.columns[3:]
        ),
        reproduce="",
    )
