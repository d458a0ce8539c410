"""Learn a composition graph, under a prior on its depth, width and active inputs.

Finocchio and Schmidt-Hieber weight a graph by exp(−nε²), for the rate ε that it allows; here that
is n^(t/(2ν + t)) for each function of t arguments, plus the cost of naming them. A chain that
jumped between graphs would hardly mix, so this is a greedy search for the best one. Short chains
score each candidate by its log prior plus WAIC, in place of the marginal likelihood.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.gp.deep import structure
from theorykit.gp.deep._moves import OWN
from theorykit.gp.deep.chain import Chain, DeepPrior, Layout
from theorykit.gp.deep.structure import Sum, additive, inputs_of, linked

_WARM_UP, _SWEEPS, _ROUNDS, _ROWS = 100, 40, 4, 8192


class Trial(NamedTuple):
    """A short run on one graph."""

    score: float
    graph: Sum
    lean: Sum  # without the functions that do nothing
    residuals: Floats


def log_prior(graph: Sum, n: int, dim: int, nu: float) -> float:
    """Return a graph's log prior, up to a constant."""
    sizes = map(len, structure.terms_of(graph))
    return -sum(n ** (t / (2 * min(nu, 4) + t)) + t * math.log(dim) for t in sizes)


def useful(layout: Layout, X: Floats, values: Floats) -> list[bool]:
    """Tell, for each function, whether its posterior mean stands clear of its posterior spread."""
    X = X[:: len(X) // 500 + 1]
    parts = np.array([layout.state(X, v)[:, layout.wiring[:, OWN]] for v in values])
    parts -= parts.mean(axis=1, keepdims=True)
    return list(parts.mean(axis=0).var(axis=0) > 2 * parts.var(axis=0).mean(axis=0))


def _try(graph: Sum, X: Floats, y: Floats, prior: DeepPrior, seed: int) -> Trial:
    chain = Chain(
        layout := Layout(graph, X.shape[1], len(y), prior), X, y, np.random.default_rng(seed)
    )
    chain.warm_up(_WARM_UP)
    values, _, noise = chain.sample(_SWEEPS, _SWEEPS)
    errors = y - np.array([layout.state(X, v)[:, layout.dim] for v in values])
    logs = -(errors**2 / noise[:, None] + np.log(noise)[:, None]) / 2
    waic = (logsumexp(logs, axis=0) - logs.var(axis=0, ddof=1)).sum()
    lean = structure.pruned(graph, iter(useful(layout, X, values)))
    return Trial(
        waic + log_prior(graph, len(y), layout.dim, prior.nu), graph, lean, errors.mean(axis=0)
    )


def _interacting_pair(X: Floats, residuals: Floats) -> tuple[int, ...]:
    """Return the two inputs whose cells of a coarse table explain most of the residuals."""
    bins = int(np.clip(len(X) ** 0.25, 2, 8))
    cells = (X.argsort(axis=0).argsort(axis=0) * bins // len(X)).T

    def explained(pair: tuple[int, ...]) -> float:
        cell = cells[pair[0]] * bins + cells[pair[1]]
        return float((np.bincount(cell, residuals) ** 2 / np.bincount(cell).clip(1)).sum())

    return max(itertools.combinations(range(X.shape[1]), 2), key=explained)


def _neighbours(best: Trial, X: Floats) -> list[Sum]:
    """Return the graphs one move away: leaner, deeper, wider, or with more inputs a function."""
    graph = best.lean or best.graph
    active, moves = tuple(inputs_of(graph)), [graph, linked(graph)]
    link = len(graph) == 1 and len(graph[0]) == 1 and not isinstance(graph[0][0], int)
    inner: Sum = graph[0][0] if link else graph  # type: ignore[assignment]
    if X.shape[1] > 1:
        pair = _interacting_pair(X, best.residuals)
        merged = (
            *(term for term in inner if term not in additive(list(pair)) and term != pair),
            pair,
        )
        moves.append(linked(merged) if link else merged)
    if 2 <= len(active) <= structure.MAX_ARGUMENTS:
        moves += [(active,), (tuple(((j,),) for j in active),)]
    if len(active) == 2:
        moves.append((((active,), (active,)),))
    if link and len(inner) > 1:
        moves.append((*graph, *additive(list(active))))
    return moves


def search(X: Floats, y: Floats, prior: DeepPrior, seed: int) -> list[Trial]:
    """Return every graph that was tried, the best first."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_ROWS]
    X, y, everything = X[rows], y[rows], additive(list(range(X.shape[1])))
    trials: dict[Sum, Trial] = {}
    wanted = [everything, linked(everything)]
    for _ in range(_ROUNDS + 1):
        new = [graph for graph in dict.fromkeys(wanted) if graph not in trials]
        trials |= dict(zip(new, thread_map(lambda g: _try(g, X, y, prior, seed), new), strict=True))
        wanted = _neighbours(max(trials.values(), key=lambda trial: trial.score), X)
    return sorted(trials.values(), key=lambda trial: -trial.score)
