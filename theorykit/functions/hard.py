"""Hard members of a class: random series, arranged in the class's layers."""

import math
from dataclasses import dataclass, replace

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.functions.classes import CompositionalClass, Interval
from theorykit.functions.composition import CompositionalFunction, Layer
from theorykit.functions.series import FAMILIES, Series

MAX_BETA = 20
MAX_SERIES = 1000
_PROBES = 2**14  # points that set each component's mean and variance


@dataclass(frozen=True)
class _Component:
    """u ↦ (w·v + S(v) − mean)/sd, where v = (u − origin)/length."""

    weights: Floats
    series: Series | None
    origin: float
    length: float
    mean: float = 0.0
    sd: float = 1.0

    def __call__(self, *columns: Floats) -> Floats:
        V = (np.column_stack(columns) - self.origin) / self.length
        rough = 0.0 if self.series is None else self.series(V)
        return np.asarray(((V * self.weights).sum(axis=1) + rough - self.mean) / self.sd)

    def bounds(self, beta: float, domain: Interval) -> tuple[float, float]:
        """Bound the sup norm and the Hölder constant (Li's Definition 1) on ``domain``."""
        dim, slope = len(self.weights), float(np.linalg.norm(self.weights))
        ends = (np.array(domain) - self.origin) / self.length
        sup = np.abs(self.weights).sum() * np.abs(ends).max() + abs(self.mean)
        if self.series is None:
            return sup / self.sd, max(sup, slope / self.length) / self.sd
        sup += self.series.sup_bound(0)
        derivatives = [
            (self.series.sup_bound(k) + slope * (k == 1)) / self.length**k
            for k in range(1, math.ceil(beta))
        ]
        linear = slope * (math.sqrt(dim) * np.ptp(ends)) ** (1 - beta) if beta <= 1 else 0.0
        seminorm = (self.series.holder_bound(beta, dim) + linear) / self.length**beta
        return sup / self.sd, max(sup, *derivatives, seminorm) / self.sd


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
        # Inner values have unit variance, so five of their units span the series' unit interval.
        origin, length = (0.0, 5.0) if i else (low, high - low)
        # Consecutive components share out the inputs, so that none is wasted.
        order = np.resize(rng.permutation(cls.widths[i]), (cls.widths[i + 1], t))
        inputs, components, outputs = np.sort(order).tolist(), [], []
        for used in inputs:
            weights = rng.choice([-1, 1], t) * rng.uniform(0.75, 1, t) * 5 / math.sqrt(t)
            # A series on top of another is slow and has a trend, which passes the inner roughness
            # on. Two fast series would compose into something that only a huge n resolves.
            first = bool(rough) and i == rough[0]
            series = None if beta == math.inf else draw(beta, t, 2 if first else 1, rng)
            raw = _Component(0 * weights if first else weights, series, origin, length)
            values = raw(*U.T[used])
            components.append(replace(raw, mean=float(values.mean()), sd=float(values.std())))
            outputs.append((values - values.mean()) / values.std())
        U = np.column_stack(outputs)
        sup, constant = np.max([g.bounds(beta, domains[-1]) for g in components], axis=0).tolist()
        constants.append(max(constant, *map(abs, domains[-1])))  # Li asks that |aᵢ|, |bᵢ| ≤ Cᵢ
        domains.append((-sup, sup))
        layers.append(Layer(components, cls.beta[i], inputs))

    return CompositionalFunction(
        tuple(layers),
        CompositionalClass(
            cls.beta, cls.active, widths=cls.widths, domains=domains, constants=constants
        ),
        box=np.tile(cls.domains[0], (cls.dim, 1)),
        name=f"a hard member ({family} series, seed {seed}) of the {cls}",
        recipe=f"tk.{cls!r}.sample(rng={seed}, family={family!r})",
        hard=True,
    )
