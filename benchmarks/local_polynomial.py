"""LocalPolynomial beside statsmodels' local linear KernelReg: seconds, and mean squared error."""

import numpy as np
from harness import in_process, run, timed


def fit(who, n, dim, tuned):
    """Fit, and predict at every row."""
    from statsmodels.nonparametric.kernel_regression import KernelReg

    import theorykit as tk

    rng = np.random.default_rng(0)
    X = rng.random((n, dim))
    truth = np.sin(6 * X.sum(axis=1))
    y = truth + 0.5 * rng.standard_normal(n)
    bandwidth = None if tuned else [0.02 * dim] * dim

    def ours():
        return tk.LocalPolynomial(bandwidth=bandwidth).fit(X, y).predict(X)

    def peer():
        return KernelReg(y, X, "c" * dim, "ll", bw=bandwidth or "cv_ls", rng=0).fit(X)[0]

    seconds, fitted = timed(ours, 3) if who == "ours" else timed(peer)
    return seconds, float(np.mean((fitted - truth) ** 2))


def show(n, dim, tuned, contenders):
    for who in contenders:
        seconds, error = in_process(fit, who, n, dim, tuned)
        bandwidth = "tuned" if tuned else "given"
        print(f"d = {dim}, n = {n}, {bandwidth}, {who}: {seconds:.3g} s, {error:.3g}", flush=True)


def main():
    for dim in (1, 2):
        show(1000, dim, tuned=True, contenders=["ours", "statsmodels"])
        show(10_000, dim, tuned=False, contenders=["ours", "statsmodels"])
        for n in (10**4, 10**5, 10**6):
            show(n, dim, tuned=True, contenders=["ours"])


run(globals())
