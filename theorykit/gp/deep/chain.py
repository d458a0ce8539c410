"""One Markov chain for a deep Vecchia GP, on inputs in [−1, 1] and a standardised response."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.gp.deep import _moves
from theorykit.gp.deep._moves import DIM, INPUTS, NEXT, OWN, SIDE, SLOT, START, SUM, WIDTH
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
    """A graph as the compiled moves see it, with grids fine enough for n rows.

    Attributes
    ----------
    wiring
        A row for each function; see `theorykit.gp.deep._moves`.
    bases, scales
        Each function's process, and the scale of its half-Cauchy prior.
    first
        Whether each function takes inputs alone.
    width, size
        The columns of a state, and the nodes of all the grids.
    """

    def __init__(self, graph: Sum, dim: int, n: int, prior: DeepPrior) -> None:
        self.dim = dim
        self.prior = prior
        self.width = dim
        self.size = 0
        self.bases: list[Basis] = []
        wires: list[Ints] = []

        def new_column() -> int:
            self.width += 1
            return self.width - 1

        def add(terms: Sum) -> int:
            """Wire a sum's functions, after those inside them; return the sum's column."""
            column = new_column()
            for term in terms:
                inputs = [a if isinstance(a, int) else add(a) for a in term]
                for inner in wires:
                    if inner[SUM] in inputs:
                        inner[NEXT] = len(wires)
                        inner[SLOT] = inputs.index(inner[SUM])
                process = basis(len(term), levels(n, len(term)), prior.nu, prior.tau)
                wire = np.zeros(WIDTH, dtype=int)
                wire[DIM] = process.dim
                wire[SIDE] = process.side
                wire[START] = self.size
                wire[OWN] = new_column()
                wire[SUM] = column
                wire[NEXT] = -1
                wire[INPUTS:] = np.resize(inputs, 3)
                wires.append(wire)
                self.bases.append(process)
                self.size += len(process.order)
            return column

        add(graph)
        self.wiring = np.array(wires)
        self.first = self.wiring[:, INPUTS:].max(axis=1) < dim
        self.scales = np.where(self.first, prior.first_scale, prior.scale)

    def output(self, X: Floats, values: Floats) -> Floats:
        """Evaluate the composition at X, given the values on all the grids."""
        return self.state(X, values)[:, self.dim]

    def state(self, X: Floats, values: Floats) -> Floats:
        """Evaluate every sum and function at X. Column ``dim`` is the output."""
        state = np.empty((len(X), self.width))
        state[:, : self.dim] = X
        _moves.refresh(self.wiring, values, self.dim, state)
        return state


class Chain:
    """Sweeps over every function's local basis, its scale, and the noise.

    The likelihood is raised to the power ``temper``. Function c has the innovations ``z[c]``, and
    the values ``grids[c]``, which is a view of ``values``.
    """

    def __init__(
        self, layout: Layout, X: Floats, y: Floats, rng: np.random.Generator, temper: float = 1.0
    ) -> None:
        self.layout = layout
        self.y = y
        self.rng = rng
        self.temper = temper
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
        """Follow a change in function c's innovations; return the sum of squared residuals."""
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
        b = self.layout.bases[c]
        normals = self.rng.standard_normal(len(b.boxes))
        thresholds = self.rng.standard_exponential(len(b.boxes))
        _moves.sweep(
            wiring=self.layout.wiring,
            values=self.values,
            c=c,
            basis=b,
            z=self.z[c],
            scale=self.scales[c],
            state=self.state,
            y=self.y,
            precision=precision,
            normals=normals,
            thresholds=thresholds,
        )
        self._update_scale(c, precision)
        return self._settle(c)

    def _update_scale(self, c: int, precision: float) -> None:
        """Move a function's scale s: first alone, and then together with some innovations."""
        rng = self.rng
        z = self.z[c]
        counts = self.layout.bases[c].counts
        squares = self._settle(c)

        def log_prior(scale: float) -> float:  # of log s
            return math.log(scale) - math.log1p((scale / self.layout.scales[c]) ** 2)

        scale = float(self.scales[c])
        proposed = math.sqrt(z @ z / rng.chisquare(len(z)))
        if proposed and log_prior(proposed) - log_prior(scale) > -rng.standard_exponential():
            scale = proposed
        # Fine innovations that the data do not see would hold s still, so they scale along with it.
        for cut in (0, *counts[rng.integers(len(counts) - 1, size=2)].tolist()):
            step = rng.standard_normal()
            step *= 1.5 / math.sqrt(cut + 1) if cut else rng.random() ** 2 * 3
            factor = math.exp(step)
            before = z.copy()
            z[cut:] *= factor
            trial = self._settle(c)
            gain = precision * (squares - trial) / 2 + log_prior(scale * factor) - log_prior(scale)
            gain -= cut * step + float(z[:cut] @ z[:cut]) / scale**2 * (factor**-2 - 1) / 2
            if gain > -rng.standard_exponential():
                scale *= factor
                squares = trial
            else:
                z[:] = before
        self.scales[c] = scale

    def step(self, functions: list[int] | None = None) -> None:
        """Sweep once, by default over all the functions."""
        for c in functions or range(len(self.z)):
            squares = self.update(c, precision=self.temper / self.noise)
        prior = self.layout.prior
        shape = prior.noise_shape + self.temper * len(self.y) / 2
        rate = prior.noise_rate + self.temper * squares / 2
        self.noise = rate / float(self.rng.gamma(shape))

    def sample(self, *, warm_up: int, sweeps: int, kept: int) -> Draws:
        """Warm up, sweep, and keep about this many draws, evenly spaced."""
        for _ in range(warm_up):
            self.step()
        draws = []
        for k in range(sweeps):
            self.step()
            if (k + 1) % max(sweeps // kept, 1) == 0:
                draws.append((self.values.copy(), self.scales.copy(), self.noise))
        values, scales, noise_variance = map(np.array, zip(*draws, strict=True))
        return Draws(values, scales, noise_variance)
