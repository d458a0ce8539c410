"""Hölder norms of a formula, from its exact derivatives."""

import itertools
import math
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.maximise import maximise
from theorykit.evidence.rate import same, short
from theorykit.formulas.nodes import Node, fold, has_unknown, value
from theorykit.functions.analysis.analyze import analyze
from theorykit.functions.analysis.formula import Formula
from theorykit.functions.structure import Smoothness, smoothness

MAX_DERIVATIVES = 500
MAX_BETA = 10
_CLOSEST = 1e-7  # share of the box below which a quotient is round-off


@dataclass(frozen=True, eq=False)
class HolderNorm:
    """A formula's Hölder norms. Each is attained at points found by search: a lower bound.

    Attributes
    ----------
    beta
        The smoothness. Derivatives go up to order ⌈β⌉ − 1.
    constant
        The least C of Li's Definition 1: the largest sup norm or top-order seminorm.
    summed
        The sum of them all, with distances in the maximum norm, as local Taylor bounds need.
    table
        One row a derivative.
    """

    beta: Smoothness
    constant: float
    summed: float
    table: pd.DataFrame

    def __repr__(self) -> str:
        norms = f"constant {self.constant:.6g}, summed {self.summed:.6g}"
        return f"<HolderNorm β = {short(self.beta)}: {norms}>"


def holder_norm(formula: Any, beta: Smoothness | None = None) -> HolderNorm:
    """Compute the β-Hölder norms of a formula.

    Parameters
    ----------
    formula
        The result of `analyze`; or text or a SymPy expression, on the unit cube.
    beta
        At most the smoothness that the analysis proves, which is also the default.

    Examples
    --------
    >>> holder_norm("x1^3", beta=2)
    <HolderNorm β = 2: constant 6, summed 10>
    """
    f = formula if isinstance(formula, Formula) else analyze(formula)
    proved = f.unstructured.beta_star
    if beta is None and proved == math.inf:
        raise InputError(f"{f.name} is infinitely smooth, so give the beta of the norm")
    beta = proved if beta is None else smoothness("beta", beta)
    if beta > proved and not same(beta, proved):
        raise InputError(
            f"{f.name} is only known to be {short(proved)}-smooth, so its norm for "
            f"beta={short(beta)} may be infinite"
        )
    arguments.positive("beta", beta, most=MAX_BETA)
    if has_unknown(f.root):
        raise InputError(f"{f.name} has unknown functions, so it has no one norm")
    used, top = sorted(f.root.variables) or [0], math.ceil(beta) - 1
    arguments.whole(
        "the number of derivatives", math.comb(len(used) + top, top), most=MAX_DERIVATIVES
    )
    A, (low, high) = f.ranges.algebra, f.box[used].T

    @cache
    def derivative(axes: tuple[int, ...]) -> Node:
        return A.derivative(derivative(axes[:-1]), axes[-1]) if axes else f.root

    def at(nodes: list[Node], U: Floats) -> Floats:
        given = dict(zip((A.variables[j] for j in used), (low * (1 - U) + high * U).T, strict=True))
        values = fold(nodes, value, given)
        return np.array([np.broadcast_to(values[node], len(U)) for node in nodes])

    def size(nodes: list[Node], order: float, U: Floats) -> Floats:
        return np.asarray(np.linalg.norm(at(nodes, U), order, axis=0))

    def quotient(node: Node, order: float, pairs: Floats) -> Floats:
        U, V = np.split(pairs, 2, axis=1)
        distance = np.linalg.norm((U - V) * (high - low), order, axis=1)
        change = np.abs(at([node], U) - at([node], V))[0]
        apart = np.abs(U - V).max(axis=1) > _CLOSEST
        return np.where(apart, change, 0) / np.where(apart, distance, 1) ** float(beta - top)

    def seminorm(axes: tuple[int, ...], order: float) -> float:
        if beta - top < 1:
            return maximise(partial(quotient, derivative(axes), order), len(used), pairs=True)[0]
        gradient = [derivative(tuple(sorted((*axes, j)))) for j in used]  # in the dual norm
        return maximise(partial(size, gradient, 2 if order == 2 else 1), len(used))[0]

    rows = []
    for order in range(top + 1):
        for axes in itertools.combinations_with_replacement(used, order):
            name = " ".join([*(f"∂{f.variables[j]}" for j in axes), "f"])
            sup = maximise(partial(size, [derivative(axes)], 1), len(used))[0]
            seminorms = [seminorm(axes, p) if order == top else math.nan for p in (2, math.inf)]
            rows.append([name, sup, *seminorms])
    table = pd.DataFrame(rows, columns=["derivative", "sup", "seminorm", "seminorm_max_norm"])
    constant = float(table[["sup", "seminorm"]].max().max())
    return HolderNorm(beta, constant, float(table[["sup", "seminorm_max_norm"]].sum().sum()), table)
