"""The Q-learning rule. It belongs to page 2 of the course.

Return the new value of Q[s, a]: the old value, moved a share `alpha` of the way to its target.
The target is the reward, plus the discounted value of the best action in the next state.

For example, let Q[s, a] = 0.2, r = 1, Q[s_] = [0.5, 2.0], gamma = 0.9 and alpha = 0.1.
The target is 1 + 0.9 * 2.0 = 2.8, so the answer is 0.2 + 0.1 * (2.8 - 0.2) = 0.46.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import numpy as np


def q_learning(
    Q: np.ndarray,  # a row for each state, and a column for each action
    s: int,
    a: int,
    r: float,
    s_: int,  # the next state
    terminated: bool,  # True if the episode ended, so that nothing follows s_
    gamma: float,
    alpha: float,
) -> float:
    raise NotImplementedError
