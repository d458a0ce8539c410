"""A forward to `theorykit.claims.li.housing`."""

from theorykit.claims.li.housing import SITES, TARGET, areas, folds, read, skewness

__all__ = ["SITES", "TARGET", "areas", "folds", "read", "skewness"]
