"""Choose the simplest law that some errors allow, and give intervals that survive the choice.

A floor or a logarithm enters the law only if a test calls for it. The intervals ignore that test:
they hold every value that fits with any floor and any usual power of the logarithm. So a term that
is too weak to detect cannot move the truth outside them.
"""

import math
from enum import Flag, auto

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.curve import Curve
from theorykit.evidence.law import Agreement, Estimate, Interval, Law
from theorykit.evidence.law_fit import EXPONENT, FLOOR, LEVEL, LOG_POWER, Box, Fit, Surface
from theorykit.evidence.law_limit import is_smooth, leading_term
from theorykit.evidence.law_noise import Residuals, working_variances

#: The powers of the logarithm that are allowed for, unless the data call for another.
USUAL_LOG_POWERS = (-1.0, 2.0)

_ANY_LOG_POWER = (-math.inf, math.inf)
_CALLED_FOR = 0.99  # the confidence at which a term enters
_GAPS = 0.25, 0.35, 0.5, 0.7, 1.0  # powers of n by which a lower-order term may be smaller
_EXACT = 1e-10  # a relative residual that is only round-off
_PINNED = 0.003  # the width of a limit's interval that noise all but never gives


class Form(Flag):
    """The terms that a law has, besides its power."""

    POWER = 0
    WITH_FLOOR = auto()
    WITH_LOGARITHM = auto()

    @property
    def free(self) -> list[int]:
        """The places of its parameters."""
        places = {Form.WITH_LOGARITHM: LOG_POWER, Form.WITH_FLOOR: FLOOR}
        return [LEVEL, EXPONENT, *(place for term, place in places.items() if term in self)]

    def box(self, log_powers: Interval) -> Box:
        """Return the room that its parameters have."""
        if Form.WITH_LOGARITHM not in self:
            log_powers = (0, 0)
        return Box.of(floor=Form.WITH_FLOOR in self, log_powers=log_powers)


def estimate(curve: Curve, level: float) -> Estimate:
    """Estimate the law of a curve whose sizes all count, at this level of confidence."""
    forms = _Forms(curve)
    if curve.noisy:
        return forms.estimate(level)
    exact = forms.exact()
    if exact:
        return exact
    fitted = forms.estimate(level)
    limit = leading_term(curve)
    if limit is None:
        return fitted
    low, high = limit.if_form_known
    if high - low <= _PINNED or is_smooth(curve):
        return limit
    # Either noise or lower-order terms may have shaped these errors, so both are allowed for.
    return fitted._replace(
        exponents=_hull(*fitted.exponents, *limit.exponents),
        floors=_hull(*fitted.floors, *limit.floors),
        log_powers=_hull(*fitted.log_powers, limit.law.log_power),
    )


class _Forms:
    """The best law of each form that a curve could have."""

    def __init__(self, curve: Curve) -> None:
        self.curve = curve
        self.surface = Surface(curve.n, curve.mean, working_variances(curve))
        self.terms = Form.POWER
        if self.surface.has_logarithm:
            self.terms |= Form.WITH_LOGARITHM
        if curve.slope(_CALLED_FOR).low <= 0:  # errors that grow have no floor
            self.terms |= Form.WITH_FLOOR
        forms = [form for form in map(Form, range(4)) if form in self.terms]
        boxes = [
            form.box(powers) for powers in (USUAL_LOG_POWERS, _ANY_LOG_POWER) for form in forms
        ]
        fits = self.surface.best(boxes)
        self.fits = dict(zip(forms, fits[: len(forms)], strict=True))
        self.unlimited = dict(zip(forms, fits[len(forms) :], strict=True))
        self.log_powers = USUAL_LOG_POWERS
        #: The forms that leave a degree of freedom, the simplest first.
        self.testable = [form for form in forms if len(form.free) < len(curve.n)]

    def _residuals(self, form: Form, fit: Fit) -> Residuals:
        return Residuals(self.curve, self.surface, fit, form.free)

    def _law(self, fit: Fit) -> Law:
        _, exponent, log_power, floor = fit.parameters.tolist()
        log_constant = self.surface.log_constant(fit.parameters)
        return Law(log_constant, exponent, log_power, floor * self.surface.unit)

    def exact(self) -> Estimate | None:
        """Return the simplest law that the errors follow to round-off, if any."""
        for form in self.testable:
            if self.unlimited[form].squares <= len(self.curve.n) * _EXACT**2:
                law = self._law(self.unlimited[form])
                return Estimate(
                    law,
                    Agreement.EXACT,
                    exponents=_hull(law.exponent),
                    floors=_hull(law.floor),
                    log_powers=_hull(law.log_power),
                    if_form_known=_hull(law.exponent),
                )
        return None

    def _beats(self, form: Form, fit: Fit, rival: Fit) -> bool:
        """Say whether a fit of this form is better than its rival by more than chance allows."""
        gain = rival.squares - fit.squares
        if gain <= fit.squares / len(self.curve.n):  # less than one residual's worth
            return False
        return gain > self._residuals(form, fit).rise(_CALLED_FOR)

    def _choose(self) -> Form:
        """Return the simplest form that no other beats, admitting unusual logarithms if need be."""
        richest = self.testable[-1]
        if self._beats(richest, self.unlimited[richest], self.fits[self.terms]):
            self.fits, self.log_powers = self.unlimited, _ANY_LOG_POWER
        candidates = [form for form in self.testable if self._makes_sense(form)]
        # The sort is stable, so a floor comes before the negative power that may mimic it.
        if Form.WITH_LOGARITHM in candidates and self._law_of(Form.WITH_LOGARITHM).log_power > 0:
            candidates.sort(key=lambda form: (len(form.free), self.fits[form].squares))
        chosen = Form.POWER
        for form in candidates[1:]:
            if self._beats(form, self.fits[form], self.fits[chosen]):
                chosen = form
        return chosen

    def _law_of(self, form: Form) -> Law:
        return self._law(self.fits[form])

    def _makes_sense(self, form: Form) -> bool:
        """Say whether a form's floor, if it has one, is something that the errors fall to."""
        law = self._law_of(form)
        return Form.WITH_FLOOR not in form or (law.floor > 0 and law.exponent < 0)

    def estimate(self, level: float) -> Estimate:
        """Choose a form, and profile the parameters over all of them."""
        form = self._choose()
        fit = self.fits[form]
        law = self._law(fit)
        residuals = self._residuals(form, fit)
        rise = residuals.rise(level)
        known = self.surface.ranges(fit, {EXPONENT: form.box(self.log_powers)}, rise=rise)[EXPONENT]

        best = min(self.fits.values(), key=lambda fit: fit.squares)
        room = self.terms.box(self.log_powers)
        ranges = self.surface.ranges(best, dict.fromkeys(self.terms.free[1:], room), rise=rise)
        none: Floats = np.zeros(2)
        floors = ranges.get(FLOOR, none).clip(min=0) * self.surface.unit
        exponents = [*ranges[EXPONENT], *known]
        log_powers = [*ranges.get(LOG_POWER, none), law.log_power]
        if law.log_power:  # what seems a logarithm may be a lower-order term
            for gap in _GAPS:
                ends = self.surface.with_lower_order(gap, most_squares=best.squares + rise)
                if ends:
                    exponents += ends
                    log_powers.append(0)
        return Estimate(
            law,
            residuals.agreement(),
            exponents=_hull(*exponents),
            floors=_hull(*floors, law.floor),
            log_powers=_hull(*log_powers),
            if_form_known=_hull(*known),
        )


def _hull(*values: float) -> Interval:
    return float(min(values)), float(max(values))
