"""Local polynomial regression: the estimator, its bandwidth, and its fits at one bandwidth."""
