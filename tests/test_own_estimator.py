"""A subclass of tk.Estimator that writes only the public methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import theorykit as tk


def cell_of(X, bins):
    return np.clip(X[:, 0] * bins, 0, bins - 1).astype(int)


class Regressogram(tk.Estimator):
    """The mean of y in each of about 8·n^power equal bins of [0, 1]."""

    def __init__(self, power=1 / 3):
        self.power = power

    def check_parameters(self):
        if not 0 <= self.power <= 1:
            raise ValueError(f"power must be from 0 to 1, got {self.power}")

    def default_range(self, dim, design):
        return 2**7, 2**13

    def fit_response(self, X, y):
        bins = round(8 * len(y) ** self.power)
        cell = cell_of(X, bins)
        return np.bincount(cell, y, bins) / np.bincount(cell, minlength=bins).clip(1)

    def predict_response(self, means, X):
        return means[cell_of(X, len(means))]

    def diagnose(self, means):
        return {"bins": len(means)}


class LeastSquares(tk.Estimator):
    def fit_response(self, X, y):
        return np.linalg.lstsq(X, y)[0]

    def predict_response(self, slopes, X):
        return X @ slopes


FRAME = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["a", "b"])


@pytest.mark.parametrize(("power", "verdict"), [(1 / 3, "supported"), (0, "contradicted")])
def test_its_rate_is_checked(power, verdict):
    check = tk.check_rate(tk.Holder(1), Regressogram(power), n_jobs=1)
    assert check.verdict == verdict
    last = check.table.iloc[-1]
    assert last["n"] == 2**13 + 1
    assert last["bins"] == round(8 * last["n"] ** power)


class Jittery(LeastSquares):
    def fit_response(self, X, y):
        return np.random.standard_normal(X.shape[1])  # noqa: NPY002


def test_one_from_an_installed_package_is_seeded_like_any_other(monkeypatch):
    monkeypatch.setattr(Jittery, "__module__", "sklearn.linear_model")
    first, second = (tk.check_rate(tk.Holder(1), Jittery(), [17, 33], 2) for _ in range(2))
    assert first == second
    assert first.settings["estimator"] == "Jittery()"


def test_its_parameters_are_checked():
    with pytest.raises(ValueError, match="power must be from 0 to 1"):
        tk.check_rate(tk.Holder(1), Regressogram(power=2))


def test_it_inherits_frames_and_several_responses():
    Y = np.column_stack([FRAME.a, 3 * FRAME.b])
    model = LeastSquares().fit(FRAME, Y)
    np.testing.assert_allclose(model.learned_, [[1, 0], [0, 3]], atol=1e-12)
    np.testing.assert_allclose(model.predict(FRAME[["b", "a"]]), Y)
    assert model.diagnostics_ == [{}, {}]
    with pytest.raises(tk.InputError, match="in row 7"):
        model.fit(FRAME, FRAME.a.mask(FRAME.index == 7))


def test_scikit_learns_checks():
    check_estimator(LeastSquares(), on_skip=None)


def test_mistakes_in_a_subclass_are_named():
    class Unfinished(tk.Estimator):
        pass

    class Columnar(LeastSquares):
        def predict_response(self, slopes, X):
            return X @ slopes[:, None]

    with pytest.raises(NotImplementedError, match="Unfinished must define fit_response"):
        Unfinished().fit(FRAME, FRAME.a)
    with pytest.raises(tk.InputError, match=r"in shape \(20,\); got \(20, 1\)"):
        Columnar().fit(FRAME, FRAME.a).predict(FRAME)
