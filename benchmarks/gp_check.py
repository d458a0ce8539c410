"""One rate check (d = 1, n = 2⁷…2¹⁴, 20 replicates) with NormingGP and with GPBoost."""

import harness
import numpy as np

import theorykit as tk


def check(estimator):
    f = tk.Holder(1).sample(rng=7)
    sizes = 2 ** np.arange(7, 15) + 1
    seconds, result = harness.timed(lambda: tk.check_rate(f, estimator, sizes, replicates=20))
    table = result.table
    return seconds, result.measured, table["risk"].tolist(), int(table["failed"].sum())


def ours():
    return check(tk.NormingGP())


def gpboost(nu):
    def fit(X, y):
        import gpboost

        model = gpboost.GPModel(
            gp_coords=X,
            cov_function="matern",
            cov_fct_shape=nu,
            gp_approx="vecchia_latent",
            num_neighbors=10,
            matrix_inversion_method="cholesky",
        )
        ones = np.ones((len(y), 1))
        model.fit(y=y, X=ones)
        field = np.ravel(model.predict_training_data_random_effects())
        return field + np.ravel(model.get_coef())[0]

    return check(fit)


def main():
    harness.in_process(ours)  # fill the compilation cache
    seconds, slope, risks, _ = harness.in_process(ours)
    print(f"NormingGP       {seconds:7.1f} s  slope {slope:.3f}")
    for nu in (1.5, 2.5):
        theirs, slope, their_risks, failed = harness.in_process(gpboost, nu)
        ratios = np.array(risks) / np.array(their_risks, float)
        print(
            f"GPBoost, ν={nu}  {theirs:7.1f} s  slope {slope:.3f}  {failed} failed; "
            f"{theirs / seconds:.0f}× our time; our risk over its: {ratios.round(2)}"
        )


if __name__ == "__main__":
    harness.run(globals())
