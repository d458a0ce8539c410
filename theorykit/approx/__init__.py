"""Polynomial and Gaussian interpolation."""
