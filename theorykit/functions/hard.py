"""Hard members of a class: random series, arranged in the class's layers.

An estimator that leans on something which all the members share, and the class does not, would
pass a check that it ought to fail. So members have a random level and spread, no period and no
symmetry, and their values and slopes at opposite ends are far from equal or zero.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.functions.layer import Layer
from theorykit.functions.series import FAMILIES, Series
from theorykit.functions.structure import Structure

MAX_BETA = 20
MAX_SERIES = 1000
LEVELS = (0.5, 1.0)  # the size of a member's mean
SPREADS = (0.8, 1.25)  # its standard deviation
_PROBES = 2**14  # points that set each component's mean and variance
_INNER_LENGTH = 5.0  # inner values have a spread near 1, so this holds nearly all of them
_RISE = 0.55  # the trend's linear part, as a standard deviation; the series has 1
_BEND = 0.7  # its quartic part, which is steep at the ends
_SLOPE = 2.2  # half the rise of a later layer's trend, over its series' unit interval
_DRAWS = 16  # candidates for each linear part's weights


@dataclass(frozen=True)
class _Trend:
    """A sum of polynomials, one in each input, in the Legendre basis of the interval ``ends``."""

    coefficients: Floats  # a row for each degree, and a column for each input
    ends: Interval

    def _centred(self, U: Floats) -> Floats:
        low, high = self.ends
        return (2 * U - low - high) / (high - low)

    def __call__(self, U: Floats) -> Floats:
        terms = legendre.legval(self._centred(U), self.coefficients, tensor=False)
        return np.asarray(terms.sum(axis=1))

    def bounds(self, order: int, domain: Interval) -> Floats:
        """Bound this derivative of each polynomial on ``domain``."""
        # On [−r, r] with r ≥ 1, every derivative of a Legendre polynomial is largest at r.
        reach = max(1.0, *np.abs(self._centred(np.array(domain))))
        steepness = 2 / (self.ends[1] - self.ends[0])
        derivative = legendre.legder(np.abs(self.coefficients), order, scl=steepness)
        return np.asarray(legendre.legval(reach, derivative))


@dataclass(frozen=True)
class _Component:
    """u ↦ shift + scale·(trend(u) + series((u − origin)/length))."""

    trend: _Trend
    series: Series | None
    origin: float
    length: float
    shift: float = 0.0
    scale: float = 1.0

    def __call__(self, *columns: Floats) -> Floats:
        U = np.column_stack(columns)
        values = self.trend(U)
        if self.series is not None:
            values += self.series((U - self.origin) / self.length)
        return self.shift + self.scale * values

    def bounds(self, beta: float, domain: Interval) -> tuple[float, float]:
        """Bound the sup norm and the Hölder constant (Li's Definition 1) on ``domain``."""
        sup = abs(self.shift) + self.scale * float(self.trend.bounds(0, domain).sum())
        if self.series is None:
            return sup, max(sup, self.scale * float(np.linalg.norm(self.trend.bounds(1, domain))))
        sup += self.scale * self.series.sup_bound(0)
        top = math.ceil(beta)
        derivatives = [
            self.series.sup_bound(k) / self.length**k + self.trend.bounds(k, domain).max()
            for k in range(1, top)
        ]
        slopes = self.trend.bounds(top, domain)
        diameter = math.sqrt(len(slopes)) * (domain[1] - domain[0])
        seminorm = self.series.holder_bound(beta, len(slopes)) / self.length**beta
        seminorm += np.linalg.norm(slopes) * diameter ** (top - beta)
        return sup, max(sup, self.scale * max([*derivatives, seminorm]))


def _weights(count: int, rng: np.random.Generator) -> Floats:
    """Draw weights of either sign and of similar size, with a norm near one."""
    return np.asarray(rng.choice([-1, 1], count) * rng.uniform(0.85, 1.15, count) / count**0.5)


class _Directions:
    """Weights for a layer's linear parts, kept apart so that the layer loses no dimension."""

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._basis = np.zeros((0, width))  # orthonormal rows that span the weights so far

    def draw(self, used: list[int]) -> Floats:
        """Return weights for these inputs: of several draws, the furthest from the earlier ones."""
        if len(used) == 1:
            return _weights(1, self._rng)
        draws = np.array([_weights(len(used), self._rng) for _ in range(_DRAWS)])
        overlaps = draws @ self._basis[:, used].T
        best = np.argmin(np.linalg.norm(overlaps, axis=1) / np.linalg.norm(draws, axis=1))
        fresh = -overlaps[best] @ self._basis
        fresh[used] += draws[best]
        length = np.linalg.norm(fresh)
        if length > 1e-6:
            self._basis = np.vstack([self._basis, fresh / length])
        return np.asarray(draws[best])


def _with_linear_trend(flat: _Component, weights: Floats) -> _Component:
    """Add a slope that passes on the roughness of the layers within."""
    coefficients = np.array([np.zeros_like(weights), _SLOPE * weights])
    ends = (flat.origin, flat.origin + flat.length)
    return replace(flat, trend=_Trend(coefficients, ends))


def _with_uneven_ends(
    flat: _Component, beta: float, dim: int, ends: Interval, rng: np.random.Generator
) -> _Component:
    """Add a trend that parts the values at the ends and, if there are slopes, steepens them.

    A basis that is periodic, or flat at the ends, loses its rate on most of a class. The series'
    own ends would show that only at sizes far beyond a check's.
    """
    rise = _weights(dim, rng)
    bend = _weights(dim, rng)
    if dim == 1:  # each end is one number, which the trend must not cancel by chance
        first, second, last_but_one, last = flat(np.linspace(*ends, 65)[[0, 1, -2, -1]])
        rise = np.copysign(rise, last - first)
        bend = np.copysign(bend, (last - last_but_one) - (second - first))
    coefficients = np.zeros((5, dim))
    coefficients[1] = math.sqrt(3) * _RISE * rise
    if beta > 1.5:  # up to here, a basis that is flat at the ends keeps the rate
        coefficients[4] = 3 * _BEND * bend
    return replace(flat, trend=_Trend(coefficients, ends))


def _standardised(
    raw: _Component, inputs: Floats, rng: np.random.Generator
) -> tuple[_Component, Floats]:
    """Give a component a random level and spread at these points; also return its values there."""
    values = raw(*inputs)
    level = rng.choice([-1, 1]) * rng.uniform(*LEVELS)
    scale = rng.uniform(*SPREADS) / values.std()
    shift = level - scale * values.mean()
    return replace(raw, shift=float(shift), scale=float(scale)), shift + scale * values


def _rough_layers(structure: Structure) -> list[int]:
    """List the layers of finite smoothness."""
    return [i for i, beta in enumerate(structure.beta) if beta < math.inf]


class _Drawn(NamedTuple):
    """A layer's components, the inputs that each reads, and the layer's values at the probes."""

    components: list[_Component]
    inputs: list[list[int]]
    outputs: Floats


def _draw_layer(
    structure: Structure, i: int, U: Floats, family: type[Series], rng: np.random.Generator
) -> _Drawn:
    """Draw layer i, given the values ``U`` of its inputs at the probes."""
    beta = float(structure.beta[i])
    active = structure.active[i]
    if i == 0:
        ends = structure.domains[0]
        origin = ends[0]
        length = ends[1] - ends[0]
        offered = rng.permutation(structure.dim)
    else:
        ends = (float(U.min()), float(U.max()))
        origin = -_INNER_LENGTH / 2
        length = _INNER_LENGTH
        offered = np.arange(structure.widths[i])
    # Consecutive components share out the inputs, so that together they see the most.
    inputs = np.sort(np.resize(offered, (structure.widths[i + 1], active))).tolist()
    # A series on top of another is slow and has a steep trend. Two fast series would compose
    # into something that only a huge n resolves.
    innermost = _rough_layers(structure)[:1] == [i]
    cycles = 2 if innermost else 1
    directions = _Directions(structure.widths[i], rng)
    components = []
    outputs = []
    for used in inputs:
        series = None if beta == math.inf else family(beta, active, cycles, rng)
        flat = _Component(_Trend(np.zeros((1, active)), ends), series, origin, length)
        if innermost:
            raw = _with_uneven_ends(flat, beta, active, ends, rng)
        else:
            raw = _with_linear_trend(flat, directions.draw(used))
        component, values = _standardised(raw, U.T[used], rng)
        components.append(component)
        outputs.append(values)
    return _Drawn(components, inputs, np.column_stack(outputs))


class HardLayers(NamedTuple):
    """A member's layers, with proved bounds on their domains and Hölder constants."""

    layers: list[Layer]
    domains: list[Interval]
    constants: list[float]


def draw_layers(structure: Structure, family: str, seed: int) -> HardLayers:
    """Draw the layers of the member that `CompositionalClass.sample` describes."""
    series = FAMILIES[arguments.one_of("family", family, FAMILIES)]
    rough = _rough_layers(structure)
    for i in rough:
        arguments.positive(f"a finite beta[{i}] to sample from", structure.beta[i], most=MAX_BETA)
    count = sum(structure.widths[i + 1] for i in rough)
    arguments.whole("the number of rough components to sample", count, least=0, most=MAX_SERIES)

    rng = np.random.default_rng(seed)
    low, high = structure.domains[0]
    U = rng.uniform(low, high, (_PROBES, structure.dim))
    member = HardLayers(layers=[], domains=[(low, high)], constants=[])
    for i, beta in enumerate(structure.beta):
        components, inputs, U = _draw_layer(structure, i, U, series, rng)
        domain = member.domains[-1]
        bounds = [component.bounds(float(beta), domain) for component in components]
        sup, constant = np.max(bounds, axis=0).tolist()
        member.layers.append(Layer(components, beta, inputs))
        member.domains.append((-sup, sup))
        member.constants.append(max(constant, *map(abs, domain)))  # Li asks that |aᵢ|, |bᵢ| ≤ Cᵢ
    return member
