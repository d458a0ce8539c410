"""VariationalGP and IterativeGP beside GPyTorch, at n = 10⁴ with the same given kernel."""

import numpy as np
from harness import in_process, run, timed

N = 10_000
RANGE = 0.2
NOISE = 0.1  # its variance


def data():
    rng = np.random.default_rng(0)
    X = rng.random((N, 2))
    new = rng.random((1000, 2))
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + NOISE**0.5 * rng.standard_normal(N)
    return X, y, new


def ours(name, options, with_sd):
    import theorykit as tk

    X, y, new = data()
    GP = getattr(tk, name)
    gp = GP(tk.Matern(1.5, RANGE), noise_variance=NOISE, mean="zero", tune=False, **options)
    repeats = 1 if name == "ExactGP" else 3
    seconds, result = timed(lambda: gp.fit(X, y).predict(new, return_std=with_sd), repeats)
    return seconds, np.atleast_2d(result)[0].tolist()


def peer(features, dtype, tolerance):
    import gpytorch
    import torch

    from theorykit.gp.vecchia.neighbours import maximin

    torch.set_default_dtype(getattr(torch, dtype))
    inducing = maximin(data()[0])[0][:features]
    X, y, new = (torch.tensor(a, dtype=getattr(torch, dtype)) for a in data())

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            noise = gpytorch.likelihoods.GaussianLikelihood()
            super().__init__(X, y, noise)
            self.kernel = gpytorch.kernels.MaternKernel(1.5)
            self.kernel.lengthscale = RANGE
            noise.noise = NOISE
            if features:
                self.kernel = gpytorch.kernels.InducingPointKernel(self.kernel, X[inducing], noise)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))

    def predict():
        settings = gpytorch.settings
        with (
            torch.no_grad(),
            settings.eval_cg_tolerance(tolerance),
            settings.max_cholesky_size(800),
        ):
            with settings.skip_posterior_variances(not features):
                posterior = Model().eval()(new)
            if features:
                _ = posterior.variance  # it is lazy, and our time includes it
            return posterior.mean

    seconds, mean = timed(predict, repeats=3)
    return seconds, mean.tolist()


def main():
    exact = np.array(in_process(ours, "ExactGP", {}, False)[1])

    def show(label, function, *arguments):
        seconds, mean = in_process(function, *arguments)
        error = np.sqrt(np.mean((mean - exact) ** 2))
        print(f"{label}: {seconds:.3g} s, {error:.2g} from the exact mean", flush=True)

    for m in (200, 1000):
        show(f"VariationalGP, {m} points", ours, "VariationalGP", {"n_features": m}, True)
        for dtype in ("float32", "float64"):
            show(f"  GPyTorch, {dtype}", peer, m, dtype, 1)
    for tolerance in (1e-2, 1e-3):
        show(f"IterativeGP, rtol {tolerance}", ours, "IterativeGP", {"rtol": tolerance}, False)
        for dtype in ("float32", "float64"):
            show(f"  GPyTorch, {dtype}", peer, 0, dtype, tolerance)


run(globals())
