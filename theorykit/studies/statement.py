"""State what a rate check puts on trial: the predicted rate, in numbers, words and code."""

import math
from fractions import Fraction
from typing import Any

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.rate import Rate, short
from theorykit.evidence.risk import RateClaim
from theorykit.studies.fits import Fits
from theorykit.studies.losses import GivenLoss, NamedLoss
from theorykit.studies.methods import is_factory, recipe_of
from theorykit.studies.noise_laws import GaussianNoise
from theorykit.studies.outliers import infinite_risk
from theorykit.studies.prediction import NoPrediction, Prediction, predict
from theorykit.studies.problem import NEW_POINTS, Problem, RiskAt


def state_claim(
    fits: Fits,
    *,
    predicted: float | Fraction | Rate | None,
    tolerance: float | None,
    bound: bool | None,
    log_power: float,
    confidence_level: float,
    title: str | None,
) -> RateClaim:
    """Check these arguments of `check_rate`, fill in those that are None, and word the claim."""
    problem = fits.problem
    truths = problem.truths
    theory = predict(problem)
    if bound is None:
        has_provisos = isinstance(theory, Prediction) and bool(theory.provisos)
        only_a_guarantee = problem.field is not None or not truths.hard or has_provisos
        bound = predicted is None and only_a_guarantee
    if predicted is None:
        if isinstance(theory, NoPrediction):
            example = -0.4 if problem.loss.power == 1 else -0.8
            raise InputError(f"{theory.reason}, so give predicted, such as predicted={example}")
        predicted = theory.rate.exponent if problem.field else theory.rate
    band = Band.about(
        predicted,
        tolerance=tolerance,
        bound=bound,
        log_power=log_power,
        confidence_level=confidence_level,
    )

    r_star = None
    is_minimax = isinstance(theory, Prediction) and not (theory.provisos or problem.field)
    if truths.function_class and is_minimax and not band.bound:
        r_star = truths.function_class.r_star
    tuning = fits.first.theory_tuning()
    if tuning is None and is_factory(fits.estimator):
        tuning = "a factory sets the tuning from n"

    settings = _settings(fits, band)
    recipes = {"truth": truths.recipe, "estimator": recipe_of(fits.estimator)}
    code = list(recipes.values())
    for name, recipe in _optional_code(problem).items():
        recipes[name] = recipe
        code.append(f"{name}={recipe}")
    signal = problem.signal(min(fits.counts))
    text = f"On {truths.name}, the {problem.loss.risk_name} of {fits.first.name} {band.predicate}."
    return RateClaim(
        band=band,
        floor=problem.loss.floor(signal),
        power=problem.loss.power,
        from_theory=isinstance(theory, Prediction) and theory.rate.exponent == band.rate.exponent,
        r_star=r_star,
        doubt=infinite_risk(fits),
        tuning=tuning,
        title=title or f"{fits.first.name} on {truths.summary}",
        text=" ".join([text, *_provenance(problem, band, theory)]),
        setup=_setup(fits, signal, tuning),
        settings=settings | recipes,
        reproduce=call("check_rate", code, settings),
        notes=tuple(_notes(fits)),
    )


def _notes(fits: Fits) -> list[str]:
    """Say what a reader might otherwise take for granted."""
    problem = fits.problem
    notes = []
    if fits.asked != list(fits.counts):
        notes.append(f"Sizes {fits.asked} were rounded to whole grids.")
    if problem.loss == NamedLoss.SUP and problem.risk_at == RiskAt.NEW:
        notes.append(f"The largest error at {NEW_POINTS} points misses any peak between them.")
    return notes


def _provenance(problem: Problem, band: Band, prediction: Prediction | NoPrediction) -> list[str]:
    """Say where the rate comes from, and that the estimator is on trial, not the theorem."""
    cls = problem.truths.function_class
    if cls is None:
        return []
    if isinstance(prediction, NoPrediction):
        return [f"That rate was given, since {prediction.reason}."]
    theory = prediction.rate
    if problem.field:
        gives = f"guarantees {theory}" if theory < 1 else "guarantees no fall at all"
        return [
            f"Under this field theorykit's correction of Theorem 2 in Li et al. (2023) {gives}, "
            "for a network of the right size.",
            "On trial is this estimator's matching that power of n, not the theorem.",
        ]

    kind = "minimax rate" if cls.is_minimax else "upper rate"
    origin = "Stone 1982" if len(cls.beta) == 1 else "Schmidt-Hieber 2020"
    values = f"β* = {short(cls.beta_star)} and r* = {cls.r_star}"
    source = f"{kind} {prediction.formula} with {values} ({origin})"
    lacks_logarithm = theory.log_power and band.rate != theory
    if band.rate.exponent != theory.exponent or lacks_logarithm:
        return [f"By contrast, the {source} is {theory}."]
    if problem.truths.hard:
        sentences = [f"That is the {source}."]
    else:
        sentences = [
            f"That is the {source} of a class that contains it: a guarantee, not a forecast."
        ]
        if cls.beta_star == math.inf:
            limit = short(theory.exponent)
            sentences.append(
                f"For so smooth a class only exponents short of {limit} are guaranteed."
            )
    sentences += prediction.provisos
    if cls.caveat:
        sentences.append(cls.caveat)
    return [*sentences, "On trial is this estimator's attaining it, not a theorem."]


def _setup(fits: Fits, signal: Floats, tuning: str | None) -> dict[str, str]:
    """Describe the experiment in words."""
    problem = fits.problem
    estimator = recipe_of(fits.estimator).replace("tk.", "")
    if tuning:
        estimator += f"; {tuning}"
    design = problem.design_law or f"{problem.design} design"
    setup = {
        "Truth": problem.truths.name,
        "Estimator": estimator,
        "Data": f"{design}; {problem.noise} on a truth of "
        f"sd {signal.std(axis=1).mean():.2g}; seed {problem.seed}",
    }
    if problem.field:
        setup["Field"] = str(problem.field)
    where = "the design points" if problem.risk_at == RiskAt.DESIGN else f"{NEW_POINTS} new points"
    setup["Risk"] = f"{problem.loss.description} at {where}"
    if problem.posterior:
        setup["Risk"] += ", of a posterior draw"
    return setup


def _optional_code(problem: Problem) -> dict[str, str]:
    """Return the code of each optional argument that is no plain value."""
    code = {}
    if problem.design_law:
        code["design"] = problem.design_law.given.recipe
    if not isinstance(problem.noise, GaussianNoise):
        code["noise"] = problem.noise.given.recipe
    if isinstance(problem.loss, GivenLoss):
        code["loss"] = problem.loss.given.recipe
    if problem.field:
        code["field"] = problem.field.recipe
    return code


def _settings(fits: Fits, band: Band) -> dict[str, Any]:
    """Return the arguments that repeat the check, but for those that are code."""
    problem = fits.problem
    settings: dict[str, Any] = {"sizes": list(fits.counts), "replicates": fits.replicates}
    if problem.design_law is None:
        settings["design"] = problem.design.value
    if isinstance(problem.noise, GaussianNoise):
        settings["noise"] = problem.noise.sd
    if problem.loss in (NamedLoss.ABSOLUTE, NamedLoss.SUP):
        settings["loss"] = str(problem.loss)
    settings |= {"risk": problem.risk_at.value, "rng": problem.seed}
    if problem.posterior:
        settings["posterior"] = True
    if problem.truths.function_class is None:
        settings["dim"] = problem.truths.dim
    settings |= band.settings
    if fits.budget:
        settings["budget"] = fits.budget
    if problem.field:
        settings |= problem.field.settings
    return settings
