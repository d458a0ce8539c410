"""Compositional Hölder classes and their rates (Li et al. 2023, Assumption 1)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from theorykit.core import arguments
from theorykit.core.arguments import Interval
from theorykit.core.errors import InputError
from theorykit.evidence.rate import Rate, exact, same, short

if TYPE_CHECKING:
    from theorykit.functions.composition import CompositionalFunction

#: An exact fraction, or ``math.inf``.
Smoothness: TypeAlias = Fraction | float

MAX_LAYERS = 500
MAX_DIM = 1000
MAX_WIDTH = 5000


def smoothness(name: str, value: Any) -> Smoothness:
    """Return a Hölder exponent exactly."""
    if value == math.inf:
        return math.inf
    arguments.positive(name, value)
    return exact(name, value)


def interval(name: str, value: Any) -> Interval:
    """Return a pair (low, high) with low < high."""
    ends = [arguments.real(name, end) for end in arguments.listed(name, value)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"{name} must be a pair (low, high) with low < high, got {value!r}")
    return ends[0], ends[1]


def passed_on(betas: Sequence[Smoothness]) -> Fraction:
    """Return ∏ min(β, 1): the share of its smoothness that a layer keeps under these."""
    return math.prod((Fraction(beta) for beta in betas if beta < 1), start=Fraction(1))


def minimax_rate(beta: Smoothness, dim: int) -> Rate:
    """Return n^(−2β/(2β + dim)), the best possible squared risk."""
    return Rate(-1 if beta == math.inf else -2 * beta / (2 * beta + dim))


@dataclass(frozen=True, init=False, repr=False, eq=False)
class CompositionalClass:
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

    Examples
    --------
    >>> cls = CompositionalClass(beta=[1.5, math.inf, 2], active=[1, 5, 1], dim=5)
    >>> print(cls.beta_star, cls.r_star, cls.i_star, cls.rate)
    3/2 1 0 n^(−3/4)
    """

    beta: tuple[Smoothness, ...]
    active: tuple[int, ...]
    widths: tuple[int, ...]
    domains: tuple[Interval, ...]
    constants: tuple[float, ...] | None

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
        q = len(beta := arguments.listed("beta", beta))
        arguments.whole("the number of layers in beta", q, most=MAX_LAYERS)

        def read(name: str, values: Any, convert: Any, *lengths: int) -> tuple[Any, ...]:
            values = arguments.listed(name, values)
            if len(values) not in lengths:
                raise InputError(
                    f"{name} has {len(values)} entries, but needs {lengths[0]} when beta has {q}"
                )
            return tuple(convert(f"{name}[{i}]", value) for i, value in enumerate(values))

        def count(name: str, value: Any) -> int:
            return arguments.whole(name, value, most=MAX_WIDTH)

        t = read("active", active, count, q)
        r = (*t, 1) if widths is None else read("widths", widths, count, q + 1)
        if dim is not None and widths is None:
            r = (count("dim", dim), *r[1:])
        if dim not in (None, r[0]) or r[-1] != 1:
            raise InputError(f"widths must start with dim and end with 1, got {list(r)}")
        arguments.whole("dim", r[0], most=MAX_DIM)
        for i in range(q):
            if t[i] > r[i]:
                source = f"widths[{i}]" if i else "dim"
                raise InputError(f"active[{i}] is {t[i]}, but {source} offers only {r[i]} inputs")
        if constants is not None:
            constants = read("constants", constants, arguments.positive, q)
        vars(self).update(
            beta=read("beta", beta, smoothness, q),
            active=t,
            widths=r,
            domains=read("domains", [(0, 1)] if domains is None else domains, interval, q + 1, 1),
            constants=constants,
        )

    @staticmethod
    def additive(beta: Smoothness, dim: int, link: Smoothness | None = None) -> CompositionalClass:
        """Return the class of Σⱼ gⱼ(xⱼ), or of h(Σⱼ gⱼ(xⱼ)) for an h of smoothness ``link``.

        Each gⱼ has one active variable. Li's Example 1 counts ``dim``, which is valid but
        gives away the rate.

        Examples
        --------
        >>> CompositionalClass.additive(beta=2, dim=5).rate
        Rate(-4/5)
        """
        outer = [] if link is None else [link]
        return CompositionalClass([beta, math.inf, *outer], [1, dim] + [1] * len(outer), dim)

    @staticmethod
    def single_index(beta: Smoothness, dim: int) -> CompositionalClass:
        """Return the class of h(w·x) for an h of smoothness ``beta``."""
        return CompositionalClass([math.inf, beta], [dim, 1], dim)

    @property
    def dim(self) -> int:
        """The number of covariates."""
        return self.widths[0]

    @property
    def effective_beta(self) -> tuple[Smoothness, ...]:
        """βᵢ* = βᵢ·∏ min(βₗ, 1) over the later layers l."""
        return tuple(beta * passed_on(self.beta[i + 1 :]) for i, beta in enumerate(self.beta))

    @property
    def i_star(self) -> int:
        """The first layer that minimises βᵢ*/tᵢ, counting from 0."""
        return self._binding[0]

    @property
    def _binding(self) -> list[int]:
        ratios = [beta / t for beta, t in zip(self.effective_beta, self.active, strict=True)]
        least = min(ratios)
        return [i for i, ratio in enumerate(ratios) if same(ratio, least)]

    @property
    def beta_star(self) -> Smoothness:
        """The intrinsic smoothness."""
        return self.effective_beta[self.i_star]

    @property
    def r_star(self) -> int:
        """The intrinsic dimension."""
        return self.active[self.i_star]

    @property
    def rate(self) -> Rate:
        """The squared risk n^(−2β*/(2β* + r*)) under independent noise; see `is_minimax`."""
        return minimax_rate(self.beta_star, self.r_star)

    @property
    def is_minimax(self) -> bool:
        """Whether no estimator beats `rate`. If not, it is only an upper rate.

        The lower bound hides bumps in the inputs of a binding layer, so the layers before it must
        be wide enough to pass that many coordinates on.

        Examples
        --------
        Every member of this class is a function of one variable, with two derivatives:

        >>> cls = CompositionalClass(beta=[2, 2], active=[1, 3], dim=1)
        >>> cls.rate, cls.is_minimax
        (Rate(-4/7), False)
        """
        return any(self.active[i] <= min(self.widths[: i + 1]) for i in self._binding)

    @property
    def caveat(self) -> str | None:
        """Why `rate` is only an upper rate, in words; None if it is minimax."""
        if self.is_minimax:
            return None
        narrowest = min(range(self.i_star), key=self.widths.__getitem__)
        return (
            f"This is only an upper rate, and a faster one may be attainable: layer {self.i_star} "
            f"uses {self.r_star} inputs, but layer {narrowest} has only {self.widths[narrowest]}."
        )

    @property
    def table(self) -> pd.DataFrame:
        """One row a layer: the exponent that it alone would allow, and whether it binds."""
        rates = list(map(minimax_rate, self.effective_beta, self.active))
        binding = self._binding
        columns: dict[str, Any] = {
            "inputs": self.widths[:-1],
            "outputs": self.widths[1:],
            "active": self.active,
            "beta": self.beta,
            "effective_beta": self.effective_beta,
            "exponent": [rate.exponent for rate in rates],
            "binds": [i in binding for i in range(len(rates))],
        }
        if self.constants:
            columns["constant"] = self.constants
        return pd.DataFrame(columns).rename_axis("layer")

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
        from theorykit.functions.hard import hard_member

        return hard_member(self, family, arguments.seed(rng))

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
        options = {
            "widths": self.widths[1:-1] != self.active[1:] and self.widths,
            "domains": self.domains != ((0, 1),) and self.domains,
            "constants": self.constants,
        }
        rest = "".join(f", {name}={list(value)}" for name, value in options.items() if value)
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
            [smoothness("beta", beta)],
            [arguments.whole("dim", dim, most=MAX_DIM)],
            domains=[interval("domain", domain)],
            constants=None if constant is None else [constant],
        )
