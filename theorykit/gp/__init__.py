"""Gaussian process regression, exact and Vecchia."""
