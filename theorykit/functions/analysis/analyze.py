"""From a formula to its class and rate."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.formulas.algebra import Algebra
from theorykit.formulas.nodes import Node
from theorykit.formulas.parse import is_sympy, parse
from theorykit.formulas.ranges import Ranges
from theorykit.functions.analysis.formula import Formula, Piece
from theorykit.functions.analysis.lowering import Lowering
from theorykit.functions.analysis.roughness import Rough, holder_exponent, merged, rough_parts
from theorykit.functions.analysis.schedule import frontier, schedule
from theorykit.functions.classes import MAX_DIM, CompositionalClass, Holder, interval
from theorykit.functions.layer import Layer
from theorykit.functions.structure import Smoothness


def analyze(
    formula: Any,
    domain: Interval | Sequence[Interval] | Mapping[str, Interval] = (0, 1),
    *,
    dim: int | None = None,
    unknown: Mapping[str, Any] | None = None,
    rng: arguments.Seed = 0,
) -> Formula:
    """Find a compositional class that contains a formula, with as fast a rate as it can.

    Parameters
    ----------
    formula
        Text, in which ``^`` is a power, or a SymPy expression. Text is parsed and never run.
        Variables x1, x2, … are the columns in that order; other names go alphabetically.
    domain
        One interval for all the variables, a list with one for each, or a mapping from their
        names, which then sets their order. A name in that mapping is a variable, even ``e``.
    dim
        The number of covariates, if the formula does not use the last of them.
    unknown
        The smoothness of functions that are left open, as ``{"g": 2}``, or with the values that
        they take, as ``{"g": {"beta": 2, "range": (1, 3)}}``.
    rng
        Seed of the hard members that stand in for unknown functions when the result is called.

    Raises
    ------
    ValueError
        If a term is undefined, unbounded or discontinuous; the message says which, and where.

    Examples
    --------
    >>> f = analyze("sqrt(abs(x1 - x2)) + sin(x3)")
    >>> f.rate, f.unstructured.rate
    (Rate(-1/2), Rate(-1/4))
    >>> f([[0.5, 0.25, 0.0]])
    array([0.5])
    >>> analyze("exp(g(x1, x2) + x3*x4)", unknown={"g": 2}).rate
    Rate(-2/3)
    """
    declared = None
    if isinstance(domain, Mapping):
        domain = declared = {str(name): side for name, side in domain.items()}
    tree, seed = parse(formula, declared), arguments.seed(rng)
    if not isinstance(unknown, Mapping | None):
        raise InputTypeError(
            f"unknown must map names to smoothness, as {{'g': 2}}, got {unknown!r}"
        )
    names, box = _variables(tree.names(), domain, dim)
    ranges = Ranges(Algebra(len(names)), box)
    lowering = Lowering(ranges, names, unknown or {}, seed)
    root = ranges.without_max(lowering(tree))
    if unused := set(unknown or {}).difference(lowering.unknown):
        raise InputError(f"unknown declares {min(unused)!r}, which the formula never calls")

    single = rough_parts(root, ranges)
    views = [single, merged(root, single, ranges)]
    exponent = max(holder_exponent(root, parts) for parts in views)
    if exponent < math.inf and root.variables:
        inputs = tuple(ranges.algebra.variables[j] for j in sorted(root.variables))
        views.append({root: Rough(exponent, inputs)})
    (_, rough_layers), parts = max(((schedule(p), p) for p in views), key=lambda pair: pair[0][0])

    layers = _layers(root, parts, rough_layers)
    cls = CompositionalClass(
        [layer.beta for layer in layers],
        [max(1, *map(len, layer.inputs or [])) for layer in layers],
        widths=[len(names), *(len(layer.components) for layer in layers)],
        domains=[(box.min(), box.max())],
    )
    text = " ".join(str(formula).split())
    # As text, a SymPy symbol called E would be read as the constant.
    by_name = declared is not None or (
        is_sympy(formula) and bool(re.search(r"\b(e|E|pi|π)\b", text))
    )
    options = {
        "domain": dict(zip(names, map(tuple, box.tolist()), strict=True))
        if by_name
        else np.asarray(domain).tolist(),
        "dim": dim,
        "unknown": dict(unknown or {}),
        "rng": seed,
    }
    given = "".join(f", {k}={v!r}" for k, v in options.items() if v and v != [0, 1])
    return Formula(
        tuple(layers),
        cls,
        box,
        name=f"f = {tree}",
        recipe=f"tk.analyze({text!r}{given})",
        text=text,
        variables=tuple(names),
        unstructured=Holder(exponent, len(names), domain=cls.domains[0]),
        notes=tuple(dict.fromkeys(lowering.notes)),
        root=root,
        ranges=ranges,
    )


def _variables(used: set[str], domain: Any, dim: int | None) -> tuple[list[str], Floats]:
    """Order the variables, and give each its interval."""
    if isinstance(domain, Mapping):
        names, sides = list(domain), list(domain.values())
        if missing := used.difference(names):
            raise InputError(f"domain has no interval for {min(missing)}")
    else:
        sides = arguments.listed("domain", domain)
        each = bool(sides) and np.iterable(sides[0])
        numbered = {name: int(name[1:]) for name in used if re.fullmatch(r"x[1-9]\d{0,8}", name)}
        if numbered and (stray := used.difference(numbered)):
            raise InputError(
                f"unknown name {min(stray)!r}; variables count from x1, or give domain as a "
                "mapping from all their names"
            )
        if numbered or not used:
            count = max([*numbered.values(), len(sides) * each, 1])
            count = count if dim is None else arguments.whole("dim", dim, least=count)
            arguments.whole("the number of variables", count, most=MAX_DIM)
            names = [f"x{j + 1}" for j in range(count)]
        else:
            names = sorted(used, key=lambda name: re.sub(r"\d+", lambda k: k[0].zfill(9), name))
        sides = sides if each else [domain] * len(names)
    arguments.whole("the number of variables", len(names), most=MAX_DIM)
    if len(sides) != len(names) or dim not in (None, len(names)):
        raise InputError(
            f"domain and dim must fit the {len(names)} variables {', '.join(names[:9])}"
        )
    return names, np.array(
        [interval(f"the domain of {n}", s) for n, s in zip(names, sides, strict=True)]
    )


def _layers(root: Node, parts: Mapping[Node, Rough], rough_layers: list[list[Node]]) -> list[Layer]:
    """Put a smooth layer wherever one is needed between the rough ones, and pass the rest along."""
    steps, needed = list[tuple[Smoothness, list[Piece]]](), [root]
    for rough in [*rough_layers, []]:
        if not all(node in parts or node.op == "variable" for node in needed) or not (
            steps or rough
        ):
            steps.append((math.inf, [Piece(n, tuple(frontier([n], parts))) for n in needed]))
            needed = frontier(needed, parts)
        if rough:
            pieces = [Piece(n, parts[n].inputs if n in rough else (n,)) for n in needed]
            steps.append((min(parts[n].beta for n in rough), pieces))
            needed = list(dict.fromkeys(n for piece in pieces for n in piece.inputs))
    layers, column = [], {node: node.parameter for node in needed}
    for beta, pieces in reversed(steps):
        layers.append(Layer(pieces, beta, [[column[n] for n in piece.inputs] for piece in pieces]))
        column = {piece.node: j for j, piece in enumerate(pieces)}
    return layers
