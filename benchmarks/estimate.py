"""Time `estimate_rate` beside SciPy's curve_fit with a bootstrap of its residuals."""

import harness
import numpy as np
from scipy.optimize import curve_fit

import theorykit as tk

RESAMPLES = 1000


def log_law(x, floor, level, exponent):
    return np.log(floor + np.exp(level + exponent * x))


def bootstrap(n, errors):
    """Return the exponent's interval. Unlike ours, this fit is told the form and a good start."""
    x, y = np.log(n / n[0]), np.log(errors)
    best, _ = curve_fit(log_law, x, y, p0=[1.5, 2, -0.3])
    fitted = log_law(x, *best)
    residuals = np.random.default_rng(0).choice(y - fitted, (RESAMPLES, len(x)))
    exponents = [curve_fit(log_law, x, fitted + row, p0=best)[0][2] for row in residuals]
    return np.percentile(exponents, [2.5, 97.5])


def ours(n, errors):
    return tk.estimate_rate(n, errors).interval_if_form_known


def measure(sizes):
    n = np.geomspace(1e5, 1e10, sizes)
    errors = (1.8 + 400 * n**-0.32) * (1 + 0.003 * np.random.default_rng(0).standard_normal(sizes))
    for name, method in {"estimate_rate": ours, "curve_fit, bootstrap": bootstrap}.items():
        seconds, (low, high) = harness.timed(lambda method=method: method(n, errors), repeats=3)
        print(f"{sizes:5} sizes  {name:22}{1e3 * seconds:8.1f} ms   {low:.4f} to {high:.4f}")


def main():
    for sizes in (15, 100, 1000):
        measure(sizes)


if __name__ == "__main__":
    harness.run(globals())
