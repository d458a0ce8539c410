"""NNGP beside GPBoost, both on two threads: nugget inside, then the latent form."""

import itertools
import resource

import numpy as np
from harness import in_process, run, timed

VARIANCE = 1.0
RANGE = 0.1
NUGGET = 0.1


def data(n, dim, clustered):
    """Return sites, new sites, and a Matérn-3/2 field from 300 random features, with noise."""
    rng = np.random.default_rng(n + dim)
    X = rng.random((n + 10_000, dim))
    if clustered:
        X = rng.random((40, dim))[rng.integers(40, size=len(X))] + rng.normal(0, 0.02, X.shape)
    waves = rng.standard_normal((dim, 300)) / np.sqrt(rng.chisquare(3, 300) / 3) / RANGE
    phases = rng.uniform(0, 2 * np.pi, 300)
    y = np.concatenate([np.cos(x @ waves + phases).sum(1) for x in np.array_split(X[:n], 100)])
    return X[:n], X[n:], y * (2 / 300) ** 0.5 + rng.normal(0, NUGGET**0.5, n)


def ours(n, m, dim, clustered):
    import theorykit as tk
    from theorykit.gp.vecchia.graph import NeighbourGraph

    X, new, y = data(n, dim, clustered)
    gp = tk.NNGP(tk.Matern(1.5), mean="zero", n_neighbors=m, latent=False)
    gp.fit(X[:500], y[:500]).predict(new[:9], return_std=True)  # compile
    times = {"neighbours": timed(lambda: NeighbourGraph(X, m), 3)[0]}
    times["fit"] = timed(lambda: gp.fit(X, y))[0]
    times["predict"] = timed(lambda: gp.predict(new, return_std=True), 3)[0]
    for nu in (1.5, 0.8):
        kernel = tk.Matern(nu, RANGE, VARIANCE)
        times[nu] = timed(lambda k=kernel: gp.log_marginal_likelihood(k, NUGGET), 3)[0]
    return times


def model(X, m, nu, form="vecchia", **options):
    import gpboost

    return gpboost.GPModel(
        gp_coords=X,
        cov_function="matern",
        cov_fct_shape=nu,
        gp_approx=form,
        num_neighbors=m,
        num_parallel_threads=2,
        **options,
    )


def peer(n, m, dim, clustered):
    X, new, y = data(n, dim, clustered)
    times = {}
    theta = np.array([NUGGET, VARIANCE, RANGE])
    for nu in (0.8, 1.5):
        setup, gp = timed(lambda nu=nu: model(X, m, nu))
        first = timed(lambda gp=gp: gp.neg_log_likelihood(theta, y))[0]
        times[nu] = min(first, timed(lambda gp=gp: gp.neg_log_likelihood(theta, y))[0])
    times["neighbours"] = setup + first - times[1.5]
    times["fit"] = timed(lambda: gp.fit(y))[0] + times["neighbours"]
    gp.set_prediction_data(num_neighbors_pred=m)
    times["predict"] = timed(lambda: gp.predict(gp_coords_pred=new, predict_var=True), 2)[0]
    return times, np.ravel(gp.get_cov_pars()).tolist()[:3]


def gain(n, m, dim, clustered, theta):
    """Return our log-likelihood at our estimates, less that at GPBoost's."""
    import theorykit as tk

    X, _, y = data(n, dim, clustered)
    gp = tk.NNGP(tk.Matern(1.5), mean="zero", n_neighbors=m, latent=False).fit(X, y)
    nugget, variance, length = theta
    theirs = gp.log_marginal_likelihood(tk.Matern(1.5, length, variance), nugget)
    return gp.log_marginal_likelihood() - theirs


def ours_latent(n, m, dim):
    import theorykit as tk

    X, _, y = data(n, dim, clustered=False)
    kernel = tk.Matern(1.5, RANGE, VARIANCE)
    gp = tk.NNGP(kernel, NUGGET, mean="zero", tune=False, n_neighbors=m, latent=True).fit(X, y)
    return timed(lambda: gp.log_marginal_likelihood(kernel), 2)[0]


def peer_latent(n, m, dim):
    X, _, y = data(n, dim, clustered=False)
    gp = model(X, m, 1.5, "vecchia_latent", matrix_inversion_method="cholesky")
    theta = np.array([VARIANCE, RANGE])
    noise = np.array([NUGGET])
    return timed(lambda: gp.neg_log_likelihood(theta, y, aux_pars=noise), 2)[0]


def million():
    import theorykit as tk

    X, _, y = data(10**6, dim=2, clustered=False)
    seconds = timed(lambda: tk.NNGP(tk.Matern(1.5)).fit(X, y))[0]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main():
    for case in itertools.product((10**4, 10**5), (10, 30), (2, 3), (False, True)):
        own = in_process(ours, *case)
        other, theta = in_process(peer, *case)
        ratios = ", ".join(f"{k} {own[k]:.3g} s {other[k] / own[k]:.1f}×" for k in own)
        print(case, ratios, f"; gain {in_process(gain, *case, theta):.2g}", flush=True)
    for case in [(10**4, 10, 2), (10**4, 30, 2), (10**4, 10, 3), (10**5, 10, 2)]:
        own = in_process(ours_latent, *case)
        other = in_process(peer_latent, *case)
        print("latent", case, f"{own:.3g} s against {other:.3g} s: {other / own:.1f}×", flush=True)
    seconds, gigabytes = in_process(million)
    print(f"a million sites: {seconds:.0f} s, {gigabytes:.1f} GB")


run(globals())
