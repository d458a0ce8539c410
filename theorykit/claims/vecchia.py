"""A forward to `theorykit.claims.szabo.graphs`."""

from theorykit.claims.szabo.graphs import wasserstein

__all__ = ["wasserstein"]
