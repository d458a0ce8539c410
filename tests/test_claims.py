import numpy as np
import pytest

import theorykit as tk
from theorykit.studies.smoother import best_projection


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("lemma1", "ccc"), ("corrected-lemma", "sss"), ("theorem1", "cs"), ("theorem2", "csc"),
        ("proof-steps", "cscscs"), ("condition", "cscss"), ("concentration", "ssc"),
    ],
)  # fmt: skip
def test_the_catalogue(name, verdicts):
    checks = tk.verify(name)
    assert "".join(check.verdict[0] for check in checks) == verdicts
    assert all(tk.Check.from_json(check.to_json()) == check for check in checks)
    if name == "lemma1":
        assert "0.0537 against a bound of 0.0447" in checks[0].reason


@pytest.mark.parametrize("n", [64, 65])
def test_exact_smoother_risk_against_dense(n):
    signal = tk.Holder(1).sample(0)(np.linspace(0, 1, n))
    K = tk.Cauchy(0.6)(np.abs(np.arange(n) - np.c_[:n]))
    modes, bias, variance = best_projection(signal, K[0], 0.5)
    waves = np.exp(2j * np.pi * np.outer(np.arange(n), np.arange(modes) - modes // 2) / n)
    S = (waves @ waves.conj().T).real / n
    assert (bias, variance) == close(
        (np.mean((S @ signal - signal) ** 2), np.trace(S @ (K + np.eye(n) / 4)) / n)
    )


@pytest.mark.slow
def test_rates_under_a_field():
    checks = tk.verify("dependent-rates", rng=1001)
    print(*(f"\n{check.title}: {check.headline()}" for check in checks))
    assert [check.measured for check in checks[::2]] == pytest.approx([-0.8, 0, -12 / 23], abs=0.08)
    assert abs(checks[2].measured) < 0.05
