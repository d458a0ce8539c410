"""The norming constant of a small rational set, in closed form.

The numerical search says which polynomial is extremal, and near which point. Both are then found
exactly, and the result is kept only if it lies between the certified bounds.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from theorykit.approx.polynomials import Polynomial, basis_values
from theorykit.core.arguments import Floats
from theorykit.evidence.rate import exact

_MAX_TERMS = 21
_MAX_NODES = 100
_MAX_DENOMINATOR = 10**4
_rational = np.frompyfunc(lambda x: sympy.Rational(exact("a coordinate", x)), 1, 1)


def exact_constant(
    nodes: Floats, extremal: Polynomial, point: Floats | None, *, lower: float, upper: float
) -> sympy.Expr | None:
    """Return the constant as a SymPy number, or None if it cannot be recognised.

    The search found ``extremal`` to be largest at ``point``, which is None if the nodes are not
    norming.
    """
    if point is None:
        return sympy.oo
    rational_nodes = _rational(nodes)
    box = _rational(extremal.box)
    size = len(extremal.series)
    denominator = max(x.q for x in [*rational_nodes.flat, *box.flat])
    if size > _MAX_TERMS or len(nodes) > _MAX_NODES or denominator > _MAX_DENOMINATOR:
        return None

    # The extremal polynomial is ±1 at enough nodes to determine it.
    V = sympy.Matrix(basis_values(rational_nodes, extremal.degree, basis="monomial"))
    values = extremal(nodes)
    active = np.flatnonzero(np.abs(values) > 1 - 1e-7).tolist()
    rows = [active[i] for i in V[active, :].T.rref()[1]]
    if len(rows) < size:  # not a vertex, as when Λ is 1 throughout
        return sympy.S.One if upper < 1 + 1e-9 else None
    coefficients = V[rows, :].LUsolve(sympy.Matrix([round(values[i]) for i in rows]))
    if max(map(abs, V * coefficients)) > 1:
        return None

    for value in _critical_values(coefficients, extremal.degree, box, near=point):
        if value.is_number and lower * (1 - 1e-12) <= value.n(30) <= upper:
            return value
    return None


def _critical_values(
    coefficients: sympy.Matrix, degree: int, box: Any, near: Floats
) -> Iterator[sympy.Expr]:
    """Yield a polynomial's values at its critical points, on the face of the box with ``near``."""
    x = sympy.symbols(f"x:{len(box)}")
    monomials = basis_values(np.array(x), degree, basis="monomial")
    p = sympy.expand(coefficients.dot(list(monomials)))
    for symbol, at, side in zip(x, near, box, strict=True):
        for end in side:
            if math.isclose(at, end, abs_tol=1e-12 * (side[1] - side[0])):
                p = p.subs(symbol, end)
    free = [h for h in range(len(box)) if p.has(x[h])]
    gradient = [p.diff(x[h]) for h in free]
    if len(free) == 1:
        points = [{x[free[0]]: root} for root in sympy.real_roots(gradient[0])]
    elif free and degree <= 2:
        points = sympy.solve(gradient, [x[h] for h in free], dict=True)
    else:  # nothing is free, or only a rational point can be recognised
        guess = {x[h]: sympy.Rational(near[h]).limit_denominator(50) for h in free}
        points = [] if any(slope.subs(guess) for slope in gradient) else [guess]
    for point in points:
        fixed = [h for h in free if x[h] in point and point[x[h]].is_number]
        if all(box[h, 0] <= point[x[h]].n() <= box[h, 1] for h in fixed):
            yield sympy.expand(p.subs(point))
