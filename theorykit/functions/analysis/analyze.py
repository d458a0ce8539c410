"""From a formula to its class and rate."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from theorykit.core import arguments
from theorykit.core.arguments import Floats, Interval
from theorykit.core.errors import InputError, InputTypeError
from theorykit.formulas.nodes import Node
from theorykit.formulas.parse import is_sympy, parse
from theorykit.formulas.ranges import Ranges
from theorykit.functions.analysis.formula import Formula, Piece
from theorykit.functions.analysis.lowering import HolderLowering
from theorykit.functions.analysis.roughness import Rough, holder_exponent, merged, rough_parts
from theorykit.functions.analysis.schedule import Schedule, frontier, schedule
from theorykit.functions.classes import MAX_DIM, CompositionalClass, Holder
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
    tree = parse(formula, declared)
    seed = arguments.seed(rng)
    if not isinstance(unknown, Mapping | None):
        raise InputTypeError(
            f"unknown must map names to smoothness, as {{'g': 2}}, got {unknown!r}"
        )
    unknown = dict(unknown or {})
    names, box = _variables(tree.names(), domain, dim)
    ranges = Ranges(names, box)
    lower = HolderLowering(ranges, unknown, seed)
    root = ranges.without_max(lower(tree))
    unused = set(unknown).difference(lower.called)
    if unused:
        raise InputError(f"unknown declares {min(unused)!r}, which the formula never calls")

    exponent, layers = _best_layers(root, ranges)
    cls = CompositionalClass(
        beta=[layer.beta for layer in layers],
        active=[max(1, *map(len, layer.inputs or [])) for layer in layers],
        widths=[len(names), *(len(layer.components) for layer in layers)],
        domains=[(box.min(), box.max())],
    )
    text = " ".join(str(formula).split())
    # As text, a SymPy symbol called E would be read as the constant, unless the domain names it.
    if declared is not None or (is_sympy(formula) and re.search(r"\b(e|E|pi|π)\b", text)):
        plain_domain = dict(zip(names, map(tuple, box.tolist()), strict=True))
    else:
        plain_domain = np.asarray(domain).tolist()
    return Formula(
        layers=tuple(layers),
        function_class=cls,
        box=box,
        name=f"f = {tree}",
        recipe=_recipe(text, domain=plain_domain, dim=dim, unknown=unknown, rng=seed),
        text=text,
        variables=tuple(names),
        unstructured=Holder(exponent, len(names), domain=cls.domains[0]),
        notes=tuple(dict.fromkeys(lower.notes)),
        root=root,
        ranges=ranges,
    )


def _recipe(text: str, **options: Any) -> str:
    """Write the call of `analyze`, leaving out the options that have their defaults."""
    given = [f"{name}={value!r}" for name, value in options.items() if value and value != [0, 1]]
    return f"tk.analyze({', '.join([repr(text), *given])})"


def _variables(used: set[str], domain: Any, dim: int | None) -> tuple[list[str], Floats]:
    """Order the variables, and give each its interval."""
    if isinstance(domain, Mapping):
        names = list(domain)
        sides = list(domain.values())
        missing = used.difference(names)
        if missing:
            raise InputError(f"domain has no interval for {min(missing)}")
    else:
        sides = arguments.listed("domain", domain)
        if sides and np.iterable(sides[0]):
            names = _ordered(used, dim, least=len(sides))
        else:
            names = _ordered(used, dim, least=1)
            sides = [domain] * len(names)
    arguments.whole("the number of variables", len(names), most=MAX_DIM)
    if len(sides) != len(names) or dim not in (None, len(names)):
        raise InputError(
            f"domain and dim must fit the {len(names)} variables {', '.join(names[:9])}"
        )
    box = [
        arguments.interval(f"the domain of {name}", side)
        for name, side in zip(names, sides, strict=True)
    ]
    return names, np.array(box)


def _ordered(used: set[str], dim: int | None, least: int) -> list[str]:
    """List x1, x2, … with no gaps and at least ``least`` of them, or else the names as sorted."""
    numbered = {name: int(name[1:]) for name in used if re.fullmatch(r"x[1-9]\d{0,8}", name)}
    if used and not numbered:
        # Padding the digits puts a2 before a10.
        return sorted(used, key=lambda name: re.sub(r"\d+", lambda k: k[0].zfill(9), name))
    stray = used.difference(numbered)
    if stray:
        raise InputError(
            f"unknown name {min(stray)!r}; variables count from x1, or give domain as a "
            "mapping from all their names"
        )
    count = max([*numbered.values(), least])
    if dim is not None:
        count = arguments.whole("dim", dim, least=count)
    arguments.whole("the number of variables", count, most=MAX_DIM)
    return [f"x{j + 1}" for j in range(count)]


def _best_layers(root: Node, ranges: Ranges) -> tuple[Smoothness, list[Layer]]:
    """Return the formula's Hölder exponent as a whole, and the layers with the fastest rate.

    There are three views of its rough parts: each by itself, merged where they depend on one
    quantity, and the whole formula as a single part.
    """
    separate = rough_parts(root, ranges)
    views = [separate, merged(root, separate, ranges)]
    exponent = max(holder_exponent(root, parts) for parts in views)
    if exponent < math.inf and root.variables:
        inputs = tuple(ranges.algebra.variables[j] for j in sorted(root.variables))
        views.append({root: Rough(exponent, inputs)})
    schedules = [schedule(parts) for parts in views]
    best = max(range(len(views)), key=lambda k: schedules[k].ratio)
    return exponent, _layers(root, views[best], schedules[best])


def _layers(root: Node, parts: Mapping[Node, Rough], plan: Schedule) -> list[Layer]:
    """Put a smooth layer wherever one is needed between the rough ones, and pass the rest along."""
    steps: list[tuple[Smoothness, list[Piece]]] = []  # outermost first
    needed = [root]  # what the next layer inwards must compute
    for rough in [*plan.layers, []]:
        any_smooth = any(node not in parts and not node.is_variable for node in needed)
        if any_smooth or not plan.layers:  # even a lone variable needs a layer
            pieces = [Piece(node, tuple(frontier([node], parts))) for node in needed]
            steps.append((math.inf, pieces))
            needed = frontier(needed, parts)
        if rough:
            pieces = [
                Piece(node, parts[node].inputs if node in rough else (node,)) for node in needed
            ]
            steps.append((min(parts[node].beta for node in rough), pieces))
            needed = list(dict.fromkeys(node for piece in pieces for node in piece.inputs))
    layers = []
    column = {node: node.column for node in needed}
    for beta, pieces in reversed(steps):
        inputs = [[column[node] for node in piece.inputs] for piece in pieces]
        layers.append(Layer(pieces, beta, inputs))
        column = {piece.node: j for j, piece in enumerate(pieces)}
    return layers
