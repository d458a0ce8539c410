"""Judge whether values scale as a formula does, one variable at a time.

The claim is that value/formula stays bounded, and unless it is only an upper bound stays away from
zero too, as each variable tends to its limit. It is supported if it is so in every variable.
"""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorykit.core.arguments import Floats, Ints
from theorykit.core.threads import serial_blas
from theorykit.evidence.axis import Axis
from theorykit.evidence.band import Band
from theorykit.evidence.cases import Cases, Sifting, sift
from theorykit.evidence.check import Verdict
from theorykit.evidence.curve import Cause, Curve, Slope
from theorykit.evidence.drift import Drift, plain_slope, slopes_at_ends
from theorykit.evidence.judgement import (
    MIN_SIZES,
    MIN_SPAN,
    by_limit,
    equivalence_test,
    long_enough,
)
from theorykit.evidence.mixture import Estimate
from theorykit.evidence.projection import Ratios

#: What each of several variables needs; one alone needs as much as in `check_slope`.
FEWEST_VALUES = 3
LEAST_SPAN = 3

_MATERIAL = 0.03  # the least slope that may contradict a claim
_DOUBT = 5  # odds against a claim that withhold support
_NO_LOGARITHM = 1 / 10  # odds on one that withhold it, if the ratio plainly moves
_CONSTANT_SD = 2.0  # of the log of a constant in a sum


@dataclass(frozen=True)
class Variable:
    """A variable that tends to a limit. Arrays have an entry for each case.

    Attributes
    ----------
    axis
        Its name, and whether it tends to zero.
    x, log_x
        The log of a size that grows towards the limit, and the log of that size's logarithm.
    geometric
        Whether the formula is exponential in it. The size is then a power of the formula, so
        that a power of the variable plays the part of a logarithm.
    """

    axis: Axis
    x: Floats
    log_x: Floats
    geometric: bool = False


@dataclass(frozen=True, kw_only=True)
class Law:
    """A formula, on the cases of a table.

    Attributes
    ----------
    text, log_values
        The formula, and its log in each case.
    variables
        Those that are on trial.
    settings
        Those on which the constant may depend.
    shares
        For each term of a sum whose constant was fitted, the formula's elasticity to it.
    unseen
        Those of the terms that never lead in these cases, though some limit would bring them out.
    """

    text: str
    log_values: Floats
    variables: list[Variable]
    settings: list[str]
    shares: dict[str, Floats] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)


class Obstacle(Enum):
    """Why a variable has no verdict."""

    TOO_FEW = auto()  # values, or too narrow a range of them
    IMPRECISE = auto()  # the slope's interval reaches out of the band
    UNSETTLED = auto()  # the ratio moves, but a lower-order term may be the cause
    LEVELLING = auto()  # the ratio has moved far, but stops moving at the last values
    INTERPLAY = auto()  # the slope depends on another variable


class Interplay(NamedTuple):
    """The slope at the first and at the last value of another variable."""

    other: Variable
    first: Estimate
    last: Estimate


class Finding(NamedTuple):
    """The verdict in one variable, on the slope of log(value/formula) against its ``x``.

    ``exact`` is whether that slope is the limit of noise-free local slopes.
    """

    variable: Variable
    verdict: Verdict
    slope: Estimate
    drift: Drift | None = None
    obstacle: Obstacle | None = None
    interplay: Interplay | None = None
    exact: bool = False


@dataclass(frozen=True)
class Scaling:
    """What some cases say of a law: the cases that count, and a finding for each variable."""

    law: Law
    band: Band
    sifting: Sifting
    findings: list[Finding]

    @property
    def unseen(self) -> list[str]:
        """The terms of which the claim says more than these cases can show."""
        return [] if self.band.bound else self.law.unseen

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole claim."""
        verdicts = {finding.verdict for finding in self.findings}
        if self.sifting.fault:
            return Verdict.INCONCLUSIVE
        if Verdict.CONTRADICTED in verdicts:
            return Verdict.CONTRADICTED
        if Verdict.INCONCLUSIVE in verdicts or self.sifting.reservation or self.unseen:
            return Verdict.INCONCLUSIVE
        return Verdict.SUPPORTED

    @property
    def deciding(self) -> Finding:
        """The finding with the worst verdict; of several, the one furthest from the claim."""
        order = [Verdict.SUPPORTED, Verdict.INCONCLUSIVE, Verdict.CONTRADICTED]

        def badness(finding: Finding) -> tuple[int, float]:
            slope = finding.slope
            reach = slope.high if self.band.bound else max(slope.high, -slope.low)
            return order.index(finding.verdict), reach

        return max(self.findings, key=badness)

    def against(self, rival: "Scaling") -> Variable | None:
        """Return a variable in which the data rule out a rival formula, if there is one.

        They do if it is contradicted; or if this law stands, and explains them far better.
        """
        if rival.verdict == Verdict.CONTRADICTED:
            return rival.deciding.variable
        stands = self.verdict == Verdict.SUPPORTED and rival.verdict == Verdict.INCONCLUSIVE
        if not stands or self.band.bound or not self._is_comparable(rival):
            return None
        decisive = math.log(len(self.findings) / (1 - self.band.level))
        for ours, theirs in zip(self.findings, rival.findings, strict=True):
            if ours.drift is None or theirs.drift is None:
                continue
            if ours.drift.log_bounded - theirs.drift.log_bounded >= decisive:
                return ours.variable
        return None

    def _is_comparable(self, rival: "Scaling") -> bool:
        """Say whether two laws were judged by the same models, on the same cases."""
        ours, theirs = ([v.x for v in law.variables] for law in (self.law, rival.law))
        same_cases = np.array_equal(self.sifting.used, rival.sifting.used)
        fitted = self.law.shares or rival.law.shares
        return same_cases and not fitted and np.array_equal(ours, theirs)


def sift_for(cases: Cases, law: Law, *, name: str) -> Sifting:
    """Sift the cases along the law's variable that has the most values."""
    longest = max(law.variables, key=lambda v: len(np.unique(cases.points[v.axis.name])))
    return sift(cases, along=longest.axis, x=longest.x, log_formula=law.log_values, name=name)


def judge_scaling(
    cases: Cases, law: Law, band: Band, sifting: Sifting, *, independent: bool
) -> Scaling:
    """Judge a law. The ``band`` is about the slope 0; the cases may be known ``independent``."""
    judge = _Judge(cases, law, band, sifting.used, independent=independent)
    with serial_blas():  # the matrices are small
        findings = [judge.finding(variable) for variable in law.variables]
    return Scaling(law, band, sifting, findings)


def has_enough_values(values: Floats, x: Floats, *, alone: bool) -> bool:
    """Say whether a variable, with these log sizes, ranges widely enough for a verdict."""
    fewest, span = (MIN_SIZES, MIN_SPAN) if alone else (FEWEST_VALUES, LEAST_SPAN)
    return len(np.unique(values)) >= fewest and bool(np.ptp(x) >= math.log(span) - 1e-9)


class _Judge:
    """Judges each variable of one law, on the cases that are used."""

    def __init__(
        self, cases: Cases, law: Law, band: Band, used: NDArray[np.bool_], *, independent: bool
    ) -> None:
        self.cases = cases
        self.law = law
        self.band = band
        self.used = used
        self.independent = independent
        self.curve = cases.curve[used]
        log_values, self.variances = self.curve.moderated()
        self.log_ratios = log_values - law.log_values[used]

    def finding(self, variable: Variable) -> Finding:
        values = self.cases.points[variable.axis.name][self.used]
        x = variable.x[self.used]
        if not has_enough_values(values, x, alone=len(self.law.variables) == 1):
            unknown = Estimate(math.nan, -math.inf, math.inf)
            return Finding(variable, Verdict.INCONCLUSIVE, unknown, obstacle=Obstacle.TOO_FEW)
        lines = self._lines(variable)
        ratios = self._ratios(variable, lines)
        found = Drift(ratios, bound=self.band.bound, level=self.band.level)
        if self.band.stated:
            verdict = _in_band(found.slope, self.band)
            obstacle = Obstacle.IMPRECISE if verdict == Verdict.INCONCLUSIVE else None
            return Finding(variable, verdict, found.slope, found, obstacle)
        by_line = self._by_limits(variable, lines, found)
        verdicts = {finding.verdict for finding in by_line}
        if Verdict.CONTRADICTED in verdicts:
            return _furthest(by_line, Verdict.CONTRADICTED)
        if verdicts == {Verdict.SUPPORTED}:
            return _furthest(by_line, Verdict.SUPPORTED)
        by_odds = self._by_odds(variable, ratios, found)
        # Exact ratios that have settled on no line may be turning away, which the odds can miss.
        if verdicts == {Verdict.INCONCLUSIVE} and by_odds.verdict != Verdict.CONTRADICTED:
            return _furthest(by_line, Verdict.INCONCLUSIVE)
        return by_odds

    def _by_limits(self, variable: Variable, lines: list[Ints], found: Drift) -> list[Finding]:
        """Follow noise-free ratios to their limit along every line, if they all allow that."""
        x = variable.x[self.used]
        if self.curve.noisy or self.law.shares:
            return []
        findings = []
        for line in lines:
            centred = self.log_ratios[line] - self.log_ratios[line].mean()
            curve = Curve.gather(np.exp(x[line] - x[line].mean()), np.exp(centred.clip(-700, 700)))
            if not long_enough(curve):
                continue
            judgement = by_limit(curve, self.band)
            if judgement is None:
                return []
            slope = Estimate(*judgement.slope[:3])
            obstacle = Obstacle.UNSETTLED if judgement.verdict == Verdict.INCONCLUSIVE else None
            findings.append(
                Finding(variable, judgement.verdict, slope, found, obstacle, exact=True)
            )
        return findings

    def _by_odds(self, variable: Variable, ratios: Ratios, found: Drift) -> Finding:
        band = self.band
        slope = found.slope
        # Each variable may wrongly contradict the claim, so they share the error rate.
        decisive = found.log_odds >= math.log(len(self.law.variables) / (1 - band.level))
        # A ratio that is a power of a geometric variable has a slope only against its logarithm.
        plain = replace(variable, x=variable.log_x) if variable.geometric else variable
        overall = self._plain_slope(plain) if variable.geometric else slope
        if decisive and max(band.excess(e.low, e.high) for e in (slope, overall)) > _MATERIAL:
            for interplay in self._interplays(variable, ratios):
                fades = band.excess(interplay.last.low, interplay.last.high) < _MATERIAL
                if fades and _apart(interplay.first, interplay.last):
                    return _in_doubt(variable, found, interplay)
            if self._levels_off(plain, overall):
                return Finding(variable, Verdict.INCONCLUSIVE, slope, found, Obstacle.LEVELLING)
            return Finding(variable, Verdict.CONTRADICTED, slope, found)

        inside = [e for e in (slope, found.limit) if _in_band(e, band) == Verdict.SUPPORTED]
        # A logarithm fits inside the band. So the more plainly the ratio moves, the more plainly
        # it must be seen not to move as one.
        movement = band.excess(slope.low, slope.high)
        most = np.interp(movement, [0, _MATERIAL], np.log([_DOUBT, _NO_LOGARITHM]))
        if not inside or found.log_odds > math.log(_DOUBT) or found.log_odds_of_logarithm > most:
            obstacle = Obstacle.UNSETTLED if movement > 0 else Obstacle.IMPRECISE
            return Finding(variable, Verdict.INCONCLUSIVE, slope, found, obstacle)
        for interplay in self._interplays(variable, ratios):
            ends = interplay.first, interplay.last
            if _apart(*ends) and any(band.excess(e.low, e.high) > 2 * band.tolerance for e in ends):
                return _in_doubt(variable, found, interplay)
        return Finding(variable, Verdict.SUPPORTED, inside[0], found)

    def _levels_off(self, variable: Variable, overall: Estimate) -> bool:
        """Say whether the last third of the range is flat, as after a very large early term."""
        x = variable.x[self.used]
        levels = np.unique(x)
        if len(levels) < MIN_SIZES:
            return False
        start = min(levels[-2], levels[-1] - np.ptp(levels) / 3)
        late = self.used & (variable.x >= start - 1e-9)
        judge = _Judge(self.cases, self.law, self.band, late, independent=self.independent)
        if late.sum() < 2 + len(self.law.variables) and not self.curve.noisy:
            return False
        slope = judge._plain_slope(variable)
        sign = math.copysign(1, overall.value)
        nearest, furthest = sorted([sign * slope.low, sign * slope.high])
        return nearest < self.band.tolerance and furthest < abs(overall.value) / 2

    def _plain_slope(self, variable: Variable) -> Estimate:
        return plain_slope(self._ratios(variable, self._lines(variable)), level=self.band.level)

    def _interplays(self, variable: Variable, ratios: Ratios) -> list[Interplay]:
        """Measure the slope at the two ends of each other variable."""
        others = [v for v in self.law.variables if v is not variable and np.ptp(v.x[self.used])]
        return [
            Interplay(other, *slopes_at_ends(ratios, other.x[self.used], level=self.band.level))
            for other in others
        ]

    def _lines(self, variable: Variable) -> list[Ints]:
        """Return the lines along a variable, in order of size, as places among the used cases."""
        place = np.cumsum(self.used) - 1
        lines = (line[self.used[line]] for line in self.cases.lines(variable.axis.name))
        return [place[line[np.argsort(variable.x[line])]] for line in lines if len(line) > 1]

    def _ratios(self, variable: Variable, lines: list[Ints]) -> Ratios:
        count = len(self.log_ratios)
        previous = np.full(count, -1)
        if not self.independent:
            for line in lines:
                previous[line[1:]] = line[:-1]

        free = [np.ones(count)]
        for name in self.law.settings:
            values = self.cases.points[name][self.used]
            free += [(values == value).astype(float) for value in np.unique(values)[1:]]
        others = [other for other in self.law.variables if other is not variable]
        # The other variables may have lower-order terms of their own, so allow them some curve.
        affordable = max((count - len(free)) // (2 * len(self.law.variables)), 1)
        for other in others:
            x = other.x[self.used]
            degree = min(len(np.unique(x)) - 1, affordable, 3)
            free += [((x - x.mean()) / x.std()) ** k for k in range(1, degree + 1)]
        shares = [share[self.used] for share in self.law.shares.values()]
        return Ratios(
            values=self.log_ratios,
            variances=self.variances,
            x=variable.x[self.used],
            log_x=variable.log_x[self.used],
            others=np.column_stack([*free, *shares]),
            penalties=np.append(np.zeros(len(free)), np.full(len(shares), 1 / _CONSTANT_SD)),
            previous=previous,
        )


def _in_band(slope: Estimate, band: Band) -> Verdict:
    return equivalence_test(Slope(*slope, Cause.NOISE), band)


def _furthest(findings: list[Finding], verdict: Verdict) -> Finding:
    """Return the finding with this verdict whose slope is furthest from the claim's."""
    alike = [finding for finding in findings if finding.verdict == verdict]
    return max(alike, key=lambda finding: abs(finding.slope.value))


def _apart(a: Estimate, b: Estimate) -> bool:
    return a.high < b.low or b.high < a.low


def _in_doubt(variable: Variable, found: Drift, interplay: Interplay) -> Finding:
    return Finding(
        variable, Verdict.INCONCLUSIVE, found.slope, found, Obstacle.INTERPLAY, interplay
    )
