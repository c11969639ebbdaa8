"""Replay memory: a ring of rows in one numpy array that is allocated once."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import ArrayLike, DTypeLike

from dqnlab.agent.priorities import Priorities
from dqnlab.archive import Data
from dqnlab.errors import InputError


class Batch(NamedTuple):
    """Transitions drawn from memory, one to a row."""

    rows: np.ndarray  # where in memory each came from
    s: np.ndarray
    a: np.ndarray
    r: np.ndarray  # the reward, or the discounted sum of up to n_step rewards
    s_: np.ndarray
    discount: np.ndarray  # what Q(s_) counts for: gamma ** steps, or 0 after a true ending
    legal_: np.ndarray  # [batch, n_actions]: the actions allowed at s_
    weight: np.ndarray  # importance weights; all 1 unless prioritized


FIELDS = Batch._fields[1:-1]  # those that a row holds


@dataclass
class Episode:
    """An episode in progress in one of the parallel games."""

    last: bytes = b""  # its latest s_
    growing: list[int] = field(default_factory=list)  # its rows that span fewer than n_step steps
    stack: list[int] = field(default_factory=list)  # images only: the rows that hold `last`


class Memory:
    """Transitions between vectors. `np.asarray(memory)` shows the rows.

    Rows are numbered as they are written, for ever; number n lives in `rows[n % size]`.

    A step is stored at once as a one-step transition. With n_step > 1, the next steps of its
    episode then lengthen it in place. So every row is a whole transition at every moment, and
    no sum can run past an ending or the write position.
    """

    def __init__(
        self,
        size: int,
        shape: tuple[int, ...],
        n_actions: int,
        n_step: int,
        prioritized: bool,
        q_scale: float = 1,
        image_dtype: str = "uint8",
    ) -> None:
        self.size, self.shape, self.n_step, self.image_dtype = size, shape, n_step, image_dtype
        dtype = np.dtype([*self._fields(), ("legal_", "?", (n_actions,))], align=True)
        needed, ram = size * dtype.itemsize, psutil.virtual_memory().total
        if needed > ram:
            raise InputError(
                f"memory_size={size:,} needs {needed / 1e9:,.1f} GB, and this machine has "
                f"{ram / 1e9:.1f} GB of RAM. Lower memory_size to below {ram // dtype.itemsize:,}."
            )
        self.rows = np.zeros(size, dtype)
        self.written = 0
        self.reward_range: list[float] | None = [math.inf, -math.inf]  # an older file has none
        self.episodes: dict[int, Episode] = {}
        self.priorities = Priorities(size, q_scale) if prioritized else None
        self._r, self._s_, self._discount, self._legal_ = (
            self.rows[name] for name in ("r", "s_", "discount", "legal_")
        )

    def _fields(self) -> list[tuple[object, ...]]:
        state = ("f4", self.shape)
        return [("s", *state), ("a", "i4"), ("r", "f4"), ("s_", *state), ("discount", "f4")]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.rows, dtype) if copy else np.asarray(self.rows, dtype)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, key: Any) -> Any:
        return self.rows[key]

    def jumps(self, game: int, s: np.ndarray) -> bool:
        """Whether `s` is not where the game's unfinished episode left off."""
        return game in self.episodes and self.episodes[game].last != s.tobytes()

    def cut_returns(self, game: int) -> None:
        """The game's rows so far will add up no more rewards."""
        if game in self.episodes:
            self.episodes[game].growing.clear()

    def add(
        self,
        game: int,
        s: np.ndarray,
        a: int,
        r: float,
        s_: np.ndarray,
        discount: float,
        legal_: np.ndarray,
        episode_over: bool,
    ) -> None:
        if game not in self.episodes or self.jumps(game, s):
            self.episodes[game] = Episode()
        episode = self.episodes[game]
        stored_s_ = self._write(episode, s, a, r, s_, discount, legal_)
        for number in episode.growing:
            if number >= self.written - self.size:  # not yet overwritten
                i = number % self.size
                self._r[i] += self._discount[i] * r
                self._discount[i] *= discount
                self._s_[i], self._legal_[i] = stored_s_, legal_
        episode.growing.append(self.written - 1)
        if len(episode.growing) == self.n_step:
            del episode.growing[0]
        episode.last = s_.tobytes()
        if (span := self.reward_range) and not span[0] <= r <= span[1]:
            self.reward_range = [min(span[0], r), max(span[1], r)]
        if episode_over:
            del self.episodes[game]

    def sample(self, rng: np.random.Generator, count: int, beta: float) -> Batch:
        if self.written == 0:
            raise InputError("The memory is empty: call store_transition before learn().")
        index = self._draw(rng, count)
        weight = self.priorities.weights(index, beta) if self.priorities else _ones(count)
        s, a, r, s_, discount, legal_ = self._read(index)
        return Batch(index, s, a, r, s_, discount, legal_, weight)

    def reprioritize(self, batch: Batch, td_error: np.ndarray) -> None:
        if self.priorities:
            self.priorities.set_from_errors(batch.rows, td_error)

    def get_state(self) -> Data:
        filled, tree = min(self.written, self.size), self.priorities
        return {
            "rows": self.rows[:filled],
            "written": self.written,
            "reward_range": self.reward_range,
            "episodes": [
                [game, np.frombuffer(episode.last, "u1"), episode.growing, episode.stack]
                for game, episode in self.episodes.items()
            ],
            "priorities": tree and {"leaves": tree.leaves[:filled], "highest": tree.highest},
        }

    def set_state(self, state: Data) -> None:
        filled = len(state["rows"])
        self.rows[:filled] = state["rows"]
        self.written, self.reward_range = state["written"], state.get("reward_range")
        self.episodes = {
            game: Episode(last.tobytes(), list(growing), list(stack))
            for game, last, growing, stack in state["episodes"]
        }
        if self.priorities:
            self.priorities.highest = state["priorities"]["highest"]
            for part in np.array_split(np.arange(filled), filled // 10_000 + 1):
                self.priorities.set(part, state["priorities"]["leaves"][part])

    def _write(
        self, episode: Episode, s: np.ndarray, a: int, r: float, s_: np.ndarray, *rest: object
    ) -> ArrayLike:
        """Append the step's row. Return `s_` in the form in which rows hold it."""
        self._append((s, a, r, s_, *rest))
        return s_

    def _append(self, row: tuple[object, ...], drawable: bool = True) -> int:
        i = self.written % self.size
        self.rows[i] = row
        if self.priorities:
            self.priorities.set(i, self.priorities.highest * drawable)
        self.written += 1
        return self.written - 1

    def _draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        if self.priorities:
            return self.priorities.draw(rng, count)
        return (rng.random(count) * min(self.written, self.size)).astype(np.int64)

    def _read(self, index: np.ndarray) -> list[np.ndarray]:
        rows = self.rows.take(index)
        return [rows[name] for name in FIELDS]


@functools.cache
def _ones(count: int) -> np.ndarray:
    """Equal weights. Every batch shares them, so they cannot be written to."""
    return np.frombuffer(np.ones(count, "f4").tobytes(), "f4")
