"""What the two deep GPs share: units, chains, diagnostics, and predictions from draws."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.core.threads import serial_blas, thread_map
from theorykit.fields.sites import bounding_box
from theorykit.gp.deep.mixing import effective_size, r_hat
from theorykit.gp.parameters import KernelEstimator

MAX_R_HAT = 1.1
KEPT = 200  # draws of each chain, roughly
_PROBES = 16  # rows at which the function's mixing is watched


class Run(Protocol):
    """What one chain kept, in standard units."""

    @property
    def parameters(self) -> dict[str, Floats]:
        """The draws of ``noise_variance`` and of any others."""

    def predictions(self, X: Floats) -> Iterator[tuple[Floats, Floats | float]]:
        """Yield the mean and variance of the function at X, given each draw."""


class _Fit(NamedTuple):
    runs: list[Run]
    level: float
    spread: float
    facts: dict[str, Any]


class DeepGP(KernelEstimator, ABC):
    """A regressor that averages over the draws of several Markov chains.

    Attributes
    ----------
    posterior_
        Draws by name, of shape (chains, draws, …), as ArviZ reads them.
        ``f`` is the function at 16 of the rows.
    diagnostics_
        Holds ``r_hat`` and ``ess``, the worst over ``f`` and the noise, and ``mixed``: whether that
        R-hat is at most 1.1. Inner layers are not identified, so they are not watched.
    """

    n_chains: int
    n_sweeps: int
    random_state: Any

    @abstractmethod
    def _sample(self, X: Floats, y: Floats, seed: int) -> tuple[list[Run], dict[str, Any]]:
        """Run the chains on X in [−1, 1] and a standardised y; return them and any diagnostics."""

    def check_parameters(self) -> None:
        """Raise if a parameter is invalid."""
        arguments.whole("n_chains", self.n_chains, most=64)
        arguments.whole("n_sweeps", self.n_sweeps, least=20, most=10**6)

    def _in_box(self, X: Floats) -> Floats:
        return np.asarray(2 * (X - self._box[:, 0]) / np.ptp(self._box, axis=1) - 1)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Sample the posterior for ``y``, or for each of its columns separately."""
        X, Y = self._training_data(X, y)
        self._box, seed = bounding_box(X), int(check_random_state(self.random_state).randint(2**31))
        U, self._fits, posteriors = self._in_box(X), [], []
        probes = U[np.random.default_rng(0).permutation(len(U))[:_PROBES]]
        with serial_blas():
            for y in Y:
                level, spread = float(y.mean()), float(y.std())
                runs, facts = self._sample(U, (y - level) / (spread or 1), seed)
                draws = {
                    k: np.array([run.parameters[k] for run in runs]) for k in runs[0].parameters
                }
                f = np.array([[mean for mean, _ in run.predictions(probes)] for run in runs])
                watched = [draws["noise_variance"], *np.moveaxis(f, 2, 0)]
                worst = max(map(r_hat, watched))
                draws |= {"f": level + spread * f, "noise_variance": spread**2 * watched[0]}
                facts |= {
                    "noise_sd": float(draws["noise_variance"].mean() ** 0.5),
                    "r_hat": worst,
                    "ess": min(map(effective_size, watched)),
                    "mixed": worst <= MAX_R_HAT,
                    "note": None
                    if worst <= MAX_R_HAT
                    else "the chains have not mixed; raise n_sweeps",
                }
                self._fits.append(_Fit(runs, level, spread, facts))
                posteriors.append(draws)
        self.posterior_ = self._by_column(posteriors)
        self.noise_variance_ = self._by_column([fit.facts["noise_sd"] ** 2 for fit in self._fits])
        self.diagnostics_ = self._by_column([fit.facts for fit in self._fits])
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, include_noise: bool = False) -> Any:
        """Return the posterior mean at ``X``, and on request its standard deviation."""
        U, moments = self._in_box(self._new_points(X)), []

        def averages(run: Run) -> Floats:
            sums = np.zeros((2, len(U)))
            for mean, variance in run.predictions(U):
                sums += mean, mean**2 + variance
            return sums / len(run.parameters["noise_variance"])

        with serial_blas():
            for runs, level, spread, _ in self._fits:
                mean, square = np.mean(list(thread_map(averages, runs)), axis=0)
                moments.append((level + spread * mean, spread**2 * (square - mean**2).clip(0)))
        return self._prediction(np.swapaxes(moments, 0, 1), return_std, include_noise)

    def sample_posterior(self, X: ArrayLike, size: int = 1, rng: arguments.Seed = 0) -> Floats:
        """Pick kept draws at random, and evaluate them at ``X``: (size, n) for each response."""
        check_is_fitted(self, "diagnostics_")
        U, generator = self._in_box(self._new_points(X)), np.random.default_rng(arguments.seed(rng))
        size, results = arguments.whole("size", size, most=10**9 // len(U)), []
        for runs, level, spread, _ in self._fits:
            count = len(runs) * len(runs[0].parameters["noise_variance"])
            picks, out = np.resize(generator.permutation(count), size), np.empty((size, len(U)))
            for k, (mean, variance) in enumerate(p for run in runs for p in run.predictions(U)):
                noise = generator.standard_normal((np.sum(picks == k), len(U)))
                out[picks == k] = level + spread * (mean + np.sqrt(variance) * noise)
            results.append(out)
        return np.asarray(self._by_column(results))
