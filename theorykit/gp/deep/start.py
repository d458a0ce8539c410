"""Find a chain a good place to start. Nothing here needs to respect the posterior.

With the outer functions held linear, the inner ones are an additive fit, and that points the right
way unless the link's average slope is near zero. A fit to some transform of the response then
still does. So a few transforms each get a short run, and the one that fits best goes on.
"""

import numpy as np
from scipy.interpolate import make_interp_spline

from theorykit.core.arguments import Floats
from theorykit.gp.deep._moves import DIM, NEXT, OWN, SLOT, SUM
from theorykit.gp.deep.chain import Chain, Layout

_ROWS = 2048  # for the short runs
_TRANSFORMS = (np.positive, lambda y: np.tanh(2 * y), lambda y: y * abs(y), np.abs)


def started(
    layout: Layout, X: Floats, y: Floats, rng: np.random.Generator, temper: float = 1.0,
    thorough: bool = False,
) -> Chain:  # fmt: skip
    """Return a chain that is near a mode.

    Small samples have more false modes and cheaper runs, so a ``thorough`` start repeats them.
    """
    rows = rng.permutation(len(y))[:_ROWS]
    warps = (layout.wiring[~layout.first, DIM] > 1).any()
    transforms = _TRANSFORMS * (min(2 * _ROWS // len(rows) - 1, 6) if thorough else 1)
    transforms = transforms[: 1 if warps or layout.first.all() else None]
    runs = [_short_run(layout, X[rows], y[rows], T(y[rows]), warps, rng) for T in transforms]
    best, chain = (
        min(runs, key=lambda run: np.var(run.y - run.output)),
        Chain(layout, X, y, rng, temper),
    )
    chain.scales, chain.noise = best.scales, best.noise
    for c, grid in enumerate(best.grids):
        chain.assign(c, grid)
    return chain


def _short_run(
    layout: Layout, X: Floats, y: Floats, guide: Floats, warps: bool, rng: np.random.Generator
) -> Chain:
    """Fit the first layer to ``guide``; or if it ``warps`` inputs, fit the rest to plain ones."""
    chain = Chain(layout, X, (guide - guide.mean()) / (guide.std() or 1), rng)
    wiring = layout.wiring
    for c, b in enumerate(layout.bases):
        axes = np.linspace(-1, 1, b.side + 1)[np.indices((b.side + 1,) * b.dim)].reshape(b.dim, -1)
        if not layout.first[c]:
            chain.assign(c, axes.mean(axis=0) * (3 if wiring[c, NEXT] < 0 else 1))
        elif wiring[c, NEXT] >= 0 and wiring[wiring[c, NEXT], DIM] > 1:
            terms = (wiring[:, SUM] == wiring[c, SUM]).sum()
            chain.assign(c, 0.8 * axes[wiring[c, SLOT] % b.dim] / terms)  # each a different input
    for _ in range(8):
        chain.step(np.flatnonzero(layout.first != warps).tolist())
    chain.y = y
    for sweep in range(24):
        if sweep % 8 == 0:
            _fill_ranges(chain)
        chain.step(np.flatnonzero(~layout.first).tolist() if sweep < 3 else None)
    return chain


def _fill_ranges(chain: Chain) -> None:
    """Stretch each inner sum over [−0.8, 0.8], and the function that it feeds to match."""
    wiring, state = chain.layout.wiring, chain.state
    for column in dict.fromkeys(wiring[wiring[:, NEXT] >= 0, SUM]):
        low, high = np.quantile(state[:, column], [0.002, 0.998])
        terms = np.flatnonzero(wiring[:, SUM] == column).tolist()
        factor, middle = 1.6 / max(high - low, 0.05), (low + high) / 2
        levels = state[:, wiring[terms, OWN]].mean(axis=0)
        levels -= (levels.sum() - middle) / len(terms)
        for c, level in zip(terms, levels, strict=True):
            chain.assign(c, (chain.grids[c] - level) * factor)
            chain.scales[c] *= factor
        outer, slot = wiring[terms[0], [NEXT, SLOT]]
        b = chain.layout.bases[outer]
        ticks = np.linspace(-1, 1, b.side + 1)
        grid = chain.grids[outer].reshape((b.side + 1,) * b.dim)
        moved = make_interp_spline(ticks, grid, k=1, axis=slot)(
            (ticks / factor + middle).clip(-1, 1)
        )
        chain.assign(outer, moved.ravel())
