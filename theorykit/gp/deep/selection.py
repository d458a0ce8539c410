"""Learn a composition graph, under a prior on its depth, width and active inputs.

The prior weights a graph by exp(−nε²), for the rate ε that it allows. Its negative logarithm
is n^(t/(4 + t)), as for β = 2, for each function of t arguments, plus the cost of naming them. A
chain that jumped between graphs would hardly mix, so this is a greedy search for the best one.
Short chains score each by its log prior plus its held-out log-likelihood, in place of the marginal.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.gp.deep import structure
from theorykit.gp.deep._moves import OWN
from theorykit.gp.deep.chain import DeepPrior, Layout
from theorykit.gp.deep.start import started
from theorykit.gp.deep.structure import Sum, additive, inputs_of, linked

_WARM_UP = 15  # sweeps of each short chain,
_SWEEPS = 30  # and those that it keeps
_ROUNDS = 4  # of the greedy search
_ROWS = 8192  # the most that the search uses
_FOLDS = 3
_HELD_OUT = 1000  # folds are used until so many rows have been held out


class Trial(NamedTuple):
    """A short run on one graph."""

    score: float
    graph: Sum
    prior: DeepPrior
    lean: Sum  # without the functions that do nothing
    residuals: Floats


def log_prior(graph: Sum, n: int, dim: int) -> float:
    """Return a graph's log prior, up to a constant."""
    sizes = map(len, structure.terms_of(graph))
    return -sum(n ** (t / (4 + t)) + t * math.log(dim) for t in sizes)


def useful(layout: Layout, X: Floats, values: Floats) -> list[bool]:
    """Tell, for each function, whether its posterior mean stands clear of its posterior spread."""
    X = X[:: len(X) // 500 + 1]
    parts = np.array([layout.state(X, v)[:, layout.wiring[:, OWN]] for v in values])
    parts -= parts.mean(axis=1, keepdims=True)
    return list(parts.mean(axis=0).var(axis=0) > 2 * parts.var(axis=0).mean(axis=0))


def _try(graph: Sum, X: Floats, y: Floats, prior: DeepPrior, seed: int) -> Trial:
    """Score a graph by short chains, each with one fold held out."""
    n, dim = X.shape
    layout = Layout(graph, dim=dim, n=n, prior=prior)
    errors = []
    keep = []
    for fold in range(min(math.ceil(_FOLDS * _HELD_OUT / n), _FOLDS, n)):
        out = np.arange(n) % _FOLDS == fold
        chain = started(layout, X[~out], y[~out], np.random.default_rng([seed, fold]))
        values = chain.sample(warm_up=_WARM_UP, sweeps=_SWEEPS, kept=_SWEEPS).values
        residuals = y - np.mean([layout.output(X, v) for v in values], axis=0)
        errors += residuals[out].tolist()
        keep.append(useful(layout, X, values))
    fit = -len(errors) / 2 * math.log(np.mean(np.square(errors)) + 1e-12)
    lean = structure.pruned(graph, iter(np.mean(keep, axis=0) >= 0.5))
    score = fit + log_prior(graph, n, dim)
    return Trial(score, graph=graph, prior=prior, lean=lean, residuals=residuals)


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
    active = tuple(inputs_of(graph))
    inner = structure.under_link(graph)
    moves = [graph, linked(graph)]
    if X.shape[1] > 1:  # one function of a pair of inputs, in place of their own
        pair = _interacting_pair(X, best.residuals)
        replaced = (*additive(pair), pair)
        merged = (*(term for term in inner or graph if term not in replaced), pair)
        moves.append(linked(merged) if inner else merged)
    if 2 <= len(active) <= structure.MAX_ARGUMENTS:
        moves.append((active,))  # f(x₁, x₂, …)
        moves.append((tuple(additive([j]) for j in active),))  # h(g₁(x₁), g₂(x₂), …)
    if len(active) == 2:
        joint = (active,)
        moves.append(((joint, joint),))  # h(g₁(x₁, x₂), g₂(x₁, x₂))
    if inner and len(inner) > 1:
        moves.append((*graph, *additive(active)))  # h(…) + Σ gⱼ(xⱼ)
    return moves


def search(X: Floats, y: Floats, priors: list[DeepPrior], seed: int) -> Trial:
    """Find the best graph under the first prior; then try the best few under the others."""
    rows = np.random.default_rng(seed).permutation(len(y))[:_ROWS]
    X, y = X[rows], y[rows]
    everything = additive(range(X.shape[1]))
    if len(y) < 2 * _FOLDS:
        return Trial(score=0, graph=everything, prior=priors[0], lean=everything, residuals=y)
    trials: dict[tuple[Sum, DeepPrior], Trial] = {}

    def ranked(graphs: list[Sum], priors: list[DeepPrior]) -> list[Trial]:
        """Try each graph under each prior, and return all the trials so far, the best first."""
        new = [key for key in dict.fromkeys(itertools.product(graphs, priors)) if key not in trials]
        done = thread_map(lambda key: _try(key[0], X, y, key[1], seed), new)
        trials.update(zip(new, done, strict=True))
        return sorted(trials.values(), key=lambda trial: -trial.score)

    best = ranked([everything, linked(everything)], priors[:1])
    for _ in range(_ROUNDS):
        best = ranked(_neighbours(best[0], X), priors[:1])
    return ranked([trial.graph for trial in best[:2]], priors[1:])[0]
