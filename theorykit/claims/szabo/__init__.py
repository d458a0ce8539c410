"""The claims of Szabó (2025), on Vecchia and deep Gaussian processes."""
