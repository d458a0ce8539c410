"""Read and write a user's files."""

import os
import uuid
from pathlib import Path
from typing import TypeAlias

from theorykit.core.errors import InputError

File: TypeAlias = str | os.PathLike[str]


def read_text(path: File, limit: int) -> str:
    """Return a UTF-8 file of at most ``limit`` bytes, with or without a byte-order mark."""
    with Path(path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit / 1e6:g} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None


def destination(path: File, *suffixes: str) -> Path:
    """Return ``path`` if a file of one of these kinds can go there. Long runs ask first."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"cannot write {path}: give a file name ending in {' or '.join(suffixes)}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}: the folder {path.parent} is missing or read-only")
    return path


def write_whole(path: Path, data: bytes) -> None:
    """Write a file, replacing an existing one only once the new one is complete."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
