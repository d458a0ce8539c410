"""Survey all that an object can reach: a digest of it, its generators, and the user's modules.

Installed packages count by name and version, and theorykit by its source. The user's own functions
and classes count by their code, and by every default, closure and global that they reach.
"""

import copyreg
import dis
import hashlib
import importlib.util
import inspect
import random
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from theorykit.core.errors import InputError

#: Objects with a stream of random numbers. Each replicate gives them a state of its own.
GENERATORS = np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random

_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
# Members of a class that say nothing of what it does, or that are generated from the rest.
_BOOKKEEPING = (
    "_abc_impl",
    "__dict__",
    "__weakref__",
    "__doc__",
    "__firstlineno__",
    "__slotnames__",
    "__dataclass_",
    "__annot",
)


def global_generators() -> tuple[Any, Any]:
    """Return the generators behind the functions of `numpy.random` and of `random`."""
    return np.random.random.__self__, random.random.__self__  # type: ignore[attr-defined]


class Survey:
    """What some objects reach.

    Attributes
    ----------
    generators
        The random generators among it, but for the global ones.
    modules
        The names of the user's own modules that define some of it.
    has_user_code
        Whether any of its code is not an installed package's.
    """

    def __init__(self, *objects: Any) -> None:
        self.generators: list[Any] = []
        self.modules: set[str] = set()
        self.has_user_code = False
        self._opaque: Exception | None = None
        self._seen: dict[int, tuple[Any, bytes]] = {}  # holding an object keeps its id its own
        self._digest = self._visit((_release("theorykit"), np.__version__, objects))
        del self._seen

    @property
    def digest(self) -> str:
        """A digest that changes whenever the code or data do."""
        if self._opaque:
            raise InputError(
                f"a store could not tell whether this code has changed "
                f"({self._opaque}); keep open files, locks and the like out of it, or use no store"
            )
        return self._digest.hex()[:32]

    def _visit(self, x: Any) -> bytes:
        if type(x) in _ATOMS:
            return hashlib.sha256(x if type(x) is bytes else repr(x).encode()).digest()
        if id(x) not in self._seen:
            self._seen[id(x)] = x, b"cycle"
            try:
                digests = list(map(self._visit, self._parts(x)))
            except Exception as error:  # its own way of being pickled may raise anything
                self._opaque = error
                digests = []
            if isinstance(x, set | frozenset):
                digests.sort()
            digest = hashlib.sha256(type(x).__name__.encode() + b"".join(digests)).digest()
            self._seen[id(x)] = x, digest
        return self._seen[id(x)][1]

    def _parts(self, x: Any) -> Any:
        """Take an object apart, into atoms and further objects."""
        if type(x) in (list, tuple, set, frozenset):
            return x
        if type(x) is dict:
            return list(x.items())
        if isinstance(x, GENERATORS) and not isinstance(x, random.SystemRandom):
            if not any(x is shared for shared in global_generators()):
                self.generators.append(x)
            return [type(x)]
        if isinstance(x, np.ma.MaskedArray):
            return x.data, np.ma.getmaskarray(x)
        if isinstance(x, np.ndarray):
            entries = x.tolist() if x.dtype.hasobject else x.tobytes()
            return x.dtype.str, x.shape, entries
        if isinstance(x, types.CodeType):
            return x.co_code, x.co_consts, x.co_names, x.co_varnames, x.co_exceptiontable
        if isinstance(x, types.ModuleType):
            return x.__name__, _release(x.__name__)
        if isinstance(x, types.MethodType):
            return x.__func__, x.__self__
        if isinstance(x, types.FunctionType):
            return self._function(x)
        if isinstance(x, type):
            return self._class(x)
        if isinstance(x, property):
            return [x.fget]
        if isinstance(x, cached_property):
            return [x.func]
        if inspect.ismemberdescriptor(x):
            return [x.__name__]
        wrapped = getattr(x, "__wrapped__", None)
        if callable(wrapped):  # a cache, or a compiler
            return type(x), wrapped
        reducer = copyreg.dispatch_table.get(type(x))  # as for a ufunc, or a pattern
        reduced = reducer(x) if reducer else x.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced, _release(getattr(x, "__module__", None))
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _own(self, module: str | None) -> None:
        """Record that some code is the user's, and which module defines it."""
        self.has_user_code = True
        if module in sys.modules and module != "__main__" and not _release(module):
            self.modules.add(module)

    def _class(self, cls: type) -> Any:
        release = _release(cls.__module__)
        if release:
            return cls.__module__, cls.__qualname__, release
        self._own(cls.__module__)
        members = {
            name: member
            for name, member in vars(cls).items()
            if not name.startswith(_BOOKKEEPING) and not _is_request_setter(name, member)
        }
        return cls.__bases__, members

    def _function(self, f: types.FunctionType) -> Any:
        """Take a function apart, into its code and all that the code refers to."""
        closure = []
        for cell in f.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet assigned
                closure.append(cell.cell_contents)
        # Generated code, such as SymPy's, has a copy of a package's names but is no part of it.
        home = f.__globals__.get("__name__")
        at_home = f.__globals__ is getattr(sys.modules.get(home or ""), "__dict__", None)
        if at_home and _release(home):  # it may still wrap the user's code
            return f.__code__.co_qualname, _release(home), closure
        self._own(home)
        steps = [step for code in _codes(f.__code__) for step in dis.get_instructions(code)]
        names = {step.argval for step in steps if isinstance(step.argval, str)}
        used = sorted({step.argval for step in steps if step.opname in _GLOBAL_LOADS})
        imports = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        if imports and f.__globals__.get("__package__"):  # they may be relative
            imports.append(f.__globals__["__package__"])
        outside = [self._members(f.__globals__.get(name), names) for name in used]
        outside += [self._members(value, names) for value in closure]
        return f.__code__, f.__defaults__, f.__kwdefaults__, outside, list(map(_source, imports))

    def _members(self, value: Any, names: set[str], depth: int = 4) -> Any:
        """Reduce a user's module to the members that a function could be using.

        After ``import helpers``, a function that calls ``helpers.fit`` depends on ``fit`` and not
        on the rest of that file. ``names`` are all those in its code. Other values pass unchanged.
        """
        if not isinstance(value, types.ModuleType) or _release(value.__name__) or not depth:
            return value
        self._own(value.__name__)
        members = vars(value).items()
        return {name: self._members(v, names, depth - 1) for name, v in members if name in names}


def fingerprint(*objects: Any) -> str:
    """Return a digest that changes whenever the objects' code or data do.

    Examples
    --------
    >>> def scaling(k):
    ...     return lambda x: k * x
    >>> fingerprint(scaling(2)) == fingerprint(scaling(2)) != fingerprint(scaling(3))
    True
    """
    return Survey(*objects).digest


def _is_request_setter(name: str, member: Any) -> bool:
    """Recognise the methods that scikit-learn adds to each estimator class."""
    return name.startswith("set_") and not inspect.isfunction(member)


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _release(module: str | None) -> str | None:
    """Return what identifies an imported module's code, or None if it is the user's own."""
    package = (module or "__main__").partition(".")[0]
    return _installed(package, getattr(sys.modules.get(package), "__file__", None) or "")


def _in_site_packages(file: str) -> bool:
    homes = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("purelib"))
    return file.startswith(homes)


@cache
def _installed(package: str, file: str) -> str | None:
    if package == "theorykit":
        return _hash_files(Path(__file__).parents[1].rglob("*.py"))
    if package in sys.stdlib_module_names:
        return sys.version
    if package == "__main__" or not _in_site_packages(file):
        return None
    return str(getattr(sys.modules[package], "__version__", None) or _versions(package))


@cache
def _versions(package: str) -> list[str]:
    with suppress(metadata.PackageNotFoundError):
        return [metadata.version(package)]
    return [metadata.version(name) for name in metadata.packages_distributions().get(package, ())]


def _hash_files(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


def _source(name: str) -> Any:
    """Identify what an import inside a function would load, without running it."""
    package = name.partition(".")[0]
    if package == "theorykit" or package in sys.stdlib_module_names:
        return package
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or ())
    if _in_site_packages(spec.origin or "".join(folders[:1])):
        return _versions(package)
    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
    if not files and spec.has_location and spec.origin:  # a module of one file
        files = [Path(spec.origin)]
    return _hash_files(files)
