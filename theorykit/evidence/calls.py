"""Write the call that repeats a check."""

import textwrap
from collections.abc import Mapping
from typing import Any


def call(function: str, code: list[str], settings: Mapping[str, Any]) -> str:
    """Return ``tk.function(…)``, with arguments that are code already and then the settings."""
    options = ", ".join(f"{name}={v!r}" for name, v in settings.items() if v is not None)
    parts = [*code, *[options] * bool(options)]
    if len(line := f"tk.{function}({', '.join(parts)})") <= 92:
        return line
    lines = [
        line
        for part in parts
        # A break inside a quoted formula would not run.
        for line in textwrap.wrap(f"{part},", 10**6 if "analyze(" in part else 88,
                                  break_long_words=False, break_on_hyphens=False)
    ]  # fmt: skip
    return f"tk.{function}(\n    " + "\n    ".join(lines) + "\n)"
