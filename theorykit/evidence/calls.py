"""Write the call that repeats a check."""

import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

_LINE = 92  # characters of a call that stays on one line
_WRAPPED = 88
_QUOTED = re.compile(r"(['\"]).*?\1")  # a break inside would not run
_GLUE = "\0"  # stands for a space at which no line may break


def call(function: str, code: list[str], settings: Mapping[str, Any]) -> str:
    """Return ``tk.function(…)``, with arguments that are code already and then the settings."""
    parts = list(code)
    options = [f"{name}={_code(value)}" for name, value in settings.items() if value is not None]
    if options:
        parts.append(", ".join(options))
    one_line = f"tk.{function}({', '.join(parts)})"
    if len(one_line) <= _LINE:
        return one_line

    lines = []
    for part in parts:
        unbreakable = _QUOTED.sub(lambda quoted: quoted[0].replace(" ", _GLUE), part)
        lines += textwrap.wrap(
            f"{unbreakable},", _WRAPPED, break_long_words=False, break_on_hyphens=False
        )
    body = textwrap.indent("\n".join(lines), "    ").replace(_GLUE, " ")
    return f"tk.{function}(\n{body}\n)"


def _code(value: Any) -> str:
    """Write a setting as code. Infinity's own name would not run."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_code(item)}" for key, item in value.items()) + "}"
    return "math.inf" if isinstance(value, float) and value == math.inf else repr(value)
