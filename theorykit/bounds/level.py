"""The level t at which the corrected lemma is least, given part of a spectrum."""

from typing import Any

import numpy as np

from theorykit.core.arguments import Floats

_LADDER = 2.0 ** (np.arange(-80, 41) / 4)  # about the trace form's t


def best_level(leading: Floats, *known: Any) -> tuple[Any, Any]:
    """Return t, and an upper bound on Σ(λⱼ − t)₊, that minimise c₁ + c₂.

    ``known`` holds tr Γ, tr Γ², λ_max, σ and K, as arrays of floats or of mpmath numbers.
    ``leading`` holds the largest eigenvalues, or none.
    """
    trace, trace_sq, top, sigma, K = (a[..., None] for a in np.broadcast_arrays(*known))
    head, cap = leading[:-1], 0 * top + leading[-1] if len(leading) else top
    t = np.concatenate(
        [0 * top, top, cap, (trace_sq / (4 * K)) ** 0.5 * _LADDER, head + 0 * top], -1
    )

    def per_power(eigenvalue: Any, power: int) -> Any:  # (λ − t)₊/λᵖ
        return np.maximum(eigenvalue - t, 0) / np.where(eigenvalue > 0, eigenvalue, 1) ** power

    # The rest lie below cap. There (λ − t)₊/λ is greatest at cap, and (λ − t)₊/λ² nearest 2t.
    by_trace = per_power(cap, 1) * np.maximum(trace - head.sum(), 0)
    by_squares = per_power(np.minimum(2 * t, cap), 2) * np.maximum(trace_sq - head @ head, 0)
    excess = np.where(t > 0, np.minimum(by_trace, by_squares), by_trace)
    ascending = head[::-1]
    if len(head):
        below = np.searchsorted(ascending, t.astype(float))
        sums = np.append(np.cumsum(head)[::-1], 0)
        excess = excess + np.maximum(sums[below] - (len(head) - below) * t, 0)
    best = np.argmin(excess**0.5 + ((t + sigma**2) * K) ** 0.5, axis=-1)[..., None]
    return np.take_along_axis(t, best, -1)[..., 0], np.take_along_axis(excess, best, -1)[..., 0]
