"""A local linear fit's rates under other noises, designs and losses, on the held-out seeds."""

import time
from collections import Counter

import pytest
from scipy import special, stats

import theorykit as tk

pytestmark = pytest.mark.slow

LIPSCHITZ = tk.Holder(1)
SIZES = [2**k for k in range(10, 17)]


def coin_flips(truth, X, rng):
    return rng.binomial(1, truth)


def probabilities(seed):
    members = [LIPSCHITZ.sample(4 * seed + j) for j in range(4)]
    return [lambda X, f=f: special.expit(f(X)) for f in members]


# The options, the true exponent with its power of the logarithm, and a false exponent.
CASES = {
    "t5": ({"noise": stats.t(5)}, (-2 / 3, 0), -1),
    "binary": ({"noise": coin_flips, "predicted": -2 / 3}, (-2 / 3, 0), -1),
    "beta": ({"design": stats.beta(2, 2)}, (-2 / 3, 0), -1),
    "sup": ({"loss": "sup", "design": "random"}, (-1 / 3, 1 / 3), -1 / 2),
}


@pytest.mark.parametrize("name", CASES)
def test_the_true_rate_is_supported_and_a_false_one_contradicted(name, tmp_path):
    options, rate, false_exponent = CASES[name]
    on_true, on_false = Counter(), Counter()
    for seed in range(1001, 1011):
        f = probabilities(seed) if name == "binary" else LIPSCHITZ
        study = {"sizes": SIZES, "replicates": 10, "store": tmp_path, "rng": seed}  # of 4 truths
        started, used = time.perf_counter(), time.process_time()
        true = tk.check_rate(f, tk.LocalPolynomial(), **study, **options)
        seconds, cpu = time.perf_counter() - started, time.process_time() - used
        wrong = options | {"predicted": false_exponent}
        false = tk.check_rate(f, tk.LocalPolynomial(), **study, **wrong)
        print(
            f"{name} {seed}: slope {true.measured:.3f}, {true.verdict}; the false claim is "
            f"{false.verdict}; {seconds:.0f} s, {cpu:.0f} s of CPU"
        )
        assert (true.predicted, true.settings["log_power"]) == rate
        assert not true.settings["bound"]
        on_true[true.verdict] += 1
        on_false[false.verdict] += 1
    assert on_true["contradicted"] == on_false["supported"] == 0
    assert min(on_true["supported"], on_false["contradicted"]) >= 9
