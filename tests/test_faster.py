import dataclasses

import laws
import numpy as np
import pytest
from scipy import stats

import theorykit as tk

N = 2.0 ** np.arange(6, 15)


def slope(errors, n=N, **options):
    return tk.check_slope(n, errors, predicted=-1, **options)


def replicated(law, seed, n=N, sd=0.05, **options):
    n = np.repeat(n, 20)
    return slope(laws.noisy(law(n), sd, np.random.default_rng(seed)), n, **options)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (100 / N, N**-0.9, "supported"),
        (N**-0.9, 100 / N, "contradicted"),
        (1 / N, 100 / N, "contradicted"),
        ((1 + 30 / N**0.5) / N, 1 / N, "contradicted"),
        (1 / N, (1 - 5 / N**0.5) / N, "inconclusive"),
        (1 / N, np.log(N) / N, "supported"),
        (np.log(N) / N, 1 / N, "contradicted"),
    ],
)
def test_noise_free_errors_are_judged_by_their_limit(first, second, verdict):
    check = tk.check_faster(slope(first), slope(second))
    assert (check.verdict, check.basis) == (verdict, "computation")
    turned = tk.check_faster(slope(first, 1 / N), slope(second, 1 / N))
    assert turned.verdict == verdict
    assert turned.measured == pytest.approx(-check.measured, abs=1e-6)


@pytest.mark.parametrize(("size", "gap"), [(10, 0.5), (5, 0.25)])
def test_a_lower_order_term_is_not_a_faster_rate(size, gap):
    check = tk.check_faster(
        replicated(lambda n: (1 + size / n**gap) / n, 0, sd=0.02),
        replicated(lambda n: 1 / n, 1, sd=0.02),
    )
    assert check.interval[1] < -0.08
    assert check.verdict == "inconclusive"
    assert "lower-order" in check.reason


def test_a_stated_logarithm_may_hide_a_small_power():
    power = replicated(lambda n: n**-0.9, 0)
    with_logarithm = replicated(lambda n: np.log(n) ** 2 / n, 1, log_power=2)
    for pair in [(power, with_logarithm), (with_logarithm, power)]:
        assert tk.check_faster(*pair).verdict == "inconclusive"
    assert tk.check_faster(slope(1 / N), slope(np.log(N) / N, log_power=1))


def test_pairing_gives_the_interval_of_the_differences():
    rng = np.random.default_rng(0)
    shared = laws.noisy(np.ones((len(N), 200)), 0.3, rng)
    errors = [laws.noisy(shared * N[:, None] ** power, 0.02, rng) for power in (-1, -0.9)]
    paired = tk.check_faster(*(laws.rate_check(N, table, 0) for table in errors))
    apart = tk.check_faster(*(laws.rate_check(N, table, k) for k, table in enumerate(errors)))
    assert (paired.findings["paired"], apart.findings["paired"]) == (1, 0)
    assert paired
    assert np.ptp(paired.interval) < np.ptp(apart.interval) / 5

    def log_ratio(first, second):
        return np.log(first.mean() / second.mean())

    first_size = [table[0] for table in errors]
    peer = stats.bootstrap(first_size, log_ratio, paired=True, n_resamples=1000, rng=0)
    row = paired.table.iloc[0]
    assert row["se"] / row["ratio"] == pytest.approx(peer.standard_error, rel=0.1)


def test_simulated_checks_are_paired_also_after_json(tmp_path):
    def rate(estimator, predicted, rng=0):
        sizes = [32, 64, 128, 256, 512, 1024]
        return tk.check_rate(
            lambda X: X[:, 0], estimator, sizes, 40, dim=1, predicted=predicted, n_jobs=1, rng=rng
        )

    def line(X, y):
        return np.polyval(np.polyfit(X[:, 0], y, 1), X[:, 0])

    def mean(X, y):
        return np.full(len(y), y.mean())

    first, second = rate(line, -1), rate(mean, 0)
    check = tk.check_faster(first, second)
    assert check
    assert check.findings["paired"]
    assert tk.check_faster(tk.Check.from_json(first.to_json()), second) == check
    assert not tk.check_faster(first, rate(mean, 0, rng=1)).findings["paired"]
    assert tk.Check.from_json(check.to_json()) == check
    assert "nan" not in f"{check} {check!r}".lower()
    assert tk.report(check, tmp_path / "faster.pdf").stat().st_size > 1000

    failed = dataclasses.replace(first, table=first.table.assign(failed=1))
    assert "6 failed" in tk.check_faster(failed, second).reason
    assert not tk.check_faster(failed, second)


def test_a_check_is_not_faster_than_itself():
    check = replicated(lambda n: 1 / n, 0, sd=0.5)
    assert tk.check_faster(check, check).verdict == "contradicted"


def test_a_check_that_is_undecided_on_its_own_claim_can_be_compared():
    undecided = replicated(lambda n: n**-1.08, 0)
    assert undecided.verdict == "inconclusive"
    assert tk.check_faster(undecided, replicated(lambda n: n**-0.5, 1))


def test_only_shared_sizes_are_compared():
    def levelling(n):
        return 1 / n + 1e-3

    early = replicated(levelling, 0, n=N[:5])
    assert not tk.check_faster(early, replicated(levelling, 1))
    late = tk.check_faster(early, replicated(levelling, 1, n=N[4:]))
    assert late.verdict == "inconclusive"
    assert "same sizes" in late.reason
    between = tk.check_faster(slope(1 / N), slope((1.5 * N) ** -0.5, 1.5 * N))
    assert between
    assert between.measured == pytest.approx(-0.5)


def test_unsafe_means_give_no_verdict():
    n = np.repeat(N, 50)
    heavy = slope(np.random.default_rng(0).pareto(0.7, len(n)) / n**2, n)
    spiked = slope(np.where(N[-1] == N, 1, N**-2.0))
    stalled = tk.check_slope(N, np.maximum(1e4 / N**4, 1e-9), predicted=-4)
    for check in (heavy, spiked, stalled):
        assert "not safe to compare" in tk.check_faster(check, slope(1 / N)).reason
    assert tk.check_faster(slope(0 * N), slope(1 / N)).verdict == "inconclusive"


def test_what_cannot_be_compared_is_refused():
    law = tk.estimate_rate(N, 1 / N)
    with pytest.raises(TypeError, match="first must be a Check"):
        tk.check_faster(law, slope(1 / N))
    with pytest.raises(tk.InputError, match="second must be the check of a slope"):
        tk.check_faster(slope(1 / N), law.check())
    with pytest.raises(tk.InputError, match="tend to 0"):
        tk.check_faster(slope(1 / N), slope(1 / N, 1 / N))


@pytest.mark.parametrize("seeds", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_wrong_verdicts_are_rare(seeds):
    found = laws.pairs(range(seeds))
    by_kind = found.groupby(["slopes", "pairing"])[["right", "wrong"]].mean()
    print(by_kind.to_string())
    assert found["wrong"].mean() <= 0.05
    assert found["right"].mean() >= 0.25
    if seeds >= 100:
        assert by_kind["wrong"].max() <= 0.05
