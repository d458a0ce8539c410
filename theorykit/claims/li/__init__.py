"""The claims of Li et al. (2023), on ReLU networks for spatially dependent data."""
