"""Random laws and pairs of curves, for measuring `estimate_rate` and `check_faster`.

Run it to print the measurements: ``python tests/laws.py laws|pairs FIRST_SEED SEEDS DRAWS_A_SEED``.
"""

import itertools
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import theorykit as tk

LAWS = ("power", "floor", "logarithm", "both")
PAIRINGS = ("shared, paired", "shared, unpaired", "wrongly paired", "independent", "single runs")


def noisy(mean, sd, rng):
    """Return errors with this mean and relative sd."""
    return mean * rng.gamma(sd**-2, sd**2, np.shape(mean))


def random_law(kind, rng):
    """Fit a random law. Its floor is from 1/100 to 30 times the power at the last size."""
    first = 10 ** rng.uniform(1, 4)
    n = np.geomspace(first, first * 10 ** rng.uniform(1.5, 5), rng.integers(5, 31))
    exponent = -rng.uniform(0.2, 1.5)
    log_power = rng.choice([-1, 1 / 3, 0.5, 1, 2]) if kind in ("logarithm", "both") else 0
    mean = n**exponent * np.log(n) ** log_power
    floor = mean[-1] * 10 ** rng.uniform(-2, 1.5) if kind in ("floor", "both") else 0
    replicates = rng.choice([1, 1, 3, 10])
    sd = np.exp(rng.uniform(np.log(0.001), np.log(0.3)))
    errors = noisy(np.repeat(floor + mean, replicates), sd, rng)
    law = tk.estimate_rate(np.repeat(n, replicates), errors)
    return {
        "kind": kind,
        "runs": "single" if replicates == 1 else "replicated",
        "noise": "under 2%" if sd < 0.02 else "over 2%",
        "covered": law.interval[0] <= exponent <= law.interval[1],
        "floor_covered": law.floor_interval[0] <= floor <= law.floor_interval[1],
        "log_covered": law.log_power_interval[0] <= log_power <= law.log_power_interval[1],
        "has_floor": law.floor > 0,
        "has_log": law.log_power != 0,
        "supported": bool(law.check()),
        "width": law.interval[1] - law.interval[0],
    }


def laws(seeds, draws=1):
    """Tabulate some random laws of each kind, for each seed."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    rows = [random_law(kind, rng) for rng in generators for kind in LAWS for _ in range(draws)]
    return pd.DataFrame(rows)


def rate_check(n, errors, seed):
    """Dress a table of errors, a row a size, as `check_rate` would with this seed."""
    sizes = np.repeat(n, errors.shape[1])
    check = tk.check_slope(sizes, errors.ravel(), predicted=-1, name="risk")
    replicate = np.tile(np.arange(errors.shape[1]), len(n))
    samples = pd.DataFrame({"n": sizes, "truth": 0, "replicate": replicate, "risk": errors.ravel()})
    return replace(check, samples=samples, settings={**check.settings, "rng": seed})


def random_pair(slopes, pairing, rng):
    """Compare two random curves. In half the pairs each has a lower-order term, up to as large."""
    n = 2 ** (rng.integers(5, 9) + np.arange(rng.integers(5, 11)))
    gap = {"equal": 0, "faster": -1, "slower": 1}[slopes] * rng.uniform(0.05, 0.4)
    shape = len(n), 1 if pairing == "single runs" else rng.choice([5, 10, 40])
    sd = np.exp(rng.uniform(np.log(0.02), np.log(0.5)))
    shared = noisy(np.ones(shape), sd, rng) if pairing.startswith("shared") else 1
    lower_order = rng.integers(2)
    checks = []
    for seed, exponent in enumerate([-0.7 + gap, -0.7]):
        term = lower_order * rng.uniform(-0.3, 1) * (n / n[0]) ** -rng.choice([0.25, 0.5, 1])
        mean = np.broadcast_to((n**exponent * (1 + term))[:, None], shape)
        errors = shared * noisy(mean, sd / 3 if pairing.startswith("shared") else sd, rng)
        checks.append(rate_check(n, errors, 0 if pairing.endswith(" paired") else seed))
    verdict = tk.check_faster(*checks).verdict
    right, wrong = "contradicted", "supported"
    if slopes == "faster":
        right, wrong = wrong, right
    return {
        "slopes": slopes,
        "pairing": pairing,
        "lower_order": bool(lower_order),
        "right": verdict == right,
        "wrong": verdict == wrong,
    }


def pairs(seeds, draws=1):
    """Tabulate some random pairs of each kind, for each seed."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    kinds = list(itertools.product(("equal", "faster", "slower"), PAIRINGS)) * draws
    return pd.DataFrame([random_pair(*kind, rng) for rng in generators for kind in kinds])


def summary(table, by):
    """Give the shares and the median width."""
    groups = table.groupby(by)
    return groups.mean(numeric_only=True).assign(width=groups["width"].median()).round(3)


if __name__ == "__main__":
    first, count, draws = map(int, sys.argv[2:])
    seeds = range(first, first + count)
    if sys.argv[1] == "laws":
        table = laws(seeds, draws)
        for by in (["kind"], ["kind", "runs"], ["kind", "noise"]):
            print(summary(table, by).to_string())
    else:
        table = pairs(seeds, draws)
        for by in ("pairing", "lower_order"):
            print(table.groupby(["slopes", by])[["right", "wrong"]].mean().round(3).to_string())
