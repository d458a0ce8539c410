"""The Check, its verdicts and plot, slope statistics and rates."""
