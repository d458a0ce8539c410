"""Make sure that nothing a command writes replaces what it reads, or what else it writes."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from theorykit.core.errors import InputError

#: What a store keeps in its folder. A user's own files may lie beside these.
_STORE_PARTS = ("latest.json", "checks", "replicates")


def refuse_clashes(
    inputs: Sequence[Path], outputs: Sequence[tuple[str, Path]], store: Path | None
) -> None:
    """Raise if an output is an input, another output or part of a store, under any name.

    Parameters
    ----------
    inputs
        Files that are read.
    outputs
        Files that are written, each after the option that names it.
    store
        A store that is read or added to.
    """
    for k, (option, path) in enumerate(outputs):
        remedy = f"give another name with {option}"
        if any(_same_file(path, other) for other in inputs):
            raise InputError(f"{path} is one of the inputs; {remedy}")
        for earlier, other in outputs[:k]:
            # Some file systems ignore case, and neither file need exist yet.
            if _same_file(path, other) or _real(path).casefold() == _real(other).casefold():
                raise InputError(f"{path} is also the output of {earlier}; {remedy}")
        if store and _in_store(path, store):
            raise InputError(f"{path} belongs to the store {store}; {remedy}")
        if _is_standard_output(path):
            raise InputError(f"standard output also goes to {path}; {remedy}")


def refuse_input_in_store(inputs: Sequence[Path], store: Path) -> None:
    """Raise if adding to a store could replace an input."""
    for path in inputs:
        if _in_store(path, store):
            raise InputError(f"the store {store} would replace {path}; give another with --store")


def _real(path: Path) -> str:
    return os.path.realpath(path.expanduser())


def _same_file(first: Path, second: Path) -> bool:
    one = _real(first)
    other = _real(second)
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return one == other


def _in_store(path: Path, store: Path) -> bool:
    real = Path(_real(path))
    places = [real, *real.parents]
    within = any(_same_file(place, store / part) for place in places for part in _STORE_PARTS)
    return within or _same_file(path, store)


def _is_standard_output(path: Path) -> bool:
    try:
        stream = os.fstat(sys.stdout.fileno())
        return stat.S_ISREG(stream.st_mode) and os.path.samestat(stream, path.stat())
    except (AttributeError, OSError):  # no such file yet, or a stream that is no file
        return False
