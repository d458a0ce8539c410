"""Covariance kernels and sites."""
