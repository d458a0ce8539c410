"""Log ratios along one variable, with their noise made white and all else projected out."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorykit.core.arguments import Floats, Ints
from theorykit.evidence.mixture import Fits
from theorykit.evidence.transients import Terms, interpolation

_WIGGLE = 0.01  # sd of smooth departures, below which nothing is read into a curve's shape
_SCATTERS = 0.005 * 1.7 ** np.arange(13)  # sds of the log ratios, beyond their Monte Carlo errors
_DEPENDENT = 0.2  # the prior chance that errors wander together, where that is not known


@dataclass(frozen=True, kw_only=True)
class Ratios:
    """Log ratios along one variable, and all else that may move them. Arrays have a row a case.

    Attributes
    ----------
    values, variances
        The log ratios, and their Monte Carlo variances; zeros without replicates.
    x
        The log of the size, which grows towards the limit.
    log_x
        The log of its logarithm.
    others, penalties
        Columns for the constant and the other variables; and the reciprocal of each coefficient's
        prior sd, which is zero if it is free.
    previous
        For each case the one before it on its line, whose error it may share; −1 if there is none.
    """

    values: Floats
    variances: Floats
    x: Floats
    log_x: Floats
    others: Floats
    penalties: Floats
    previous: Ints


class _Noise(NamedTuple):
    """A model of the errors, with the log of its chance.

    Attributes
    ----------
    own
        The sd of each case's own error.
    wandering
        Whether those errors wander together along each line, as those of one logged run do.
    common
        The sd of a further wandering error that all the lines share, as under common seeds.
    """

    log_chance: float
    own: Floats
    wandering: bool = False
    common: Floats | None = None


def _noise_models(ratios: Ratios) -> list[_Noise]:
    replicated = bool(ratios.variances.any())
    chances = np.full(len(_SCATTERS), 1 / len(_SCATTERS))
    if replicated:  # the Monte Carlo errors are most likely all that there is
        chances /= 2
        chances[0] += 1 / 2
    independent = [
        _Noise(math.log(chance), own=np.sqrt(ratios.variances + scatter**2))
        for scatter, chance in zip(_SCATTERS, chances, strict=True)
    ]
    if not (ratios.previous >= 0).any():
        return independent

    dependent = []
    several_lines = (ratios.previous < 0).sum() > 1
    for model in independent[:1] if replicated else independent:
        chance = model.log_chance + math.log(_DEPENDENT)
        dependent.append(_Noise(chance, model.own, wandering=True))
        if several_lines:
            shares = (0.5, 0.1, 0) if replicated else (0.1, 0)  # of the variance, not in common
            for share in shares:
                own = np.sqrt(share * model.own**2 + _SCATTERS[0] ** 2)
                dependent.append(_Noise(chance - math.log(len(shares)), own, common=model.own))
    return independent + dependent


@dataclass(frozen=True)
class Products:
    """All that the fits need: inner products, under each model of the noise.

    They are those of the log ratios, the regressors and the terms' basis, in that order; each made
    white, and with the other columns projected out. ``log_scales`` completes the likelihoods.
    """

    gram: Floats
    log_scales: Floats
    regressors: int

    @classmethod
    def of(cls, ratios: Ratios, regressors: Floats, basis: Floats) -> "Products":
        """Compute them, given a column for each regressor and for each function of the basis."""
        t = 2 * (ratios.x - ratios.x.min()) / np.ptp(ratios.x) - 1
        wiggles = np.polynomial.chebyshev.chebvander(t, 3)[:, 2:]
        others = np.column_stack([ratios.others, wiggles])
        wanted = np.column_stack([ratios.values, regressors, basis])
        wanted -= wanted.mean(axis=0)
        penalties = np.maximum(np.append(ratios.penalties, [1 / _WIGGLE] * 2), 1e-4)
        # Errors may wander as a running mean's squared error does, with a range of 1 in log n.
        steps = np.abs(ratios.x - ratios.x[ratios.previous]) + 1e-9
        rho = np.where(ratios.previous >= 0, np.exp(-steps), 0)[:, None]

        models = _noise_models(ratios)
        sd = np.array([noise.own for noise in models])[:, :, None]
        columns = np.broadcast_to(others, (len(models), *others.shape))
        if any(noise.common is not None for noise in models):
            common = [0 * noise.own if noise.common is None else noise.common for noise in models]
            nodes, to_cases = interpolation(ratios.x)
            correlations = np.exp(-np.abs(nodes[:, None] - nodes)) + 1e-9 * np.eye(len(nodes))
            wander = to_cases @ np.linalg.cholesky(correlations)
            columns = np.dstack([columns, np.array(common)[:, :, None] * wander])
            penalties = np.append(penalties, np.ones(len(nodes)))
        white = np.dstack([columns, np.broadcast_to(wanted, (len(models), *wanted.shape))]) / sd
        wandering = [noise.wandering for noise in models]
        innovation = np.sqrt(1 - rho**2)
        along = white[wandering]
        white[wandering] = (along - rho * along[:, ratios.previous]) / innovation
        sd[wandering] *= innovation

        # A normal prior on a coefficient is one more observation, of zero.
        count = len(penalties)
        priors = np.eye(count, white.shape[2]) * penalties[:, None]
        stacked = np.hstack([white, np.broadcast_to(priors, (len(models), *priors.shape))])
        triangles = np.asarray(np.linalg.qr(stacked, mode="r"))
        rest = triangles[:, count:, count:]
        pivots = np.abs(np.diagonal(triangles, axis1=1, axis2=2)[:, :count])
        volumes = np.log(sd).sum(axis=(1, 2)) + np.log(pivots).sum(axis=1)
        log_chances = np.array([noise.log_chance for noise in models])
        return cls(rest.mT @ rest, log_chances - volumes, regressors.shape[1])

    def fit(self, terms: Terms) -> list[Fits]:
        """Fit each regressor beside each term, whose size may move within its step."""
        # Each column below gives a vector as a combination of those whose products are known.
        lead = 1 + self.regressors
        residual = np.pad(-terms.values, [(lead, 0), (0, 0)])
        residual[0] = 1
        change = np.pad(terms.changes, [(lead, 0), (0, 0)])
        with_residual = self.gram @ residual
        with_change = self.gram @ change
        room = 1 + (change * with_change).sum(axis=1)
        residual_change = (residual * with_change).sum(axis=1)
        rr = (residual * with_residual).sum(axis=1) - residual_change**2 / room
        without = self.log_scales[:, None] + terms.log_chances - (rr + np.log(room)) / 2

        fits = []
        for u in range(1, lead):
            uu = np.maximum(self.gram[:, u, u, None] - with_change[:, u] ** 2 / room, 1e-6)
            ur = with_residual[:, u] - with_change[:, u] * residual_change / room
            fits.append(Fits(coefficient=ur / uu, variance=1 / uu, peak=without + ur**2 / uu / 2))
        return fits
