"""The defaults on truths that played no part in choosing them. Run with -s to see the figures."""

import math
import time

import numpy as np
import pytest

import theorykit as tk

pytestmark = pytest.mark.slow
SEEDS = range(1001, 1011)
FAMILIES = pytest.mark.parametrize("family", ["fourier", "spline"])
OUTER_ROUGH = tk.CompositionalClass([1, 0.5], [2, 1])


def single_checks(cls, family, estimator):
    start = time.perf_counter()
    checks = [tk.check_rate(cls.sample(seed, family), estimator, rng=seed) for seed in SEEDS]
    risk = np.mean([check.table["risk"] for check in checks], axis=0)
    error = np.polyfit(np.log(checks[0].table["n"]), np.log(risk), 1)[0] - checks[0].predicted
    supported = sum(map(bool, checks))
    seconds = (time.perf_counter() - start) / 10
    print(
        f"\n{family} {cls!r}: pooled {checks[0].predicted + error:.3f} against "
        f"{checks[0].predicted:.3f}; {supported} supported; {seconds:.1f} s a check"
    )
    return error, supported


@FAMILIES
def test_norming_gp(family):
    classes = [tk.Holder(b, 1) for b in (0.5, 1, 1.5, 2)] + [tk.Holder(b, 2) for b in (1, 1.5)]
    errors, supported = np.transpose([single_checks(c, family, tk.NormingGP()) for c in classes])
    assert np.abs(errors).max() <= 0.05
    assert supported.sum() >= 54


def pooled_check(cls, family, estimator):
    check = tk.check_rate([cls.sample(seed, family) for seed in SEEDS], estimator, rng=SEEDS[0])
    print(f"\n{family} {cls!r} {estimator}: {check!r}; risk {check.table['risk'].iloc[-1]:.3g}")
    return check


@FAMILIES
@pytest.mark.parametrize(
    "cls",
    [
        *(tk.Holder(beta) for beta in (0.5, 1, 2)),
        tk.CompositionalClass([1, math.inf], [1, 5], dim=5),
        tk.CompositionalClass([1], [2], dim=5),
    ],
    ids=repr,
)
def test_sparse_relu(cls, family):
    check = pooled_check(cls, family, tk.SparseReLU())
    assert check.measured == pytest.approx(check.predicted, abs=0.08)


@pytest.mark.parametrize("estimator", [tk.NormingGP(), tk.SparseReLU()], ids=repr)
def test_a_rough_outer_layer_slows_the_rate(estimator):
    inner_alone = float(tk.Holder(1, 2).rate.exponent)
    assert pooled_check(OUTER_ROUGH, "fourier", estimator).interval[0] > inner_alone


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("beta", [1, 1.5])
@pytest.mark.parametrize("GP", [tk.NormingGP, tk.NNGP])
def test_random_designs(GP, beta, dim):
    start = time.perf_counter()
    truths = [tk.Holder(beta, dim).sample(seed) for seed in SEEDS]
    check = tk.check_rate(truths, GP(), design="random", rng=SEEDS[0])
    print(f"\n{GP.__name__} β = {beta}, d = {dim}: {check!r}; {time.perf_counter() - start:.0f} s")
    assert abs(check.measured - check.predicted) <= 0.05
