"""Train 32 networks 5 → w → w → 1 (n = 1024, 50 epochs of 64, Adam with ℓ₁), beside warm JAX."""

import itertools
import os

import harness
import numpy as np

COUNT = 32
N = 1024
BATCH = 64
EPOCHS = 50
RATE = 3e-3
L1 = 1e-5
STEPS = EPOCHS * N // BATCH


def problem(width):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((COUNT, N, 5))
    y = np.sin(X[..., 0]) + X[..., 1] * X[..., 2] + 0.3 * rng.standard_normal((COUNT, N))
    shapes = itertools.pairwise([5, width, width, 1])
    return X, y, [rng.standard_normal((COUNT, a + 1, b)) / a**0.5 for a, b in shapes]


def loss(networks, X, y):
    from theorykit.networks.layers import forward

    fitted = [forward(layers, rows) for layers, rows in zip(networks, X, strict=True)]
    return np.mean((fitted - y) ** 2)


def ours(width):
    from theorykit.core.threads import thread_map
    from theorykit.networks.data import Data
    from theorykit.networks.trainer import Trainer, cosine

    X, y, start = problem(width)

    def one(j):
        trainer = Trainer([a[j] for a in start], rates=[RATE] * 3, l1=[L1] * 3)
        return trainer.run(Data(X[j], y[j]), batch_size=BATCH, schedule=cosine(STEPS), seed=j)

    seconds, networks = harness.timed(lambda: list(thread_map(one, range(COUNT))), 6)
    return seconds, loss(networks, X, y)


def jax(width, batched):
    import jax
    import jax.numpy as jnp

    def objective(parameters, x, y):
        for W, b in parameters[:-1]:
            x = jax.nn.relu(x @ W + b)
        W, b = parameters[-1]
        return jnp.mean(((x @ W + b)[:, 0] - y) ** 2) / 2

    def fit(parameters, X, y, batches):
        def step(state, batch):
            p, m, v, t = state
            g = jax.grad(objective)(p, X[batch], y[batch])
            g = jax.tree.map(lambda g, p: g + L1 * jnp.sign(p), g, p)
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            rate = RATE * (1 + jnp.cos(jnp.pi * t / STEPS)) / 2
            rate *= jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            p = jax.tree.map(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + 1e-8), p, m, v)
            return (p, m, v, t + 1), None

        zeros = jax.tree.map(jnp.zeros_like, parameters)
        return jax.lax.scan(step, (parameters, zeros, zeros, 1.0), batches)[0][0]

    X, y, start = problem(width)
    order = np.random.default_rng(0).permuted(np.tile(np.arange(N), (COUNT, EPOCHS, 1)), axis=2)
    inputs = [(a[:, :-1], a[:, -1]) for a in start], X, y, order.reshape(COUNT, STEPS, BATCH)
    inputs = jax.tree.map(
        lambda a: jnp.asarray(a.reshape(jax.device_count(), -1, *a.shape[1:])), inputs
    )

    def in_turn(*problems):
        return jax.lax.map(lambda one: fit(*one), problems)

    run = jax.pmap(jax.vmap(fit) if batched else in_turn)
    seconds, fitted = harness.timed(lambda: jax.block_until_ready(run(*inputs)), 6)
    layers = [np.concatenate([W, np.asarray(b)[:, :, None]], axis=2) for W, b in fitted]
    networks = zip(*(a.reshape(COUNT, *a.shape[2:]) for a in layers), strict=True)
    return seconds, loss(networks, X, y)


def main():
    for width in (16, 32, 128):
        seconds, error = harness.in_process(ours, width)
        theirs, their_error = min(  # JAX's best layout: batched or in turn, on one device or all
            harness.in_process(
                jax, width, batched, XLA_FLAGS=f"--xla_force_host_platform_device_count={devices}"
            )
            for batched in (True, False)
            for devices in (1, os.cpu_count())
        )
        print(
            f"width {width:3}: ours {seconds:.3f} s (loss {error:.3f}), "
            f"JAX {theirs:.3f} s (loss {their_error:.3f}): {theirs / seconds:.1f}×"
        )


if __name__ == "__main__":
    harness.run(globals())
