"""The norming constant of a small rational set, in closed form.

The numerical search says which polynomial is extremal, and near which point. Both are then found
exactly, and the result is kept only if it lies between the certified bounds.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from theorykit.approx.polynomials import basis_values
from theorykit.evidence.rate import exact

if TYPE_CHECKING:
    from theorykit.approx.norming import NormingConstant

_MAX_TERMS, _MAX_NODES, _MAX_DENOMINATOR = 21, 100, 10**4
_rational = np.frompyfunc(lambda x: sympy.Rational(exact("a coordinate", x)), 1, 1)


def exact_constant(found: "NormingConstant") -> Any:
    """Return the constant as a SymPy number, or None."""
    if found.point is None:
        return sympy.oo
    nodes, box = _rational(found.nodes), _rational(found.box)
    size = len(found.polynomial.series)
    if (
        size > _MAX_TERMS
        or len(nodes) > _MAX_NODES
        or max(x.q for x in [*nodes.flat, *box.flat]) > _MAX_DENOMINATOR
    ):
        return None
    V = sympy.Matrix(basis_values(nodes, found.degree, "monomial"))
    values = found.polynomial(found.nodes)
    active = np.flatnonzero(np.abs(values) > 1 - 1e-7).tolist()
    rows = [active[i] for i in V[active, :].T.rref()[1]]
    if len(rows) < size:  # not a vertex, as when Λ is 1 throughout
        return sympy.S.One if found.upper < 1 + 1e-9 else None
    coefficients = V[rows, :].LUsolve(sympy.Matrix([round(values[i]) for i in rows]))
    if max(map(abs, V * coefficients)) > 1:
        return None
    x = sympy.symbols(f"x:{len(box)}")
    p = sympy.expand(coefficients.dot(list(basis_values(np.array(x), found.degree, "monomial"))))
    for symbol, at, side in zip(x, found.point, box, strict=True):
        for end in side:
            if math.isclose(at, end, abs_tol=1e-12 * (side[1] - side[0])):
                p = p.subs(symbol, end)
    free = [h for h in range(len(box)) if p.has(x[h])]
    gradient = [p.diff(x[h]) for h in free]
    if len(free) == 1:
        points = [{x[free[0]]: root} for root in sympy.real_roots(gradient[0])]
    elif free and found.degree <= 2:
        points = sympy.solve(gradient, [x[h] for h in free], dict=True)
    else:  # nothing is free, or only a rational point can be recognised
        guess = {x[h]: sympy.Rational(found.point[h]).limit_denominator(50) for h in free}
        points = [guess] if not any(g.subs(guess) for g in gradient) else []
    for point in points:
        inside = all(
            box[h, 0] <= point[x[h]].n() <= box[h, 1]
            for h in free
            if x[h] in point and point[x[h]].is_number
        )
        value = sympy.expand(p.subs(point))
        if inside and value.is_number and found.lower * (1 - 1e-12) <= value.n(30) <= found.upper:
            return value
    return None
