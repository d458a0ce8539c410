"""Sparse ReLU networks and their trainer."""
