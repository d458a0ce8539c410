"""Plain, slow twins of the fast paths."""

import mpmath as mp
import numpy as np


def matern(nu, z):
    """Return the Matérn correlation, in mpmath."""
    nu, z = mp.mpf(nu), mp.mpf(z)
    return 2 ** (1 - nu) / mp.gamma(nu) * z**nu * mp.besselk(nu, z) if z else mp.mpf(1)


def kriging(nu, tau, nodes, x, digits=120):
    """Return the weights and the conditional variance at x, from a solve in mpmath."""
    with mp.workdps(digits):
        points = [mp.matrix(list(map(float, p))) for p in (*nodes, x)]
        K = mp.matrix([[matern(nu, tau * mp.norm(p - q)) for q in points] for p in points])
        m = len(nodes)
        weights = mp.lu_solve(K[:m, :m], K[:m, m])
        return np.array(weights.T.tolist()[0], float), float(1 - (K[m, :m] * weights)[0])


class UnitDraws:
    """Stands in for a generator. All its draws are zero, but for the k-th, which is one."""

    def __init__(self, k):
        self.k = k
        self.used = 0

    def standard_normal(self, shape=()):
        count = int(np.prod(shape))
        self.used += count
        return (np.arange(self.used - count, self.used) == self.k).astype(float).reshape(shape)


def implied_covariance(draw):
    """Return the exact covariance of a sampler that is linear in its normal draws."""
    counter = UnitDraws(-1)
    draw(counter)
    root = np.array([draw(UnitDraws(k)) for k in range(counter.used)])
    return root.T @ root


def vecchia_covariance(parents, weights, variances):
    """Return the covariance of values that are each weights·parents plus independent noise."""
    n = len(parents)
    W = np.zeros((n, n + 1))
    np.add.at(W, (np.arange(n)[:, None], parents), weights)
    S = np.linalg.inv(np.eye(n) - W[:, :n])
    return S * variances @ S.T


def dag_covariance(kernel, points, parents, nugget=0):
    """Return the covariance of the kernel's Vecchia process on a graph."""
    C = kernel(np.linalg.norm(points[:, None] - points, axis=2)) + nugget * np.eye(len(points))
    weights = np.zeros(parents.shape)
    variances = np.empty(len(C))
    for i, row in enumerate(parents):
        own = row[row >= 0]
        w = np.linalg.solve(C[np.ix_(own, own)], C[own, i])
        weights[i, : len(own)] = w
        variances[i] = C[i, i] - w @ C[own, i]
    return vecchia_covariance(parents, weights, variances)


def posterior(K, train, test, y, noise, constant):
    """Return the log-likelihood, and the universal kriging mean and sd, from a joint covariance."""
    inverse = np.linalg.inv(K[np.ix_(train, train)] + noise * np.eye(len(y)))
    cross = K[np.ix_(test, train)]
    ones = np.ones(len(y))
    information = ones @ inverse @ ones
    level = ones @ inverse @ y / information if constant else 0
    r = y - level
    loglik = (np.linalg.slogdet(inverse / (2 * np.pi))[1] - r @ inverse @ r) / 2
    variance = K[test, test] - np.einsum("ij,jk,ik->i", cross, inverse, cross, optimize=True)
    if constant:
        variance += (1 - cross @ inverse @ ones) ** 2 / information
    return loglik, level + cross @ inverse @ r, np.sqrt(variance)
