"""The quickest DQN loop that we can write with JAX. It checks nothing, and keeps no curves.

One compiled call makes an update and then picks the next action. It prints its steps a second.
"""

import functools
import itertools
import time

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np

SIZES, BATCH, MEMORY = (4, 64, 64, 2), 32, 10_000


def q_values(weights, x):
    for w, b in weights[:-1]:
        x = jax.nn.relu(x @ w + b)
    return x @ weights[-1][0] + weights[-1][1]


@functools.partial(jax.jit, donate_argnums=0)
def learn_and_choose(state, target, rows):
    """The last row holds the observation to act on. One array is quicker to hand over than six."""
    weights, mean, square, count = state
    s, a, r, s_, discount = jnp.split(rows[:-1], [4, 5, 6, 10], axis=1)
    q_target = r + discount * q_values(target, s_).max(axis=1, keepdims=True)

    def cost(weights):
        q = jnp.take_along_axis(q_values(weights, s), a.astype(int), axis=1)
        return jnp.mean((q_target - q) ** 2)

    gradient, count = jax.grad(cost)(weights), count + 1
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
    rate = 1e-3 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    weights = jax.tree.map(lambda w, m, v: w - rate * m / (v**0.5 + 1e-8), weights, mean, square)
    return (weights, mean, square, count), q_values(weights, rows[-1, :4]).argmax()


def steps_a_second(warm_up=300, steps=10_000):
    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    weights = [
        (jnp.array(rng.normal(size=(m, n)) / m**0.5), jnp.zeros(n))
        for m, n in itertools.pairwise(SIZES)
    ]
    zeros = (jax.tree.map(jnp.zeros_like, weights) for _ in range(2))
    state, memory = (weights, *zeros, jnp.zeros(())), np.zeros((MEMORY, 11), np.float32)
    s, best = env.reset(seed=0)[0], 0
    for step in range(warm_up + steps):
        if step == warm_up:
            began = time.perf_counter()
        a = best if rng.random() < 0.9 else int(rng.random() * 2)
        s_, r, terminated, truncated, _ = env.step(a)
        memory[step % MEMORY] = *s, a, r, *s_, 0.99 * (not terminated)
        s = env.reset()[0] if terminated or truncated else s_
        if step % 100 == 0:
            target = jax.tree.map(jnp.copy, state[0])
        rows = memory[(rng.random(BATCH + 1) * min(step + 1, MEMORY)).astype(int)]
        rows[-1, :4] = s
        state, choice = learn_and_choose(state, target, rows)
        best = int(choice)
    return steps / (time.perf_counter() - began)


if __name__ == "__main__":
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    print(steps_a_second())
