"""Argument checks, compilation and threads: what every other folder stands on."""
