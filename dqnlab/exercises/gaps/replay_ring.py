"""The replay memory, as a ring. It belongs to page 5 of the course.

Write `row` into `memory`, and return the new count of rows that were ever stored. The first row
goes to place 0. Once the memory is full, each new row takes the place of the oldest.

For example, with 3 places, rows go to the places 0, 1, 2, 0, 1, 2, 0, and the counts that you
return are 1, 2, 3, 4, 5, 6, 7.

Write your code in place of the line with NotImplementedError. Then run: dqnlab exercises
"""

import numpy as np


def replay_ring(
    memory: np.ndarray,  # [places, numbers in a row]. Change this array itself.
    count: int,  # how many rows were stored before this one
    row: np.ndarray,
) -> int:
    raise NotImplementedError
