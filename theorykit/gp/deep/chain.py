"""One Markov chain for a deep Vecchia GP, on inputs in [−1, 1] and a standardised response."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.gp.deep import _moves
from theorykit.gp.deep._moves import INPUTS, NEXT, SLOT, START, SUM
from theorykit.gp.deep.basis import Basis, basis, levels
from theorykit.gp.deep.structure import Sum


@dataclass(frozen=True)
class DeepPrior:
    """Each function is s times a unit process, with s half-Cauchy; σ² is inverse gamma."""

    nu: float
    tau: float
    scale: float = 1.0  # of the half-Cauchy
    first_scale: float = 1.0  # that of the functions of inputs alone
    noise_shape: float = 1.0
    noise_rate: float = 1e-4


class Draws(NamedTuple):
    """What a chain kept, with a row a draw."""

    values: Floats
    scales: Floats
    noise_variance: Floats


class Layout:
    """A graph as the compiled moves see it, with grids fine enough for n rows."""

    def __init__(self, graph: Sum, dim: int, n: int, prior: DeepPrior) -> None:
        self.graph, self.dim, self.prior, self.width, self.size = graph, dim, prior, dim, 0
        self.bases: list[Basis] = []
        rows: list[list[int]] = []

        def add(terms: Sum) -> int:
            column, self.width = self.width, self.width + 1
            for term in terms:
                inputs = [a if isinstance(a, int) else add(a) for a in term]
                for row in rows:
                    if row[SUM] in inputs:
                        row[NEXT], row[SLOT] = len(rows), inputs.index(row[SUM])
                self.bases.append(b := basis(len(term), levels(n, len(term)), prior.nu, prior.tau))
                rows.append(
                    [b.dim, b.side, self.size, self.width, column, -1, 0, *(inputs * 3)[:3]]
                )
                self.width, self.size = self.width + 1, self.size + len(b.order)
            return column

        add(graph)
        self.wiring = np.array(rows)
        self.first = self.wiring[:, INPUTS:].max(axis=1) < dim
        self.scales = np.where(self.first, prior.first_scale, prior.scale)

    def state(self, X: Floats, values: Floats) -> Floats:
        """Evaluate the graph at X. Column ``dim`` is the output."""
        state = np.empty((len(X), self.width))
        state[:, : self.dim] = X
        _moves.refresh(self.wiring, values, self.dim, state)
        return state


class Chain:
    """Sweeps over every function's local basis, its scale, and the noise.

    The likelihood is raised to the power ``temper``.
    """

    def __init__(
        self, layout: Layout, X: Floats, y: Floats, rng: np.random.Generator, temper: float = 1.0
    ) -> None:
        self.layout, self.X, self.y, self.rng, self.temper = layout, X, y, rng, temper
        self.values = np.zeros(layout.size)
        self.scales = np.ones(len(layout.bases))
        self.noise = 1.0
        self.grids = np.split(self.values, layout.wiring[1:, START])
        self.z = [np.zeros(len(grid)) for grid in self.grids]
        self.state = layout.state(X, self.values)

    @property
    def output(self) -> Floats:
        """The function at the data."""
        return self.state[:, self.layout.dim]

    def _settle(self, c: int) -> float:
        b = self.layout.bases[c]
        _moves.synthesise(b.order, b.parents, b.weights, b.roots, self.z[c], self.grids[c])
        return _moves.settle(self.layout.wiring, self.values, c, self.state, self.y)

    def assign(self, c: int, values: Floats) -> None:
        """Set a function's values on its grid."""
        b = self.layout.bases[c]
        self.z[c][:] = (values[b.order] - (b.weights * values[b.parents]).sum(axis=1)) / b.roots
        self._settle(c)

    def update(self, c: int, precision: float) -> float:
        """Update one function and its scale; return the sum of squared residuals."""
        layout, rng, z = self.layout, self.rng, self.z[c]
        b, count = layout.bases[c], len(layout.bases[c].boxes)
        luck = rng.standard_normal(count), rng.standard_exponential(count)
        data = self.state, self.y, precision
        _moves.sweep(layout.wiring, self.values, c, b, z, self.scales[c], *data, *luck)
        squares = self._settle(c)

        def log_prior(scale: float) -> float:  # of log s
            return math.log(scale) - math.log1p((scale / layout.scales[c]) ** 2)

        scale, proposed = float(self.scales[c]), math.sqrt(z @ z / rng.chisquare(len(z)))
        if proposed and log_prior(proposed) - log_prior(scale) > -rng.standard_exponential():
            scale = proposed
        # Fine innovations that the data do not see would hold s still, so they scale along with it.
        for cut in (0, *b.counts[rng.integers(len(b.counts) - 1, size=2)].tolist()):
            step = rng.standard_normal() * (
                1.5 / math.sqrt(cut + 1) if cut else rng.random() ** 2 * 3
            )
            before, factor = z.copy(), math.exp(step)
            z[cut:] *= factor
            trial = self._settle(c)
            gain = precision * (squares - trial) / 2 + log_prior(scale * factor) - log_prior(scale)
            gain -= cut * step + float(z[:cut] @ z[:cut]) / scale**2 * (factor**-2 - 1) / 2
            if gain > -rng.standard_exponential():
                scale, squares = scale * factor, trial
            else:
                z[:] = before
        self.scales[c] = scale
        return self._settle(c)

    def step(self, functions: list[int] | None = None) -> None:
        """Sweep once, by default over all the functions."""
        prior, power = self.layout.prior, self.temper
        for c in functions or range(len(self.z)):
            squares = self.update(c, power / self.noise)
        shape = prior.noise_shape + power * len(self.y) / 2
        self.noise = (prior.noise_rate + power * squares / 2) / float(self.rng.gamma(shape))

    def sample(self, warm_up: int, sweeps: int, kept: int) -> Draws:
        """Warm up, sweep, and keep about this many draws, evenly spaced."""
        for _ in range(warm_up):
            self.step()
        draws = []
        for k in range(sweeps):
            self.step()
            if (k + 1) % max(sweeps // kept, 1) == 0:
                draws.append((self.values.copy(), self.scales.copy(), self.noise))
        return Draws(*map(np.array, zip(*draws, strict=True)))
