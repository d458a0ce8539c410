"""Which names in a formula's text are variables, and which are constants."""

import math
import re
import unicodedata
from collections.abc import Collection

from theorykit.core.errors import InputError

CONSTANTS = dict.fromkeys(["pi", "π", "\N{MATHEMATICAL ITALIC SMALL PI}"], math.pi)
CONSTANTS |= dict.fromkeys(["e", "E", "\N{MATHEMATICAL ITALIC SMALL E}"], math.e)

#: A number, or else a name. Accents may follow their letter, as in θ̂.
TOKEN = re.compile(
    r"(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?|(?P<name>[^\W\d][\w\u0300-\u036f]*)"
)
_RAISED = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")


def with_plain_powers(text: str, declared: Collection[str]) -> str:
    """Write x²³ as x**23, unless it is a declared name."""
    kept = [range(*token.span()) for token in TOKEN.finditer(text) if token[0] in declared]

    def plain(power: re.Match[str]) -> str:
        if any(power.start() in span for span in kept):
            return power[0]
        return "**" + unicodedata.normalize("NFKC", power[0]).replace("−", "-")

    return _RAISED.sub(plain, text)


def require_plain(name: str) -> None:
    """Refuse an undeclared name that may be arithmetic, such as xⁿ or ½."""
    for character in name:
        if unicodedata.decomposition(character).startswith(("<super>", "<fraction>")):
            raise InputError(
                f"the formula cannot contain {character!r}; write powers with ^ and fractions "
                f"with /, or declare {name!r} in a domain that maps names to intervals"
            )


def require_unambiguous(constant: str, variables: Collection[str]) -> None:
    """Refuse an e or E that stands among variables with names like its own."""
    if constant == "e":
        peers = sorted(set("abcdf").intersection(variables))
        doubtful = len(peers) > 1 or "d" in peers or "f" in peers
    else:
        peers = sorted(name for name in variables if len(name) == 1 and name.isupper())
        doubtful = constant == "E" and bool(peers)
    if doubtful:
        raise InputError(
            f"{constant!r} is ambiguous beside {', '.join(peers)}: write exp(1) for the constant, "
            "or give domain as a mapping from the names of all the variables"
        )
