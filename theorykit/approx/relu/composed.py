"""The explicit network for a compositional function (Li's Lemma 2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from theorykit.approx.relu import gadgets, taylor
from theorykit.approx.relu.network import Block, Network, layer, parallel, reading, within_limit
from theorykit.bounds.approximation import finite_betas
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.maximise import maximise
from theorykit.formulas.parse import is_sympy
from theorykit.functions.analysis.analyze import analyze
from theorykit.functions.classes import CompositionalClass, CompositionalFunction, Holder
from theorykit.functions.layer import Layer
from theorykit.functions.structure import passed_on

_MAX_COMPONENTS = 200


@dataclass(frozen=True)
class _Rescaled:
    """A component as a function from a unit cube to [0, 1], or to its own values if it is last.

    Attributes
    ----------
    inputs, sides
        The values that the component reads, and their ranges. A constant has one idle side.
    target
        The range that is mapped onto [0, 1].
    """

    component: Callable[..., Any]
    inputs: list[int]
    sides: Floats
    target: Floats

    def __call__(self, Z: Floats) -> Floats:
        U = self.sides[:, 0] * (1 - Z) + self.sides[:, 1] * Z
        with np.errstate(all="ignore"):
            values = np.zeros(len(Z)) + self.component(*U.T[: len(self.inputs)])
        if not np.isfinite(values).all():
            where = U[np.argmin(np.isfinite(values))].tolist()
            raise InputError(
                f"a component is not finite at {where}, in the box of its inputs' ranges; "
                "give beta to treat the function as one layer"
            )
        return np.asarray((values - self.target[0]) / (self.target[1] - self.target[0]))


class Composition:
    """A function's layers, rescaled to unit cubes. The arguments are those of `relu_approximation`.

    Attributes
    ----------
    f, name, recipe, box
        The function, and what `CompositionalFunction` knows of one.
    cls
        Its class, with every smoothness finite.
    """

    def __init__(self, f: Any, beta: float | None, dim: int | None) -> None:
        if isinstance(f, str) or is_sympy(f):
            f = analyze(f, dim=dim)
        known = isinstance(f, CompositionalFunction)
        if not callable(f) or (beta is None and not known):
            raise InputTypeError(
                f"f must be a formula, a member of a class, or a function with beta; got {f!r:.80}"
            )
        self.f = f
        if known:
            self.name = str(f.name)
            self.recipe = str(f.recipe)
            self.box = f.box
        else:
            self.name = "the function"
            self.recipe = "f"
            self.box = np.tile([0.0, 1.0], (arguments.whole("dim", dim or 1, most=30), 1))
        if beta is None:
            cls = f.function_class
            self._layers = f.layers
        else:
            cls = Holder(beta, len(self.box))
            self._layers = [Layer(lambda *columns: self._truth(np.column_stack(columns)), beta)]
        self.cls = CompositionalClass(finite_betas(cls), cls.active, widths=cls.widths)
        arguments.whole("the number of components", sum(cls.widths[1:]), most=_MAX_COMPONENTS)
        arguments.positive("the largest smoothness that a layer needs", max(self.cls.beta), most=8)

    def _truth(self, X: Floats) -> Floats:
        return arguments.vector("f's values", self.f(X), len(X))

    def in_box(self, Z: Floats) -> Floats:
        """Map the unit cube onto the function's box."""
        return np.asarray(self.box[:, 0] * (1 - Z) + self.box[:, 1] * Z)

    def default_digits(self, N: int) -> int:
        """Return an m at which the products' error is far below the polynomials'."""
        ratio = float(self.cls.beta_star) / (self.cls.r_star * float(passed_on(self.cls.beta[1:])))
        return min(math.ceil((1 + ratio) * math.log2(N)) + 12, gadgets.MAX_DIGITS)

    def check_size(self, N: int, m: int) -> None:
        """Raise if the network cannot be built."""
        layers = zip(self.cls.beta, self.cls.active, self.cls.widths[1:], strict=True)
        nonzeros = sum(count * taylor.cost(float(beta), t, N, m) for beta, t, count in layers)
        within_limit(f"the network with N = {N:,}", nonzeros)
        taylor.cells_for(N, max(self.cls.active))

    def _range(self, depth: int, j: int) -> list[float]:
        """Return the range of output j after ``depth`` layers; the last is left as it is."""

        def column(sign: int, Z: Floats) -> Floats:
            U = self.in_box(Z)
            for inner in self._layers[:depth]:
                U = inner(U)
            return sign * U[:, j]

        if depth == len(self._layers):
            return [0.0, 1.0]
        low, high = (s * maximise(partial(column, s), len(self.box))[0] for s in (-1, 1))
        if high == low:  # a constant needs some range to be rescaled by
            high += 1
        return [low, high]

    @cached_property
    def layers(self) -> list[list[_Rescaled]]:
        """Each component, between the ranges that its inputs and its output take on the box."""
        sides = self.box
        layers = []
        for depth, own in enumerate(self._layers, start=1):
            ranges = np.array([self._range(depth, j) for j in range(len(own.components))])
            parts = zip(own.components, own.reads(len(sides)), ranges, strict=True)
            layers.append([_Rescaled(g, used, sides[used or [0]], r) for g, used, r in parts])
            sides = ranges
        return layers

    def norms(self) -> list[float]:
        """Estimate each rescaled layer's summed Hölder norm."""
        return [
            max(1e-12, *(taylor.summed_norm(h, float(beta), len(h.sides)) for h in parts))
            for beta, parts in zip(self.cls.beta, self.layers, strict=True)
        ]

    def build(self, N: int, m: int) -> tuple[Network, Callable[[Floats], Floats]]:
        """Return the network, and the function on the unit cube that it computes as m → ∞."""
        blends = [
            [taylor.LocalTaylor(h, float(beta), len(h.sides), N) for h in parts]
            for beta, parts in zip(self.cls.beta, self.layers, strict=True)
        ]
        block: Block = []
        for width, parts, row in zip(self.cls.widths, self.layers, blends, strict=False):
            built = [blend.block(m) for blend in row]
            bodies = [built[0].hidden] if row is blends[-1] else list(map(_clipped, built))
            inputs = [j for h in parts for j in h.inputs or [0]]
            block += reading(parallel(*bodies), inputs, width)

        def ideal(Z: Floats) -> Floats:
            for parts, row in zip(self.layers, blends, strict=True):
                Z = Z.clip(0, 1)
                outputs = [g(Z[:, h.inputs or [0]]) for h, g in zip(parts, row, strict=True)]
                Z = np.column_stack(outputs)
            return Z[:, 0]

        return Network(block, output=built[0].signs, box=self.box), ideal

    def sup_error(self, network: Network, ideal: Callable[[Floats], Floats]) -> float:
        """Evaluate the network at random points, and where its cheap ideal errs most."""
        dim = len(self.box)
        worst = maximise(lambda Z: np.abs(ideal(Z) - self._truth(self.in_box(Z))), dim)[1]
        X = self.in_box(np.vstack([worst, np.random.default_rng(0).random((48, dim))]))
        return float(np.abs(network(X) - self._truth(X)).max())


def _clipped(signed: taylor.SignedBlock) -> Block:
    """Clip a block's value v to [0, 1], as (1 − (1 − v)₊)₊."""
    return [*signed.hidden, layer(-signed.signs, 1), layer([-1], 1)]


def relu_approximation(
    f: Any, N: int, m: int | None = None, *, beta: float | None = None, dim: int | None = None
) -> Network:
    """Build the network of Li's Lemma 2 for a function, with all its parameters in [−1, 1].

    Parameters
    ----------
    f
        A formula, a member of a class or a composition, whose layers are approximated in turn.
        With ``beta``, any function.
    N
        The most local Taylor polynomials for each component.
    m
        The binary digits of each product. By default, enough to make their error negligible.
    beta
        Treat f as a single layer of this smoothness: the local Taylor network.
    dim
        Number of covariates of a plain function, which lives on the unit cube.

    Examples
    --------
    >>> net = relu_approximation("sin(3*x1)", N=65, beta=2)
    >>> net([[0.5]]).round(3), net.max_parameter
    (array([0.997]), 1.0)
    """
    problem = Composition(f, beta, dim)
    N = arguments.whole("N", N, least=2)
    m = problem.default_digits(N) if m is None else gadgets.digits(m)
    problem.check_size(N, m)
    network, _ = problem.build(N, m)
    return network
