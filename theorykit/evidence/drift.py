"""Whether a ratio stays bounded as one variable tends to its limit, or drifts.

Over a finite range a bounded ratio may still be settling, so a slope alone decides nothing. The
log ratios are therefore set against three accounts, each averaged over its unknowns:

- it is bounded, though a lower-order term may still be dying away;
- it has a further power of the variable, or of its logarithm, perhaps with such a term too;
- a term that grows takes it over near the end.

The odds against the first are a ratio of marginal likelihoods. If the first is true, with a term
like those allowed for, they exceed K with probability at most 1/K (Markov's inequality).
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.mixture import Estimate, log_sum
from theorykit.evidence.projection import Products, Ratios
from theorykit.evidence.transients import Terms, growing_terms, interpolation, lower_order_terms

_CREEP = 0.015  # sd of a slope that stands for terms too slow to model
_POWER_SDS = (0.15, 0.7, 3.0)  # of a further exponent
_LOG_POWERS = np.array([1 / 3, 1 / 2, 1, 3 / 2, 2, 3])
_LOG_CHANCES = np.array([0.05, 0.25, 0.45, 0.05, 0.15, 0.05])


class Drift:
    """What the log ratios say of one variable. Under a ``bound``, a falling ratio agrees."""

    def __init__(self, ratios: Ratios, *, bound: bool, level: float) -> None:
        self._bound = bound
        self._level = level
        self._nodes, basis = interpolation(ratios.x)
        order = np.argsort(ratios.x)
        log_nodes = np.interp(self._nodes, ratios.x[order], ratios.log_x[order])
        self._products = Products.of(ratios, np.column_stack([ratios.x, ratios.log_x]), basis)
        self._power, self._logarithm = self._products.fit(lower_order_terms(self._nodes, log_nodes))

    @cached_property
    def slope(self) -> Estimate:
        """Their slope, over the range that was tried."""
        return self._power[:, :1].estimate(self._level)

    @cached_property
    def limit(self) -> Estimate:
        """Their slope once any lower-order term has died away."""
        return self._power.estimate(self._level)

    @cached_property
    def log_power(self) -> Estimate:
        """The power of the logarithm that would account for them, if no power of the size does."""
        return self._logarithm.plausible(self._level)

    @cached_property
    def log_bounded(self) -> float:
        """The log evidence that the ratio is bounded, and bounded away from zero."""
        return self._power.with_prior(_CREEP)

    @cached_property
    def log_odds(self) -> float:
        """The log of the odds against the claim."""
        rising, falling = self._evidence
        if self._bound:
            return log_sum(rising) - log_sum(np.append(falling, self.log_bounded))
        return log_sum(self._evidence) - self.log_bounded

    @property
    def log_odds_of_logarithm(self) -> float:
        """The log of the odds on a logarithm alone, against a bounded ratio."""
        against = self._evidence[:1] if self._bound else self._evidence
        return log_sum(against[:, 1]) - self.log_bounded

    @property
    def logarithmic(self) -> bool:
        """Whether a logarithm speaks against the claim more than a power does."""
        against = self._evidence[:1] if self._bound else self._evidence
        by_power, by_logarithm, _ = map(log_sum, against.T)
        return by_logarithm > by_power

    @cached_property
    def _evidence(self) -> Floats:
        """The log evidence for a power, a logarithm and a takeover: a row rising, a row falling."""
        terms = growing_terms(self._nodes)
        takeovers, _ = self._products.fit(terms)
        rows = []
        for sign in (+1, -1):
            by_power = np.array([self._power.with_prior(sd, sign=sign) for sd in _POWER_SDS])
            by_logarithm = np.array([self._logarithm.at(sign * p) for p in _LOG_POWERS])
            this_way = takeovers[:, sign * terms.values[-1] > 0]
            rows.append(
                [
                    log_sum(by_power) + math.log(0.4 / len(by_power)),
                    log_sum(by_logarithm + np.log(0.2 * _LOG_CHANCES)),
                    this_way.with_prior(_CREEP) + math.log(0.2),
                ]
            )
        return np.array(rows)


def log_of(x: Floats) -> Floats:
    """Return log log n, given log n. Where n is below 2, it is measured in a smaller unit."""
    return np.log(x + max(math.log(2) - x.min(), 0))


def plain_slope(ratios: Ratios, *, level: float) -> Estimate:
    """Return the slope alone, with no lower-order term."""
    no_basis = np.zeros((len(ratios.x), 0))
    no_term = Terms(np.zeros((0, 1)), np.zeros((0, 1)), np.zeros(1))
    (fits,) = Products.of(ratios, ratios.x[:, None], no_basis).fit(no_term)
    return fits.estimate(level)


def slopes_at_ends(ratios: Ratios, other: Floats, *, level: float) -> tuple[Estimate, Estimate]:
    """Return the slope where another variable is at its first size, and where at its last."""
    place = (other - other.min()) / np.ptp(other)

    def where_zero(distance: Floats) -> Estimate:
        others = np.column_stack([ratios.others, (ratios.x - ratios.x.mean()) * distance])
        freed = replace(ratios, others=others, penalties=np.append(ratios.penalties, 0))
        return plain_slope(freed, level=level)

    return where_zero(place), where_zero(1 - place)
