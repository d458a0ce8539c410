"""The table of ``theorykit slope``, as a check for each of its curves."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import theorykit as tk
from theorykit.cli.parts import Columns, parts
from theorykit.core.arguments import Floats, number, one_of
from theorykit.core.errors import InputError
from theorykit.core.layouts import is_number
from theorykit.core.tables import Table
from theorykit.evidence.check import Check
from theorykit.formulas.names import TOKEN

_ERRORS = ("error", "value")  # the usual names of the column of errors
#: Names of sizes that are refined towards zero.
_STEPS = (
    "h",
    "dt",
    "dx",
    "dy",
    "dz",
    "Δt",
    "Δx",
    "tau",
    "τ",
    "hmax",
    "h_max",
    "spacing",
    "delta_t",
    "delta_x",
    "delta t",
    "delta x",
    "stepsize",
    "step_size",
    "step size",
    "mesh_size",
    "mesh size",
    "mesh_width",
    "mesh width",
)
_LIMITS = {"0": 0.0, "inf": math.inf, "infinity": math.inf, "∞": math.inf}


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of ``theorykit slope``; the fields are its options."""

    path: Path
    predicted: str | None
    rivals: list[str]
    tolerance: float | None
    bound: bool
    log_power: float
    floor: float | None
    limits: list[str]
    size: str | None
    error: str | None
    columns: Columns
    title: str
    command: str

    def checks(self) -> Iterator[Check]:
        """Read the table, and yield a check for each group of its rows."""
        if self.predicted is None:
            given = {"tolerance": self.tolerance, "bound": self.bound, "log-power": self.log_power}
            _refuse({**given, "rival": self.rivals}, "needs --predicted")
            return self._of_one_size(None)
        has_name = any(token["name"] for token in TOKEN.finditer(self.predicted))
        if has_name and not is_number(self.predicted):
            unused = {"log-power": self.log_power, "floor": self.floor, "n-column": self.size}
            _refuse(unused, "goes with an exponent, but --predicted is a formula")
            return self._of_a_formula(self.predicted)
        _refuse({"rival": self.rivals}, "needs a formula as --predicted, such as 1/n")
        return self._of_one_size(number("--predicted", self.predicted))

    def _of_one_size(self, predicted: float | Fraction | None) -> Iterator[Check]:
        """Check an exponent; or with none, estimate it."""
        table = Table(self.path, [self.size or ("n", *_STEPS), self.error or _ERRORS])
        size = self.size or _size_column(table, predicted)
        error = self._error_column(table)
        sizes, errors = _measurements(table, size=size, error=error)
        limit = self._limits([size]).get(size)
        for part in parts(table, sizes.tolist(), self.columns, measured=[size, error]):
            n, own = sizes[part.rows], errors[part.rows]
            options: dict[str, Any] = {
                "limit": limit,
                "paths": part.runs,
                "floor": self.floor,
                "size_name": size,
            }
            title = part.titled(self.title)
            with part.blamed():
                if predicted is None:
                    check = tk.estimate_rate(n, own, **options).check(title)
                else:
                    check = tk.check_slope(
                        n,
                        own,
                        predicted,
                        tolerance=self.tolerance,
                        bound=self.bound,
                        log_power=self.log_power,
                        title=title,
                        **options,
                    )
            yield part.annotated(check, command=self.command)

    def _of_a_formula(self, formula: str) -> Iterator[Check]:
        from theorykit.formulas.parse import parse
        from theorykit.studies.observations import frame_of, further_variables

        terms = [parse(text, declared=()) for text in (formula, *self.rivals)]
        named = sorted({name for term in terms for name in term.names()})
        try:
            table = Table(self.path, [*named, self.error or _ERRORS])
        except InputError as fault:
            raise InputError(f"{fault} (each name in --predicted must be a column)") from None
        error = self._error_column(table)
        frame = frame_of(table, [*named, error])
        stated = {table.header[k] for k in self.columns.positions(table)} - {*named, error}
        candidates = frame[[name for name in frame if name not in stated]]
        further, _ = further_variables(candidates, named=named, value=error, pooled=False)
        variables = [*named, *further]
        frame = frame[[name for name in frame if name in (*variables, error)]]
        frame.attrs.clear()
        cases = frame.groupby(variables).ngroup().tolist()
        for part in parts(table, cases, self.columns, measured=[*variables, error]):
            with part.blamed():
                check = tk.check_scaling(
                    frame.iloc[part.rows],
                    formula,
                    error,
                    rivals=self.rivals,
                    bound=self.bound,
                    limit=self._limits(variables),
                    variables=further,
                    tolerance=self.tolerance,
                    title=part.titled(self.title),
                )
            yield part.annotated(check, command=self.command)

    def _error_column(self, table: Table) -> str:
        return self.error or next(name for name in _ERRORS if table.has(name))

    def _limits(self, names: list[str]) -> dict[str, float]:
        """Return what these variables tend to, where ``--limit`` or the name of a step says."""
        limits = {name: 0.0 for name in names if _is_step(name)}
        for text in self.limits:
            name, _, end = text.rpartition("=")
            if end.strip().casefold() not in _LIMITS:
                raise InputError(f"--limit must be 0 or inf, or like h=0, got {text!r}")
            chosen = [one_of("variable in --limit:", name.strip(), names)] if name else names
            limits |= dict.fromkeys(chosen, _LIMITS[end.strip().casefold()])
        return limits


def _refuse(options: dict[str, Any], why: str) -> None:
    """Raise if any of these options was given."""
    for name, value in options.items():
        if value:
            raise InputError(f"--{name} {why}")


def _measurements(table: Table, *, size: str, error: str) -> tuple[Floats, Floats]:
    """Return the sizes and the errors, from the columns of these names."""
    if table.position(size) == table.position(error):
        raise InputError(f"{size} cannot hold both the sizes and the errors")
    numbers = table.numbers([size, error], counts=None if _is_step(size) else size)
    sizes = numbers[size]
    errors = numbers[error]
    if (sizes <= 0).any():
        raise table.refuse(size, int((sizes <= 0).argmax()), "but must be above 0")
    if (errors < 0).any():
        raise table.refuse(error, int((errors < 0).argmax()), "but an error cannot be negative")
    return sizes, errors


def _is_step(name: str) -> bool:
    without_unit = re.sub(r"\s*[(\[,].*", "", name)
    return without_unit.casefold() in {step.casefold() for step in _STEPS}


def _size_column(table: Table, predicted: float | Fraction | None) -> str:
    """Choose among n and the steps. One that never changes is no size, unless it is alone."""
    present = [name for name in ("n", *_STEPS) if table.has(name)]
    varying = [name for name in present if len(set(table.cells(table.position(name)))) > 1]
    candidates = varying or present[:1]
    # Errors fall as n grows and as a step shrinks, so a negative exponent can only be that of n.
    if len(candidates) == 1 or (candidates[0] == "n" and predicted is not None and predicted < 0):
        return candidates[0]
    raise InputError(
        f"{table.path}: the sizes could be {' or '.join(candidates)}; say which with --n-column"
    )
