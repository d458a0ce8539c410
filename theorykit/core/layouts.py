"""Find a table in a text, and cut it into cells: as files hold tables, and programs print them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from theorykit.core.errors import InputError

_HEADER_WITHIN = 50  # lines
_SAMPLE = 8  # rows under a line that show whether it is the header
_SEPARATORS = (",", ";", "\t", "|", " ")
_BARS = str.maketrans("│┆┃┊║", "|||||")
_RULE = re.compile(r"[\s|+:=\-\u2500-\u257f]*")
_DASHES = re.compile(r"--|==|:-|-:|[\u2500-\u257f]{2}")
_COMMENT = re.compile(r"\s*(#+|%+)(?=\s|$)")
_COMMENT_SIGN = re.compile(r"\s*[#%]+(?=\s*[^\s,;|#%])")
_FENCE = ("```", "~~~")
_FRAME_FOOTER = re.compile(r"\[\d+ rows x \d+ columns\]")
_NUMBER = re.compile(r"[-+−]?([.,]?\d[\d.,'’ \xa0\u202f]*([eE][-+−]?\d+)?|nan|inf)", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"\d[\s,;|\"]+[-+−]?\.?\d")
_COMMA_OUTSIDE_NAMES = re.compile(r",(?! )(?![^(\[]*[)\]])")

#: Tells whether some names make the header that is wanted.
HeaderTest: TypeAlias = Callable[[list[str]], bool]
#: Lines of the text, each after its number.
Lines: TypeAlias = list[tuple[int, str]]


class Row(NamedTuple):
    """The cells of one line of the text, which is counted from 1."""

    line: int
    cells: list[str]


class Layout(NamedTuple):
    """A header, and the rows under it."""

    header: Row
    rows: list[Row]


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number in any usual spelling."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def find_layout(lines: list[str], is_header: HeaderTest) -> Layout | None:
    """Return the table whose header satisfies ``is_header``, or None if there is none.

    A title may mention the columns too. So the header is the last such line above the first
    numbers, and its separator is the first that gives any.
    """
    readings: dict[int, list[str]] = {}
    for start, separators in _readings(lines[:_HEADER_WITHIN], is_header):
        if readings and _has_numbers(lines[max(readings) + 1 : start]):
            break
        readings[start] = separators
    for start in reversed(readings):
        for separator in readings[start]:
            if _gives_numbers(lines[: start + 1 + _SAMPLE], start, separator, is_header):
                return _cut(lines, start, separator, is_header)
    if not readings:
        return None
    start = max(readings)  # no reading works, so let the likeliest say why
    layout = _cut(lines, start, readings[start][0], is_header)
    return layout if is_header(layout.header.cells) else None


def _gives_numbers(lines: list[str], start: int, separator: str, is_header: HeaderTest) -> bool:
    """Tell whether this way to cut the lines leaves the header, with a number under it."""
    try:
        header, rows = _cut(lines, start, separator, is_header)
    except InputError:
        return False
    return is_header(header.cells) and any(is_number(cell) for row in rows for cell in row.cells)


def _readings(top: list[str], is_header: HeaderTest) -> Iterator[tuple[int, list[str]]]:
    """Yield each line that could be the header, and the separators that could make it so."""
    for start, line in enumerate(top):
        line = line[:100_000]
        names = [_names(line, separator) for separator in _SEPARATORS]
        found = [s for s, cells in zip(_SEPARATORS, names, strict=True) if is_header(cells)]
        # A printed name may hold spaces, and a data frame prints its index's name a line lower.
        words = " ".join(top[start : start + 2]).split()[:200]
        phrases = {" ".join(words[k : k + size]) for k in range(len(words)) for size in range(1, 6)}
        if found and _COMMENT_SIGN.match(line):  # savetxt's header need not use its delimiter
            found += [separator for separator in _SEPARATORS if separator not in found]
        if " " not in found and line.strip() and is_header(sorted(phrases)):
            found.append(" ")
        if found:
            yield start, found


def _names(line: str, separator: str) -> list[str]:
    """Split a line as a header, which may be written as a comment."""
    if _COMMENT_SIGN.match(line):
        line = _COMMENT_SIGN.sub("", line, count=1)
    if separator == "|":
        return _between_bars(line)
    line = line.strip() if separator == " " else line.rstrip("\n")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _between_bars(line: str) -> list[str]:
    """Split a row of Markdown, without its emphasis."""
    line = line.translate(_BARS).strip()
    cells = next(csv.reader([line], delimiter="|", skipinitialspace=True, escapechar="\\"), [])
    return [cell.strip().strip("*`$") for cell in cells]


def _cut(lines: list[str], start: int, separator: str, is_header: HeaderTest) -> Layout:
    """Cut the lines from the header on, which is ``lines[start]``."""
    names = _names(lines[start], separator)
    commented = bool(_COMMENT_SIGN.match(lines[start]))
    if commented and not is_header(names):
        options = (_names(lines[start], other) for other in _SEPARATORS)
        names = next(filter(is_header, options), names)
    body = _body(lines, start, separator, is_header)
    if separator == " ":
        return _spaced(Row(start + 1, names), lines[start], body, is_header)
    if separator == "|":
        rows = [Row(line, _between_bars(text)) for line, text in body if text.strip()]
    else:
        rows = _delimited(body, separator)
    rows = [row for row in rows if "".join(row.cells).strip()]
    counts = {len(row.cells) for row in rows}
    if separator == "," and counts != {len(names)} and '"' not in lines[start]:
        # A name may hold a comma without quotes, as "depth, m" and "f(a,b)" do.
        whole_names = _COMMA_OUTSIDE_NAMES.split(lines[start].strip().lstrip("# "))
        if counts == {len(whole_names)}:
            names = [name.strip() for name in whole_names]
    if counts == {len(names) + 1} and _starts_with_index(rows, lines[start], body):
        names = ["", *names]
    while names and not names[-1]:
        names.pop()
    for line, cells in rows:
        if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
            raise _too_many_cells(line, expected=len(names), separator=separator)
    return Layout(Row(start + 1, names), rows)


def _too_many_cells(line: int, *, expected: int, separator: str) -> InputError:
    return InputError(
        f"line {line}: more cells than the header's {expected}; quote any cell that holds "
        f"{separator!r}"
    )


def _body(lines: list[str], start: int, separator: str, is_header: HeaderTest) -> Lines:
    """Return the table's numbered lines, without rules and comments."""
    framed = separator == "|" and lines[start].translate(_BARS).lstrip().startswith("|")
    body: Lines = []
    ended = False
    for line, text in enumerate(lines[start + 1 :], start + 2):
        if text[:1].isdigit() and not (ended or framed):  # the usual case, quickly
            body.append((line, text))
            continue
        if _RULE.fullmatch(text) and _DASHES.search(text):
            continue
        is_comment = _COMMENT.match(text)
        outside_frame = framed and text.strip() and "|" not in text.translate(_BARS)
        if outside_frame or text.lstrip().startswith(_FENCE) or _FRAME_FOOTER.match(text):
            ended = True
        elif not (ended or is_comment):
            body.append((line, text))
        elif body and is_header(_names(text, separator)) and _has_numbers(lines[line : line + 2]):
            raise InputError(f"line {line}: a second table starts; keep one table in a file")
    return body


def _has_numbers(lines: list[str]) -> bool:
    """Tell whether any of these lines has two numbers side by side, as a row does."""
    return any(_TWO_NUMBERS.search(text.translate(_BARS)) for text in lines)


def _delimited(body: Lines, separator: str) -> list[Row]:
    """Cut the lines as CSV."""
    # Strict, or a quote that is never closed would swallow the rows after it.
    texts = (text for _, text in body)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    read = 0  # lines so far; a quoted cell may span several
    try:
        for cells in reader:
            rows.append(Row(body[read][0], cells))
            read = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"not a table from line {body[read][0]}; check its quotes: {error}"
        ) from None
    return rows


def _starts_with_index(rows: list[Row], header: str, body: Lines) -> bool:
    """Tell whether rows start with labels that have no header: pandas' count, or R's names."""
    counted = all(row.cells[0] == str(k) for k, row in enumerate(rows))
    quoted = header.startswith('"') and all(text[0] == '"' for _, text in body if text.strip())
    return counted or quoted


def _spaced(header: Row, text: str, body: Lines, is_header: HeaderTest) -> Layout:
    """Cut at spaces; or, where a cell is empty or holds a space, by the columns' alignment."""
    body = [(line, row.rstrip()) for line, row in body if row.strip()]
    indent = len(text) - len(text.lstrip())
    has_index = indent > 1 and all(row[:indent].strip() for _, row in body[1:])
    rows = _delimited([(line, row.strip()) for line, row in body], " ")
    counts = {len(row.cells) for row in rows}
    if counts == {len(header.cells) + 1} and _starts_with_index(rows, text, body) and not has_index:
        return Layout(Row(header.line, ["", *header.cells]), rows)
    uneven = [row for row in rows if len(row.cells) != len(header.cells)]
    if _COMMENT_SIGN.match(text):
        text = re.sub("[#%]", " ", text, count=1)
    whole_header = Row(header.line, [text.rstrip()])
    # A name and a label that both hold a space leave the counts even, and the cells shifted.
    sample = _aligned(whole_header, body[:_SAMPLE])
    spaced_names = (
        sample is not None
        and sample.header != header
        and is_header(sample.header.cells)
        and all(all(row.cells) for row in sample.rows)
    )
    if uneven or has_index or spaced_names:
        aligned = _aligned(whole_header, body)
        if aligned:
            return aligned
    if uneven:
        line, cells = uneven[0]
        if len(cells) > len(header.cells):
            raise _too_many_cells(line, expected=len(header.cells), separator=" ")
        raise InputError(f"line {line}: a cell is missing, and spaces do not say which")
    return Layout(header, rows)


def _aligned(header: Row, body: Lines) -> Layout | None:
    """Cut at the gaps that run through every line, if the cells then line up with their names."""
    text = header.cells[0]
    indent = len(text) - len(text.lstrip())
    if body and len(body[0][1]) <= indent:  # the names of a data frame's index
        text = body[0][1].ljust(indent) + text[indent:]
        body = body[1:]
    texts = [text, *(row for _, row in body)]
    spans = _column_spans(texts)
    table = [[row[span].strip() for span in spans] for row in texts]
    if len(spans) < 2 or any(map(_holds_two_numbers, zip(*table[1:], strict=True))):
        return None
    rows = [Row(line, cells) for (line, _), cells in zip(body, table[1:], strict=True)]
    return Layout(Row(header.line, table[0]), rows)


def _column_spans(texts: list[str]) -> list[slice]:
    """Return the characters that each column takes up, in a header and the rows after it."""
    header, *rows = texts
    inked = bytearray(max(map(len, texts)))  # x wherever any line has a character
    for row in texts:
        for word in re.finditer(r"\S+", row):
            inked[word.start() : word.end()] = b"x" * len(word[0])
    spans: list[slice] = []
    first_word = None  # of a name whose values are narrower than its last word
    for run in re.finditer(b"x+", inked):
        span = slice(run.start() if first_word is None else first_word, run.end())
        first_word = None
        if not any(row[span].strip() for row in rows):
            first_word = span.start
        elif spans and not header[span].strip():  # more words of the cells to its left
            spans[-1] = slice(spans[-1].start, span.stop)
        else:
            spans.append(span)
    if first_word is not None and spans:
        spans[-1] = slice(spans[-1].start, None)
    return spans


def _holds_two_numbers(column: Sequence[str]) -> bool:
    return any(sum(map(is_number, cell.split())) > 1 for cell in column)
