"""The rate that theory gives for a problem, or the reason why it gives none."""

import math
from dataclasses import dataclass
from fractions import Fraction

from theorykit.evidence.rate import Rate
from theorykit.functions.classes import CompositionalClass
from theorykit.studies.design_laws import GivenPoints, IndependentCovariates
from theorykit.studies.losses import GivenLoss, NamedLoss
from theorykit.studies.noise_laws import AddedNoise, GaussianNoise, GivenResponses
from theorykit.studies.problem import Problem

_SPARE_MOMENTS = 1.02  # a tail index is measured, so it must clear what is needed by this factor

_FORMULAS = {
    NamedLoss.SQUARED: "n^(−2β*/(2β*+r*))",
    NamedLoss.ABSOLUTE: "n^(−β*/(2β*+r*))",
    NamedLoss.SUP: "(log(n)/n)^(β*/(2β*+r*))",
}


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """A rate that theory gives.

    Attributes
    ----------
    rate, formula
        The rate; and without a field, its general form.
    provisos
        Sentences that say why this loss, noise or design makes it only a guarantee.
    """

    rate: Rate
    formula: str
    provisos: tuple[str, ...]


@dataclass(frozen=True)
class NoPrediction:
    """Why theory gives no rate, as the start of a sentence."""

    reason: str


def predict(problem: Problem) -> Prediction | NoPrediction:
    """Return the class's rate for the loss or, under a field, the corrected Theorem 2's."""
    cls, loss = problem.truths.function_class, problem.loss
    if cls is None:
        return NoPrediction("f has no function class")
    if isinstance(loss, GivenLoss):
        return NoPrediction("theory gives no rate for a loss of your own")
    obstacle = _obstacle(problem)
    if obstacle is None and loss == NamedLoss.SUP:
        obstacle = _sup_norm_obstacle(problem, cls)
    if obstacle:
        return NoPrediction(obstacle)

    rate = problem.field.guarantee(cls) if problem.field else cls.rate
    rate **= Fraction(loss.power, 2)
    if loss == NamedLoss.SUP:
        rate = Rate(rate.exponent, log_power=-rate.exponent)
    return Prediction(rate=rate, formula=_FORMULAS[loss], provisos=tuple(_provisos(problem, cls)))


def _obstacle(problem: Problem) -> str | None:
    """Say why no loss has a known rate, if that is so."""
    if isinstance(problem.noise, AddedNoise) and problem.noise.given.sd == math.inf:
        return "the noise has infinite variance, under which the rate depends on the estimator"
    if problem.field and not isinstance(problem.noise, GaussianNoise):
        return "the rate under a field is known only for noise that is given as a Gaussian sd"
    if problem.field and problem.field.tied and problem.design_law:
        return "the rate under a field is known only for evenly spread sites"
    return None


def _sup_norm_obstacle(problem: Problem, cls: CompositionalClass) -> str | None:
    """Say which hypothesis of the sup-norm rate fails, if any does."""
    known = "the sup-norm rate is known only"
    noise, law = problem.noise, problem.design_law
    if len(cls.beta) > 1 or cls.r_star < cls.dim:
        return f"{known} for a Hölder class, and not for a composition"
    if problem.field:
        return f"{known} for independent noise, and not under a field"
    if law and not law.bounded_below:
        return f"{known} for a design whose density is bounded below, unlike {law}"
    if isinstance(noise, GivenResponses):
        return "the sup-norm rate depends on the noise's tails, which a function does not show"
    # The largest of n errors, n^(1/q), must stay below a window's noise, n^(β/(2β + d)).
    needed = 2 + cls.dim / float(cls.beta_star)
    if isinstance(noise, AddedNoise) and noise.given.tail_index <= _SPARE_MOMENTS * needed:
        return f"{known} for noise with more than {needed:.3g} moments, unlike {noise.given}"
    return None


def _provisos(problem: Problem, cls: CompositionalClass) -> list[str]:
    """Say where the lower bound may fail, so that an estimator could be faster."""
    noise, law = problem.noise, problem.design_law
    provisos = []
    if problem.loss == NamedLoss.ABSOLUTE and len(cls.beta) > 1:
        provisos.append(
            "For a composition it is only a guarantee, as the root of the rate for squared risk."
        )
    if isinstance(noise, GivenResponses):
        provisos.append(
            "With responses from a function it is only a guarantee, and only if they are "
            "independent and of bounded variance."
        )
    if isinstance(noise, AddedNoise):
        unbounded = noise.given.support == (-math.inf, math.inf)
        if not (noise.given.continuous and unbounded):
            provisos.append(
                "Noise with an edge or an atom may allow a faster rate, so it is only a guarantee."
            )
    if isinstance(law, GivenPoints):
        provisos.append(
            "With a design from a function it is only a guarantee, which at new points needs the "
            "rows to be independent."
        )
    if isinstance(law, IndependentCovariates) and not law.given.continuous:
        provisos.append("A discrete design may allow a faster rate, so it is only a guarantee.")
    return provisos
