"""The parts of their docstrings that the Gaussian processes share."""

import inspect
from string import Template
from typing import TypeVar

T = TypeVar("T", bound=type)

_PARAMETERS = """
    kernel
        The prior covariance, a `Matern`; by default one with ν = 2.5. Its metric is kept, and its
        ν too unless that is estimated.
    noise_variance
        Held fixed if given, and otherwise learned.
    mean
        ``"constant"``, ``"zero"`` or ``"linear"`` in the sites, by generalised least squares.
    tune
        How the kernel's scale is set.

        - True: length scale and variance maximise the marginal likelihood (empirical Bayes).
        - False: both are the kernel's.
        - ``"theory"``: the inverse length τ is the τₙ of Szabó (2025), for the given ``beta``.
        - ``"hyperprior"``: τ is averaged over its posterior under a hyperprior.

        In the last two the variance is the kernel's, or with no kernel that of y, and τ is
        measured against the longest side of the sites' box.
    site_columns
        The columns of X that are sites, by position or name; by default all. The others enter
        the mean linearly.
    beta
        The truth's smoothness. Only for ``tune="theory"``.
    tol
        The search stops within about this much of the highest log-likelihood; by default 0.1 or
        less.
"""
_GRADIENT_PARAMETERS = """
    estimate_nu, per_axis
        Whether to learn ν too, and a length scale for each axis. Both need ``tune=True``. A
        kernel with several length scales implies the second.
"""
_ATTRIBUTES = """
    kernel_, noise_variance_
        The fitted parameters; under a hyperprior, their posterior mode. For a 2-D y these have one
        entry for each column, as do the next three.
    mean_, coef_
        The intercept; and the slopes of the covariates, then of the sites.
    diagnostics_
        The tuning, as a dict. Its ``"note"`` reports a limit that was reached, or a repair.
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if they had any.
"""


def with_shared_sections(cls: T) -> T:
    """Fill in ``$parameters``, ``$gradient_parameters`` and ``$attributes`` in a docstring."""
    if cls.__doc__ is not None:  # `python -OO` drops docstrings
        cls.__doc__ = Template(inspect.cleandoc(cls.__doc__)).substitute(
            parameters=inspect.cleandoc(_PARAMETERS),
            gradient_parameters=inspect.cleandoc(_GRADIENT_PARAMETERS),
            attributes=inspect.cleandoc(_ATTRIBUTES),
        )
    return cls
