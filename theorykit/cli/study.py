"""The checks of ``theorykit check``."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import theorykit as tk
from theorykit.claims.annotation import annotated
from theorykit.cli.reproduce import command_line
from theorykit.core.errors import InputError
from theorykit.core.estimator import Estimator, seeded
from theorykit.evidence.check import Check


def run(path: Path, sweep: list[dict[str, Any]]) -> Iterator[Check]:
    """Yield the check for each set of arguments to `check_rate` that a study file gave."""
    command = command_line(["check", path.name], {})
    for options in sweep:
        check = tk.check_rate(**options)
        if not check.table["replicates"].any():
            _expose_our_fault(options, n=int(check.table["n"].min()))
            raise InputError(f"{path}: {check.notes[-1]}")
        yield annotated(check, reproduce=f"{command}\n\n{check.reproduce}")


def _expose_our_fault(options: dict[str, Any], n: int) -> None:
    """After every fit has failed, fit one of our estimators again and let a fault of ours escape.

    What remains is the study's: a refused parameter, or one that makes a covariance singular.
    """
    truth = options["f"]
    if isinstance(truth, list):
        truth = truth[0]
    estimator = options["estimator"]
    if callable(estimator):
        estimator = estimator(n)
    if isinstance(estimator, Estimator):
        X = np.random.default_rng(0).random((n, truth.dim))
        with suppress(InputError, np.linalg.LinAlgError):
            seeded(estimator, 0).fit(X, X.sum(axis=1)).predict(X)
