"""The answers, which `dqnlab exercises --answer NAME` prints."""

from __future__ import annotations

import numpy as np

from dqnlab.agent.tf1 import tf


def q_learning(
    Q: np.ndarray, s: int, a: int, r: float, s_: int, terminated: bool, gamma: float, alpha: float
) -> float:
    target = r if terminated else r + gamma * Q[s_].max()
    return Q[s, a] + alpha * (target - Q[s, a])


def epsilon_greedy(q: np.ndarray, e_greedy: float, rng: np.random.Generator) -> int:
    if rng.random() < e_greedy:
        return int(q.argmax())
    return int(rng.integers(len(q)))


def replay_ring(memory: np.ndarray, count: int, row: np.ndarray) -> int:
    memory[count % len(memory)] = row
    return count + 1


def target(r: np.ndarray, q_next: np.ndarray, terminated: np.ndarray, gamma: float) -> np.ndarray:
    return np.where(terminated, r, r + gamma * q_next.max(axis=1))


def replace_op(
    target_params: list[tf.Variable], eval_params: list[tf.Variable]
) -> list[tf.Operation]:
    return [t.assign(e) for t, e in zip(target_params, eval_params, strict=True)]


def double_target(
    r: np.ndarray, q_eval_next: np.ndarray, q_next: np.ndarray, terminated: np.ndarray, gamma: float
) -> np.ndarray:
    picked = q_eval_next.argmax(axis=1)
    return np.where(terminated, r, r + gamma * q_next[np.arange(len(r)), picked])
