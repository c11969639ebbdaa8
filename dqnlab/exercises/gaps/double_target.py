"""The target of double DQN, for a whole batch. It belongs to page 9 of the course.

It is like the usual target, but the eval net picks the next action, and the target net says what
that action is worth. Where the episode ended, the target is the reward alone.

For example, let r = [0], q_eval_next = [[0.7, 0.1]], q_next = [[0.5, 2.0]] and gamma = 0.9.
The eval net picks action 0, so the answer is [0 + 0.9 * 0.5] = [0.45].

x.argmax(axis=1) gives the place of the largest number in each row.
x[np.arange(len(x)), places] takes one number from each row.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import numpy as np


def double_target(
    r: np.ndarray,  # [batch]
    q_eval_next: np.ndarray,  # [batch, actions]: the eval net's Q in each next state
    q_next: np.ndarray,  # [batch, actions]: the target net's Q there
    terminated: np.ndarray,  # [batch], True or False
    gamma: float,
) -> np.ndarray:
    raise NotImplementedError
