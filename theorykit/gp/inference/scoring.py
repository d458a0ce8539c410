"""Maximise one response's likelihood by Fisher scoring, within limits."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from theorykit.core.arguments import Floats
from theorykit.gp.inference.likelihood import Fit, Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.tuning import Atom, Prior

MAX_STEPS = 100


class _Point(NamedTuple):
    shape: Shape
    fit: Fit
    value: float
    gradient: Floats  # in the free logarithms
    information: Floats


def _directions(prior: Prior, free: np.ndarray) -> Floats:
    """Return how (log s², `Shape.logs`) move with each free logarithm, and first a free s²."""
    directions = np.eye(len(free) + 1)
    directions[0, -2] = -bool(prior.noise)  # a fixed noise ties s² to g
    return directions[:, np.append(not (prior.variance or prior.noise), free)]


def _visit(likelihood: Likelihood, prior: Prior, free: np.ndarray, shape: Shape) -> _Point:
    fit, gradient, information = likelihood.score(shape, 0, bool(free[-1]), prior.amplitude)
    J = _directions(prior, free)
    gradient, information = gradient @ J, J.T @ information @ J
    if len(gradient) > free.sum():  # s² is profiled out
        explained = np.outer(information[0], information[0]) / max(information[0, 0], 1e-100)
        gradient, information = gradient[1:], (information - explained)[1:, 1:]
    return _Point(shape, fit, prior.score(shape, fit), gradient, information)


def _step(
    here: _Point, secants: list[tuple[Floats, Floats]], low: Floats, high: Floats
) -> tuple[Floats, float]:
    """Maximise the quadratic model within a box; return the step and its expected gain."""
    curvature = here.information
    for s, y in secants:  # where the model is wrong the information is too: BFGS corrects it
        pushed = curvature @ s
        if 0.05 * (bend := s @ pushed) < s @ y < 20 * bend:
            curvature = curvature + np.outer(y, y) / (s @ y) - np.outer(pushed, pushed) / bend
    sizes, axes = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(sizes, 1e-12 * max(sizes[-1], 1)))
    A, b = (axes * roots).T, here.gradient @ axes / roots
    step = axes @ (b / roots)
    if (step < low).any() or (step > high).any():
        step = lsq_linear(A, b, (low, high), "bvls").x
    return step, float(here.gradient @ step - ((A @ step) ** 2).sum() / 2)


def climb(likelihood: Likelihood, prior: Prior, start: Shape, tol: float) -> tuple[Atom, bool]:
    """Climb until about ``tol`` is left to gain; also say whether it got there."""
    low, high = prior.limits(start)
    if not (free := low < high).any():
        return best_of(likelihood, prior, [start]), True
    start = start.moved(np.clip(0, low - start.logs(), high - start.logs()))
    here = _visit(likelihood, prior, free, start)
    radius = 1.5
    secants = list[tuple[Floats, Floats]]()
    for _ in range(MAX_STEPS):
        down, up = ((limit - here.shape.logs())[free] for limit in (low, high))
        step, gain = _step(here, secants, down.clip(-radius, 0), up.clip(0, radius))
        if done := gain < tol or radius < 1e-4:
            break
        there = _visit(likelihood, prior, free, here.shape.moved(np.eye(len(free))[:, free] @ step))
        length = float(np.abs(step).max())
        secants = [*secants[-len(step) :], (step, here.gradient - there.gradient)] * (length < 1)
        if there.value > here.value:
            radius = min(2 * radius, 4) if there.value - here.value > gain / 4 else length / 2
            here = there
        else:
            radius = length / 4
    return Atom(here.shape, prior.amplitude(here.shape, here.fit), 1.0, here.fit), done


def best_of(likelihood: Likelihood, prior: Prior, shapes: list[Shape]) -> Atom:
    """Return the most likely of some shapes."""
    likelihood.evaluate((shape, 0) for shape in shapes)
    shape = max(shapes, key=lambda s: prior.score(s, likelihood.fits[s, 0]))
    return Atom(shape, prior.amplitude(shape, fit := likelihood.fits[shape, 0]), 1.0, fit)


def approach(likelihood: Likelihood, prior: Prior, starts: list[Shape]) -> Shape:
    """Get near the top cheaply: from the best start, on a sample of the model if it has one."""
    rough = likelihood.under(likelihood.model.sample())
    shape = best_of(rough, prior, starts).shape if len(starts) > 1 else starts[0]
    return shape if rough.model is likelihood.model else climb(rough, prior, shape, 1)[0].shape


def log_covariance(likelihood: Likelihood, j: int, prior: Prior, atom: Atom) -> Floats:
    """Return the asymptotic covariance of the estimates of log s² and `Shape.logs`."""
    free = np.less(*prior.limits(atom.shape))
    information = likelihood.score(atom.shape, j, bool(free[-1]), lambda *_: atom.variance)[2]
    J = _directions(prior, free)
    sizes, axes = np.linalg.eigh(J.T @ information @ J)
    return np.asarray((J @ axes) / np.maximum(sizes, 1e-30) @ (J @ axes).T)
