"""Experiments whose rates are known, each with a true formula and some false ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.linear_model import Lasso


class Known(NamedTuple):
    experiment: Any
    cases: dict
    true: str
    false: list[str]
    bound: bool = False
    replicates: int = 50


def largest_squared_mean(n, d, rng):
    return np.max(rng.standard_normal((n, d)).mean(axis=0) ** 2)


def lasso_error(n, d, s, rng):
    X = rng.standard_normal((n, d))
    beta = np.repeat([1.0, 0.0], [s, d - s])
    y = X @ beta + rng.standard_normal(n)
    fit = Lasso(alpha=np.sqrt(2 * np.log(d) / n), fit_intercept=False).fit(X, y)
    return np.mean((X @ (fit.coef_ - beta)) ** 2)


def kde_variance(n, h, rng):
    """Integrate the squared deviation of a Gaussian KDE of normal data from its exact mean."""
    x = np.arange(-5, 5, h / 2)
    kernels = np.exp(-0.5 * ((x[:, None] - rng.standard_normal(n)) / h) ** 2)
    estimate = kernels.mean(axis=1) / (h * np.sqrt(2 * np.pi))
    return np.trapezoid((estimate - stats.norm.pdf(x, scale=np.hypot(1, h))) ** 2, x)


def trapezoid_error(h):
    return abs(np.trapezoid(np.sqrt(np.linspace(0, 1, round(1 / h) + 1)), dx=h) - 2 / 3)


def gradient_descent(seed):
    """Return the distance to the minimum after k steps, from one generic start."""
    start = np.random.default_rng(seed).standard_normal(20)

    def distance(k, kappa):
        curvatures = np.linspace(1, kappa, len(start))
        x = start
        for _ in range(k):
            x = x - curvatures * x / kappa
        return np.linalg.norm(x)

    return distance


def kolmogorov_distance(p):
    def distance(n):
        k = np.arange(n + 1)
        binomial = stats.binom(n, p)
        normal = stats.norm.cdf(k, n * p, binomial.std())
        return max(abs(binomial.cdf(k) - normal).max(), abs(binomial.cdf(k - 1) - normal).max())

    return distance


def known_rates(seed):
    """Return them by name. The seed sets what an exact experiment leaves open."""
    p = np.random.default_rng(seed).uniform(0.2, 0.8)
    return {
        "largest mean": Known(
            largest_squared_mean,
            {"n": [100, 400, 1600, 6400], "d": [4, 16, 64, 256]},
            true="log(d)/n",
            false=["1/n", "sqrt(d)/n"],
        ),
        "lasso": Known(
            lasso_error,
            {"n": [200, 400, 800, 1600], "d": [32, 128, 512], "s": [2, 4, 8]},
            true="s*log(d)/n",
            false=["log(d)/n", "s/n^2"],
            bound=True,
        ),
        "density": Known(
            kde_variance,
            {"n": [50, 200, 800], "h": [0.1, 0.05, 0.025, 0.0125]},
            true="1/(n*h)",
            false=["1/n"],
            replicates=200,  # a term in h takes up half of the band
        ),
        "trapezoid": Known(trapezoid_error, {"h": 0.5 ** np.arange(1, 11)}, "h^1.5", ["h^2"]),
        "gradient descent": Known(
            gradient_descent(seed),
            {"k": range(10, 201, 10), "kappa": [10]},
            true="(1 - 1/kappa)^k",
            false=["(1 - 1/sqrt(kappa))^k"],
        ),
        "Berry-Esseen": Known(
            kolmogorov_distance(p), {"n": 2 ** np.arange(4, 13)}, "n^(-1/2)", ["1/n"]
        ),
    }
