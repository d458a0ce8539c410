"""The posterior of some responses that share a model: its moments, and joint draws."""

import math

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.threads import thread_map
from theorykit.fields.sites import distinct_rows
from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.tuning import Atom


class Posterior:
    """Solves for the mean once for each shape that some response's mixture of `Atom` uses."""

    def __init__(self, likelihood: Likelihood, atoms: list[list[Atom]]) -> None:
        self.likelihood, self.model, self.atoms = likelihood, likelihood.model, atoms
        self.modes = [max(mixture, key=lambda atom: atom.weight) for mixture in atoms]
        users: dict[Shape, list[tuple[int, Atom]]] = {}
        for j, mixture in enumerate(atoms):
            for atom in mixture:
                users.setdefault(atom.shape, []).append((j, atom))

        def solve(shape: Shape) -> tuple[Shape, list[tuple[int, Atom]], Floats]:
            Z, p = likelihood.columns(j for j, _ in users[shape]), likelihood.p
            for k, (_, atom) in enumerate(users[shape]):
                Z[:, p + k] -= (Z[:, :p] * atom.fit.beta).sum(axis=1)
            return shape, users[shape], self.model.coefficients(shape, Z)

        self._solved = list(thread_map(solve, sorted(users), worthwhile=self.model.cost > 1e-3))
        likelihood.fits.clear()

    def beta(self, j: int, atom: Atom) -> Floats:
        """Return a response's coefficients of the trend's basis."""
        return np.asarray(self.likelihood.centres[j] + atom.fit.beta)

    def moments(self, X: Floats, H: Floats, with_variance: bool) -> Floats:
        """Return the mean and variance of each response's mixture, by Welford's updates."""
        predictor, p = self.model.predictor(X), self.likelihood.p
        moments = np.zeros((2, len(self.atoms), len(X)))
        (mean, variance), mass = moments, np.zeros(len(self.atoms))
        for shape, users, coefficients in self._solved:
            kriged = predictor.mean(shape, coefficients)
            if with_variance:
                missed = H - kriged[:, :p]
                spread = predictor.variance(shape)
                spread += (missed @ users[0][1].fit.beta_covariance * missed).sum(axis=1)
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
        model, p, predictor = self.model, self.likelihood.p, self.model.predictor(X)
        first, copies = distinct_rows(X)
        out = np.empty((len(self.atoms), size, len(X)))
        picks = [rng.choice(len(a), size, p=[atom.weight for atom in a]) for a in self.atoms]
        for shape, users, coefficients in self._solved:
            kriged = predictor.mean(shape, coefficients)
            for (j, atom), field in zip(users, kriged.T[p:], strict=True):
                rows = picks[j] == [other.shape for other in self.atoms[j]].index(shape)
                if not (count := int(rows.sum())):
                    continue
                data, errors = model.prior(shape, X[first], count, rng)
                noise = np.sqrt(shape.g / np.maximum(model.counts, 1))[:, None]
                data = data + noise * rng.standard_normal(data.shape)
                errors = errors[copies] - predictor.mean(shape, model.coefficients(shape, data))
                root = np.linalg.cholesky(atom.fit.beta_covariance)
                errors += (H - kriged[:, :p]) @ root @ rng.standard_normal((p, count))
                out[j, rows] = field + H @ self.beta(j, atom) + math.sqrt(atom.variance) * errors.T
        return out
