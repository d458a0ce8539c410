"""The level t at which the corrected lemma is least, given part of a spectrum."""

from typing import Any

import numpy as np

from theorykit.core.arguments import Floats

_FACTORS = 2.0 ** (np.arange(-80, 41) / 4)  # the multiples of the trace form's t that are tried


def best_level(
    leading: Floats, *, trace: Any, trace_sq: Any, lambda_max: Any, sigma: Any, K: Any
) -> tuple[Any, Any]:
    """Return t, and an upper bound on Σ(λⱼ − t)₊, that minimise c₁ + c₂.

    ``leading`` holds the largest eigenvalues in falling order, or none. The other arguments are
    arrays of floats or of mpmath numbers, which broadcast together.
    """
    # The candidates for t lie along a new last axis.
    trace, trace_sq, lambda_max, sigma, K = (
        a[..., None] for a in np.broadcast_arrays(trace, trace_sq, lambda_max, sigma, K)
    )
    zero = 0 * lambda_max
    head = leading[:-1]  # the eigenvalues that count one by one
    cap = zero + leading[-1] if len(leading) else lambda_max  # the largest of the rest
    trace_level = (trace_sq / (4 * K)) ** 0.5
    t = np.concatenate([zero, lambda_max, cap, trace_level * _FACTORS, head + zero], axis=-1)

    def per_power(eigenvalue: Any, power: int) -> Any:  # (λ − t)₊/λᵖ
        return np.maximum(eigenvalue - t, 0) / np.where(eigenvalue > 0, eigenvalue, 1) ** power

    # Among the rest, (λ − t)₊/λ is greatest at cap, and (λ − t)₊/λ² nearest 2t.
    by_trace = per_power(cap, 1) * np.maximum(trace - head.sum(), 0)
    by_squares = per_power(np.minimum(2 * t, cap), 2) * np.maximum(trace_sq - head @ head, 0)
    excess = np.where(t > 0, np.minimum(by_trace, by_squares), by_trace)
    if len(head):
        below = np.searchsorted(head[::-1], t.astype(float))
        sums = np.append(np.cumsum(head)[::-1], 0)
        excess = excess + np.maximum(sums[below] - (len(head) - below) * t, 0)
    best = np.argmin(excess**0.5 + ((t + sigma**2) * K) ** 0.5, axis=-1)[..., None]
    return np.take_along_axis(t, best, -1)[..., 0], np.take_along_axis(excess, best, -1)[..., 0]
