"""Compositional Hölder classes and their members.

The two types refer to each other: a class draws members, and a member knows a class that holds it.
The mathematics of a class is in `structure`, and the drawing of a member's layers in `hard`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError
from theorykit.evidence.rate import short
from theorykit.functions.layer import Layer
from theorykit.functions.structure import Smoothness, Structure, smoothness

T = TypeVar("T")

MAX_LAYERS = 500
MAX_DIM = 1000
MAX_WIDTH = 5000


def _width(name: str, value: Any) -> int:
    return arguments.whole(name, value, most=MAX_WIDTH)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class CompositionalClass(Structure):
    """Functions g_q ∘ … ∘ g₀ whose layers are Hölder smooth in a few variables each.

    Parameters
    ----------
    beta
        Smoothness βᵢ of each layer, innermost first. ``math.inf`` is allowed.
    active
        Number of inputs tᵢ that one component of each layer uses (Li's r̃).
    dim
        Number of covariates. By default, just the active ones.
    widths
        Li's r₀, …, r_{q+1}, from ``dim`` to 1. By default each layer has as many components as the
        next one uses.
    domains
        Li's [aᵢ, bᵢ]: one interval for the inputs of each layer, and one for the output. Give the
        first alone to leave the others open. By default the covariates lie in [0, 1].
    constants
        Hölder constants Cᵢ. They do not affect the rate.

    Attributes
    ----------
    beta_star, r_star, i_star
        The intrinsic smoothness and dimension, and the layer that sets them.
    rate, is_minimax
        The squared risk n^(−2β*/(2β* + r*)), and whether no estimator beats it.
    table
        One row a layer, with the exponent that it alone would allow.

    Examples
    --------
    >>> cls = CompositionalClass(beta=[1.5, math.inf, 2], active=[1, 5, 1], dim=5)
    >>> print(cls.beta_star, cls.r_star, cls.i_star, cls.rate)
    3/2 1 0 n^(−3/4)
    """

    def __init__(
        self,
        beta: Sequence[Smoothness],
        active: Sequence[int],
        dim: int | None = None,
        *,
        widths: Sequence[int] | None = None,
        domains: Sequence[Interval] | None = None,
        constants: Sequence[float] | None = None,
    ) -> None:
        beta = arguments.listed("beta", beta)
        depth = arguments.whole("the number of layers in beta", len(beta), most=MAX_LAYERS)

        def read(
            name: str, values: Any, convert: Callable[[str, Any], T], lengths: list[int]
        ) -> tuple[T, ...]:
            values = arguments.listed(name, values)
            if len(values) not in lengths:
                raise InputError(
                    f"{name} has {len(values)} entries, but needs {lengths[0]} when beta has "
                    f"{depth}"
                )
            return tuple(convert(f"{name}[{i}]", value) for i, value in enumerate(values))

        active = read("active", active, _width, lengths=[depth])
        if widths is not None:
            widths = read("widths", widths, _width, lengths=[depth + 1])
        elif dim is not None:
            widths = (_width("dim", dim), *active[1:], 1)
        else:
            widths = (*active, 1)
        if dim not in (None, widths[0]) or widths[-1] != 1:
            raise InputError(f"widths must start with dim and end with 1, got {list(widths)}")
        arguments.whole("dim", widths[0], most=MAX_DIM)
        for i in range(depth):
            if active[i] > widths[i]:
                source = f"widths[{i}]" if i else "dim"
                raise InputError(
                    f"active[{i}] is {active[i]}, but {source} offers only {widths[i]} inputs"
                )
        if constants is not None:
            constants = read("constants", constants, arguments.positive, lengths=[depth])
        if domains is None:
            domains = [(0, 1)]
        super().__init__(
            beta=read("beta", beta, smoothness, lengths=[depth]),
            active=active,
            widths=widths,
            domains=read("domains", domains, arguments.interval, lengths=[depth + 1, 1]),
            constants=constants,
        )

    @staticmethod
    def additive(beta: Smoothness, dim: int, link: Smoothness | None = None) -> CompositionalClass:
        """Return the class of Σⱼ gⱼ(xⱼ), or of h(Σⱼ gⱼ(xⱼ)) for an h of smoothness ``link``.

        Each gⱼ has one active variable. Li's Example 1 counts ``dim``, which is valid but
        gives away the rate.

        Parameters
        ----------
        beta
            The smoothness of each gⱼ.
        dim
            The number of covariates.
        link
            The smoothness of h. By default there is no h.

        Examples
        --------
        >>> CompositionalClass.additive(beta=2, dim=5).rate
        Rate(-4/5)
        """
        if link is None:
            return CompositionalClass([beta, math.inf], active=[1, dim], dim=dim)
        return CompositionalClass([beta, math.inf, link], active=[1, dim, 1], dim=dim)

    @staticmethod
    def single_index(beta: Smoothness, dim: int) -> CompositionalClass:
        """Return the class of h(w·x).

        Parameters
        ----------
        beta
            The smoothness of h.
        dim
            The number of covariates.
        """
        return CompositionalClass([math.inf, beta], active=[dim, 1], dim=dim)

    def sample(self, rng: arguments.Seed = 0, family: str = "fourier") -> CompositionalFunction:
        """Draw a hard member, with a standard deviation from 0.8 to 1.25.

        Every layer of finite smoothness is exactly that rough, everywhere and at all scales;
        infinitely smooth layers are linear. A member that met a Hölder constant of 1 would drown
        in noise, so the constants and inner domains are those that result. The member's
        ``function_class`` reports them as proved upper bounds. Unless the class `is_minimax`,
        no member is known to be as hard as its rate, and the member's ``hard`` is False.

        Parameters
        ----------
        rng
            Seed or generator.
        family
            ``"fourier"`` (random phases) or ``"spline"`` (B-splines with random signs).

        Examples
        --------
        >>> f = CompositionalClass.additive(beta=1, dim=3).sample(rng=0)
        >>> f([[0.1, 0.2, 0.3]]).shape
        (1,)
        """
        from theorykit.functions.hard import draw_layers  # Numba is slow to import

        seed = arguments.seed(rng)
        drawn = draw_layers(self, family, seed)
        attained = CompositionalClass(
            self.beta,
            self.active,
            widths=self.widths,
            domains=drawn.domains,
            constants=drawn.constants,
        )
        kind = "hard member" if self.is_minimax else "member"
        return CompositionalFunction(
            layers=tuple(drawn.layers),
            function_class=attained,
            box=np.tile(self.domains[0], (self.dim, 1)),
            name=f"a {kind} ({family} series, seed {seed}) of the {self}",
            recipe=f"tk.{self!r}.sample(rng={seed}, family={family!r})",
            hard=self.is_minimax,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompositionalClass) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.beta, self.active, self.widths))

    def __str__(self) -> str:
        if len(self.beta) == 1 and self.active[0] == self.dim:
            return f"Hölder class with β = {short(self.beta[0])} in d = {self.dim}"
        return (
            f"compositional class with β = ({', '.join(map(short, self.beta))}) and active "
            f"variables ({', '.join(map(str, self.active))}) in d = {self.dim}"
        )

    def __repr__(self) -> str:
        beta = ", ".join("math.inf" if b == math.inf else str(b) for b in self.beta)
        rest = ""
        if self.widths[1:-1] != self.active[1:]:
            rest += f", widths={list(self.widths)}"
        if self.domains != ((0, 1),):
            rest += f", domains={list(self.domains)}"
        if self.constants:
            rest += f", constants={list(self.constants)}"
        if self.active == (self.dim,) and not rest:
            return f"Holder(beta={beta}, dim={self.dim})"
        active = list(self.active)
        return f"CompositionalClass(beta=[{beta}], active={active}, dim={self.dim}{rest})"

    def _repr_html_(self) -> str:
        summary = f"β* = {short(self.beta_star)}, r* = {self.r_star}, squared risk {self.rate}"
        words = " ".join(filter(None, [f"The {self}: {summary}.", self.caveat]))
        return f"<p>{words}</p>{self.table.to_html()}"


class Holder(CompositionalClass):
    """The Hölder class of smoothness ``beta`` in ``dim`` variables: a single layer.

    Parameters
    ----------
    beta
        The smoothness. Derivatives up to order ⌈β⌉ − 1 are bounded, and the highest are Hölder
        with the leftover exponent, so β = 1 is Lipschitz. ``math.inf`` is allowed.
    dim
        Number of covariates.
    domain
        The interval in which each covariate lies.
    constant
        The Hölder constant. It does not affect the rate.

    Attributes
    ----------
    rate
        The minimax squared risk, n^(−2β/(2β + dim)).

    Examples
    --------
    >>> Holder(beta=1, dim=2).rate
    Rate(-1/2)
    """

    def __init__(
        self,
        beta: Smoothness,
        dim: int = 1,
        *,
        domain: Interval = (0, 1),
        constant: float | None = None,
    ) -> None:
        super().__init__(
            beta=[smoothness("beta", beta)],
            active=[arguments.whole("dim", dim, most=MAX_DIM)],
            domains=[arguments.interval("domain", domain)],
            constants=None if constant is None else [constant],
        )


@dataclass(frozen=True, eq=False, repr=False)
class CompositionalFunction:
    """A function g_q ∘ … ∘ g₀. Call it on points of shape (n, d).

    `compose`, `analyze` and `CompositionalClass.sample` make one. Each parameter is also an
    attribute.

    Parameters
    ----------
    layers
        The layers, innermost first.
    function_class
        A class that contains it.
    box
        The range of each covariate, of shape (d, 2).
    name
        What it is, in words.
    recipe
        The call that makes it.
    hard
        Whether it is as hard to learn as its class allows. If not, the class's rate is a
        guarantee and not a forecast.
    """

    layers: tuple[Layer, ...]
    function_class: CompositionalClass
    box: Floats
    name: str
    recipe: str
    hard: bool = False

    def __call__(self, X: ArrayLike) -> Floats:
        """Evaluate the function."""
        U = arguments.points("X", X, self.function_class.dim)
        for layer in self.layers:
            U = layer(U)
        return U[:, 0]

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def _repr_html_(self) -> str:
        return self.function_class._repr_html_()
