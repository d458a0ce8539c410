"""Spell mathematical text for readers that lack Unicode: pdfLaTeX, and a terminal's code page."""

import re
import unicodedata
import warnings
from collections.abc import Iterable

# Each sign's LaTeX, in math mode and with no package, and its ASCII.
_SIGNS = {
    "−": ("-", "-"),
    "±": (r"\pm", "+/-"),
    "∓": (r"\mp", "-/+"),
    "×": (r"\times", "x"),
    "÷": (r"\div", "/"),
    "·": (r"\cdot", "*"),
    "⋅": (r"\cdot", "*"),
    "∘": (r"\circ", " o "),
    "•": (r"\bullet", "*"),
    "°": (r"^\circ", " deg"),
    "⁄": ("/", "/"),
    "′": ("'", "'"),
    "√": (r"\surd", "sqrt "),
    "∞": (r"\infty", "inf"),
    "≤": (r"\le", "<="),
    "≥": (r"\ge", ">="),
    "≠": (r"\ne", "!="),
    "≲": (r"\mathrel{\lower.6ex\hbox{$\stackrel{\textstyle<}{\sim}$}}", "<~"),
    "≳": (r"\mathrel{\lower.6ex\hbox{$\stackrel{\textstyle>}{\sim}$}}", ">~"),
    "≪": (r"\ll", "<<"),
    "≫": (r"\gg", ">>"),
    "≈": (r"\approx", "~="),
    "≃": (r"\simeq", "~="),
    "≍": (r"\asymp", "~"),
    "∼": (r"\sim", "~"),
    "≡": (r"\equiv", "=="),
    "∝": (r"\propto", " proportional to "),
    "→": (r"\to", "->"),
    "←": (r"\gets", "<-"),
    "↦": (r"\mapsto", "|->"),
    "↑": (r"\uparrow", " up to "),
    "↓": (r"\downarrow", " down to "),
    "⇒": (r"\Rightarrow", "=>"),
    "⇔": (r"\Leftrightarrow", "<=>"),
    "∈": (r"\in", "in"),
    "∉": (r"\notin", "not in"),
    "⊂": (r"\subset", "subset of"),
    "⊆": (r"\subseteq", "subset of"),
    "∪": (r"\cup", "union"),
    "∩": (r"\cap", "intersect"),
    "∧": (r"\wedge", "/\\"),
    "∨": (r"\vee", "\\/"),
    "⊗": (r"\otimes", "(x)"),
    "⊤": (r"\top", "T"),
    "⊥": (r"\perp", "_|_"),
    "∀": (r"\forall", "for all "),
    "∃": (r"\exists", "exists "),
    "∅": (r"\emptyset", "{}"),
    "∂": (r"\partial", "d"),
    "∇": (r"\nabla", "grad "),
    "∆": (r"\Delta", "Delta"),
    "∑": (r"\sum", "sum "),
    "∏": (r"\prod", "prod "),
    "∫": (r"\int", "integral "),
    "‖": (r"\|", "||"),
    "∥": (r"\|", "||"),
    "⌊": (r"\lfloor", "floor("),
    "⌋": (r"\rfloor", ")"),
    "⌈": (r"\lceil", "ceil("),
    "⌉": (r"\rceil", ")"),
    "⟨": (r"\langle", "<"),
    "⟩": (r"\rangle", ">"),
    "ℓ": (r"\ell", "l"),
    "–": (r"\mbox{\textendash}", "-"),
    "—": (r"\mbox{\textemdash}", "--"),
    "‐": (r"\mbox{-}", "-"),
    "‘": (r"\mbox{`}", "'"),
    "’": (r"\mbox{'}", "'"),
    "“": (r"\mbox{``}", '"'),
    "”": (r"\mbox{''}", '"'),
    "§": (r"\mbox{\S}", "Section "),
    "¶": (r"\mbox{\P}", "paragraph "),
    "†": (r"\dagger", "+"),
    "£": (r"\mbox{\pounds}", "GBP "),
    "©": (r"\mbox{\copyright}", "(c)"),
    "¬": (r"\neg", "not "),
    "ß": (r"\mbox{\ss}", "ss"),
    "æ": (r"\mbox{\ae}", "ae"),
    "Æ": (r"\mbox{\AE}", "AE"),
    "œ": (r"\mbox{\oe}", "oe"),
    "ø": (r"\mbox{\o}", "o"),
    "Ø": (r"\mbox{\O}", "O"),
    "ł": (r"\mbox{\l}", "l"),
    "Ł": (r"\mbox{\L}", "L"),
    "ı": (r"\mbox{\i}", "i"),
}


def _greek() -> dict[str, tuple[str, str]]:
    """Spell the Greek letters. LaTeX has no command for one that looks like a Latin letter."""
    signs = {}
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ":
        name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
        name = name.lower() if letter.islower() else name.capitalize()
        signs[letter] = (f"\\{name}", name)
    for letter, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True):
        signs[letter] = (rf"\mathrm{{{latin}}}", latin)
    return signs


_SIGNS |= _greek()

_RESERVED = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[*`"},  # which join on to what precedes
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r'\texttt{"}',
}
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING DOT BELOW}": "d",
    "\N{COMBINING CEDILLA}": "c",
}
_MATH_ACCENTS = {"^": "hat", "~": "tilde", "=": "bar", ".": "dot", "v": "check"}
_ACCENTED = re.compile(f".[{''.join(_ACCENTS)}]*", re.DOTALL)


def _parts(character: str) -> tuple[str, str]:
    """Return Unicode's kind of decomposition, such as ``"<super>"``, and the plainer text."""
    kind = unicodedata.decomposition(character).partition(" ")[0]
    return kind, unicodedata.normalize("NFKD", character)


def as_latex(text: str) -> str:
    r"""Return ASCII that LaTeX prints as ``text``, with no package. Nothing in it is run.

    Examples
    --------
    >>> print(as_latex("Hölder, β ≤ x⁴ in 5%"))
    H\"{o}lder, $\beta$ $\le$ x\textsuperscript{4} in 5\%
    """
    letters = _ACCENTED.findall(unicodedata.normalize("NFC", text))
    latex = "".join(_accented(letter[0], letter[1:]) for letter in letters)
    return re.sub("-(?=-)", "-{}", latex)  # or two hyphens would make a dash


def _accented(character: str, accents: Iterable[str]) -> str:
    piece = _latex_character(character)
    for accent in accents:
        command = _ACCENTS[accent]
        if piece.startswith("$") and piece.count("$") == 2 and command in _MATH_ACCENTS:
            piece = f"$\\{_MATH_ACCENTS[command]}{{{piece.strip('$')}}}$"
        else:
            piece = f"\\{command}{{{piece}}}"
    return piece


def _latex_character(character: str) -> str:
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return _RESERVED.get(character, character)
    if character in _SIGNS:
        latex, _ = _SIGNS[character]
        return f"${latex}$"
    kind, plainer = _parts(character)
    if plainer[1:] and all(mark in _ACCENTS for mark in plainer[1:]):
        return _accented(plainer[0], plainer[1:])
    if plainer == character:
        code = f"U+{ord(character):04X}"
        warnings.warn(f"LaTeX has no {character!r}, so the table shows {code}", stacklevel=2)
        return rf"\texttt{{{code}}}"
    if kind == "<fraction>":
        above, _, below = plainer.partition("⁄")
        return rf"$\frac{{{above}}}{{{below}}}$"
    inner = "".join(map(_latex_character, plainer))
    commands = {"<super>": "textsuperscript", "<sub>": "textsubscript", "<font>": "textbf"}
    return f"\\{commands[kind]}{{{inner}}}" if kind in commands else inner


def as_ascii(text: str) -> str:
    """Return ASCII that keeps the meaning of ``text``.

    Examples
    --------
    >>> as_ascii("−1 ≤ β₁ ≤ n⁻¹")
    '-1 <= beta_1 <= n^-1'
    """
    pieces = []
    previous = ""
    for character in text:
        kind, plainer = _parts(character)
        if kind != previous:  # one mark serves a whole run of raised or lowered characters
            pieces.append({"<super>": "^", "<sub>": "_"}.get(kind, ""))
        previous = kind
        if character in _SIGNS:
            _, spelt = _SIGNS[character]
            pieces.append(spelt)
        elif kind == "<fraction>":
            pieces.append(f"({as_ascii(plainer)})")
        elif plainer != character:
            pieces.append(as_ascii("".join(part for part in plainer if part not in _ACCENTS)))
        else:
            pieces.append(character.encode("ascii", "backslashreplace").decode())
    return "".join(pieces)
