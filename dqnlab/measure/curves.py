"""The numbers that a run gathers as it trains."""

import math

import numpy as np

COLUMNS = {
    "episodes": ("episode", "step", "reward", "length", "seconds", "exploration"),
    "learning": ("step", "exploration", "speed", "cost", "q"),
    "truth": ("step", "q", "true_value", "landmark_q"),
    "tests": ("step", "score"),
}
Row = tuple[float, ...]


class Curves:
    """A table for each name in COLUMNS, and the range of the rewards."""

    def __init__(self) -> None:
        self.rows: dict[str, list[Row]] = {name: [] for name in COLUMNS}
        self.reward_range = [math.inf, -math.inf]
        self.value_range = [math.inf, -math.inf]  # what those rewards allow Q to be

    def __getitem__(self, table: str) -> dict[str, np.ndarray]:
        columns = np.array(self.rows[table], float).reshape(-1, len(COLUMNS[table])).T
        return dict(zip(COLUMNS[table], columns, strict=True))

    @property
    def episodes(self) -> int:
        return len(self.rows["episodes"])

    @property
    def reward_100(self) -> float:
        """The mean reward of the last 100 episodes, or of all while there are fewer."""
        rewards = [row[2] for row in self.rows["episodes"][-100:]]
        return sum(rewards) / len(rewards) if rewards else math.nan

    def widen_ranges(self, reward: float, value: float) -> None:
        for span, number in ((self.reward_range, reward), (self.value_range, value)):
            if not span[0] <= number <= span[1]:
                span[:] = min(span[0], number), max(span[1], number)
