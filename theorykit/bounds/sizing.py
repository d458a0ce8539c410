"""The depth, width and sparsity that minimise a valid bound, and when that bound says anything."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from theorykit.bounds.approximation import depth_factor, finite_betas, lemma2
from theorykit.bounds.dependence import growth_of
from theorykit.bounds.oracle import theorem1, theorem2
from theorykit.core import arguments
from theorykit.core.arguments import Floats
from theorykit.fields.domains import Field
from theorykit.fields.spectrum import spectrum
from theorykit.functions.classes import CompositionalClass
from theorykit.functions.structure import passed_on

_EXACT = 2**16  # beyond this many sites, spectra are extrapolated
_HORIZON = 1e60  # the largest n that is tried


class Architecture(NamedTuple):
    """A network's size, its risk bound, and the least n at which some size beats 4F²."""

    depth: int
    width: int
    sparsity: int
    bound: float
    nontrivial_from: float

    def __str__(self) -> str:
        never = self.nontrivial_from == math.inf
        since = f"for no n up to {_HORIZON:g}" if never else f"from n ≈ {self.nontrivial_from:.2g}"
        return (
            f"depth {self.depth}, width {self.width:.4g}, sparsity {self.sparsity:.4g}: bound "
            f"{self.bound:.3g}; below 4F² {since}"
        )


@dataclass(frozen=True, repr=False)
class Recommendation:
    """Network sizes for one problem.

    Attributes
    ----------
    order
        From the valid Theorem 2, with its hidden constants as 1: the right orders of magnitude.
    explicit
        From the valid Theorem 1 and Lemma 2, with every constant: a guarantee, and far larger.
    """

    order: Architecture
    explicit: Architecture

    def __repr__(self) -> str:
        return f"Hidden constants as 1: {self.order}\nExplicit constants:    {self.explicit}"


def recommend(
    cls: CompositionalClass,
    n: int,
    field: Any = None,
    domain: str = "expanding",
    dim: int = 2,
    *,
    scale: float = 1.0,
    noise: float = 1.0,
    F: float = 1.0,
) -> Recommendation:
    """Choose the network sizes that minimise the valid bounds, taking the optimisation gap as 0.

    Parameters
    ----------
    cls, n
        The class and the sample size.
    field, domain, dim, scale
        The field's kernel and its sites, as in `check_dependence`. None for white noise alone.
    noise
        Standard deviation of the white noise.
    F
        The bound on the truth and the network, which makes 4F² a trivial bound on the risk.

    Examples
    --------
    >>> import theorykit as tk
    >>> advice = recommend(tk.Holder(2), n=10**8)
    >>> advice.order.bound < 4 < advice.explicit.bound
    True
    """
    betas = finite_betas(cls)
    n = arguments.whole("n", n, least=2, most=_HORIZON)
    noise = arguments.positive("noise", noise, or_zero=True)
    trivial = 4 * arguments.positive("F", F) ** 2
    spectrum_at = _spectra(None if field is None else Field.of(field, domain, dim, scale), n)
    passed = float(passed_on(betas[1:]))
    # N·2^(−m) must fall as fast as each layer's share of the approximation error.
    digits = 1 + float(cls.beta_star) / (cls.r_star * passed)
    least = math.ceil(lemma2(cls).details["least_N"])

    def grid(least: float, n: float, extra: range) -> tuple[Floats, Floats]:
        """Return pairs of N, from ``least`` to n, and m, with each number of extra digits."""
        N = np.unique(np.ceil(np.geomspace(least, max(n, 2 * least), 150)))[:, None]
        N, m = np.broadcast_arrays(N, np.ceil(digits * np.log2(N)) + extra)
        return N.ravel(), m.ravel()

    def by_order(n: float) -> _Candidates:
        N, m = grid(1, n, extra=range(1, 9))
        L = depth_factor(cls) * m
        bound = theorem2(cls, **spectrum_at(n), sigma=noise, depth=L, width=N)
        return _Candidates(depth=L, width=N, sparsity=L * N, bound=bound.value)

    def explicit(n: float) -> _Candidates:
        N, m = grid(least, n, extra=range(0, 64, 3))
        network = lemma2(cls, N=N, m=m + 1)
        depth = network.details["depth"]
        sparsity = network.details["sparsity"]
        bound = theorem1(
            **spectrum_at(n),
            sigma=noise,
            depth=depth,
            sparsity=sparsity,
            dim=cls.dim,
            delta=1 / n,
            approx=network.value**2,
        )
        return _Candidates(depth, network.details["width"], sparsity, bound.value)

    return Recommendation(order=_best(by_order, n, trivial), explicit=_best(explicit, n, trivial))


class _Candidates(NamedTuple):
    """Network sizes, and the risk bound of each."""

    depth: Floats
    width: Floats
    sparsity: Floats
    bound: Floats


def _best(candidates: Callable[[float], _Candidates], n: int, trivial: float) -> Architecture:
    """Choose the candidate with the least bound at n."""
    tried = candidates(float(n))
    k = int(tried.bound.argmin())
    return Architecture(
        depth=math.ceil(tried.depth[k]),
        width=math.ceil(tried.width[k]),
        sparsity=math.ceil(tried.sparsity[k]),
        bound=tried.bound.item(k),
        nontrivial_from=_least_n(lambda n: candidates(n).bound.min() < trivial),
    )


def _least_n(enough: Callable[[float], bool]) -> float:
    """Return the n from which ``enough`` holds, to 2%, by bisection."""
    if not enough(_HORIZON):
        return math.inf
    low, high = 2.0, _HORIZON
    while high > 1.02 * low:
        middle = math.sqrt(low * high)
        if enough(middle):
            high = middle
        else:
            low = middle
    return high


def _spectra(field: Field | None, n: int) -> Callable[[float], dict[str, Any]]:
    """Return the spectrum as a function of n: exact near ``n``, and following its growth beyond."""
    if field is None:
        return lambda n: {"n": n, "trace": 0, "trace_sq": 0, "lambda_max": 0}
    growth = growth_of(field)
    variance = float(field.kernel(0))
    counts = {2**k for k in range(2, 17, 2)} | {min(n, _EXACT)}
    known = {s.n: s for s in (spectrum(field.kernel, field.grid(count)) for count in counts)}
    logs = np.log(sorted(known))

    def at(n: float) -> dict[str, Any]:
        values = {"n": n, "trace": n * variance}
        for name, rate in (("trace_sq", growth.trace_sq), ("lambda_max", growth.lambda_max)):
            ratios = [getattr(known[k], name) / rate(k) for k in sorted(known)]
            values[name] = float(rate(n) * np.exp(np.interp(math.log(n), logs, np.log(ratios))))
        return values

    return at
