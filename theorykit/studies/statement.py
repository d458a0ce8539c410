"""State what a rate check puts on trial: the predicted rate, in numbers, words and code."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.core.errors import InputError
from theorykit.evidence.band import Band
from theorykit.evidence.calls import call
from theorykit.evidence.rate import Rate, short
from theorykit.evidence.risk import RateClaim
from theorykit.studies.fits import Fits
from theorykit.studies.methods import is_factory, recipe_of
from theorykit.studies.problem import NEW_POINTS, Problem, RiskAt

_ROUND_OFF = 1e-26  # relative squared error of a few hundred units in the last place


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
    theory = _rate_in_theory(problem)
    if bound is None:
        only_a_guarantee = problem.field is not None or not truths.hard
        bound = predicted is None and only_a_guarantee
    if predicted is None:
        if theory is None:
            raise InputError("f has no function class, so give predicted, such as predicted=-0.8")
        predicted = theory.exponent
    band = Band.about(
        predicted,
        tolerance=tolerance,
        bound=bound,
        log_power=log_power,
        confidence_level=confidence_level,
    )

    r_star = None
    if truths.function_class and not (band.bound or problem.field):
        r_star = truths.function_class.r_star
    tuning = fits.first.theory_tuning()
    if tuning is None and is_factory(fits.estimator):
        tuning = "a factory sets the tuning from n"
    notes = []
    if fits.asked != list(fits.counts):
        notes.append(f"Sizes {fits.asked} were rounded to whole grids.")

    settings = _settings(fits, band)
    recipes = {"truth": truths.recipe, "estimator": recipe_of(fits.estimator)}
    code = list(recipes.values())
    if problem.field:
        recipes["field"] = problem.field.recipe
        code.append(f"field={problem.field.recipe}")
    signal = problem.signal(min(fits.counts))
    text = f"On {truths.name}, the squared risk of {fits.first.name} {band.predicate}."
    return RateClaim(
        band=band,
        floor=_ROUND_OFF * float(np.mean(signal**2)),
        r_star=r_star,
        tuning=tuning,
        title=title or f"{fits.first.name} on {truths.summary}",
        text=" ".join([text, *_provenance(problem, band, theory)]),
        setup=_setup(fits, signal, tuning),
        settings=settings | recipes,
        reproduce=call("check_rate", code, settings),
        notes=tuple(notes),
    )


def _rate_in_theory(problem: Problem) -> Rate | None:
    """Return the class's rate or, under a field, what the corrected Theorem 2 guarantees."""
    cls = problem.truths.function_class
    if cls is None:
        return None
    return problem.field.guarantee(cls) if problem.field else cls.rate


def _provenance(problem: Problem, band: Band, theory: Rate | None) -> list[str]:
    """Say where the rate comes from, and that the estimator is on trial, not the theorem."""
    cls = problem.truths.function_class
    if cls is None or theory is None:
        return []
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
    source = f"{kind} n^(−2β*/(2β*+r*)) with {values} ({origin})"
    if band.rate.exponent != theory.exponent:
        return [f"By contrast, the {source} is {theory}."]
    if problem.truths.hard:
        sentences = [f"That is the {source}."]
    else:
        sentences = [
            f"That is the {source} of a class that contains it: a guarantee, not a forecast."
        ]
        if cls.beta_star == math.inf:
            sentences.append("For so smooth a class only exponents short of −1 are guaranteed.")
    if cls.caveat:
        sentences.append(cls.caveat)
    return [*sentences, "On trial is this estimator's attaining it, not a theorem."]


def _setup(fits: Fits, signal: Floats, tuning: str | None) -> dict[str, str]:
    """Describe the experiment in words."""
    problem = fits.problem
    estimator = recipe_of(fits.estimator).replace("tk.", "")
    if tuning:
        estimator += f"; {tuning}"
    setup = {
        "Truth": problem.truths.name,
        "Estimator": estimator,
        "Data": f"{problem.design} design; Gaussian noise of sd {problem.noise:g} on a truth of "
        f"sd {signal.std(axis=1).mean():.2g}; seed {problem.seed}",
    }
    if problem.field:
        setup["Field"] = str(problem.field)
    where = "the design points" if problem.risk_at == RiskAt.DESIGN else f"{NEW_POINTS} new points"
    setup["Risk"] = f"mean squared error at {where}"
    if problem.posterior:
        setup["Risk"] += ", of a posterior draw"
    return setup


def _settings(fits: Fits, band: Band) -> dict[str, Any]:
    """Return the arguments that repeat the check, but for those that are code."""
    problem = fits.problem
    settings: dict[str, Any] = {
        "sizes": list(fits.counts),
        "replicates": fits.replicates,
        "design": problem.design.value,
        "noise": problem.noise,
        "risk": problem.risk_at.value,
        "rng": problem.seed,
    }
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
