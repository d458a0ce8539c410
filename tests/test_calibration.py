"""Wrong verdicts are rare, whichever assumption is broken. `calibration.py` has the problems."""

import pytest
from calibration import PROBLEMS, measure
from scipy import stats

QUICK = {"check_slope": 200, "check_rate": 20, "check_bound": 20, "check_scaling": 16}
COSTLY = [
    ("check_bound", "heavy tails"),
    ("check_bound", "rare events"),
    ("check_scaling", "stopping under a budget"),
    ("fit_spatial", "heavy tails"),
]

#: The shares of decided verdicts that the first release had, where no assumption is broken.
FIRST_RELEASE = {
    ("check_slope", "none: replicates"): 0.545,
    ("check_slope", "none: one run a size"): 0.734,
    ("check_slope", "none: exact"): 1,
    ("check_rate", "none"): 0.492,
    ("check_bound", "none"): 0.776,
    ("check_smoothness", "none"): 0.883,
    ("check_dependence", "none"): 1,
    ("check_interpolation", "none"): 1,
    ("check_flat_limit", "none"): 1,
    ("check_approximation", "none"): 1,
}


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name not in COSTLY], ids=" ".join)
def test_a_few_trials_of_each(name):
    """So few can only refute a rate of 5%. A check that never decides fails too."""
    trials = QUICK.get(name[0], 6)
    shares = measure(name, trials)
    assert round(shares.wrong * trials) <= stats.binom.ppf(0.9, trials, 0.05)
    if name[1].startswith("none"):
        assert shares.decided > 0
        assert shares.decided >= FIRST_RELEASE.get(name, 0) - 0.05 - 1 / trials**0.5


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS, ids=" ".join)
def test_all_trials(name):
    shares = measure(name)
    assert max(shares.true_contradicted, shares.false_supported) <= 0.05
    assert shares.decided >= FIRST_RELEASE.get(name, 0) - 0.05
