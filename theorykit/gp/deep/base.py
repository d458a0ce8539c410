"""What the two deep GPs share: units, chains, diagnostics, and predictions from draws."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import bounding_box
from theorykit.gp.deep.mixing import effective_size, r_hat
from theorykit.gp.parameters import KernelEstimator

MAX_R_HAT = 1.1
_PROBES = 16  # rows at which the function's mixing is watched

_ATTRIBUTES = """\
posterior_
    Draws by name, of shape (chains, draws, …), as ArviZ reads them. ``f`` is the function at 16
    of the rows.
noise_variance_
    Its posterior mean.
diagnostics_
    A dict. Its ``r_hat`` and ``ess`` are the worst over ``f`` and the noise, and ``mixed`` says
    whether that R-hat is at most 1.1. Inner layers are not identified, so they are not watched.
    For a 2-D y this and the attributes above are lists, with one entry a column.
n_features_in_, feature_names_in_
    The number of columns of X, and their names if they had any."""


class Run(Protocol):
    """What one chain kept, in standard units."""

    @property
    def noise_variance(self) -> Floats:
        """The draws of the noise variance."""

    @property
    def parameters(self) -> dict[str, Floats]:
        """The draws of the other parameters, by name."""

    def predictions(self, X: Floats) -> Iterator[tuple[Floats, Floats | float]]:
        """Yield the mean and variance of the function at X, given each draw."""


@dataclass(frozen=True)
class Chains:
    """The runs for one response. A subclass adds what its estimator chose or found."""

    runs: Sequence[Run]

    def diagnostics(self) -> dict[str, Any]:
        """Return the estimator's own entries of ``diagnostics_``."""
        return {}


C = TypeVar("C", bound=Chains)


class _Posterior(Generic[C]):
    """One response's chains, summarised in the data's units."""

    def __init__(self, chains: C, probes: Floats, *, level: float, spread: float) -> None:
        self.chains = chains
        self.level = level
        self.spread = spread
        runs = chains.runs
        noise = np.array([run.noise_variance for run in runs])
        f = np.array([[mean for mean, _ in run.predictions(probes)] for run in runs])
        watched = [noise, *np.moveaxis(f, 2, 0)]
        self.r_hat = max(map(r_hat, watched))
        self.ess = min(map(effective_size, watched))
        self.noise_sd = float((spread**2 * noise).mean() ** 0.5)
        self.draws = {"noise_variance": spread**2 * noise}
        for name in runs[0].parameters:
            self.draws[name] = np.array([run.parameters[name] for run in runs])
        self.draws["f"] = level + spread * f

    def diagnostics(self) -> dict[str, Any]:
        mixed = self.r_hat <= MAX_R_HAT
        return self.chains.diagnostics() | {
            "noise_sd": self.noise_sd,
            "r_hat": self.r_hat,
            "ess": self.ess,
            "mixed": mixed,
            "note": None if mixed else "the chains have not mixed; raise n_sweeps",
        }

    def moments(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the function's mean and variance at X."""

        def averages(run: Run) -> Floats:
            sums = np.zeros((2, len(X)))
            for mean, variance in run.predictions(X):
                sums += mean, mean**2 + variance
            return sums / len(run.noise_variance)

        mean, square = np.mean(list(thread_map(averages, self.chains.runs)), axis=0)
        return self.level + self.spread * mean, self.spread**2 * (square - mean**2).clip(0)

    def sample(self, X: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Draw the function at X, using every kept draw once before any twice."""
        runs = self.chains.runs
        picks = np.resize(rng.permutation(len(runs) * len(runs[0].noise_variance)), size)
        out = np.empty((size, len(X)))
        for k, (mean, variance) in enumerate(p for run in runs for p in run.predictions(X)):
            noise = rng.standard_normal((np.sum(picks == k), len(X)))
            out[picks == k] = self.level + self.spread * (mean + np.sqrt(variance) * noise)
        return out


class DeepGP(KernelEstimator, ABC, Generic[C]):
    """A regressor that averages over the draws of several Markov chains."""

    n_chains: int
    n_sweeps: int
    random_state: Any

    def __init_subclass__(cls, **options: Any) -> None:
        """Put the shared fitted attributes in place of ``$attributes`` in the docstring."""
        super().__init_subclass__(**options)
        if cls.__doc__ is not None:
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace("$attributes", _ATTRIBUTES)

    @abstractmethod
    def _sample(self, X: Floats, y: Floats, seed: int) -> C:
        """Run the chains, on X in [−1, 1] and a standardised y."""

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        arguments.whole("n_chains", self.n_chains, most=64)
        arguments.whole("n_sweeps", self.n_sweeps, least=20, most=10**6)

    def _in_box(self, X: Floats) -> Floats:
        return np.asarray(2 * (X - self._box[:, 0]) / np.ptp(self._box, axis=1) - 1)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Sample the posterior for ``y``, or for each of its columns separately."""
        X, Y = self._training_data(X, y)
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._box = bounding_box(X)
        U = self._in_box(X)
        probes = U[np.random.default_rng(0).permutation(len(U))[:_PROBES]]
        self._posteriors: list[_Posterior[C]] = []
        with serial_blas():
            for y in Y:
                level, spread = float(y.mean()), float(y.std())
                chains = self._sample(U, (y - level) / (spread or 1), seed)
                self._posteriors.append(_Posterior(chains, probes, level=level, spread=spread))
        self.posterior_ = self._by_column([each.draws for each in self._posteriors])
        self.noise_variance_ = self._by_column([each.noise_sd**2 for each in self._posteriors])
        self.diagnostics_ = self._by_column([each.diagnostics() for each in self._posteriors])
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the posterior mean at ``X``, and on request its standard deviation.

        With ``include_noise`` that is the standard deviation of a new observation.
        """
        U = self._in_box(self._new_points(X))
        with serial_blas():
            moments = [posterior.moments(U) for posterior in self._posteriors]
        return self._prediction(np.swapaxes(moments, 0, 1), return_std, include_noise)

    def sample_posterior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Pick kept draws at random, and evaluate them at ``X``: (size, n) for each response."""
        U = self._in_box(self._new_points(X))
        generator = np.random.default_rng(arguments.seed(rng))
        size = arguments.whole("size", size, most=10**9 // len(U))
        draws = [posterior.sample(U, size, generator) for posterior in self._posteriors]
        return np.asarray(self._by_column(draws))
