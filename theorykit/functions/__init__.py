"""Hölder and compositional classes, and their members."""
