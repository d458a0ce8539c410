"""Find a chain a good place to start. Nothing here needs to respect the posterior.

With the outer functions held linear, the inner ones are an additive fit, and that points the right
way unless the link's average slope is near zero. A fit to some transform of the response then
still does. So a few transforms each get a short run, and the one that fits best goes on.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import make_interp_spline

from theorykit.core.arguments import Floats
from theorykit.gp.deep._moves import DIM, NEXT, OWN, SLOT, SUM
from theorykit.gp.deep.chain import Chain, Layout

_ROWS = 2048  # for the short runs
_TRANSFORMS: list[Callable[[Floats], Floats]] = [
    np.positive,
    lambda y: np.tanh(2 * y),
    lambda y: y * abs(y),
    np.abs,
]


def started(
    layout: Layout,
    X: Floats,
    y: Floats,
    rng: np.random.Generator,
    *,
    temper: float = 1.0,
    thorough: bool = False,
) -> Chain:
    """Return a chain that is near a mode.

    Small samples have more false modes and cheaper runs, so a ``thorough`` start repeats them.
    """
    rows = rng.permutation(len(y))[:_ROWS]
    if _warps(layout) or layout.first.all():  # no link has a direction to be found
        transforms = _TRANSFORMS[:1]
    elif thorough:
        transforms = _TRANSFORMS * min(2 * _ROWS // len(rows) - 1, 6)
    else:
        transforms = _TRANSFORMS
    runs = [_short_run(layout, X[rows], y[rows], guide=T(y[rows]), rng=rng) for T in transforms]
    best = min(runs, key=lambda run: np.var(run.y - run.output))
    chain = Chain(layout, X, y, rng, temper=temper)
    chain.scales = best.scales
    chain.noise = best.noise
    for c, grid in enumerate(best.grids):
        chain.assign(c, grid)
    return chain


def _warps(layout: Layout) -> bool:
    """Tell whether some outer function has several arguments, so that the inner ones warp space."""
    return bool((layout.wiring[~layout.first, DIM] > 1).any())


def _short_run(
    layout: Layout, X: Floats, y: Floats, guide: Floats, rng: np.random.Generator
) -> Chain:
    """Run a chain from linear outer functions, fitting ``guide`` at first and then ``y``.

    The first layer is fitted to the guide, unless it is a warp. A warp starts as the inputs
    themselves, and the outer functions are fitted instead.
    """
    chain = Chain(layout, X, (guide - guide.mean()) / (guide.std() or 1), rng)
    wiring = layout.wiring
    for c, b in enumerate(layout.bases):
        axes = np.linspace(-1, 1, b.side + 1)[np.indices((b.side + 1,) * b.dim)].reshape(b.dim, -1)
        if not layout.first[c]:
            slope = 3 if wiring[c, NEXT] < 0 else 1
            chain.assign(c, slope * axes.mean(axis=0))
        elif wiring[c, NEXT] >= 0 and wiring[wiring[c, NEXT], DIM] > 1:
            terms = (wiring[:, SUM] == wiring[c, SUM]).sum()
            chain.assign(c, 0.8 * axes[wiring[c, SLOT] % b.dim] / terms)  # each a different input
    first = np.flatnonzero(layout.first).tolist()
    outer = np.flatnonzero(~layout.first).tolist()
    guided = outer if _warps(layout) else first
    for _ in range(8):
        chain.step(guided)
    chain.y = y
    for sweep in range(24):
        if sweep % 8 == 0:
            _fill_ranges(chain)
        chain.step(outer if sweep < 3 else None)
    return chain


def _fill_ranges(chain: Chain) -> None:
    """Stretch each inner sum over [−0.8, 0.8], and the function that it feeds to match."""
    wiring = chain.layout.wiring
    state = chain.state
    for column in dict.fromkeys(wiring[wiring[:, NEXT] >= 0, SUM]):
        low, high = np.quantile(state[:, column], [0.002, 0.998])
        terms = np.flatnonzero(wiring[:, SUM] == column).tolist()
        factor = 1.6 / max(high - low, 0.05)
        middle = (low + high) / 2
        levels = state[:, wiring[terms, OWN]].mean(axis=0)
        levels -= (levels.sum() - middle) / len(terms)
        for c, level in zip(terms, levels, strict=True):
            chain.assign(c, (chain.grids[c] - level) * factor)
            chain.scales[c] *= factor
        outer, slot = wiring[terms[0], [NEXT, SLOT]]
        b = chain.layout.bases[outer]
        ticks = np.linspace(-1, 1, b.side + 1)
        grid = chain.grids[outer].reshape((b.side + 1,) * b.dim)
        along_slot = make_interp_spline(ticks, grid, k=1, axis=slot)
        chain.assign(outer, along_slot((ticks / factor + middle).clip(-1, 1)).ravel())
