"""Write the call that repeats a check."""

import textwrap
from collections.abc import Mapping
from typing import Any

_LINE = 92  # characters of a call that stays on one line
_WRAPPED = 88


def call(function: str, code: list[str], settings: Mapping[str, Any]) -> str:
    """Return ``tk.function(…)``, with arguments that are code already and then the settings."""
    parts = list(code)
    options = [f"{name}={value!r}" for name, value in settings.items() if value is not None]
    if options:
        parts.append(", ".join(options))
    one_line = f"tk.{function}({', '.join(parts)})"
    if len(one_line) <= _LINE:
        return one_line

    lines = []
    for part in parts:
        holds_formula = "analyze(" in part  # a break inside its quotes would not run
        width = len(part) + 1 if holds_formula else _WRAPPED
        lines += textwrap.wrap(f"{part},", width, break_long_words=False, break_on_hyphens=False)
    body = textwrap.indent("\n".join(lines), "    ")
    return f"tk.{function}(\n{body}\n)"
