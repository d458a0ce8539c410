"""The two plots of a slope: the errors, and their local slopes."""

import math

import numpy as np

from theorykit.core.arguments import Floats
from theorykit.evidence.band import Band
from theorykit.evidence.figure import Panel, Trace
from theorykit.evidence.judgement import Judgement
from theorykit.evidence.ladder import Ladder
from theorykit.evidence.rate import Rate
from theorykit.evidence.screening import Screening


def local_slopes(ladder: Ladder) -> Floats:
    """Return the slope between each two neighbouring sizes."""
    return np.asarray(np.diff(np.log(ladder.mean)) / np.diff(np.log(ladder.n)))


def curve_panel(found: Screening, judgement: Judgement, band: Band, name: str) -> Panel:
    """Plot the errors, with lines of the measured and the claimed slope."""
    kept, aside = found.ladder[found.used], found.ladder[~found.used & (found.ladder.mean > 0)]
    sizes, slope = band.axis.turned(kept.n), judgement.slope.value
    bar = np.exp(2 * np.sqrt(kept.log_variance()))
    label = "mean ± 2 s.e." if kept.freedom.any() else "measured"
    traces = [
        Trace("points", "measured", label, sizes, kept.mean, kept.mean / bar, kept.mean * bar)
    ]
    if math.isfinite(slope):
        logs = Rate(0, band.rate.log_power)(kept.n)
        x, y = np.log(kept.n), np.log(kept.mean / logs)
        # A fitted line goes through the centre, and an asymptote through the last size.
        x0, y0 = (x[-1], y[-1]) if judgement.followed else (x.mean(), y.mean())

        def line(exponent: float) -> Floats:
            return np.asarray(logs * np.exp(np.clip(y0 + exponent * (x - x0), -700, 700)))

        measured = f"{'limiting' if judgement.followed else 'fitted'} slope {band.written(slope)}"
        claimed = f"predicted {band.written(band.centre)}"
        edges = [line(band.centre - band.tolerance), line(band.centre + band.tolerance)]
        shaded = [] if judgement.followed else edges
        traces.append(Trace("line", "measured", measured, sizes, line(slope)))
        traces.append(Trace("dashes", "predicted", claimed, sizes, line(band.centre), *shaded))
    traces.append(Trace("crosses", "muted", "set aside", band.axis.turned(aside.n), aside.mean))
    return Panel(band.axis.name, name, tuple(traces))


def local_slopes_panel(kept: Ladder, band: Band) -> Panel:
    """Plot the local slopes, with the band."""
    sizes, sign, variance = band.axis.turned(kept.n), band.axis.sign, kept.log_variance()
    local = local_slopes(kept)
    bar = 2 * np.sqrt(variance[1:] + variance[:-1]) / np.diff(np.log(kept.n))
    fastest, slowest = band.edges
    if band.bound:
        fastest = min(band.centre, (local - bar).min(initial=0)) - band.tolerance
    ends = np.concatenate([sizes[:1], sizes[-1:]])
    centre, low, high = (np.full(len(ends), sign * v) for v in (band.centre, fastest, slowest))
    between, local = np.sqrt(sizes[1:]) * np.sqrt(sizes[:-1]), sign * local
    label = "between neighbouring sizes"
    traces = (
        Trace("points", "measured", label, between, local, local - bar, local + bar),
        Trace("dashes", "predicted", "predicted, and its band", ends, centre, low, high),
    )
    return Panel(band.axis.name, "local slope", traces, yscale="linear")
