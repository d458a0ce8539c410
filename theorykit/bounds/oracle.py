"""Evaluate Lemma 1 and Theorems 1 and 2 of Li et al. (2023), which `statements` writes out."""

from typing import Any

import numpy as np
import sympy

from theorykit.bounds import statements
from theorykit.bounds.approximation import finite_betas
from theorykit.bounds.arithmetic import evaluate, read
from theorykit.bounds.bound import Bound
from theorykit.bounds.level import best_level
from theorykit.bounds.statements import Form, Statement
from theorykit.core import arguments
from theorykit.core.errors import InputError, InputTypeError
from theorykit.fields.spectrum import Spectrum
from theorykit.functions.classes import CompositionalClass


def log_covering(
    depth: Any = None, sparsity: Any = None, dim: Any = None, delta: Any = None
) -> Any:
    """Bound the logarithm of the δ-covering number of Li's network class F(L, p, τ, F).

    Parameters
    ----------
    depth, sparsity, dim
        The networks' hidden layers L, nonzero parameters τ, and inputs.
    delta
        The radius δ of the cover, in the sup norm.

    Examples
    --------
    >>> round(log_covering(depth=3, sparsity=50, dim=5, delta=0.01), 2)
    2055.66
    """
    values = read(depth=depth, sparsity=sparsity, dim=dim, delta=delta)
    return evaluate(statements.LOG_COVERING, values)


def covering_number(
    depth: Any = None, sparsity: Any = None, dim: Any = None, delta: Any = None
) -> Any:
    """Bound the covering number itself; in mpmath, once it outgrows a float.

    Parameters
    ----------
    depth, sparsity, dim, delta
        As in `log_covering`.
    """
    values = read(depth=depth, sparsity=sparsity, dim=dim, delta=delta)
    return evaluate(sympy.exp(statements.LOG_COVERING, evaluate=False), values)


def lemma1(
    spectrum: Spectrum | None = None,
    *,
    n: Any = None,
    trace: Any = None,
    trace_sq: Any = None,
    lambda_max: Any = None,
    sigma: Any = None,
    log_N: Any = None,
    delta: Any = None,
    eps: Any = 1,
    F: Any = 1,
    approx: Any = 0,
    gap: Any = 0,
    form: str = "best",
) -> Bound:
    """Bound the risk of least squares over a class with covering number 𝒩.

    Parameters
    ----------
    spectrum
        The field's `Spectrum`.
    n, trace, trace_sq, lambda_max
        In place of a spectrum: the sample size, tr Γ, tr Γ² and the largest eigenvalue of Γ.
    sigma
        Standard deviation of the white noise.
    log_N, delta
        The logarithm of the class's covering number, at sup-norm radius δ.
    eps, F
        The free constant ε, and the bound on the functions (which only the printed form uses).
    approx, gap
        The approximation error, and the optimisation gap Δₙ.
    form
        ``"best"`` chooses t from all that is known of the spectrum. ``"eigenvalue"`` sets t to
        λ_max, and ``"trace"`` needs only tr Γ². ``"printed"`` is Li's, and is false for some Γ.

    Examples
    --------
    >>> given = dict(n=2000, trace=80, trace_sq=6400, lambda_max=80, sigma=1, delta=1e-6)
    >>> forms = ["best", "eigenvalue", "trace", "printed"]
    >>> [round(lemma1(**given, log_N=np.log(3), form=form).value, 4) for form in forms]
    [0.2427, 0.6959, 0.6803, 0.0447]
    """
    form = _read_form(form)
    field = _field(spectrum, n=n, trace=trace, trace_sq=trace_sq, lambda_max=lambda_max)
    values = read(
        **field, sigma=sigma, log_N=log_N, delta=delta, eps=eps, F=F, approx=approx, gap=gap
    )
    K = statements.K_OF_LEMMA1
    form, values = _with_level(form, values, K, spectrum)
    return _evaluated("Lemma 1", form, statements.lemma1(form, K), values)


def theorem1(
    spectrum: Spectrum | None = None,
    *,
    n: Any = None,
    trace: Any = None,
    trace_sq: Any = None,
    lambda_max: Any = None,
    sigma: Any = None,
    depth: Any = None,
    sparsity: Any = None,
    dim: Any = None,
    delta: Any = None,
    eps: Any = 1,
    F: Any = 1,
    approx: Any = 0,
    gap: Any = 0,
    form: str = "best",
) -> Bound:
    """Bound the risk of least squares over a class of sparse networks.

    The valid forms are `lemma1` with `log_covering`, so their constants are explicit. The printed
    one has a hidden constant, and its ζ is in ``details``.

    Parameters
    ----------
    spectrum, n, trace, trace_sq, lambda_max, sigma
        The noise, as in `lemma1`.
    depth, sparsity, dim, delta
        The class and the radius of its cover, as in `log_covering`.
    approx
        The least squared sup-norm error of the class.
    eps, F, gap, form
        As in `lemma1`.
    """
    form = _read_form(form)
    field = _field(spectrum, n=n, trace=trace, trace_sq=trace_sq, lambda_max=lambda_max)
    values = read(
        **field,
        sigma=sigma,
        depth=depth,
        sparsity=sparsity,
        dim=dim,
        delta=delta,
        eps=eps,
        F=F,
        approx=approx,
        gap=gap,
    )
    form, values = _with_level(form, values, statements.K_OF_THEOREM1, spectrum)
    return _evaluated("Theorem 1", form, statements.theorem1(form), values)


def theorem2(
    cls: CompositionalClass,
    spectrum: Spectrum | None = None,
    *,
    n: Any = None,
    trace: Any = None,
    trace_sq: Any = None,
    lambda_max: Any = None,
    sigma: Any = 1,
    depth: Any = None,
    width: Any = None,
    sparsity: Any = None,
    gap: Any = 0,
    form: str = "best",
) -> Bound:
    """Bound, up to a constant, the risk over ``cls`` of a network of this depth L and width N.

    The valid forms also mend the first term: the construction spends c layers on each halving of
    its error, which gives N·2^(−L/c) where N·2^(−L) is printed.

    Parameters
    ----------
    cls
        The class of the regression function.
    spectrum, n, trace, trace_sq, lambda_max, sigma
        The noise, as in `lemma1`.
    depth, width
        The network's L and N.
    sparsity
        Its nonzero parameters τ, which enter only the hypotheses.
    gap, form
        As in `lemma1`.

    Examples
    --------
    >>> import theorykit as tk
    >>> theorem2(tk.Holder(2), n=1000, trace_sq=1000, depth=10, width=4, form="printed").dominant
    'stochastic'
    """
    finite_betas(cls)  # checks the class
    form = _read_form(form)
    field = _field(spectrum, n=n, trace=trace, trace_sq=trace_sq, lambda_max=lambda_max)
    values = read(**field, sigma=sigma, depth=depth, width=width, sparsity=sparsity, gap=gap)
    form, values = _with_level(form, values, statements.K_OF_THEOREM2, spectrum)
    return _evaluated("Theorem 2", form, statements.theorem2(form, cls), values)


def _read_form(form: str) -> Form:
    return arguments.member("form", form, Form)


def _field(spectrum: Spectrum | None, **given: Any) -> dict[str, Any]:
    """Return the field's numbers: as given, or from its spectrum, raised by their errors."""
    if spectrum is None:
        return given
    if not isinstance(spectrum, Spectrum):
        raise InputTypeError(f"spectrum must come from tk.spectrum, got {spectrum!r:.80}")
    for name, value in given.items():
        if value is not None:
            raise InputError(f"give {name} or spectrum, not both")
    return {name: getattr(spectrum, name) * (1 + spectrum.errors.get(name, 0)) for name in given}


def _with_level(
    form: Form, values: dict[str, Any], K: sympy.Expr, spectrum: Spectrum | None
) -> tuple[Form, dict[str, Any]]:
    """Add the best t to the values or, if too little is known, fall back on a simpler form."""
    if form is not Form.BEST:
        return form, values
    if "lambda_max" not in values:
        if "trace_sq" in values:
            return Form.TRACE, values
        return Form.BEST, values  # wholly in symbols
    if "trace_sq" not in values:
        return Form.EIGENVALUE, values
    known = {name: values.get(name) for name in ("trace", "trace_sq", "lambda_max", "sigma")}
    known["K"] = evaluate(K, values)
    if any(value is None or isinstance(value, sympy.Basic) for value in known.values()):
        return Form.EIGENVALUE, values
    leading = np.zeros(0) if spectrum is None or spectrum.errors else spectrum.eigenvalues
    t, excess = best_level(leading, **known)
    return Form.BEST, values | {"t": t, "excess": excess}


def _evaluated(name: str, form: Form, statement: Statement, values: dict[str, Any]) -> Bound:
    return Bound.of(name, form.value, values=values, **statement._asdict())
