"""Hölder norms of a formula, from its exact derivatives."""

import itertools
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.core.maximise import maximise
from theorykit.evidence.rate import same, short
from theorykit.formulas.derivatives import derivative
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
    search = _Search(f, beta)
    count = math.comb(len(search.used) + search.top, search.top)
    arguments.whole("the number of derivatives", count, most=MAX_DERIVATIVES)

    rows = []
    for order in range(search.top + 1):
        for axes in itertools.combinations_with_replacement(search.used, order):
            name = " ".join([*(f"∂{f.variables[j]}" for j in axes), "f"])
            sup = search.sup(axes)
            euclidean = max_norm = math.nan
            if order == search.top:
                euclidean = search.seminorm(axes, p=2)
                max_norm = search.seminorm(axes, p=math.inf)
            rows.append([name, sup, euclidean, max_norm])
    table = pd.DataFrame(rows, columns=["derivative", "sup", "seminorm", "seminorm_max_norm"])
    constant = float(table[["sup", "seminorm"]].max().max())
    summed = float(table[["sup", "seminorm_max_norm"]].sum().sum())
    return HolderNorm(beta, constant=constant, summed=summed, table=table)


class _Search:
    """The suprema of a formula's derivatives, each named by the sorted axes that it is taken along.

    Points U lie in the unit cube of the variables that the formula uses.
    """

    def __init__(self, f: Formula, beta: Smoothness) -> None:
        self.used = sorted(f.root.variables) or [0]
        self.top = math.ceil(beta) - 1  # the highest order
        self._exponent = beta - self.top
        self._algebra = f.ranges.algebra
        self._low, self._high = f.box[self.used].T
        self._derivatives: dict[tuple[int, ...], Node] = {(): f.root}

    def sup(self, axes: tuple[int, ...]) -> float:
        """Return a derivative's sup norm."""
        return maximise(partial(self._size, [self._derivative(axes)], p=1), len(self.used))[0]

    def seminorm(self, axes: tuple[int, ...], p: float) -> float:
        """Return a highest derivative's Hölder seminorm, for distances in the p-norm (2 or ∞)."""
        if self._exponent < 1:
            quotient = partial(self._quotient, self._derivative(axes), p=p)
            return maximise(quotient, len(self.used), pairs=True)[0]
        # A Lipschitz constant is the largest gradient, in the dual norm.
        gradient = [self._derivative(tuple(sorted((*axes, j)))) for j in self.used]
        dual = 2 if p == 2 else 1
        return maximise(partial(self._size, gradient, p=dual), len(self.used))[0]

    def _derivative(self, axes: tuple[int, ...]) -> Node:
        if axes not in self._derivatives:
            lower = self._derivative(axes[:-1])
            self._derivatives[axes] = derivative(self._algebra, lower, axes[-1])
        return self._derivatives[axes]

    def _at(self, nodes: list[Node], U: Floats) -> Floats:
        X = self._low * (1 - U) + self._high * U
        given = {self._algebra.variables[j]: x for j, x in zip(self.used, X.T, strict=True)}
        values = fold(nodes, value, given)
        return np.array([np.broadcast_to(values[node], len(U)) for node in nodes])

    def _size(self, nodes: list[Node], U: Floats, p: float) -> Floats:
        return np.asarray(np.linalg.norm(self._at(nodes, U), p, axis=0))

    def _quotient(self, node: Node, pairs: Floats, p: float) -> Floats:
        U, V = np.split(pairs, 2, axis=1)
        distance = np.linalg.norm((U - V) * (self._high - self._low), p, axis=1)
        change = np.abs(self._at([node], U) - self._at([node], V))[0]
        apart = np.abs(U - V).max(axis=1) > _CLOSEST
        return np.where(apart, change, 0) / np.where(apart, distance, 1) ** float(self._exponent)
