"""The two-layer deep GP that the slides credit to Sauer et al., with nearest-neighbour layers."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputTypeError
from theorykit.core.threads import thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.deep.base import DeepGP, Run
from theorykit.gp.inference.model import Shape
from theorykit.gp.nngp import MAX_NEIGHBOURS
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._lanes import combine
from theorykit.gp.vecchia.factor import Conditionals, Kriger, described, simulate

MAX_INPUTS = 30
_INNER_NUGGET = 1e-6
_WARP_SD = 0.5
_KEPT = 50
#: Normal priors, as (mean, sd), of the log of an inner τ, the outer τ, s² and σ².
PRIORS = np.array([(0.7, 0.7), (1.5, 1.0), (0.0, 1.0), (-3.0, 2.5)])


def _laws(sources: Floats, targets: Floats | None, parents: Ints, shape: Shape) -> Conditionals:
    known = described(sources, 1.0)
    return Kriger(
        known, known if targets is None else described(targets, 0.0), parents, shape
    ).all()


def _means(laws: Conditionals, parents: Ints, values: Floats) -> Floats:
    return combine(laws.weights, parents, np.arange(len(parents)), values[:, None].copy())[:, 0, 0]


def _log_density(laws: Conditionals, parents: Ints, values: Floats, variance: float) -> float:
    v = variance * laws.variances[:, 0]
    return -float(((values - _means(laws, parents, values)) ** 2 / v + np.log(v)).sum()) / 2


class WarpedChain:
    """Elliptical slice sampling of each warp, and Metropolis steps for the parameters.

    The warped inputs are X + W. The rows keep their order, and the outer layer takes its neighbours
    among the warped inputs afresh each time.
    """

    def __init__(self, X: Floats, y: Floats, nu: float, m: int, rng: np.random.Generator) -> None:
        self.X, self.y, self.nu, self.m, self.rng = X, y, nu, m, rng
        self.parents, self.W = neighbours.nearest_earlier(X, m), np.zeros_like(X)
        self.priors = PRIORS[[0] * X.shape[1] + [1, 2, 3]]
        self.logs = self.priors[:, 0] + 0.3 * rng.standard_normal(len(self.priors))

    def inner(self, log_tau: float) -> Conditionals:
        """Return the laws of one warp."""
        return _laws(
            self.X, None, self.parents, Shape(self.nu, (math.exp(log_tau),), _INNER_NUGGET)
        )

    def outer(
        self, W: Floats, logs: Floats, parents: Ints | None = None
    ) -> tuple[Conditionals, Ints]:
        """Return the laws of the responses, and their parents."""
        parents = neighbours.nearest_earlier(self.X + W, self.m) if parents is None else parents
        return _laws(self.X + W, None, parents, _outer_shape(self.nu, logs)), parents

    def _likelihood(self, W: Floats, logs: Floats, parents: Ints | None = None) -> float:
        return _log_density(*self.outer(W, logs, parents), self.y, math.exp(logs[-2]))

    def _propose(self, k: int) -> tuple[Floats, float]:
        """Move one parameter; return the new ones, and the gain in likelihood that they need."""
        logs, (centre, sd) = self.logs.copy(), self.priors[k]
        logs[k] += self.rng.standard_normal() * 10 ** self.rng.uniform(-1.5, 0)
        prior = ((self.logs[k] - centre) ** 2 - (logs[k] - centre) ** 2) / (2 * sd**2)
        return logs, -prior - self.rng.standard_exponential()

    def step(self) -> None:
        """Update everything once."""
        rng, dim = self.rng, self.X.shape[1]
        parents = neighbours.nearest_earlier(self.X + self.W, self.m)
        current = self._likelihood(self.W, self.logs, parents)
        for k in range(dim, dim + 3):
            logs, needed = self._propose(k)
            if (value := self._likelihood(self.W, logs, parents)) - current > needed:
                self.logs, current = logs, value
        for h in range(dim):
            (logs, needed), w = self._propose(h), self.W[:, h].copy()
            laws, other = self.inner(self.logs[h]), self.inner(logs[h])
            old, new = (_log_density(x, self.parents, w, _WARP_SD**2) for x in (laws, other))
            if new - old > needed:
                self.logs, laws = logs, other
            fresh = _WARP_SD * simulate(laws, self.parents, np.empty((0, 1)), rng)[:, 0]
            level, angle = current - rng.standard_exponential(), rng.uniform(0, math.tau)
            low, high = angle - math.tau, angle
            while True:
                self.W[:, h] = w * math.cos(angle) + fresh * math.sin(angle)
                if (current := self._likelihood(self.W, self.logs)) > level:
                    break
                low, high = (angle, high) if angle < 0 else (low, angle)
                angle = rng.uniform(low, high)


def _outer_shape(nu: float, logs: Floats) -> Shape:
    return Shape(nu, (math.exp(logs[-3]),), math.exp(logs[-1] - logs[-2]))


class _Run(NamedTuple):
    chain: WarpedChain
    warps: Floats
    logs: Floats

    @property
    def parameters(self) -> dict[str, Floats]:
        values = np.exp(self.logs)
        return {"noise_variance": values[:, -1], "variance": values[:, -2], "tau": values[:, :-2]}

    def predictions(self, X: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Krige the warp at new inputs, and then the function from their warped neighbours."""
        known, y, nu, m = self.chain.X, self.chain.y, self.chain.nu, self.chain.m
        near = neighbours.nearest(neighbours.plant(known), X, m)
        for W, logs in zip(self.warps, self.logs, strict=True):
            shapes = (Shape(nu, (math.exp(t),), _INNER_NUGGET) for t in logs[:-3])
            moved = X + np.column_stack(
                [
                    _means(_laws(known, X, near, shape), near, w)
                    for shape, w in zip(shapes, W.T, strict=True)
                ]
            )
            parents = neighbours.nearest(neighbours.plant(known + W), moved, m)
            laws = _laws(known + W, moved, parents, _outer_shape(nu, logs))
            yield _means(laws, parents, y), math.exp(logs[-2]) * laws.variances[:, 0]


class WarpedGP(DeepGP):
    """An NNGP on inputs that other NNGPs have warped: the method that the slides set aside.

    Each warp is the identity plus a Matérn process. The nugget is inside the outer layer.

    Parameters
    ----------
    kernel
        A `Matern`, of which only ν is used; by default 2.5.
    n_neighbors
        Parents in both layers.
    n_chains, n_sweeps
        Half of each chain's sweeps are warm-up.
    random_state
        Seed of the order and the chains.

    Examples
    --------
    >>> X = np.linspace(0, 1, 60)[:, None]
    >>> gp = WarpedGP(n_sweeps=100, random_state=0).fit(X, np.tanh(20 * X[:, 0] - 10))
    >>> gp.predict([[0.1], [0.9]]).round(1)
    array([-1.,  1.])
    """

    def __init__(
        self, kernel: Matern | None = None, n_neighbors: int = 25, *, n_chains: int = 2,
        n_sweeps: int = 600, random_state: Any = None,
    ) -> None:  # fmt: skip
        self.kernel = kernel
        self.n_neighbors = n_neighbors
        self.n_chains = n_chains
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**6, 2**11

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 8

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        arguments.whole("n_neighbors", self.n_neighbors, most=MAX_NEIGHBOURS)
        if not isinstance(self.kernel, Matern | None):
            raise InputTypeError(f"kernel must be a theorykit.Matern, got {self.kernel!r}")

    def _sample(self, X: Floats, y: Floats, seed: int) -> tuple[list[Run], dict[str, Any]]:
        arguments.whole("the number of inputs", X.shape[1], most=MAX_INPUTS)
        order, sweeps = np.random.default_rng(seed).permutation(len(y)), int(self.n_sweeps)
        nu, every = (self.kernel or self.default_kernel).nu, max(sweeps // 2 // _KEPT, 1)

        def run(k: int) -> Run:
            rng, kept = np.random.default_rng([seed, k]), []
            chain = WarpedChain(X[order], y[order], nu, int(self.n_neighbors), rng)
            for left in range(sweeps, 0, -1):
                chain.step()
                if left <= sweeps // 2 and (left - 1) % every == 0:
                    kept.append((chain.W.copy(), chain.logs))
            return _Run(chain, *map(np.array, zip(*kept, strict=True)))

        return list(thread_map(run, range(int(self.n_chains)))), {}
