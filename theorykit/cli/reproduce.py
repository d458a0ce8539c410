"""Write out the command that repeats a check."""

import shlex
from collections.abc import Mapping, Sequence


def command_line(words: Sequence[str], options: Mapping[str, object]) -> str:
    """Write out a command. An option that is True is a flag, and None or False leaves one out.

    Examples
    --------
    >>> command_line(["slope", "my data.csv"], {"by": ["a", "b"], "bound": True, "floor": None})
    "theorykit slope 'my data.csv' --by a --by b --bound"
    """
    line = ["theorykit", *words]
    for name, value in options.items():
        if value is True:
            line.append(f"--{name}")
        elif isinstance(value, list):
            for item in value:
                line += [f"--{name}", str(item)]
        elif value is not None and value is not False:
            line += [f"--{name}", str(value)]
    return shlex.join(line)
