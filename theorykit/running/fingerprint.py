"""A digest of what an object would do, so that a changed one never passes for the old.

Installed packages count by name and version, and theorykit by its source. The user's own functions
and classes count by their code, and by every default, closure and global that they reach.
"""

import dis
import hashlib
import importlib.util
import inspect
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from theorykit.core.errors import InputError

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_BOOKKEEPING = {
    "_abc_impl",
    "__dict__",
    "__weakref__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
}


@cache
def _installed(package: str) -> str | None:
    """Return what identifies a package's code, or None if it is the user's own."""
    if package == "theorykit":
        files = sorted(Path(__file__).parents[1].rglob("*.py"))
        return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    if package in sys.stdlib_module_names:
        return sys.version
    file = getattr(module := sys.modules.get(package), "__file__", None) or ""
    homes = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib"))
    if package == "__main__" or not file.startswith(homes):
        return None
    if version := getattr(module, "__version__", None):
        return str(version)
    return str(
        [metadata.version(name) for name in metadata.packages_distributions().get(package, ())]
    )


def _release(module: str | None) -> str | None:
    return _installed((module or "__main__").partition(".")[0])


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _reached(value: Any, names: set[str], depth: int = 4) -> Any:
    """Stand for one of the user's modules by those of its members that some code names."""
    if not isinstance(value, types.ModuleType) or _release(value.__name__) or not depth:
        return value
    return {k: _reached(v, names, depth - 1) for k, v in vars(value).items() if k in names}


def _function(f: types.FunctionType) -> Any:
    steps = [step for code in _codes(f.__code__) for step in dis.get_instructions(code)]
    names = {step.argval for step in steps if isinstance(step.argval, str)}
    used = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
    imports = [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]
    found = [
        importlib.import_module(name)
        for name in imports
        if importlib.util.find_spec(name.partition(".")[0])
    ]
    outside = [
        *found,
        *(f.__globals__.get(name) for name in used),
        *(c.cell_contents for c in f.__closure__ or ()),
    ]
    return f.__code__, f.__defaults__, f.__kwdefaults__, [_reached(v, names) for v in outside]


def _parts(x: Any) -> Any:
    """Take an object apart, into atoms and further objects."""
    if isinstance(x, np.ndarray):
        return x.dtype.str, x.shape, x.tolist() if x.dtype.hasobject else x.tobytes()
    if type(x) is dict:
        return list(x.items())
    if isinstance(x, set | frozenset):
        return sorted(map(fingerprint, x))
    if isinstance(x, types.CodeType):
        return x.co_code, x.co_consts, x.co_names, x.co_varnames, x.co_exceptiontable
    if isinstance(x, types.ModuleType):
        return x.__name__, _release(x.__name__)
    if isinstance(x, types.MethodType):
        return x.__func__, x.__self__
    if isinstance(x, types.FunctionType):
        if release := _release(x.__globals__.get("__name__")):  # it may still wrap the user's code
            return x.__code__.co_qualname, release, [c.cell_contents for c in x.__closure__ or ()]
        return _function(x)
    if isinstance(x, type):
        if release := _release(x.__module__):
            return x.__module__, x.__qualname__, release
        skipped = ("__dataclass_", "__annot", "set_")  # generated from the rest
        return x.__bases__, {
            k: v for k, v in vars(x).items()
            if k not in _BOOKKEEPING and (inspect.isfunction(v) or not k.startswith(skipped))
        }  # fmt: skip
    if isinstance(x, property):
        return [x.fget]
    if isinstance(x, cached_property):
        return [x.func]
    if inspect.ismemberdescriptor(x):
        return [x.__name__]
    if callable(wrapped := getattr(x, "__wrapped__", None)):  # a cache, or a compiler
        return type(x), wrapped
    if isinstance(reduced := x.__reduce_ex__(4), str):
        return reduced, _release(getattr(x, "__module__", None))
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def fingerprint(*objects: Any) -> str:
    """Return a digest that changes whenever the objects' code or data do.

    Examples
    --------
    >>> def scaling(k):
    ...     return lambda x: k * x
    >>> fingerprint(scaling(2)) == fingerprint(scaling(2)) != fingerprint(scaling(3))
    True
    """
    seen: dict[int, tuple[Any, bytes]] = {}  # holding each object keeps its id from being reused

    def digest(x: Any) -> bytes:
        if type(x) in _ATOMS:
            return hashlib.sha256(x if type(x) is bytes else repr(x).encode()).digest()
        if id(x) not in seen:
            seen[id(x)] = x, b"cycle"
            parts = x if type(x) in (list, tuple) else _parts(x)
            seen[id(x)] = (
                x,
                hashlib.sha256(type(x).__name__.encode() + b"".join(map(digest, parts))).digest(),
            )
        return seen[id(x)][1]

    try:
        return digest((_installed("theorykit"), np.__version__, objects)).hex()[:32]
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"a store could not tell whether this truth or estimator has changed ({error}); "
            "keep open files, locks and the like out of it, or use no store"
        ) from None
