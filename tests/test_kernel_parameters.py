"""Searches reach the parameters of a kernel."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import theorykit as tk

WITH_KERNELS = [
    tk.ExactGP,
    tk.NNGP,
    tk.NormingGP,
    tk.ProductOfExperts,
    tk.MixtureOfExperts,
    tk.VariationalGP,
    tk.IterativeGP,
    tk.DeepVecchiaGP,
    tk.WarpedGP,
]


@pytest.mark.parametrize("GP", WITH_KERNELS)
def test_a_kernel_is_replaced_and_never_changed(GP):
    given = tk.Matern(1.5, 0.3, 2.0)
    gp = GP(kernel=given).set_params(kernel__nu=0.5)
    assert clone(gp).kernel == tk.Matern(0.5, 0.3, 2.0)
    assert given.nu == 1.5
    assert gp.get_params()["kernel__length_scale"] == 0.3
    assert GP().set_params(kernel__nu=0.5).kernel.nu == 0.5
    assert GP().set_params(kernel__variance=3, kernel=given).kernel == tk.Matern(1.5, 0.3, 3)
    with pytest.raises(tk.InputError, match="did you mean 'length_scale'"):
        gp.set_params(kernel__lengthscale=1)
    with pytest.raises(tk.InputError, match="nu must be positive"):
        gp.set_params(kernel__nu=-1)


def test_a_grid_search_prefers_the_smooth_kernel_for_a_smooth_truth():
    X = np.random.default_rng(0).random((60, 1))
    search = GridSearchCV(tk.ExactGP(), {"kernel__nu": [0.5, 3.5]}, cv=3)
    assert search.fit(X, np.sin(9 * X[:, 0])).best_estimator_.kernel_.nu == 3.5


def test_the_parameters_are_reached_through_another_estimator():
    model = tk.SpatialRegressor(field=tk.NNGP()).set_params(field__kernel__nu=0.5)
    assert model.field.kernel.nu == 0.5
