"""Drawing rows in proportion to their priority (Schaul et al. 2016)."""

import numpy as np

FAN = 32  # children per node: numpy scans 32 numbers as fast as 2, and the tree is 5 times flatter
ALPHA = 0.6  # priority = |TD error| ** ALPHA; 0 would be uniform
FLOOR = 1e-3  # added to |TD error|, so that every row keeps a chance


class Priorities:
    """A tree of sums over the memory's rows. Drawing and setting take O(log n)."""

    def __init__(self, size: int, unit: float = 1) -> None:
        self.unit = unit  # the size of a usual reward
        self.levels: list[np.ndarray] = []  # [nodes, FAN] each, from the leaves to the root
        while not self.levels or size > 1:
            size = -(-size // FAN)
            self.levels.append(np.zeros((size, FAN)))
        self.leaves = self.levels[0].reshape(-1)
        self.highest = float(unit) ** ALPHA  # a new row gets this, so it is likely to be drawn soon

    def set(self, index: int | np.ndarray, priority: float | np.ndarray) -> None:
        # Each sum is made anew from its children, so rounding errors never pile up.
        for level in self.levels:
            level.reshape(-1)[index] = priority
            index = index // FAN
            priority = level[index].sum(axis=-1)

    def set_from_errors(self, index: np.ndarray, td_error: np.ndarray) -> None:
        priority = (np.abs(td_error, dtype=np.float64) + FLOOR * self.unit) ** ALPHA
        self.highest = max(self.highest, float(priority.max()))
        self.set(index, priority)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Walk down from the root, at each node picking a child in proportion to its sum."""
        index = np.zeros(count, np.int64)
        chances = 1 - rng.random((len(self.levels), count, 1))  # in (0, 1]: never an empty child
        for level, chance in zip(reversed(self.levels), chances, strict=True):
            running = level.take(index, axis=0).cumsum(axis=1)
            index = index * FAN + (running >= chance * running[:, -1:]).argmax(axis=1)
        return index

    def weights(self, index: np.ndarray, beta: float) -> np.ndarray:
        """Importance weights (1 / chance) ** beta, scaled so that the batch's largest is 1."""
        priority = self.leaves[index]
        return ((priority.min() / priority) ** beta).astype(np.float32)
