"""Give each replicate of a case a stream of its own, from what the case holds."""

import dataclasses
import hashlib
import numbers
import types
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from theorykit.running.fingerprint import Survey


class Content(Survey):
    """What a value holds, whatever has been upgraded, cached or fitted since it was made.

    A store's digest changes on any doubt. This one seeds a case, and so should not.
    """

    def __init__(self, value: Any) -> None:
        super().__init__()
        self._seen = {}
        self.bytes = self._visit(value)

    def _visit(self, x: Any) -> bytes:
        if isinstance(x, np.number | np.bool_ | np.str_) and not isinstance(x, np.timedelta64):
            x = x.item()
        if isinstance(x, float) and x.is_integer():
            x = int(x)
        return super()._visit(x)

    def _parts(self, x: Any) -> Any:
        if isinstance(x, Mapping):
            return sorted(self._visit(name) + self._visit(value) for name, value in x.items())
        if isinstance(x, type | types.ModuleType | types.BuiltinFunctionType | np.ufunc):
            return x.__name__, getattr(x, "__self__", None)
        if isinstance(x, numbers.Number):
            return [repr(x)]
        if hasattr(x, "get_params"):  # an estimator, which may have been fitted
            return [x.get_params(deep=False)]
        if dataclasses.is_dataclass(x):
            return [getattr(x, field.name) for field in dataclasses.fields(x) if field.init]
        return [_without_caches(part, type(x)) for part in super()._parts(x)]

    def _function(self, f: types.FunctionType) -> Any:
        closure = []
        for cell in f.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet assigned
                closure.append(cell.cell_contents)
        code = f.__code__ if f.__name__.startswith(("<", "_lambdify")) else None
        return f.__module__, f.__qualname__, code, f.__defaults__, f.__kwdefaults__, closure


def _without_caches(state: Any, kind: type) -> Any:
    if type(state) is not dict:
        return state
    cached = {name for name in state if isinstance(getattr(kind, str(name), None), cached_property)}
    return {name: value for name, value in state.items() if name not in cached} or None


def entropy(stream: bytes, replicate: int) -> bytes:
    """Return the 256 bits from which one replicate of a stream starts."""
    return hashlib.sha256(b"%b%d" % (stream, replicate)).digest()


def generators(entropies: Iterable[bytes]) -> Iterator[np.random.Generator]:
    """Make a new generator for each `entropy`."""
    words = np.frombuffer(b"".join(entropies), "<u8").reshape(-1, 4)
    sequences: Iterator[Any] = map(_Hashed, words)
    return map(np.random.Generator, map(np.random.PCG64, sequences))


class _Hashed(ISpawnableSeedSequence):
    """A seed that is mixed already. NumPy's would mix it again, at five times the cost."""

    def __init__(self, words: Any) -> None:
        self._words = words

    @cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self._words.tolist())

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == 4 and dtype is np.uint64:
            return self._words
        return self._sequence.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._sequence.spawn(n_children)
