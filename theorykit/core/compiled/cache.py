"""Numba's disk cache, keyed by all the source that a kernel is compiled from.

Numba itself looks only at the kernel's own file, though helpers and constants from other files end
up in the machine code.
"""

import ast
import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile

_ROOT = Path(__file__).parents[3]
_ANNOTATIONS = "theorykit.core.arguments"  # kernels take only the names of array types from it


@cache
def _read(file: Path) -> tuple[bytes, frozenset[Path]]:
    """Return a file's source, and the files of this package that it imports."""
    source = file.read_bytes()
    modules = set[str]()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.module:
            modules.add(statement.module)
            modules.update(f"{statement.module}.{alias.name}" for alias in statement.names)
    ours = (name for name in modules if name.startswith("theorykit.") and name != _ANNOTATIONS)
    paths = (_ROOT.joinpath(*name.split(".")).with_suffix(".py") for name in ours)
    return source, frozenset(path for path in paths if path.is_file())


@cache
def source_digest(file: Path) -> str:
    """Digest a file and all that it imports from this package, directly or not."""
    sources = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path not in sources:
            sources[path], imported = _read(path)
            waiting.extend(imported)
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()[:16]


class _Files(CompileResultCacheImpl):  # type: ignore[misc]
    """Puts the digest in each file's name, so that a half-written cache points at no old code."""

    def __init__(self, function: Any) -> None:
        self.digest = source_digest(Path(function.__code__.co_filename))
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        self.kernel_name = fullname
        return f"{super().get_filename_base(fullname, abiflags)}.{self.digest}"


class _Labelled:
    """Numba's store of machine code, with each entry's key kept inside the entry.

    A key names the types and the processor. Numba numbers the entries' files without a lock, so
    processes that save at once, as on a cluster, can leave its index pointing at another's code.
    """

    def __init__(self, store: IndexDataCacheFile) -> None:
        self._store = store

    def save(self, key: Any, code: Any) -> None:
        self._store.save(key, (key, code))

    def load(self, key: Any) -> Any:
        label, code = self._store.load(key) or (None, None)
        return code if label == key else None

    def flush(self) -> None:
        self._store.flush()


class SourceCache(FunctionCache):  # type: ignore[misc]
    """A cache that only ever saves time: if the disk refuses, the kernel is compiled again."""

    _impl_class = _Files
    _cache_file: Any

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Labelled(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the stored machine code, or None."""
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store machine code, and drop what was compiled from other source."""
        with suppress(OSError):
            super().save_overload(signature, compiled)
            for file in Path(self.cache_path).glob(f"{self._impl.kernel_name}-*.nb[ic]"):
                if self._impl.digest not in file.name:
                    file.unlink()
