"""Epsilon-greedy. It belongs to page 3 of the course.

Return an action's number. With the chance `e_greedy`, it is the action with the largest Q.
Otherwise it is any action, the best one included, each with the same chance.

For example, with 4 actions and e_greedy = 0.8, the best action is taken 0.8 + 0.2 / 4 = 0.85 of
the time, and each of the others 0.05.

rng.random() gives a random number from 0 to 1. rng.integers(n) gives one of 0, 1, ... n - 1.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import numpy as np


def epsilon_greedy(
    q: np.ndarray,  # the Q of each action, in one state
    e_greedy: float,
    rng: np.random.Generator,
) -> int:
    raise NotImplementedError
