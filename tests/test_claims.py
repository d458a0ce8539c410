import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import linregress

import theorykit as tk
from theorykit.claims.annotation import annotated
from theorykit.claims.catalogue import CATALOGUE
from theorykit.claims.li.smoother import best_piecewise_linear, piecewise_linear_risk
from theorykit.claims.options import Options
from theorykit.claims.szabo import conjecture


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("lemma1", "ccc"),
        pytest.param("corrected-lemma", "sss", marks=pytest.mark.slow),
        ("theorem1", "cs"),
        ("theorem2", "csc"),
        ("proof-steps", "cscscs"),
        ("condition", "cscss"),
        ("concentration", "sscs"),
    ],
)
def test_the_catalogue(name, verdicts):
    checks = tk.verify(name)
    assert "".join(check.verdict[0] for check in checks) == verdicts
    assert all(tk.Check.from_json(check.to_json()) == check for check in checks)
    if name == "lemma1":
        assert "0.0537 against a bound of 0.0447" in checks[0].reason


def test_every_entry_names_a_function():
    assert all(callable(entry.load()) for entry in CATALOGUE.values())


def test_annotating_changes_only_words():
    check = tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], predicted=-1)
    assert annotated(check) == check
    other = annotated(
        check,
        title="Mine",
        claim="It falls.",
        source="So I say.",
        setup={"Made in": "a test"},
        notes=["A note."],
        reproduce="",
        reword=str.upper,
    )
    changed = {
        name for name, value in vars(other).items() if repr(value) != repr(vars(check)[name])
    }
    assert changed == {"title", "claim", "setup", "notes", "reproduce", "reason"}
    assert other.claim == "It falls. So I say."


def test_the_printed_holder_constant_is_judged_by_the_papers_own_definition():
    # h(z) = (sin(20z − 10) + 1)/2 has |h″| ≤ 200, and C̃₀ = 10. Summing the norms would give 21.1.
    assert tk.verify("proof-steps")[4].measured == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize(("n", "blocks"), [(64, 1), (64, 4), (65, 7), (65, 32)])
def test_exact_smoother_risk_against_dense(n, blocks):
    x = np.linspace(0, 1, n)
    signal = np.exp(3 * x) + np.abs(x - 0.3)
    K = tk.Cauchy(0.6)(np.abs(np.arange(n) - np.c_[:n]))
    design = block_diag(*(np.c_[run**0, run] for run in np.array_split(x, blocks)))
    S = design @ np.linalg.pinv(design)
    risk = piecewise_linear_risk(signal, K[0], 0.5, blocks)
    assert risk.squared_bias == pytest.approx(np.mean((S @ signal - signal) ** 2), rel=1e-6)
    assert risk.variance == close(np.trace(S @ (K + np.eye(n) / 4) @ S.T) / n)


@pytest.mark.parametrize("n", [2**12, 2**16])
def test_the_smoother_attains_the_rate_on_a_truth_that_is_not_periodic(n):
    # Lines in k blocks leave c·x² a squared bias of c²/(180k⁴), and white noise adds 2σ²k/n.
    x = (np.arange(n) + 0.5) / n
    risk = best_piecewise_linear(7 + 50 * x**2, np.zeros(n), 0.5)
    k = (4 * 2500 / 180 * n / 0.5) ** 0.2
    assert risk.squared_bias + risk.variance == pytest.approx(1.25 * 0.5 * k / n, rel=0.01)


@pytest.mark.slow
def test_the_full_conjecture_runs_every_truth_that_was_tried(monkeypatch):
    """At full size but for the sizes, the dimension and the length of the chains."""
    on_each_truth = conjecture.on_each_truth

    def reduced(cls, gp, sizes, **options):
        short = tk.DeepVecchiaGP("g(x1)", n_sweeps=20, n_chains=2)
        return on_each_truth(tk.Holder(1), short, sizes=[33, 65, 129, 257], **options)

    monkeypatch.setattr(conjecture, "on_each_truth", reduced)
    check = next(conjecture.deep_gp(Options(full=True)))
    assert check.table["truth"].tolist() == [*range(1001, 1009), *range(1012, 1016)]
    for row in check.table.to_dict("records"):
        own = check.samples[check.samples["truth"] == row["truth"]]
        assert row["slope"] == close(linregress(np.log(own["n"]), np.log(own["risk"])).slope)
        assert row["unmixed_at"].split() == [str(n) for n in own["n"][own["r_hat"] > 1.1]]
    assert check.verdict == "inconclusive"
    assert "had not mixed, so longer chains" in check.reason
    assert tk.Check.from_json(check.to_json()) == check


@pytest.mark.slow
def test_the_cost_of_the_density_does_not_depend_on_a_clock():
    first, second = (tk.verify("linear-cost")[0] for _ in range(2))
    assert first.require() == second
    # Quadratics in two variables need six parents, so nearly every family has seven members.
    assert first.table["operations"].iloc[-1] == pytest.approx(7**3 * 2**17, rel=0.01)


@pytest.mark.slow
def test_the_networks_verdict_says_what_it_is_evidence_about():
    check = tk.verify("network")[0]
    assert "no evidence about deep networks" in check.reason
    assert "With Adam off" in check.reason
    assert check.findings["slope_with_adam_off"] < -0.4


@pytest.mark.slow
def test_rates_under_a_field():
    checks = tk.verify("dependent-rates", rng=1001)
    print(*(f"\n{check.title}: {check.headline()}" for check in checks))
    assert [check.measured for check in checks[::2]] == pytest.approx([-0.8, 0, -12 / 23], abs=0.08)
    assert abs(checks[2].measured) < 0.05
