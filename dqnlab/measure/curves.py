"""The numbers that a run gathers as it trains."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from dqnlab.envs.measures import MOST_MEASURES
from dqnlab.spool import Spool

COLUMNS = {
    "episodes": ("episode", "step", "reward", "length", "seconds", "exploration"),
    "learning": ("step", "exploration", "speed", "cost", "q"),
    "truth": ("step", "q", "true_value", "landmark_q"),
    "tests": ("step", "score"),
}
Row = tuple[float, ...]


class Table(Mapping[str, np.ndarray]):
    """Its columns, by name. It grows by a row at a time, and a run may have millions."""

    def __init__(self, names: Iterable[str], columns: Iterable[ArrayLike] = ()) -> None:
        self.names = list(names)
        self.columns = [Spool(x) for x in columns] or [Spool() for _ in self.names]
        self.count = len(self.columns[0])  # of its rows

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(self.columns[self.names.index(name)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def add(self, row: Row) -> None:
        for column, number in zip(self.columns, row, strict=True):
            column.add(number)
        self.count += 1

    def add_column(self, name: str) -> None:
        self.names.append(name)
        self.columns.append(Spool(np.full(self.count, math.nan)))

    def last(self, name: str, count: int = 1) -> list[float]:
        return self.columns[self.names.index(name)].last(count)

    @property
    def last_step(self) -> float:
        return max(self.last("step"), default=0)

    def rows(self) -> Iterator[Row]:
        return zip(*(np.asarray(column).data for column in self.columns), strict=True)


class Curves:
    """A table for each name in COLUMNS, and the range of the rewards.

    After its own columns, `episodes` has one for each of the user's measures.
    """

    def __init__(self) -> None:
        self.tables = {name: Table(names) for name, names in COLUMNS.items()}
        self.measures: list[str] = []
        self.reward_range = [math.inf, -math.inf]
        self.value_range = [math.inf, -math.inf]  # what those rewards allow Q to be

    def __getitem__(self, table: str) -> Table:
        return self.tables[table]

    def restore(self, tables: Mapping[str, Iterable[ArrayLike]], measures: list[str]) -> None:
        self.in_order(dict.fromkeys(measures, math.nan))
        self.tables = {name: Table(self[name].names, tables[name]) for name in COLUMNS}

    def in_order(self, measures: Mapping[str, float]) -> list[float]:
        """An episode's measures, by column. One that an episode did not give is NaN."""
        for name in measures:
            if name not in self.measures and len(self.measures) < MOST_MEASURES:
                self.measures.append(name)
                self["episodes"].add_column(f"info.{name}" if name in COLUMNS["episodes"] else name)
        return [measures.get(name, math.nan) for name in self.measures]

    @property
    def episodes(self) -> int:
        return self.tables["episodes"].count

    @property
    def reward_100(self) -> float:
        """The mean reward of the last 100 episodes, or of all while there are fewer."""
        rewards = self["episodes"].last("reward", 100)
        return sum(rewards) / len(rewards) if rewards else math.nan

    def widen_ranges(self, reward: float, value: float) -> None:
        for span, number in ((self.reward_range, reward), (self.value_range, value)):
            if not span[0] <= number <= span[1]:
                span[:] = min(span[0], number), max(span[1], number)
