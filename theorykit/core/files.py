"""Read a user's text file."""

import os
from pathlib import Path


def read_text(path: str | os.PathLike[str], limit: int) -> str:
    """Return a UTF-8 file of at most ``limit`` bytes, with or without a byte-order mark."""
    with Path(path).open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"{path} is over the limit of {limit / 1e6:g} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
