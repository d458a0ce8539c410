"""The two terms of the Vecchia prior's concentration function, on a grid's norming DAG."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.fields.matern import Matern
from theorykit.gp.vecchia.elimination import Elimination
from theorykit.gp.vecchia.norming_dag import NormingDAG


def small_ball(
    dag: NormingDAG, kernel: Matern, epsilon: float, rng: np.random.Generator, particles: int = 1000
) -> float:
    """Estimate −log P(‖Z‖∞ < ε) by sequential Monte Carlo; P itself is estimated without bias.

    Each node is drawn inside the ball, and its particle is weighted by the chance of that. The
    sweep goes through space, not layer by layer, so that resampling acts on local choices.
    """
    weights, variances = dag.conditionals(kernel)
    parents = [[parent for parent in row if parent >= 0] for row in dag.parents.tolist()]
    order = _sweep(dag, parents)
    last_child = {parent: node for node in order for parent in parents[node]}
    live: dict[int, Floats] = {}  # each particle's values, at the nodes with children to come
    mass = np.ones(particles)
    cost = 0.0
    for node in order:
        own = parents[node]
        known = np.reshape([live[parent] for parent in own], (-1, particles))
        mean = weights[node, : len(own)] @ known
        sd = math.sqrt(variances[node])

        # Reflect so that the mean is positive: the ball is then in the accurate, lower tail.
        low = ndtr((-epsilon - abs(mean)) / sd)
        high = ndtr((epsilon - abs(mean)) / sd)
        mass *= high - low
        share = mass.mean()
        cost -= math.log(share)
        mass /= share
        if node in last_child:
            z = ndtri(np.maximum(low + (high - low) * rng.random(particles), 1e-300))
            live[node] = np.where(mean < 0, -1, 1) * (abs(mean) + sd * z)
        for parent in own:
            if last_child[parent] == node:
                del live[parent]

        if mass @ mass > 1.5 * particles:  # under 2/3 of them are effective, so resample
            kept = np.searchsorted(mass.cumsum(), np.arange(particles) + rng.random())
            live = {k: values.take(kept, mode="clip") for k, values in live.items()}
            mass[:] = 1
    return cost


def _sweep(dag: NormingDAG, parents: list[list[int]]) -> list[int]:
    """Order the nodes through space, except that each comes after its parents."""
    order: dict[int, None] = {}

    def visit(node: int) -> None:
        if node not in order:
            for parent in parents[node]:
                visit(parent)
            order[node] = None

    through_space = dag.tree.rows if dag.grid is None else np.argsort(dag.grid.cells())
    for node in through_space.tolist():
        visit(node)
    return list(order)


def decentring(dag: NormingDAG, kernel: Matern, f: Floats, epsilon: float) -> float:
    """Return the least ‖h‖² in the RKHS with |h − f| ≤ ε at the nodes, to about six digits.

    This is a primal-dual interior-point method, whose Newton step is a posterior mean.
    """
    assert dag.grid
    elimination = Elimination.of_families(dag.grid.families, dag.grid.cells())
    order = elimination.order
    laws = dag.grid.families.conditionals(kernel.tau)
    weights, variances = dag.conditionals(kernel)

    def norm(h: Floats) -> float:
        return float(((h - (weights * h[dag.parents]).sum(axis=1)) ** 2 / variances).sum())

    h = f.copy()
    sign = np.array([[1.0], [-1.0]])  # a row for the lower bounds on h, and one for the upper
    duals = np.full((2, len(f)), (norm(f) / len(f) + 1) / epsilon)
    infeasible = 1.0  # the share of the first dual residual that is left
    for _ in range(200):
        slacks = epsilon + sign * (h - f)
        gap = float((slacks * duals).sum())
        if gap < 1e-7 * norm(h) + 1e-12 and infeasible < 1e-12:
            return norm(h)
        pull = 0.1 * gap / slacks.size / slacks
        stiffness = duals / slacks
        D = stiffness.sum(axis=0)
        B = (D * h + pull[0] - pull[1])[order, None].copy()
        step = sign * (elimination.means(laws, D[order], B)[elimination.position, 0] - h)
        change = pull - stiffness * step - duals
        length = 0.99 / max((-step / slacks).max(), (-change / duals).max(), 0.99)
        h = h + length * step[0]
        duals = duals + length * change
        infeasible = infeasible * (1 - length)
    raise InputError(f"the interior-point method did not converge at epsilon={epsilon:g}")
