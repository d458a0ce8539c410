"""Keep a user's Matplotlib settings out of our figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@contextmanager
def default_style() -> Iterator[None]:
    """Put Matplotlib's own defaults in force, so that a report looks the same for everyone."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        yield


class Canvas(Figure):
    """A figure that no window knows of. Draw it under `default_style`; it saves itself that way."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Save as `Figure.savefig` does, whatever the user's settings."""
        with default_style():
            super().savefig(*args, **kwargs)


@contextmanager
def without_latex(ax: Axes) -> Iterator[None]:
    """Draw on a user's axes in their style, but never through LaTeX, which would run our labels."""
    with matplotlib.rc_context({"text.usetex": False}):
        yield
        texts = [ax.title]
        for axis in (ax.xaxis, ax.yaxis):
            texts += [axis.label, axis.get_offset_text()]
            for tick in (axis.majorTicks[0], axis.minorTicks[0]):  # later ticks copy the first
                texts += [tick.label1, tick.label2]
            texts += axis.get_ticklabels(which="both")
        for text in texts:
            text.set_usetex(False)
