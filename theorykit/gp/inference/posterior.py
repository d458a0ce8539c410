"""The posterior of some responses that share a model: its moments, and joint draws."""

import math
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.fields.sites import distinct_rows
from theorykit.gp.inference.likelihood import Atom, Likelihood
from theorykit.gp.inference.model import Shape


class _Solution(NamedTuple):
    """One shape, the responses with an atom there, and `Model.coefficients` for H and for them."""

    shape: Shape
    users: list[tuple[int, Atom]]
    coefficients: Floats


class Posterior:
    """For each response, a mixture of Gaussian processes: one for each of its ``atoms``.

    Responses that have an atom at the same shape share one solve.
    """

    def __init__(self, likelihood: Likelihood, atoms: list[list[Atom]]) -> None:
        self.likelihood = likelihood
        self.model = likelihood.model
        self.atoms = atoms
        users: dict[Shape, list[tuple[int, Atom]]] = {}
        for j, mixture in enumerate(atoms):
            for atom in mixture:
                users.setdefault(atom.shape, []).append((j, atom))

        def solve(shape: Shape) -> _Solution:
            p = likelihood.p
            Z = likelihood.columns(j for j, _ in users[shape])
            for k, (_, atom) in enumerate(users[shape]):
                Z[:, p + k] -= (Z[:, :p] * atom.fit.beta).sum(axis=1)
            return _Solution(shape, users[shape], self.model.coefficients(shape, Z))

        self._solutions = list(thread_map(solve, sorted(users), worthwhile=self.model.cost > 1e-3))
        likelihood.fits.clear()

    def beta(self, j: int, atom: Atom) -> Floats:
        """Return a response's coefficients of the trend's basis."""
        return np.asarray(self.likelihood.centres[j] + atom.fit.beta)

    def moments(self, X: Floats, H: Floats, with_variance: bool) -> Floats:
        """Return the mean and variance, of shape (2, responses, sites), by Welford's updates."""
        predictor = self.model.predictor(X)
        p = self.likelihood.p
        moments = np.zeros((2, len(self.atoms), len(X)))
        mean, variance = moments
        mass = np.zeros(len(self.atoms))
        for shape, users, coefficients in self._solutions:
            kriged = predictor.mean(shape, coefficients)
            if with_variance:
                _, any_atom = users[0]
                missed = H - kriged[:, :p]  # the part of the trend that kriging does not make up
                spread = predictor.variance(shape)
                spread += (missed @ any_atom.fit.beta_covariance * missed).sum(axis=1)
            for (j, atom), field in zip(users, kriged.T[p:], strict=True):
                gap = field + H @ self.beta(j, atom) - mean[j]
                mass[j] += atom.weight
                mean[j] += gap * (atom.weight / mass[j])
                if with_variance:
                    between = gap**2 * (1 - atom.weight / mass[j])
                    variance[j] += atom.weight * (atom.variance * spread + between)
        return moments

    def draws(self, X: Floats, H: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Return draws of shape (responses, size, sites): the mean plus a simulated error."""
        model = self.model
        predictor = model.predictor(X)
        p = self.likelihood.p
        first, copies = distinct_rows(X)

        def kriging_errors(shape: Shape, count: int) -> Floats:
            """Draw from the prior, and subtract what kriging makes of those draws plus noise."""
            at_rows, at_X = model.prior(shape, X[first], count, rng)
            noise_sd = np.sqrt(shape.g / np.maximum(model.counts, 1))[:, None]
            data = at_rows + noise_sd * rng.standard_normal(at_rows.shape)
            return at_X[copies] - predictor.mean(shape, model.coefficients(shape, data))

        picks = [
            rng.choice(len(mixture), size, p=[atom.weight for atom in mixture])
            for mixture in self.atoms
        ]
        out = np.empty((len(self.atoms), size, len(X)))
        for shape, users, coefficients in self._solutions:
            kriged = predictor.mean(shape, coefficients)
            for (j, atom), field in zip(users, kriged.T[p:], strict=True):
                # Several atoms may stand on one shape, at the edge of the search space.
                index = next(k for k, other in enumerate(self.atoms[j]) if other is atom)
                rows = picks[j] == index
                count = int(rows.sum())
                if count == 0:
                    continue
                errors = kriging_errors(shape, count)
                root = np.linalg.cholesky(atom.fit.beta_covariance)
                errors += (H - kriged[:, :p]) @ root @ rng.standard_normal((p, count))
                out[j, rows] = field + H @ self.beta(j, atom) + math.sqrt(atom.variance) * errors.T
        return out
