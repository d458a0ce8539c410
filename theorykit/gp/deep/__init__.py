"""Deep Gaussian processes, and their samplers."""
