"""How often each check is wrong, and how often it decides, on problems whose answer is known.

``python tests/calibration.py [WORD…]`` prints the table, or the rows that have those words. Half
the claims in a row are true. A problem is a function of a generator and of whether its claim
should be true. Only public calls are used, so an earlier version can be measured too.
"""

import itertools
import math
import sys
import warnings
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd

import theorykit as tk

PROBLEMS = {}  # by check and broken assumption: the problem, and its number of trials


def problem(check, broken, trials):
    def register(function):
        PROBLEMS[check, broken] = function, trials
        return function

    return register


def claim_for(slope, rng, true):
    """Return the true slope, or one that is off by 0.09 to 0.4, and so outside the band."""
    return slope if true else slope + rng.choice([-1, 1]) * rng.uniform(0.09, 0.4)


def doublings(rng, first=7):
    return 2.0 ** np.arange(first, first + rng.integers(5, 10))


def mean_one(rng, size):
    freedom = rng.choice([2, 10, 50])
    return rng.chisquare(freedom, size) / freedom


def lower_order(rng):
    size = rng.choice([rng.uniform(0.5, 4), -0.5])
    gap = rng.choice([0.25, 0.5, 1])
    return lambda n: 1 + size * n**-gap


def slope_of(n, factors, rng, true, **options):
    slope = rng.uniform(-1.5, -0.75)
    return tk.check_slope(n, n**slope * factors, claim_for(slope, rng, true), **options)


@problem("check_slope", "none: replicates", 2000)
def _(rng, true):
    n = doublings(rng).repeat(rng.choice([5, 20, 50]))
    return slope_of(n, mean_one(rng, len(n)), rng, true)


@problem("check_slope", "none: one run a size", 2000)
def _(rng, true):
    n = doublings(rng)
    return slope_of(n, rng.lognormal(0, rng.uniform(0.01, 0.15), len(n)), rng, true)


@problem("check_slope", "none: exact", 1000)
def _(rng, true):
    return slope_of(doublings(rng), 3.0, rng, true)


@problem("check_slope", "heavy tails", 2000)
def _(rng, true):
    n = doublings(rng).repeat(rng.choice([5, 20, 50]))
    if true or rng.random() < 0.5:
        return slope_of(n, 1 + rng.pareto(rng.uniform(1.2, 2.5), len(n)), rng, true)
    no_mean = 1 + rng.pareto(rng.uniform(0.5, 1), len(n))
    return tk.check_slope(n, no_mean / n, -rng.uniform(0.5, 1), bound=True)


@problem("check_slope", "rare events", 1000)
def _(rng, true):
    sizes = doublings(rng)
    slope = rng.uniform(-1.5, -0.75)
    runs = rng.choice([200, 2000])
    chances = rng.uniform(0.1, 0.9) * (sizes / sizes[0]) ** slope
    events = rng.random(runs * len(sizes)) < chances.repeat(runs)
    return tk.check_slope(sizes.repeat(runs), 1.0 * events, claim_for(slope, rng, true))


def logged(rng, true, named):
    """Log the squared running means of a few runs, at every 100 steps or at doublings."""
    n = np.arange(100.0, 8001, 100) if rng.random() < 0.5 else doublings(rng)
    runs = rng.choice([1, 5, 20])
    dim = rng.choice([1, 10, 100])
    steps = rng.standard_normal((runs, len(n), dim)) * np.sqrt(np.diff(n, prepend=0))[:, None]
    factors = (steps.cumsum(axis=1) ** 2).mean(axis=2) / n
    options = {"paths": np.arange(runs).repeat(len(n))} if named else {}
    return slope_of(np.tile(n, runs), factors.ravel(), rng, true, **options)


@problem("check_slope", "dependence across sizes", 2000)
def _(rng, true):
    return logged(rng, true, named=False)


@problem("check_slope", "dependence, with paths", 2000)
def _(rng, true):
    return logged(rng, true, named=True)


@problem("check_slope", "round-off", 1000)
def _(rng, true):
    order = rng.choice([1, 2, 4])
    kind = rng.choice([np.float32, np.float64])
    h = 0.5 ** np.arange(1, rng.integers(10, 25))
    exact = 10 ** rng.uniform(-3, 6)
    lost = np.finfo(kind).eps * rng.standard_normal(len(h)) / h ** rng.choice([0, 0.5, 1])
    computed = (exact * (1 + h**order * (1 + h) + lost)).astype(kind)
    return tk.check_slope(h, abs(computed.astype(float) - exact), claim_for(order, rng, true))


@problem("check_slope", "one wild row", 2000)
def _(rng, true):
    n = doublings(rng).repeat(rng.choice([1, 5]))
    factors = rng.lognormal(0, rng.choice([0, 0.05]), len(n))
    factors[rng.integers(len(n))] *= 10 ** (rng.choice([-1, 1]) * 25 ** rng.uniform(-0.3, 1))
    return slope_of(n, factors, rng, true)


@problem("check_slope", "slow lower-order terms: exact", 1000)
def _(rng, true):
    n = doublings(rng, first=rng.integers(3, 8))
    return slope_of(n, lower_order(rng)(n) * lower_order(rng)(n), rng, true)


@problem("check_slope", "slow lower-order terms: noisy", 2000)
def _(rng, true):
    n = doublings(rng).repeat(rng.choice([5, 20, 50]))
    return slope_of(n, lower_order(rng)(n) * mean_one(rng, len(n)), rng, true)


def rate_of(rng, true, factor=lambda n, own: 1, slope=None):
    """Check a made-up estimator of zero, whose risk is n^slope times the mean of ``factor``."""
    power = rng.uniform(-1.5, -0.75)
    freedom = rng.choice([2, 10, 50])

    def estimator(X, y):
        own = np.random.default_rng(zlib.crc32(y.tobytes()))
        risk = len(y) ** power * np.mean(y[:freedom] ** 2) * factor(len(y), own)
        return np.full(len(y), np.sqrt(risk))

    return tk.check_rate(
        lambda X: 0 * X[:, 0],
        estimator,
        sizes=2 ** np.arange(6, 12),
        predicted=claim_for(power, rng, true) if slope is None else slope(power),
        n_jobs=1,
        rng=rng,
    )


@problem("check_rate", "none", 600)
def _(rng, true):
    return rate_of(rng, true)


@problem("check_rate", "heavy tails", 400)
def _(rng, true):
    index = rng.uniform(1.2, 2.5) if true else rng.uniform(0.5, 1)
    return rate_of(rng, True, lambda n, own: 1 + own.pareto(index))


@problem("check_rate", "rare events", 400)
def _(rng, true):
    chance = rng.uniform(0.02, 0.1)  # of a large error, which for a false claim never falls

    def factor(n, own):
        if own.random() > chance:
            return 1
        return 100 if true else n**1.5

    return rate_of(rng, True, factor)


@problem("check_rate", "one wild row", 400)
def _(rng, true):
    size = 2 ** rng.integers(6, 12)
    wild = 10 ** (25 ** rng.uniform(0, 1))
    return rate_of(rng, true, lambda n, own: wild if n == size and own.random() < 0.05 else 1)


@problem("check_rate", "failures that depend on the data", 400)
def _(rng, true):
    chance = rng.uniform(0.02, 0.1)
    broken = rng.choice([math.nan, math.inf])

    def factor(n, own):
        # The risk of a false claim is infinite. That of a true one is hidden where it is large.
        if true:
            draw = own.exponential()
            return math.nan if draw > -math.log(chance * n / 2048) else draw
        return broken if own.random() < chance else 1

    return rate_of(rng, True, factor)


@problem("check_rate", "slow lower-order terms", 400)
def _(rng, true):
    term = lower_order(rng)
    return rate_of(rng, true, lambda n, own: term(n))


def bound_on(draw, mean, rng, true, ratio=2):
    """Bound a known mean by 1.02 to ``ratio`` times itself, or as far below."""
    factor = math.exp(rng.uniform(math.log(1.02), math.log(ratio)))
    bound = mean * factor if true else mean / factor
    return tk.check_bound(draw, lambda: bound, [{}], rng=rng)


@problem("check_bound", "none", 2000)
def _(rng, true):
    laws = [
        lambda rng: 1 + rng.standard_normal(),
        lambda rng: rng.exponential(),
        lambda rng: rng.standard_normal(200) ** 2,
        lambda rng: (rng.random() < 0.3) / 0.3,
        lambda rng: rng.poisson(1),
    ]
    return bound_on(laws[rng.integers(5)], 1, rng, true)


@problem("check_bound", "heavy tails", 300)
def _(rng, true):
    index = rng.uniform(1.2, 2.5)
    if not true and rng.random() < 0.5:
        return bound_on(lambda rng: rng.pareto(index / 2.5, 5000), 100, rng, true)
    if rng.random() < 0.5:
        return bound_on(lambda rng: rng.lognormal(-2, 2, 50), 1, rng, true)
    return bound_on(lambda rng: (index - 1) * rng.pareto(index, 50), 1, rng, true)


@problem("check_bound", "rare events", 300)
def _(rng, true):
    chance = 10 ** rng.uniform(-6, -2)
    size = rng.choice([1, 100])
    return bound_on(lambda rng: size * (rng.random(1000) < chance), size * chance, rng, true, 500)


@problem("check_bound", "dependence within a call", 1000)
def _(rng, true):
    shared = rng.uniform(0.1, 1)
    return bound_on(lambda rng: rng.normal(rng.normal(1, shared), 1, 500), 1, rng, true)


@problem("check_bound", "one wild draw", 300)
def _(rng, true):
    chance = rng.uniform(0.02, 0.05)
    size = 10 ** rng.uniform(1, 25)

    def draw(rng):
        return rng.exponential() + size * (rng.random() < chance)

    return bound_on(draw, 1 + size * chance, rng, true)


@problem("check_bound", "round-off", 200)
def _(rng, true):
    value, bound = [
        (lambda x: math.log(1 + x), lambda x: x),
        (lambda x: 1 - math.cos(x), lambda x: x * x / 2),
        (lambda x: x - math.sin(x), lambda x: x**3 / 6),
        (lambda x: (1 + x) ** 0.5 - 1, lambda x: x / 2),
        (lambda x: (1 - math.exp(-x)) / x, lambda x: 1.0),
    ][rng.integers(5)]
    share = 1 if true else 1 - 10 ** rng.uniform(-4, -1)
    low = 10 ** rng.uniform(-15, -6)
    return tk.check_bound(value, lambda x: share * bound(x), search={"x": (low, 1)}, rng=rng)


def smoothness_of(rng, true, spoil=lambda values, r: values):
    beta = rng.uniform(0.3, 0.95) + rng.integers(2)
    dim = rng.choice([1, 2, 5])
    centre = rng.uniform(0.1, 0.9, dim)

    def cusp(X):
        r = np.linalg.norm(X - centre, axis=1)
        return spoil(r**beta, r)

    return tk.check_smoothness(cusp, beta if true else beta + rng.uniform(0.15, 1), dim, rng=rng)


@problem("check_smoothness", "none", 60)
def _(rng, true):
    return smoothness_of(rng, true)


@problem("check_smoothness", "round-off", 60)
def _(rng, true):
    kind, offset = [(np.float32, 0), (np.float32, 10), (float, 1e8)][rng.integers(3)]
    return smoothness_of(rng, true, lambda values, r: (offset + values).astype(kind))


@problem("check_smoothness", "slow lower-order terms", 60)
def _(rng, true):
    term = lower_order(rng)
    return smoothness_of(rng, true, lambda values, r: values * term(1 / (r + 1e-300)))


def dependence_of(rng, true, length):
    """For β = 2 on a line, the condition holds if and only if the kernel decays like θ > 0.1."""
    theta = rng.uniform(0.13, 2) if true else rng.uniform(0.01, 0.07)
    return tk.check_dependence(tk.Holder(2), lambda r: (1 + r / length) ** -theta, dim=1)


@problem("check_dependence", "none", 100)
def _(rng, true):
    return dependence_of(rng, true, length=1)


@problem("check_dependence", "slow lower-order terms", 100)
def _(rng, true):
    return dependence_of(rng, true, length=10 ** rng.uniform(-3, 6))


def interpolation_of(rng, true, spoil=lambda values, r: values):
    beta, x = rng.uniform(0.3, 0.95), rng.uniform(0.1, 0.45)
    claimed = beta if true else beta + rng.uniform(0.09, 0.4)
    return tk.check_interpolation(
        lambda X: spoil(abs(X - x) ** beta, abs(X - x)), [0, 1], x, nu=1.5, beta=claimed
    )


@problem("check_interpolation", "none", 100)
def _(rng, true):
    return interpolation_of(rng, true)


@problem("check_interpolation", "round-off", 100)
def _(rng, true):
    return interpolation_of(rng, true, lambda values, r: (1 + values).astype(np.float32) - 1)


@problem("check_interpolation", "slow lower-order terms", 100)
def _(rng, true):
    term = lower_order(rng)
    return interpolation_of(rng, true, lambda values, r: values * term(1 / (r + 1e-300)))


def flat_limit_of(rng, true, factors):
    """The sharp law holds for a child off the centre; at the centre symmetry makes it false."""
    child = rng.uniform(0.1, 0.4) if true else 0.5
    nu = rng.uniform(1.1, 1.9)
    return tk.check_flat_limit([0, 1], child, nu, "sharp", factors=factors)


@problem("check_flat_limit", "none", 100)
def _(rng, true):
    return flat_limit_of(rng, true, 10.0 ** -np.arange(5, 11))


@problem("check_flat_limit", "slow lower-order terms", 100)
def _(rng, true):
    return flat_limit_of(rng, true, 0.5 ** np.arange(2, 9))


def approximation_of(rng, true, extra):
    beta = rng.uniform(0.3, 0.6)
    claimed = beta if true else beta + rng.uniform(0.15, 0.4)
    return tk.check_approximation(
        lambda X: abs(X[:, 0] - 1 / 3) ** beta + extra * np.sin(6 * X[:, 0]), beta=claimed, dim=1
    )


@problem("check_approximation", "none", 40)
def _(rng, true):
    return approximation_of(rng, true, extra=0)


@problem("check_approximation", "slow lower-order terms", 40)
def _(rng, true):
    return approximation_of(rng, true, extra=rng.uniform(1, 10))


@problem("fit_spatial", "heavy tails", 40)
def _(rng, true):
    """Within 1.96 sd lie 95.6% of t₃'s draws; but 99% of those with one in a hundred huge."""
    X = rng.random((3000, 2))
    noise = rng.standard_t(3, 3000) if true else np.where(rng.random(3000) < 0.01, 50, 1.0)
    noise *= 1 if true else rng.standard_normal(3000)
    return tk.fit_spatial(X, 3 * np.sin(4 * X[:, 0]) + noise, n_neighbors=10, rng=rng).check


@problem("check_slope", "a missing logarithm", 1000)
def _(rng, true):
    n = (2.0 ** np.linspace(5, rng.integers(11, 25), 8)).repeat(rng.choice([5, 50]))
    power = rng.choice([-1, 1, 2])
    errors = np.log(n) ** power / n * rng.lognormal(0, rng.uniform(0.02, 0.3), len(n))
    return tk.check_slope(n, errors, -1, log_power=power if true else 0)


class Law(NamedTuple):
    """A formula in one to three variables, the cases, and the true mean in each."""

    formula: str
    cases: pd.DataFrame
    mean: np.ndarray


def law_of(rng, true, *, scattered=False):
    """A false claim is off by 0.12 to 0.6 in one exponent, or by a logarithm."""
    names = ["n", "d", "s"][: rng.integers(1, 4)]
    fewest = 5 if len(names) == 1 else 3
    levels = [
        rng.choice([4, 32]) * rng.choice([2.0, 4.0]) ** np.arange(rng.integers(fewest, fewest + 3))
        for _ in names
    ]
    cases = pd.DataFrame(itertools.product(*levels), columns=names)
    if scattered:
        cases = cases.apply(lambda v: np.exp(rng.uniform(*np.log([v.min(), v.max()]), len(v))))
    powers = rng.choice([-1, -0.5, 0.5, 1], len(names))
    logs = rng.choice([0, 0, 1], len(names))
    mean = (cases**powers * np.log(cases) ** logs).prod(axis=1).to_numpy()
    wrong = rng.integers(len(names))
    if not true and rng.random() < 0.3:
        logs[wrong] = 1 - logs[wrong]
    elif not true:
        powers[wrong] += rng.choice([-1, 1]) * rng.uniform(0.12, 0.6)
    factors = (f"{v}^({p}) * log({v})^{k}" for v, p, k in zip(names, powers, logs, strict=True))
    return Law(" * ".join(factors), cases, mean)


def scaling_of(law, factors):
    """Check a law on its means times some factors, which have a row a case."""
    runs = law.cases.loc[law.cases.index.repeat(factors.shape[1])]
    return tk.check_scaling(runs.assign(value=(law.mean[:, None] * factors).ravel()), law.formula)


def replicated(rng, law):
    return mean_one(rng, (len(law.mean), rng.choice([5, 20, 50])))


def with_lower_orders(rng, law):
    terms = [lower_order(rng)(column.to_numpy()) for _, column in law.cases.items()]
    return law._replace(mean=law.mean * np.prod(terms, axis=0))


@problem("check_scaling", "none: replicates", 1000)
def _(rng, true):
    law = law_of(rng, true)
    return scaling_of(law, replicated(rng, law))


@problem("check_scaling", "none: one run a case", 1000)
def _(rng, true):
    law = law_of(rng, true)
    return scaling_of(law, rng.lognormal(0, rng.uniform(0.01, 0.15), (len(law.mean), 1)))


@problem("check_scaling", "none: scattered cases", 400)
def _(rng, true):
    law = law_of(rng, true, scattered=True)
    return scaling_of(law, replicated(rng, law))


@problem("check_scaling", "slow lower-order terms: replicates", 1000)
def _(rng, true):
    law = with_lower_orders(rng, law_of(rng, true))
    return scaling_of(law, replicated(rng, law))


@problem("check_scaling", "slow lower-order terms: exact", 400)
def _(rng, true):
    law = with_lower_orders(rng, law_of(rng, true))
    return scaling_of(law, np.ones((len(law.mean), 1)))


@problem("check_scaling", "heavy tails", 400)
def _(rng, true):
    law = law_of(rng, true)
    shape = len(law.mean), rng.choice([5, 20, 50])
    return scaling_of(law, 1 + rng.pareto(rng.uniform(1.2, 2.5), shape))


@problem("check_scaling", "one wild row", 400)
def _(rng, true):
    law = law_of(rng, true)
    factors = rng.lognormal(0, rng.choice([0, 0.05]), (len(law.mean), rng.choice([1, 5])))
    size = rng.choice([-1, 1]) * 25 ** rng.uniform(-0.3, 1)
    factors.flat[rng.integers(factors.size)] *= 10**size
    return scaling_of(law, factors)


@problem("check_scaling", "dependence across cases", 400)
def _(rng, true):
    """Each run logs a squared running mean as n grows, and is the same for all d and s."""
    law = law_of(rng, true)
    n, place = np.unique(law.cases["n"], return_inverse=True)
    shape = len(n), rng.choice([1, 5, 20]), rng.choice([1, 10, 100])
    steps = rng.standard_normal(shape) * np.sqrt(np.diff(n, prepend=0))[:, None, None]
    factors = (steps.cumsum(axis=0) ** 2).mean(axis=2) / n[:, None]
    return scaling_of(law, factors[place])


@problem("check_scaling", "stopping under a budget", 1000)
def _(rng, true):
    law = with_lower_orders(rng, law_of(rng, true)) if rng.random() < 0.5 else law_of(rng, true)
    means = dict(zip(law.cases.itertuples(index=False, name=None), law.mean, strict=True))
    freedom = rng.choice([2, 10, 50])

    def experiment(rng, **case):
        return means[tuple(case.values())] * rng.chisquare(freedom)

    cases = law.cases.to_dict("records")
    options = {"replicates": 4, "budget": 0.4, "n_jobs": 1, "rng": rng}
    return tk.check_scaling(experiment, law.formula, cases=cases, **options)


class Shares(NamedTuple):
    """Of true claims contradicted, of false ones supported, and of all that were decided."""

    true_contradicted: float
    false_supported: float
    decided: float

    @property
    def wrong(self):
        return (self.true_contradicted + self.false_supported) / 2


def measure(name, trials=None, seed=0):
    """Run one row of the table."""
    function, usual = PROBLEMS[name]
    verdicts = []
    with warnings.catch_warnings(action="ignore"):
        for k in range(trials or usual):
            rng = np.random.default_rng([seed, zlib.crc32(str(name).encode()), k])
            verdicts.append(str(function(rng, k % 2 == 0).verdict))
    verdicts = np.array(verdicts)
    return Shares(
        true_contradicted=np.mean(verdicts[::2] == "contradicted"),
        false_supported=np.mean(verdicts[1::2] == "supported"),
        decided=np.mean(verdicts != "inconclusive"),
    )


def main(words):
    print(
        "| Check | Broken assumption | Trials | True, contradicted | False, supported | Decided |"
    )
    print("|---|---|---|---|---|---|")
    for name, (_, trials) in PROBLEMS.items():
        if all(word in " ".join(name) for word in words):
            try:
                shares = " | ".join(f"{share:.1%}" for share in measure(name))
            except TypeError as error:  # an earlier version may lack an argument
                shares = f"{error} | |"
            print(f"| `{name[0]}` | {name[1]} | {trials} | {shares} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
