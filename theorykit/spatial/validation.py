"""Score a model's predictive distributions on held-out rows, and choose among its options."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr
from sklearn.base import clone

from theorykit.core import threads
from theorykit.core.arguments import Floats, Ints

Z95 = 1.959964  # the half-width of a 95% normal interval, in standard deviations


class HeldOut(NamedTuple):
    """The responses, and their predictions from other rows; NaN where a row was never held out."""

    y: Floats
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, model: Any, X: Floats, y: Floats, splits: list[tuple[Ints, Ints]]) -> "HeldOut":
        """Fit a copy of the model for each split."""
        mean, sd = np.full((2, len(y)), np.nan)

        def work(split: tuple[Ints, Ints]) -> None:
            train, test = split
            fitted = clone(model).fit(X[train], y[train])
            mean[test], sd[test] = fitted.predict(X[test], return_std=True, include_noise=True)

        with threads.serial_blas():
            list(threads.thread_map(work, splits))
        return cls(y, mean, sd)

    def joined(self, other: "HeldOut") -> "HeldOut":
        """Add the rows that another held out."""
        return HeldOut(self.y, np.fmax(self.mean, other.mean), np.fmax(self.sd, other.sd))

    @property
    def covered(self) -> NDArray[np.bool_]:
        """Whether each row lies in its 95% interval."""
        return np.abs(self.y - self.mean) <= Z95 * self.sd

    def scores(self) -> dict[str, float]:
        """Return the RMSE, the continuous ranked probability score, and the coverage."""
        z = (self.y - self.mean) / self.sd
        # The score of a standard normal forecast, at z.
        crps = z * (2 * ndtr(z) - 1) + (math.sqrt(2) * np.exp(-(z**2) / 2) - 1) / math.sqrt(math.pi)
        return {
            "RMSE": math.sqrt(np.nanmean((self.y - self.mean) ** 2)),
            "CRPS": float(np.nanmean(self.sd * crps)),
            "coverage": float(self.covered[~np.isnan(z)].mean()),
        }


def choose(
    model: Any,
    options: dict[str, dict[str, Any]],
    X: Floats,
    y: Floats,
    splits: list[tuple[Ints, Ints]],
) -> tuple[Any, HeldOut, list[dict[str, Any]]]:
    """Try each change of parameters in turn, and keep it if it lowers the CRPS.

    Returns the model, its predictions, and a row of scores for each trial.
    """
    best = HeldOut.of(model, X, y, splits)
    rows: list[dict[str, Any]] = [{"model": "plainest", **best.scores(), "kept": "yes"}]
    for name, change in options.items():
        other = clone(model).set_params(**change)
        trial = HeldOut.of(other, X, y, splits)
        better = trial.scores()["CRPS"] < best.scores()["CRPS"]
        rows.append({"model": f"+ {name}", **trial.scores(), "kept": "yes" if better else "no"})
        if better:
            model = other
            best = trial
    return model, best, rows
