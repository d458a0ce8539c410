"""The tidy table that a simulation gives: a row a replicate, with how each one ended."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self, TypeAlias

import pandas as pd

from theorykit.core.arguments import Floats

#: Names a replicate. The first number is its case, such as a sample size.
Key: TypeAlias = tuple[int, ...]

#: The share of a case's replicates that may fail, or not mix, before the rest prove nothing.
MOST_LOST = 0.1

_MOST_NOTES = 12
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?")


class Outcome(Enum):
    """How a replicate ended."""

    FINISHED = auto()
    FAILED = auto()  # it raised an error, and so has no values
    INFINITE = auto()  # its predictions blew up, and so its values are infinite


@dataclass(slots=True)  # a frozen one takes longer to make than a quick replicate takes to run
class Replicate:
    """One run of an experiment.

    Attributes
    ----------
    key
        Which run it is.
    values
        What it measured, by name.
    details, array
        Further plain data, such as an estimator's tuning; and further numbers.
    outcome, message
        How it ended; and if badly, why.
    repair
        What numerical repair it needed, if any.
    mixed
        False if it ran Markov chains, and they had not mixed.
    warnings, seconds
        The distinct warnings that it raised, and the time that it took.
    """

    key: Key
    values: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    array: Floats | None = None
    outcome: Outcome = Outcome.FINISHED
    message: str = ""
    repair: str | None = None
    mixed: bool = True
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as a plain tuple, which is several times as quick to pickle."""
        return Replicate, _FIELDS(self)

    @classmethod
    def failed(cls, key: Key, message: str) -> Self:
        """Return a replicate that gave no values."""
        return cls(key, outcome=Outcome.FAILED, message=message)

    @classmethod
    def infinite(cls, key: Key, names: Iterable[str]) -> Self:
        """Return a replicate whose predictions were infinite, and so each of these values too."""
        values = dict.fromkeys(names, math.inf)
        return cls(key, values, outcome=Outcome.INFINITE, message="the predictions are infinite")

    @property
    def finished(self) -> bool:
        """Whether its values can be used."""
        return self.outcome == Outcome.FINISHED

    def repeats(self, other: "Replicate") -> bool:
        """Say whether two runs of a replicate agree, but for the order of their sums."""
        if self.outcome != other.outcome or self.values.keys() != other.values.keys():
            return False
        pairs = ((value, other.values[name]) for name, value in self.values.items())
        return all(math.isclose(a, b) or (math.isnan(a) and math.isnan(b)) for a, b in pairs)

    def events(self) -> Iterator[str]:
        """Yield what befell it, as the ends of sentences that begin "3 of 40 replicates"."""
        if not self.finished:
            yield f"failed: {self.message}"
        for warning in self.warnings:
            yield f"warned {warning}"
        if self.repair:
            yield f"report that {self.repair}"


_FIELDS = operator.attrgetter(*(each.name for each in fields(Replicate)))


@dataclass(frozen=True)
class Replicates:
    """All the replicates of a simulation, in the order of their keys.

    Attributes
    ----------
    rows
        The replicates.
    key_names, value_names
        What the numbers in each key mean, and what each replicate measures.
    notes
        What the reader should know of how they were obtained.
    """

    rows: Sequence[Replicate]
    key_names: tuple[str, ...]
    value_names: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a replicate, with its key and its values. Those of a failed one are NaN."""
        rows = [
            (*row.key, *(row.values.get(name, math.nan) for name in self.value_names))
            for row in self.rows
        ]
        return pd.DataFrame(rows, columns=[*self.key_names, *self.value_names])

    def by(self, *names: str) -> dict[Key, list[Replicate]]:
        """Group the replicates by some parts of their keys."""
        places = [self.key_names.index(name) for name in names]
        groups = defaultdict(list)
        for row in self.rows:
            groups[tuple([row.key[place] for place in places])].append(row)
        return dict(groups)


def counted_events(rows: Sequence[Replicate], where: Callable[[list[Key]], str]) -> list[str]:
    """Count the failures, warnings and repairs. Messages that differ only in numbers are one.

    ``where`` describes the replicates that share a message.
    """
    keys: dict[str, dict[Key, None]] = defaultdict(dict)
    first: dict[str, str] = {}
    eventful = [row for row in rows if row.message or row.warnings or row.repair]
    for row in eventful:
        for event in row.events():
            pattern = _NUMBER.sub("#", event)
            first.setdefault(pattern, event.rstrip("."))
            keys[pattern][row.key] = None
    notes = [
        f"{len(found)} of {len(rows)} replicates ({where(list(found))}) {first[pattern]}."
        for pattern, found in keys.items()
    ]
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[: _MOST_NOTES - 1], f"{len(notes) - _MOST_NOTES + 1} more messages."]
