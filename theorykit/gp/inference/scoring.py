"""Maximise one response's likelihood by Fisher scoring, within the limits of a search space."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from theorykit.core.arguments import Floats
from theorykit.gp.inference.likelihood import Atom, Fit, Likelihood
from theorykit.gp.inference.model import Shape
from theorykit.gp.inference.space import Optimum, SearchSpace

MAX_STEPS = 100


class _Point(NamedTuple):
    """A shape that was visited, with derivatives in the free logarithms."""

    shape: Shape
    fit: Fit
    value: float
    gradient: Floats
    information: Floats


def _directions(space: SearchSpace, free: NDArray[np.bool_]) -> Floats:
    """Return how log s² and `Shape.logs` move with each free logarithm; a free s² comes first."""
    directions = np.eye(len(free) + 1)
    if space.noise is not None:
        directions[0, -2] = -1  # a fixed noise ties s² to g
    free_variance = space.variance is None and space.noise is None
    return directions[:, np.append(free_variance, free)]


def _visit(
    likelihood: Likelihood, space: SearchSpace, free: NDArray[np.bool_], shape: Shape
) -> _Point:
    fit, gradient, information = likelihood.score(
        shape, 0, with_nu=bool(free[-1]), amplitude=space.amplitude
    )
    J = _directions(space, free)
    gradient = gradient @ J
    information = J.T @ information @ J
    if len(gradient) > free.sum():  # s² is profiled out
        explained = np.outer(information[0], information[0]) / max(information[0, 0], 1e-100)
        gradient = gradient[1:]
        information = (information - explained)[1:, 1:]
    return _Point(shape, fit, space.objective(shape, fit), gradient, information)


def _step(
    here: _Point, secants: list[tuple[Floats, Floats]], low: Floats, high: Floats
) -> tuple[Floats, float]:
    """Maximise the quadratic model within a box; return the step and its expected gain.

    ``secants`` are recent steps, each with the fall in the gradient along it.
    """
    curvature = here.information
    for s, y in secants:  # where the model is wrong the information is too: BFGS corrects it
        pushed = curvature @ s
        bend = s @ pushed
        if 0.05 * bend < s @ y < 20 * bend:
            curvature = curvature + np.outer(y, y) / (s @ y) - np.outer(pushed, pushed) / bend
    sizes, axes = np.linalg.eigh(curvature)
    roots = np.sqrt(np.maximum(sizes, 1e-12 * max(sizes[-1], 1)))

    # The gain is (‖b‖² − ‖A·step − b‖²)/2, so the best step solves a least-squares problem.
    A = (axes * roots).T
    b = here.gradient @ axes / roots
    step = axes @ (b / roots)
    if (step < low).any() or (step > high).any():
        step = lsq_linear(A, b, bounds=(low, high), method="bvls").x
    return step, float(here.gradient @ step - ((A @ step) ** 2).sum() / 2)


def climb(likelihood: Likelihood, space: SearchSpace, start: Shape, tol: float) -> Optimum:
    """Climb within a trust region, until about ``tol`` is left to gain."""
    low, high = space.limits(start)
    free = low < high
    if not free.any():
        return Optimum(space, [best_of(likelihood, space, [start])])
    start = start.moved(np.clip(0, low - start.logs(), high - start.logs()))
    here = _visit(likelihood, space, free, start)
    embedding = np.eye(len(free))[:, free]
    radius = 1.5
    secants: list[tuple[Floats, Floats]] = []
    converged = False
    for _ in range(MAX_STEPS):
        logs = here.shape.logs()
        down = (low - logs)[free].clip(-radius, 0)
        up = (high - logs)[free].clip(0, radius)
        step, gain = _step(here, secants, low=down, high=up)
        if gain < tol or radius < 1e-4:
            converged = True
            break
        there = _visit(likelihood, space, free, here.shape.moved(embedding @ step))
        length = float(np.abs(step).max())
        if length < 1:
            secants = [*secants[-len(step) :], (step, here.gradient - there.gradient)]
        else:
            secants = []  # so far away, the curvature is another
        if there.value > here.value:
            radius = min(2 * radius, 4) if there.value - here.value > gain / 4 else length / 2
            here = there
        else:
            radius = length / 4
    return Optimum(space, [space.atom(here.shape, here.fit)], converged)


def best_of(likelihood: Likelihood, space: SearchSpace, shapes: list[Shape]) -> Atom:
    """Return the most likely of some shapes."""
    likelihood.evaluate((shape, 0) for shape in shapes)
    best = max(shapes, key=lambda shape: space.objective(shape, likelihood.fits[shape, 0]))
    return space.atom(best, likelihood.fits[best, 0])


def approach(likelihood: Likelihood, space: SearchSpace) -> Shape:
    """Get near the top cheaply: from the best start, on a sample of the model if it has one."""
    rough = likelihood.under(likelihood.model.sample())
    starts = space.starts()
    shape = best_of(rough, space, starts).shape if len(starts) > 1 else starts[0]
    if rough.model is likelihood.model:
        return shape
    return climb(rough, space, shape, tol=1).mode.shape


def log_covariance(likelihood: Likelihood, j: int, space: SearchSpace, atom: Atom) -> Floats:
    """Return the asymptotic covariance of response ``j``'s estimates of log s² and `Shape.logs`."""
    free = space.free(atom.shape)
    derivatives = likelihood.score(
        atom.shape, j, with_nu=bool(free[-1]), amplitude=lambda shape, fit: atom.variance
    )
    J = _directions(space, free)
    sizes, axes = np.linalg.eigh(J.T @ derivatives.information @ J)
    return np.asarray((J @ axes) / np.maximum(sizes, 1e-30) @ (J @ axes).T)
