"""The target of DQN, for a whole batch. It belongs to page 6 of the course.

Return one target for each row: the reward, plus gamma times the largest Q in the next state.
Where the episode ended, the target is the reward alone.

For example, let r = [0, 1], q_next = [[0.5, 2.0], [3.0, 1.0]], terminated = [False, True] and
gamma = 0.9. The answer is [0 + 0.9 * 2.0, 1] = [1.8, 1].

x.max(axis=1) gives the largest number in each row. np.where(test, a, b) chooses row by row.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import numpy as np


def target(
    r: np.ndarray,  # [batch]
    q_next: np.ndarray,  # [batch, actions]: the target net's Q in each next state
    terminated: np.ndarray,  # [batch], True or False
    gamma: float,
) -> np.ndarray:
    raise NotImplementedError
