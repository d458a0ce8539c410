"""From a formula to a compositional class that contains it."""
