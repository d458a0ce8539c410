"""Li's Lemma 2: the size and error of an explicit network for a compositional function."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import sympy

from theorykit.bounds.arithmetic import read, symbol
from theorykit.bounds.bound import Bound
from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.structure import passed_on

_N = symbol("N")
_m = symbol("m")


class LayerBound(NamedTuple):
    """What the local Taylor network of one component is sure to meet."""

    depth: sympy.Expr
    width: sympy.Expr
    nonzeros: sympy.Expr
    error: sympy.Expr
    least_N: float


def tree_depth(beta: Fraction, dim: int) -> int:
    """Return the layers that each further binary digit of accuracy costs."""
    return 1 + math.ceil(math.log2(max(dim, float(beta))))


def layer_bound(beta: Fraction, dim: int, norm: float) -> LayerBound:
    """State the guarantees for a function of summed Hölder ``norm``, in the symbols N and m."""
    b = sympy.Rational(beta)
    of_products = (2 * norm + 1) * (1 + dim**2 + b**2) * sympy.Float(6) ** dim * _N * 2**-_m
    of_polynomials = norm * 3**b * _N ** (-b / dim)
    return LayerBound(
        depth=8 + (_m + 5) * tree_depth(beta, dim),
        width=6 * (dim + math.ceil(beta)) * _N,
        nonzeros=141 * (dim + b + 1) ** (3 + dim) * _N * (_m + 6),
        error=of_products + of_polynomials,
        least_N=max(float(beta + 1) ** dim, (norm + 1) * math.e**dim),
    )


def finite_betas(cls: CompositionalClass) -> list[Fraction]:
    """Replace each infinite smoothness by the least whole one that leaves the rate as it is."""
    if not isinstance(cls, CompositionalClass):
        raise InputTypeError(f"cls must be a function class, got {cls!r:.80}")
    if cls.beta_star == math.inf:
        raise InputError("the construction needs a finite smoothness; give a finite beta")
    betas: list[Fraction] = []
    for beta, t in zip(cls.beta[::-1], cls.active[::-1], strict=True):
        passed = passed_on(betas)
        enough = math.ceil(cls.beta_star / cls.r_star * t / passed)
        betas.insert(0, Fraction(enough if beta == math.inf else beta))
    arguments.whole("the most active variables in a layer", max(cls.active), most=100)
    return betas


def depth_factor(cls: CompositionalClass) -> int:
    """Return the layers that the whole network spends on each binary digit of accuracy."""
    return sum(map(tree_depth, finite_betas(cls), cls.active))


def _lengths(cls: CompositionalClass) -> list[float]:
    """Return the length of each layer's domain; inner ones that were left open are 1."""
    lengths = [high - low for low, high in cls.domains]
    return lengths + [1.0] * (len(cls.widths) - len(lengths))


def _constants(cls: CompositionalClass) -> Sequence[float]:
    """Return each layer's Hölder constant; those that were left open are 1."""
    return cls.constants or [1.0] * len(cls.beta)


def printed_norms(cls: CompositionalClass) -> list[float]:
    """Return Li's C̃ᵢ, which are linear in the domains' lengths and so too small in general."""
    ell = _lengths(cls)
    C = _constants(cls)
    sums = [sum(C[k] * ell[k] / ell[k + 1] for k in range(i + 1)) for i in range(len(C))]
    return [*sums[:-1], sums[-1] + ell[-2]]


def rescaled_norms(cls: CompositionalClass) -> list[float]:
    """Bound the summed Hölder norm of each layer, once it is rescaled to the unit cube."""
    ell = _lengths(cls)
    C = _constants(cls)
    norms = []
    for i, (beta, t) in enumerate(zip(finite_betas(cls), cls.active, strict=True)):
        top = math.ceil(beta) - 1
        counts = [math.comb(k + t - 1, k) for k in range(top + 1)]  # derivatives of each order
        # A derivative of order k scales by the length to the power k.
        sups = sum(count * ell[i] ** k for k, count in enumerate(counts) if k)
        seminorms = counts[-1] * ell[i] ** float(beta) * t ** (float(beta - top) / 2)
        if i == len(C) - 1:
            norms.append(C[i] * (1 + sups + seminorms))
        else:  # its values are rescaled too
            norms.append(1 + C[i] * (sups + seminorms) / ell[i + 1])
    return norms


def lemma2(
    cls: CompositionalClass,
    *,
    N: Any = None,
    m: Any = None,
    norms: Sequence[float] | None = None,
    form: str = "valid",
) -> Bound:
    """Bound the sup-norm error of the explicit network, one term a layer.

    Parameters
    ----------
    cls
        The class. Constants that it leaves open are 1, and inner domains [0, 1].
    N, m
        The number of local polynomials, and the binary digits of each product.
    norms
        The summed Hölder norms of the layers rescaled to the unit cube, if you know them. By
        default they are bounded from the class's constants.
    form
        ``"valid"``, or ``"printed"`` for Li's constants.

    Returns
    -------
    The bound, with the network's ``depth``, ``width`` and ``sparsity`` in its ``details``.

    Examples
    --------
    >>> cls = CompositionalClass([2, 2], [1, 1], constants=[2, 2])
    >>> bound = lemma2(cls, N=100, m=30, form="printed")
    >>> round(bound.value, 4), bound.details["depth"]
    (0.2033, 159.0)
    """
    printed = arguments.one_of("form", form, ("valid", "printed")) == "printed"
    betas = finite_betas(cls)
    values = read(N=N, m=m)
    if norms is None:
        norms = printed_norms(cls) if printed else rescaled_norms(cls)
    norms = [arguments.positive("each of norms", H) for H in arguments.listed("norms", norms)]
    if len(norms) != len(betas):
        raise InputError(f"norms needs one entry for each of the {len(betas)} layers")
    layers = list(map(layer_bound, betas, cls.active, norms))
    terms = {}
    for i, layer in enumerate(layers):
        outer = betas[i + 1 :]
        factor = _printed_factor(cls, betas) if printed else _growth(norms[i + 1 :], outer)
        terms[f"layer {i}"] = factor * layer.error ** sympy.Rational(passed_on(outer))

    counted = list(zip(cls.widths[1:], layers, strict=True))  # each layer's components
    least = max(layer.least_N for layer in layers)
    details = {
        "depth": 3 * (len(layers) - 1) + sum(layer.depth for layer in layers),
        "width": max(count * layer.width / _N for count, layer in counted) * _N,
        "sparsity": sum(count * (layer.nonzeros + 4) for count, layer in counted),
        "least_N": least,
    }
    details |= {f"norm {i}": norm for i, norm in enumerate(norms)}
    hypotheses = {f"N ≥ {least:.6g}": least <= _N, "m ≥ 1": _m >= 1}
    if printed:
        # Norms below the class's bounds may yet be enough, so that cannot be told.
        enough = all(a >= b for a, b in zip(norms, rescaled_norms(cls), strict=True))
        hypotheses["C̃ᵢ bounds each rescaled layer's norm (not so in general)"] = enough or None
    return Bound.of(
        "Lemma 2",
        form,
        explicit=True,
        values=values,
        terms=terms,
        hypotheses=hypotheses,
        details=details,
    )


def _growth(norms: Sequence[float], betas: Sequence[Fraction]) -> float:
    """Return the c such that these layers turn an error e into at most c·e^∏min(β, 1)."""
    factor = 1.0
    for norm, beta in zip(norms, betas, strict=True):
        factor = norm * factor ** min(float(beta), 1.0)
    return factor


def _printed_factor(cls: CompositionalClass, betas: Sequence[Fraction]) -> float:
    """Return the one factor that Li gives the errors of all the layers."""
    *inner, last = _constants(cls)
    powers = [(2 * C) ** float(beta) for C, beta in zip(inner, betas[1:], strict=True)]
    return float(last * math.prod(powers))
