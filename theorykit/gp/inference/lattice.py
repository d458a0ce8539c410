"""Tune several responses at once, with one factorisation for each point that any of them asks."""

from theorykit.gp.inference.likelihood import Likelihood
from theorykit.gp.inference.search import Mixture
from theorykit.gp.inference.space import Optimum, SearchSpace

_TOL = 0.1  # of the log-likelihood; a finer lattice would be shared less


def search(
    likelihood: Likelihood, spaces: dict[int, SearchSpace], tol: float | None
) -> dict[int, Optimum]:
    """Search the space of each of these responses, in step with the others."""
    searches = {j: space.search(tol or _TOL) for j, space in spaces.items()}
    asked = {j: next(searches[j]) for j in spaces}
    found: dict[int, Mixture] = {}
    while asked:
        shapes = {j: [spaces[j].shape(point) for point in points] for j, points in asked.items()}
        likelihood.evaluate((shape, j) for j in shapes for shape in shapes[j])
        for j, wanted in shapes.items():
            values = [spaces[j].objective(shape, likelihood.fits[shape, j]) for shape in wanted]
            try:
                asked[j] = searches[j].send(values)
            except StopIteration as done:
                found[j] = done.value
                del asked[j]
    return {j: _optimum(likelihood, j, space, found[j]) for j, space in spaces.items()}


def _optimum(likelihood: Likelihood, j: int, space: SearchSpace, mixture: Mixture) -> Optimum:
    atoms = []
    for point, weight in mixture:
        shape = space.shape(point)
        atoms.append(space.atom(shape, likelihood.fits[shape, j], weight))
    return Optimum(space, atoms)
