"""Read and write a user's files."""

import os
import uuid
from pathlib import Path
from typing import TypeAlias

from theorykit.core.errors import InputError

File: TypeAlias = str | os.PathLike[str]


def read_text(path: File, limit: int) -> str:
    """Return a UTF-8 file of at most ``limit`` bytes, with or without a byte-order mark."""
    with Path(path).expanduser().open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit / 1e6:g} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def source(path: File, *, or_folder: bool = False) -> Path:
    """Return ``path`` if it can be read. It is not opened, because it may be a pipe."""
    path = Path(path).expanduser()
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if path.is_dir() and not or_folder:
        raise InputError(f"{path} is a folder; give a file")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: no permission to read it")
    return path


def destination(path: File, *suffixes: str) -> Path:
    """Return ``path`` if a file of one of these kinds can go there. Long runs ask first."""
    path = Path(path).expanduser()
    ending = f" ending in {' or '.join(suffixes)}" if suffixes else ""
    if (suffixes and path.suffix.lower() not in suffixes) or os.path.isdir(path):
        raise InputError(f"cannot write {path}: give a file name{ending}")
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}: the folder {path.parent} is missing or read-only")
    try:
        path.lstat()
    except FileNotFoundError:
        pass
    except OSError as error:  # such as a name that is too long
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def write_whole(path: Path, data: bytes) -> None:
    """Write a file, replacing an existing one only once the new one is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
