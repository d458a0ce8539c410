"""Any function of a case, as tasks; and their results as a data frame."""

import copy
import hashlib
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.evidence.replicates import Key, Replicate, Replicates
from theorykit.evidence.trial import Case, shown
from theorykit.running import seeds
from theorykit.running.cases import list_cases
from theorykit.running.isolation import Code
from theorykit.running.pacing import Pacing
from theorykit.running.series import Series
from theorykit.running.source import Address, Source
from theorykit.running.tasks import Task
from theorykit.studies.parameters import CaseFunction, refuse_unused
from theorykit.studies.results import FAILURE, REPLICATE, VALUE, read_result, tidy_frame

MAX_ROWS = 5_000_000  # replicates of all the cases together, which take about 3 GB

_HOPELESS = 30  # failures, with every case tried and no success, that end a run
_PLAIN = (type(None), bool, int, float, str)
_COPIED = (np.ndarray, list, dict, set, pd.DataFrame, pd.Series)


class _Prepared(NamedTuple):
    """A case, ready to run: ``call(rng=…)`` draws from the ``stream`` that its content names."""

    case: Case
    call: Callable[..., Any]
    stream: bytes
    code: Code


class Experiment(Source):
    """A function's replicates in some cases. A key is a case's place and a replicate's number.

    The options are those of `simulate`. A run raises `InputError` once many replicates have failed,
    in every case, and none has finished.

    Attributes
    ----------
    cases
        The cases, as a list.
    variables
        The names of their entries.
    """

    key_names = ("case", REPLICATE)
    value_names = ()  # only the results tell

    def __init__(
        self,
        function: Callable[..., Any],
        cases: Any,
        *,
        replicates: int,
        seed: int,
        labels: Sequence[str] = (),
    ) -> None:
        if not callable(function):
            raise InputTypeError(f"experiment must be a function of a case, got {function!r:.60}")
        if isinstance(cases, pd.DataFrame):
            cases = cases.to_dict("records")
        self.cases = [_with_python_numbers(case) for case in list_cases(cases)]
        self.variables = list(dict.fromkeys(itertools.chain(*self.cases)))
        self.replicates = arguments.whole("replicates", replicates)
        rows = self.replicates * len(self.cases)
        arguments.whole("the number of cases times replicates", rows, most=MAX_ROWS)
        self._function = CaseFunction(function, role="the experiment")
        self._check_names(arguments.listed("labels", labels))
        self._seed = seed
        self._code = Code.of(function, vouched=False)
        self._surveyed: dict[int, tuple[bytes, Code]] = {}  # the cases' values, by id
        self._prepared = [self._prepare(case) for case in self.cases]
        self._refuse_repeats()
        self._shared: dict[Any, Any] = {}
        self._addresses = [self._address(prepared) for prepared in self._prepared]
        self._pacing = Pacing()
        self._failures: list[Replicate] | None = []  # None once a replicate has finished

    @property
    def takes_rng(self) -> bool:
        """Whether the function asks for a generator."""
        return self._function.takes_rng

    def planned(self) -> list[Key]:
        """List its replicates."""
        return self.keys([self.replicates] * len(self.cases))

    def keys(self, counts: Mapping[int, int] | Iterable[int]) -> list[Key]:
        """List so many replicates of each case, by its place in `cases`."""
        pairs = counts.items() if isinstance(counts, Mapping) else enumerate(counts)
        keys: list[Key] = []
        for case, count in pairs:
            keys += itertools.product([int(case)], range(count))
        return keys

    def batches(self, keys: list[Key], *, remote: bool) -> Iterator[list[Key]]:
        """Take the cases in turn, so that a deadline cuts them evenly."""
        return self._pacing.batches(sorted(keys, key=operator.itemgetter(1)))

    def task(self, keys: list[Key]) -> Task:
        """Prepare some replicates, with only the cases that they need."""
        cases = {place: self._prepared[place] for place in {key[0] for key in keys}}
        code = self._code.joined(prepared.code for prepared in cases.values())
        taken = frozenset([*self.variables, REPLICATE, FAILURE])
        return Task(keys, _Batch(keys, code, cases, self._function.takes_rng, taken), code)

    def notice(self, results: list[Replicate]) -> None:
        """Learn what replicates cost; and give up if none finishes."""
        self._pacing.notice(results)
        if self._failures is None or any(result.finished for result in results):
            self._failures = None
            return
        self._failures += results
        if len(self._failures) >= max(_HOPELESS, len(self.cases)):
            tried = {failure.key[0] for failure in self._failures}
            if len(tried) == len(self.cases):
                self._give_up(self._failures)

    def address(self, key: Key) -> Address:
        """Say what a replicate depends on."""
        method, data, name = self._addresses[key[0]]
        return Address(method, data, f"{name}-{key[1]}")

    def frame(self, replicates: Replicates) -> pd.DataFrame:
        """Return what `simulate` does, for these replicates. Raise if they all failed."""
        if not any(row.finished for row in replicates.rows):
            self._give_up(replicates.rows)
        return tidy_frame(replicates, self.cases, variables=self.variables)

    def _give_up(self, failures: Sequence[Replicate]) -> NoReturn:
        first = min(failures, key=lambda failure: failure.key)
        raise InputError(
            f"the experiment failed in every replicate that was tried ({len(failures)}); the "
            f"first, for {shown(self.cases[first.key[0]])}, with {first.message}"
        )

    def _check_names(self, labels: list[str]) -> None:
        for name in self.variables:
            if not isinstance(name, str):
                raise InputTypeError(f"the names in a case must be text, got {name!r:.60}")
            if name in (REPLICATE, VALUE, FAILURE, "rng"):
                raise InputError(
                    f"a case cannot have an entry {name!r}, since the table or the generator "
                    "has that name; rename it"
                )
        nobody = "the experiment does not take"
        refuse_unused(self.variables, [self._function], labels=labels, nobody=nobody)

    def _prepare(self, case: Case) -> _Prepared:
        stream = hashlib.sha256(b"%d" % self._seed)
        codes = []
        for name, value in sorted(case.items()):
            if id(value) not in self._surveyed:
                self._surveyed[id(value)] = self._survey(value)
            content, code = self._surveyed[id(value)]
            stream.update(repr(name).encode() + content)
            codes.append(code)
        entries = self._function.entries(case)
        call = partial(self._function.function, **entries)
        if any(isinstance(value, _COPIED) for value in entries.values()):
            call = partial(_call_with_copies, self._function.function, **entries)
        return _Prepared(case, call, stream.digest(), self._code.joined(codes))

    def _survey(self, value: Any) -> tuple[bytes, Code]:
        code = self._code if type(value) in _PLAIN else Code.of(value, vouched=False)
        return seeds.Content(value).bytes, code

    def _refuse_repeats(self) -> None:
        places: dict[bytes, int] = {}
        for place, prepared in enumerate(self._prepared):
            first = places.setdefault(prepared.stream, place)
            if first != place:
                raise InputError(
                    f"cases {first} and {place} (counting from 0) are alike, "
                    f"{shown(prepared.case)}, and would draw the same numbers; drop one, or tell "
                    "them apart by a further entry that labels lists"
                )

    def _address(self, prepared: _Prepared) -> Address:
        """Name a case by its stream. Cases that differ only in plain values share a folder."""
        entries = sorted(prepared.case.items())
        data = {name: type(v) if type(v) in _PLAIN else v for name, v in entries}
        identity = tuple([(name, id(value)) for name, value in data.items()])
        shared = self._shared.setdefault(identity, (self._seed, data))
        return Address(self._function.function, shared, prepared.stream.hex()[:20])


def _with_python_numbers(case: Case) -> Case:
    """Replace NumPy's scalars, which would make 100 and np.int64(100) overflow differently."""
    same = (np.integer, np.float64, np.bool_, np.str_)
    return {name: v.item() if isinstance(v, same) else v for name, v in case.items()}


def _call_with_copies(function: Callable[..., Any], /, **entries: Any) -> Any:
    """Keep a replicate that changes an array or a list from changing the next one's."""
    own = {name: copy.copy(v) if isinstance(v, _COPIED) else v for name, v in entries.items()}
    return function(**own)


@dataclass(frozen=True)
class _Batch(Series):
    """Some replicates, with their cases. ``taken`` are the names that a result cannot have."""

    cases: dict[int, _Prepared]
    takes_rng: bool
    taken: frozenset[str]

    def inputs(self, keys: list[Key]) -> Iterable[Any]:
        if not self.takes_rng:
            return [None] * len(keys)
        return seeds.generators([seeds.entropy(self.cases[k].stream, r) for k, r in keys])

    def measure(self, key: Key, given: Any) -> dict[str, float]:
        prepared = self.cases[key[0]]
        result = prepared.call() if given is None else prepared.call(rng=given)
        if isinstance(result, float):
            return {VALUE: float(result)}
        return read_result(result, prepared.case, taken=self.taken)

    def seeding(self, key: Key) -> tuple[Code, int]:
        prepared = self.cases[key[0]]
        entropy = seeds.entropy(prepared.stream + b"others", key[1])
        return prepared.code, int.from_bytes(entropy[:16])
