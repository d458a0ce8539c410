"""Polynomial and Gaussian interpolation, and explicit ReLU networks."""
