"""Checks that simulate, and the files that describe them."""
