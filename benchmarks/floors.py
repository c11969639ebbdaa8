"""How long the work would take with nothing else: the arithmetic alone, the emulator alone."""

import math
import os
import subprocess
import sys
import time
import timeit

import numpy as np

from RL_brain import DeepQNetwork


def arithmetic_seconds(agent: DeepQNetwork, cores: int = 1) -> np.ndarray:
    """One action's, and one update's, multiply-adds, at the pace of a large matrix product."""
    side, layers = agent.keywords.n_features[-1], []
    for _, size, stride in agent.keywords.conv:
        side = (side + agent.keywords.padding(side, size, stride) - size) // stride + 1
        layers.append(side**2)  # a filter is used at each place
    params = agent.sess.graph.get_collection("eval_net_params")[::2]
    uses = layers + [1] * (len(params) - len(layers))
    each = [math.prod(w.shape) * n for w, n in zip(params, uses, strict=True)]
    forward, backward = sum(each), 2 * sum(each) - each[0]  # the input needs no gradient
    update = agent.batch_size * ((3 if agent.double_q else 2) * forward + backward)

    square = np.ones((1024, 1024), "f4")
    seconds = min(timeit.repeat(lambda: square @ square, number=1, repeat=20))  # on every core
    return np.array([forward, update]) / 1024**3 * seconds * (os.cpu_count() or 1) / cores


def bare_speed(game: str = "pong", seconds: float = 5) -> float:
    """Steps a second of one AtariVectorEnv thread with its defaults, on random actions."""
    from ale_py.vector_env import AtariVectorEnv

    env, rng = AtariVectorEnv(game, 8, num_threads=1), np.random.default_rng(0)
    env.reset(seed=0)
    began, steps = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        steps += len(env.step(rng.integers(env.single_action_space.n, size=8))[1])
    return steps / (time.monotonic() - began)


def import_seconds() -> float:
    """To start Python, and import TensorFlow as a command does."""
    code = "from dqnlab.agent import tf1; tf1.own_the_process(); tf1.tf.Graph"
    command = [sys.executable, "-c", code]
    seconds = timeit.repeat(lambda: subprocess.run(command, check=True), number=1, repeat=3)
    return float(np.median(seconds))
