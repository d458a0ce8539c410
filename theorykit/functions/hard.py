"""Hard members of a class: random series, arranged in the class's layers.

An estimator that leans on something which all the members share, and the class does not, would
pass a check that it ought to fail. So members have a random level and spread, no period and no
symmetry, and their values and slopes at opposite ends are far from equal or zero.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.composition import CompositionalFunction, Layer
from theorykit.functions.series import FAMILIES, Series

MAX_BETA = 20
MAX_SERIES = 1000
LEVELS = (0.5, 1.0)  # the size of a member's mean
SPREADS = (0.8, 1.25)  # its standard deviation
_PROBES = 2**14  # points that set each component's mean and variance
_INNER_LENGTH = 5.0  # inner values have a spread near 1, so this holds nearly all of them
_RISE = 0.55  # the trend's linear part, as a standard deviation; the series has 1
_BEND = 0.7  # its quartic part, which is steep at the ends
_SLOPE = 2.2  # half the rise of a later layer's trend, over its series' unit interval
_DRAWS = 16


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
    rise, bend = _weights(dim, rng), _weights(dim, rng)
    if dim == 1:  # each end is one number, which the trend must not cancel by chance
        first, second, last_but_one, last = flat(np.linspace(*ends, 65)[[0, 1, -2, -1]])
        rise = np.copysign(rise, last - first)
        bend = np.copysign(bend, (last - last_but_one) - (second - first))
    coefficients = np.zeros((5, dim))
    coefficients[1] = math.sqrt(3) * _RISE * rise
    if beta > 1.5:  # up to here, a basis that is flat at the ends keeps the rate
        coefficients[4] = 3 * _BEND * bend
    return replace(flat, trend=_Trend(coefficients, ends))


def hard_member(cls: CompositionalClass, family: str, seed: int) -> CompositionalFunction:
    """Draw the member that `CompositionalClass.sample` describes."""
    draw = FAMILIES[arguments.one_of("family", family, FAMILIES)]
    rough = [i for i, beta in enumerate(cls.beta) if beta < math.inf]
    for i in rough:
        arguments.positive(f"a finite beta[{i}] to sample from", cls.beta[i], most=MAX_BETA)
    count = sum(cls.widths[i + 1] for i in rough)
    arguments.whole("the number of rough components to sample", count, least=0, most=MAX_SERIES)

    rng = np.random.default_rng(seed)
    low, high = cls.domains[0]
    U = rng.uniform(low, high, (_PROBES, cls.dim))
    layers, domains, constants = [], [cls.domains[0]], []
    for i, (beta, t) in enumerate(zip(map(float, cls.beta), cls.active, strict=True)):
        origin, length = (-_INNER_LENGTH / 2, _INNER_LENGTH) if i else (low, high - low)
        ends = (float(U.min()), float(U.max())) if i else (low, high)
        # A series on top of another is slow and has a steep trend. Two fast series would compose
        # into something that only a huge n resolves.
        innermost = bool(rough) and i == rough[0]
        # Consecutive components share out the inputs, so that together they see the most.
        offered = np.arange(cls.widths[i]) if i else rng.permutation(cls.dim)
        order = np.resize(offered, (cls.widths[i + 1], t))
        directions = _Directions(cls.widths[i], rng)
        inputs, components, outputs = np.sort(order).tolist(), [], []
        for used in inputs:
            series = None if beta == math.inf else draw(beta, t, 2 if innermost else 1, rng)
            flat = _Component(_Trend(np.zeros((1, t)), ends), series, origin, length)
            if innermost:
                raw = _with_uneven_ends(flat, beta, t, ends, rng)
            else:
                raw = _with_linear_trend(flat, directions.draw(used))
            values = raw(*U.T[used])
            level = rng.choice([-1, 1]) * rng.uniform(*LEVELS)
            scale = rng.uniform(*SPREADS) / values.std()
            shift = level - scale * values.mean()
            components.append(replace(raw, shift=float(shift), scale=float(scale)))
            outputs.append(shift + scale * values)
        U = np.column_stack(outputs)
        sup, constant = np.max([g.bounds(beta, domains[-1]) for g in components], axis=0).tolist()
        constants.append(max(constant, *map(abs, domains[-1])))  # Li asks that |aᵢ|, |bᵢ| ≤ Cᵢ
        domains.append((-sup, sup))
        layers.append(Layer(components, cls.beta[i], inputs))

    kind = "hard member" if cls.is_minimax else "member"
    return CompositionalFunction(
        tuple(layers),
        CompositionalClass(
            cls.beta, cls.active, widths=cls.widths, domains=domains, constants=constants
        ),
        box=np.tile(cls.domains[0], (cls.dim, 1)),
        name=f"a {kind} ({family} series, seed {seed}) of the {cls}",
        recipe=f"tk.{cls!r}.sample(rng={seed}, family={family!r})",
        hard=cls.is_minimax,
    )
