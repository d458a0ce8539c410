"""VariationalGP and IterativeGP beside GPyTorch, at n = 10⁴ with the same given kernel."""

import numpy as np
from harness import in_process, run, timed

N, RANGE, NOISE = 10_000, 0.2, 0.1


def data():
    rng = np.random.default_rng(0)
    X, new = rng.random((N, 2)), rng.random((1000, 2))
    return X, np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + NOISE**0.5 * rng.standard_normal(N), new


def ours(name, options, with_sd):
    import theorykit as tk

    X, y, new = data()
    gp = getattr(tk, name)(tk.Matern(1.5, RANGE), NOISE, "zero", False, **options)
    seconds, result = timed(
        lambda: gp.fit(X, y).predict(new, with_sd), 1 if name == "ExactGP" else 3
    )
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
            super().__init__(X, y, noise := gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = gpytorch.kernels.MaternKernel(1.5)
            self.kernel.lengthscale, noise.noise = RANGE, NOISE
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
            return (posterior.mean, posterior.variance)[0] if features else posterior.mean

    seconds, mean = timed(predict, 3)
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
