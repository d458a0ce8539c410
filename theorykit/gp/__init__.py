"""Gaussian process regression: the estimators, each of which is a `base.GaussianProcess`."""
