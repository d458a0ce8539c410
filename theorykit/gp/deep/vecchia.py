"""The deep Vecchia GP that Szabó (2025) proposes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError, InputTypeError
from theorykit.core.threads import thread_map
from theorykit.fields.kernels import SquaredExponential
from theorykit.fields.matern import Matern
from theorykit.gp.deep import selection, structure
from theorykit.gp.deep.base import Chains, DeepGP
from theorykit.gp.deep.chain import DeepPrior, Draws, Layout
from theorykit.gp.deep.start import started

MAX_INPUTS = 100  # when the graph is not given
_KEPT = 200  # draws of each chain, roughly


class _Run(NamedTuple):
    layout: Layout
    draws: Draws
    bound: float  # on the output

    @property
    def noise_variance(self) -> Floats:
        return self.draws.noise_variance

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"scale": self.draws.scales}

    def predictions(self, X: Floats) -> Iterator[tuple[Floats, float]]:
        for values in self.draws.values:
            yield self.layout.output(X, values).clip(-self.bound, self.bound), 0


@dataclass(frozen=True)
class _GraphChains(Chains):
    """The runs, the graph and the smoothness that they sampled, and the inputs that matter."""

    graph: structure.Sum
    nu: float
    active: tuple[int, ...]

    def diagnostics(self) -> dict[str, Any]:
        return {
            "graph": structure.show(self.graph),
            "kernel": "squared exponential" if self.nu == math.inf else f"Matérn {self.nu:g}",
            "active": " ".join(f"x{j + 1}" for j in self.active),
        }


class DeepVecchiaGP(DeepGP[_GraphChains]):
    """A composition of norming Vecchia GPs, each on a grid of its own, with bounded output.

    Every function's scale and the noise are sampled too. Beyond the data's box the fit is flat.

    Parameters
    ----------
    graph
        A formula such as ``"h(g1(x1) + g2(x2, x3))"``, in which each call is an unknown function of
        up to three arguments. By default it is learned.
    kernel
        A `Matern` or `SquaredExponential` for every function, with its length scale as a share of
        the arguments' range. By default a quarter and ν = 1.5, which adapts up to β = 2; the search
        for a graph tries the squared exponential too.
    horseshoe
        Whether each function of inputs alone has a horseshoe prior on its scale, which switches off
        those that do nothing. With no graph, that replaces the search, on h(Σ gⱼ(xⱼ)).
    temper
        The power of the likelihood, at most 1.
    n_chains, n_sweeps
        The number of chains, and the length of each. A fifth of the sweeps are warm-up.
    random_state
        Seed of the search and the chains.

    Attributes
    ----------
    graph_
        The graph that was sampled, as a formula.
    active_
        The columns of X that its useful functions take.
    $attributes

    Examples
    --------
    >>> X, noise = np.split(np.random.default_rng(0).random((1000, 4)), [3], axis=1)
    >>> y = np.exp(np.sin(6 * X[:, 0]) + X[:, 2]) + 0.3 * noise[:, 0]
    >>> gp = DeepVecchiaGP(random_state=0).fit(X, y)
    >>> gp.graph_, gp.active_
    ('f1(f2(x1) + f3(x3))', [0, 2])
    """

    default_kernel = Matern(1.5, 0.25)

    def __init__(
        self,
        graph: str | None = None,
        kernel: Matern | SquaredExponential | None = None,
        *,
        horseshoe: bool = False,
        temper: float = 1.0,
        n_chains: int = 2,
        n_sweeps: int = 500,
        random_state: Any = None,
    ) -> None:
        self.graph = graph
        self.kernel = kernel
        self.horseshoe = horseshoe
        self.temper = temper
        self.n_chains = n_chains
        self.n_sweeps = n_sweeps
        self.random_state = random_state

    def default_range(self, dim: int, design: str) -> tuple[int, int]:
        """Return the smallest and largest n that a default check uses."""
        return 2**9, 2**14

    def default_replicates(self, dim: int) -> int:
        """Return the number of replicates that a default check can afford."""
        return 8

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        super().check_parameters()
        arguments.flag("horseshoe", self.horseshoe)
        arguments.positive("temper", self.temper, most=1)
        if self.graph is not None:
            structure.parse(self.graph)
        if not isinstance(self.kernel, Matern | SquaredExponential | None):
            raise InputTypeError(
                f"kernel must be a Matern or a SquaredExponential, got {self.kernel!r}"
            )

    def _prior(self, n: int, dim: int) -> DeepPrior:
        kernel = self.kernel or self.default_kernel
        if isinstance(kernel, Matern):
            nu, tau = kernel.nu, kernel.tau
        else:
            nu, tau = math.inf, 1 / kernel.length_scale
        scale = math.sqrt(kernel.variance)
        first_scale = scale / (dim * math.sqrt(n)) if self.horseshoe else scale
        # The length scale is a share of the arguments' range, and [−1, 1] has length 2.
        return DeepPrior(nu, tau=tau / 2, scale=scale, first_scale=first_scale)

    def _graph_and_prior(self, X: Floats, y: Floats, seed: int) -> tuple[structure.Sum, DeepPrior]:
        """Return the graph that was given or implied, or else search for one."""
        n, dim = X.shape
        prior = self._prior(n, dim)
        if self.graph is not None:
            graph = structure.parse(self.graph)
            last = structure.inputs_of(graph)[-1]
            if last >= dim:
                raise InputError(f"graph uses x{last + 1}, but X has {dim} feature(s)")
            return graph, prior
        if dim > MAX_INPUTS:
            raise InputError(f"a graph is learned for at most {MAX_INPUTS} inputs, got {dim}")
        if self.horseshoe:
            return structure.linked(structure.additive(range(dim))), prior
        priors = [prior]
        if self.kernel is None:
            priors.append(replace(prior, nu=math.inf, tau=prior.tau / math.sqrt(3)))
        best = selection.search(X, y, priors, seed)
        return best.graph, best.prior

    def _sample(self, X: Floats, y: Floats, seed: int) -> _GraphChains:
        graph, prior = self._graph_and_prior(X, y, seed)
        layout = Layout(graph, dim=X.shape[1], n=len(X), prior=prior)
        warm_up = int(self.n_sweeps) // 5

        def run(k: int) -> _Run:
            rng = np.random.default_rng([seed, k])
            chain = started(layout, X, y, rng, temper=self.temper, thorough=True)
            draws = chain.sample(warm_up=warm_up, sweeps=int(self.n_sweeps) - warm_up, kept=_KEPT)
            return _Run(layout, draws, bound=2 * abs(y).max())

        runs = list(thread_map(run, range(int(self.n_chains))))
        useful = np.any([selection.useful(layout, X, run.draws.values) for run in runs], axis=0)
        active = structure.inputs_of(structure.pruned(graph, iter(useful)))
        return _GraphChains(runs, graph=graph, nu=prior.nu, active=tuple(active))

    @property
    def graph_(self) -> Any:
        """The graph that was sampled."""
        return self._by_column([structure.show(each.chains.graph) for each in self._posteriors])

    @property
    def active_(self) -> Any:
        """The columns of X that matter."""
        return self._by_column([list(each.chains.active) for each in self._posteriors])
