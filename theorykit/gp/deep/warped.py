"""The two-layer deep GP that Szabó (2025) credits to Sauer et al., with nearest neighbours."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Ints
from theorykit.core.errors import InputTypeError
from theorykit.core.threads import thread_map
from theorykit.fields.matern import Matern
from theorykit.gp.deep.base import Chains, DeepGP
from theorykit.gp.inference.model import Shape
from theorykit.gp.nngp import MAX_NEIGHBOURS
from theorykit.gp.vecchia import neighbours
from theorykit.gp.vecchia._lanes import combine
from theorykit.gp.vecchia.factor import Conditionals, Kriger, described, simulate

MAX_INPUTS = 30
_INNER_NUGGET = 1e-6
_WARP_SD = 0.5
_KEPT = 50  # draws of each chain, roughly
#: Normal priors, as (mean, sd), of the log of an inner τ, the outer τ, s² and σ².
PRIORS = np.array([(0.7, 0.7), (1.5, 1.0), (0.0, 1.0), (-3.0, 2.5)])
# Where the last three stand among a chain's ``logs``, after an inner τ for each input.
_OUTER_TAU = -3
_VARIANCE = -2
_NOISE = -1


def _inner_shape(nu: float, log_tau: float) -> Shape:
    return Shape(nu, tau=(math.exp(log_tau),), g=_INNER_NUGGET)


def _outer_shape(nu: float, logs: Floats) -> Shape:
    return Shape(nu, tau=(math.exp(logs[_OUTER_TAU]),), g=math.exp(logs[_NOISE] - logs[_VARIANCE]))


def _laws(sites: Floats, parents: Ints, shape: Shape, new: Floats | None = None) -> Conditionals:
    """Condition the sites on their parents; or else ``new`` sites, which have no nugget."""
    sources = described(sites, nugget=1.0)
    targets = sources if new is None else described(new, nugget=0.0)
    return Kriger(sources, targets, parents, shape).all()


def _means(laws: Conditionals, parents: Ints, values: Floats) -> Floats:
    """Return each child's conditional mean, given these values at the parents."""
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
        self.X = X
        self.y = y
        self.nu = nu
        self.m = m
        self.rng = rng
        self.parents = neighbours.nearest_earlier(X, m)  # in the inner layer
        self.W = np.zeros_like(X)
        self.priors = PRIORS[[0] * X.shape[1] + [1, 2, 3]]
        self.logs = self.priors[:, 0] + 0.3 * rng.standard_normal(len(self.priors))

    def inner(self, log_tau: float) -> Conditionals:
        """Return the laws of one warp."""
        return _laws(self.X, self.parents, _inner_shape(self.nu, log_tau))

    def outer_parents(self) -> Ints:
        """Return each row's nearest predecessors among the warped inputs."""
        return neighbours.nearest_earlier(self.X + self.W, self.m)

    def outer(self, logs: Floats, parents: Ints) -> Conditionals:
        """Return the laws of the responses."""
        return _laws(self.X + self.W, parents, _outer_shape(self.nu, logs))

    def log_likelihood(self, logs: Floats, parents: Ints) -> float:
        """Return the log density of the responses at the current warps, up to a constant."""
        return _log_density(self.outer(logs, parents), parents, self.y, math.exp(logs[_VARIANCE]))

    def _propose(self, k: int) -> tuple[Floats, float]:
        """Move one parameter; return the new ones, and the gain in likelihood that they need."""
        centre, sd = self.priors[k]
        logs = self.logs.copy()
        logs[k] += self.rng.standard_normal() * 10 ** self.rng.uniform(-1.5, 0)
        prior = ((self.logs[k] - centre) ** 2 - (logs[k] - centre) ** 2) / (2 * sd**2)
        return logs, -prior - self.rng.standard_exponential()

    def step(self) -> None:
        """Update everything once."""
        parents = self.outer_parents()
        current = self.log_likelihood(self.logs, parents)
        for k in (_OUTER_TAU, _VARIANCE, _NOISE):
            logs, needed = self._propose(k)
            proposed = self.log_likelihood(logs, parents)
            if proposed - current > needed:
                self.logs = logs
                current = proposed
        for h in range(self.X.shape[1]):
            laws = self._update_inner_tau(h)
            current = self._update_warp(h, laws, current)

    def _update_inner_tau(self, h: int) -> Conditionals:
        """Take a Metropolis step for the τ of warp h, and return that warp's laws."""
        logs, needed = self._propose(h)
        laws = self.inner(self.logs[h])
        proposed = self.inner(logs[h])
        old = _log_density(laws, self.parents, self.W[:, h], variance=_WARP_SD**2)
        new = _log_density(proposed, self.parents, self.W[:, h], variance=_WARP_SD**2)
        if new - old > needed:
            self.logs = logs
            return proposed
        return laws

    def _update_warp(self, h: int, laws: Conditionals, current: float) -> float:
        """Take an elliptical slice step from the ``current`` log-likelihood; return the new one."""
        w = self.W[:, h].copy()
        fresh = _WARP_SD * simulate(laws, self.parents, np.empty((0, 1)), self.rng)[:, 0]
        level = current - self.rng.standard_exponential()
        angle = self.rng.uniform(0, math.tau)
        low, high = angle - math.tau, angle
        while True:
            self.W[:, h] = w * math.cos(angle) + fresh * math.sin(angle)
            proposed = self.log_likelihood(self.logs, self.outer_parents())
            if proposed > level:
                return proposed
            if angle < 0:
                low = angle
            else:
                high = angle
            angle = self.rng.uniform(low, high)


class _Run(NamedTuple):
    chain: WarpedChain
    warps: Floats
    logs: Floats

    @property
    def noise_variance(self) -> Floats:
        return np.exp(self.logs)[:, _NOISE]

    @property
    def parameters(self) -> dict[str, Floats]:
        values = np.exp(self.logs)
        return {"variance": values[:, _VARIANCE], "tau": values[:, :_VARIANCE]}

    def predictions(self, X: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Krige the warp at new inputs, and then the function from their warped neighbours."""
        chain = self.chain
        near = neighbours.nearest(neighbours.plant(chain.X), X, chain.m)
        for W, logs in zip(self.warps, self.logs, strict=True):
            moved = np.array(X, order="C")
            for h, w in enumerate(W.T):
                laws = _laws(chain.X, near, _inner_shape(chain.nu, logs[h]), new=X)
                moved[:, h] += _means(laws, near, w)
            warped = chain.X + W
            parents = neighbours.nearest(neighbours.plant(warped), moved, chain.m)
            laws = _laws(warped, parents, _outer_shape(chain.nu, logs), new=moved)
            yield _means(laws, parents, chain.y), math.exp(logs[_VARIANCE]) * laws.variances[:, 0]


class WarpedGP(DeepGP[Chains]):
    """An NNGP on inputs that other NNGPs have warped: the method that Szabó (2025) sets aside.

    Each warp is the identity plus a Matérn process. The nugget is inside the outer layer.

    Parameters
    ----------
    kernel
        A `Matern`, of which only ν is used; by default 2.5.
    n_neighbors
        Parents in both layers.
    n_chains, n_sweeps
        The number of chains, and the length of each. Half of the sweeps are warm-up.
    random_state
        Seed of the order and the chains.

    Attributes
    ----------
    $attributes

    Examples
    --------
    >>> X = np.linspace(0, 1, 60)[:, None]
    >>> gp = WarpedGP(n_sweeps=100, random_state=0).fit(X, np.tanh(20 * X[:, 0] - 10))
    >>> gp.predict([[0.1], [0.9]]).round(1)
    array([-1.,  1.])
    """

    def __init__(
        self,
        kernel: Matern | None = None,
        n_neighbors: int = 25,
        *,
        n_chains: int = 2,
        n_sweeps: int = 600,
        random_state: Any = None,
    ) -> None:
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

    def _sample(self, X: Floats, y: Floats, seed: int) -> Chains:
        arguments.whole("the number of inputs", X.shape[1], most=MAX_INPUTS)
        order = np.random.default_rng(seed).permutation(len(y))
        nu = (self.kernel or self.default_kernel).nu
        sweeps = int(self.n_sweeps)
        every = max(sweeps // 2 // _KEPT, 1)

        def run(k: int) -> _Run:
            rng = np.random.default_rng([seed, k])
            chain = WarpedChain(X[order], y[order], nu=nu, m=int(self.n_neighbors), rng=rng)
            warps = []
            logs = []
            for left in range(sweeps, 0, -1):
                chain.step()
                if left <= sweeps // 2 and (left - 1) % every == 0:
                    warps.append(chain.W.copy())
                    logs.append(chain.logs)
            return _Run(chain, warps=np.array(warps), logs=np.array(logs))

        return Chains(list(thread_map(run, range(int(self.n_chains)))))
