"""The conventions of docs/development.md that no linter checks."""

import ast
import enum
import inspect
import re
from pathlib import Path

import pytest

import theorykit as tk

ROOT = Path(__file__).parents[1]
FILES = [
    file
    for folder in ("theorykit", "tests", "benchmarks")
    for file in (ROOT / folder).rglob("*.py")
]
PUBLIC = {name: getattr(tk, name) for name in tk.__all__}
PUBLIC |= {f"bounds.{name}": getattr(tk.bounds, name) for name in tk.bounds.__all__}
CLASSES = [
    name
    for name, value in PUBLIC.items()
    if inspect.isclass(value) and not issubclass(value, enum.Enum | Exception)
]


def test_the_formatter_is_seldom_overridden():
    texts = (file.read_text(encoding="utf-8") for file in FILES)
    assert sum(len(re.findall(r"# fmt: (skip|off)\b", text)) for text in texts) <= 10


def products_with_a_condition(source):
    """Return the lines on which text or a list is multiplied by a truth value."""

    def is_sequence(node):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        return is_text or isinstance(node, ast.JoinedStr | ast.List | ast.Tuple)

    def is_condition(node):
        text = ast.unparse(node)
        return isinstance(node, ast.Compare | ast.BoolOp) or text.startswith(("bool(", "not "))

    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        if is_sequence(node.left) and is_condition(node.right)
    ]


def test_no_text_is_multiplied_by_a_condition():
    assert products_with_a_condition('"s" * (n > 1)\n"-" * n\n[x] * bool(y)') == [1, 3]
    found = {str(file): products_with_a_condition(file.read_bytes()) for file in FILES}
    assert {file: lines for file, lines in found.items() if lines} == {}


def documented(cls):
    """Return the names that head an entry of a NumPy-style docstring."""
    entries = re.findall(r"(?m)^([\w*, ]+)(?: : .*)?\n {4}\S", inspect.cleandoc(cls.__doc__))
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


def fitted_attributes(cls):
    """Find the names that end in an underscore, and that a class or its bases set or define."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("theorykit"):
            source = inspect.getsource(base)
            names.update(re.findall(r"self\.([a-zA-Z]\w*_)\b(?:: [^=\n]+)? = ", source))
            names.update(re.findall(r"def ([a-zA-Z]\w*_)\(self\)", source))
    return names


@pytest.mark.parametrize("name", CLASSES)
def test_help_lists_every_parameter_and_fitted_attribute(name):
    cls = PUBLIC[name]
    expected = {*inspect.signature(cls).parameters, *fitted_attributes(cls)}
    if getattr(cls, "fit", None) is not tk.Estimator.fit:  # only that method sets it
        expected.discard("learned_")
    assert expected - documented(cls) == set()
