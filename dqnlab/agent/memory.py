"""Replay memory: a ring of rows in one numpy array that is allocated once."""

import functools
import itertools
import math
import reprlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import ArrayLike, DTypeLike

from dqnlab.errors import InputError
from dqnlab.records import SavedMemory
from dqnlab.settings.keywords import Keywords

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
        self._changed: list[int] = []  # leaves whose sums are not yet up to date

    def set(self, index: int | np.ndarray, priority: float | np.ndarray) -> None:
        self.leaves[index] = priority
        self._changed += index.tolist() if isinstance(index, np.ndarray) else [index]
        if len(self._changed) > 10_000:
            self._add_up()

    def _add_up(self) -> None:
        """Each sum is made anew from its children, so rounding errors never pile up."""
        index, self._changed = np.array(self._changed, np.int64), []
        for level, above in itertools.pairwise(self.levels):
            index //= FAN
            above.reshape(-1)[index] = level.take(index, axis=0).sum(axis=1)

    def set_from_errors(self, index: np.ndarray, td_error: np.ndarray) -> None:
        priority = (np.abs(td_error, dtype=np.float64) + FLOOR * self.unit) ** ALPHA
        self.highest = max(self.highest, float(priority.max()))
        self.set(index, priority)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Walk down from the root, at each node picking a child in proportion to its sum."""
        self._add_up()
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

    def __init__(self, keywords: Keywords) -> None:
        self.size = size = keywords.memory_size
        self.n_step = keywords.n_step
        rest = [("discount", "f4"), ("legal_", "?", (keywords.n_actions,))]
        dtype = np.dtype([*self._fields(keywords), *rest], align=True)
        needed, ram = size * dtype.itemsize, psutil.virtual_memory().total
        if needed > ram:
            raise InputError(
                f"memory_size={size:,} needs {needed / 1e9:,.1f} GB, and this machine has "
                f"{ram / 1e9:.1f} GB of RAM. Lower memory_size to below {ram // dtype.itemsize:,}."
            )
        self.rows = np.zeros(size, dtype)
        self.written = 0
        self.reward_range: list[float] | None = [math.inf, -math.inf]  # None if it is not known
        self.episodes: dict[int, Episode] = {}
        self.priorities = Priorities(size, keywords.q_scale) if keywords.prioritized else None
        self._r, self._s_, self._discount, self._legal_ = (
            self.rows[name] for name in ("r", "s_", "discount", "legal_")
        )

    def _fields(self, keywords: Keywords) -> list[tuple[object, ...]]:
        state = ("f4", keywords.n_features)
        return [("s", *state), ("a", "i4"), ("r", "f4"), ("s_", *state)]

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

    @property
    def steps(self) -> np.ndarray:
        """The places in `rows` that hold a step, from the oldest to the newest."""
        index = np.arange(max(self.written - self.size, 0), self.written) % self.size
        return index[self._hold_steps(index)]

    @property
    def newest(self) -> int:
        return (self.written - 1) % self.size

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Places at random: evenly, or by their priorities."""
        if self.written == 0:
            raise InputError("The memory is empty: call store_transition before learn().")
        if self.priorities:
            return self.priorities.draw(rng, count)
        return (rng.random(count) * min(self.written, self.size)).astype(np.int64)

    def sample(
        self, rng: np.random.Generator, count: int, beta: float, rows: ArrayLike | None = None
    ) -> Batch:
        index = self.draw(rng, count) if rows is None else self._checked(rows)
        weight = self.priorities.weights(index, beta) if self.priorities else _ones(len(index))
        s, a, r, s_, discount, legal_ = self._read(index)
        return Batch(index, s, a, r, s_, discount, legal_, weight)

    def reprioritize(self, batch: Batch, td_error: np.ndarray) -> None:
        if self.priorities:
            self.priorities.set_from_errors(batch.rows, td_error)

    def get_state(self) -> SavedMemory:
        filled, tree = min(self.written, self.size), self.priorities
        return {
            "rows": self.rows[:filled],
            "written": self.written,
            "reward_range": self.reward_range,
            "episodes": [
                (game, np.frombuffer(episode.last, "u1"), episode.growing, episode.stack)
                for game, episode in self.episodes.items()
            ],
            "priorities": {"leaves": tree.leaves[:filled], "highest": tree.highest}
            if tree
            else None,
        }

    def set_state(self, state: SavedMemory) -> None:
        filled = len(state["rows"])
        self.rows[:filled] = state["rows"]
        self.written, self.reward_range = state["written"], state["reward_range"]
        self.episodes = {
            game: Episode(last.tobytes(), list(growing), list(stack))
            for game, last, growing, stack in state["episodes"]
        }
        if self.priorities and (saved := state["priorities"]):
            self.priorities.highest = saved["highest"]
            for part in np.array_split(np.arange(filled), filled // 10_000 + 1):
                self.priorities.set(part, saved["leaves"][part])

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

    def _checked(self, rows: ArrayLike) -> np.ndarray:
        index, filled = np.array(rows), min(self.written, self.size)
        is_a_list = index.dtype.kind in "iu" and index.ndim == 1 and len(index)
        is_in_range = is_a_list and 0 <= index.min() <= index.max() < filled
        if not (is_in_range and self._hold_steps(index).all()):
            raise InputError(f"rows is {reprlib.repr(rows)}, but each must be one of memory.steps.")
        return index

    def _hold_steps(self, index: np.ndarray) -> np.ndarray:
        return np.ones(len(index), bool)

    def _read(self, index: np.ndarray) -> list[np.ndarray]:
        rows = self.rows.take(index)
        return [rows[name] for name in FIELDS]


@functools.cache
def _ones(count: int) -> np.ndarray:
    """Equal weights. Every batch shares them, so they cannot be written to."""
    return np.frombuffer(np.ones(count, "f4").tobytes(), "f4")


NO_STEP = -1  # the action of a row that only holds a frame


class FrameMemory(Memory):
    """A row holds one `frame`, the newest of its step. Its `s` and `s_` list the numbers of the
    rows whose frames make up those stacks.

    A frame that no step brought, such as those of a game's first stack, gets a row to itself,
    which is never drawn. So any padding, and images that are not sliding stacks at all, come
    back exactly as they were stored. A row is no longer drawn once the ring has overwritten
    one of its frames.
    """

    def _fields(self, keywords: Keywords) -> list[tuple[object, ...]]:
        stack = ("i8", keywords.n_features[:1])
        frame = (keywords.image_dtype, keywords.n_features[1:])
        return [("frame", *frame), ("s", *stack), ("a", "i4"), ("r", "f4"), ("s_", *stack)]

    def _write(
        self, episode: Episode, s: np.ndarray, a: int, r: float, s_: np.ndarray, *rest: object
    ) -> list[int]:
        stack = episode.stack
        if not stack or min(stack) < self.written + len(s) - self.size:  # gone, or about to go
            stack = self._keep_frames(s)
        slides = s[1:].tobytes() == s_[:-1].tobytes()
        older = stack[1:] if slides else self._keep_frames(s_[:-1])
        episode.stack = [*older, self.written]
        self._append((s_[-1], stack, a, r, episode.stack, *rest))
        return episode.stack

    def _keep_frames(self, frames: np.ndarray) -> list[int]:
        """Give each distinct frame a row of its own, and return the rows' numbers."""
        numbers: dict[bytes, int] = {}
        for frame in frames:
            if frame.tobytes() not in numbers:
                row = (frame, 0, NO_STEP, 0, 0, 0, False)
                numbers[frame.tobytes()] = self._append(row, drawable=False)
        return [numbers[frame.tobytes()] for frame in frames]

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        # This ends, since `_write` leaves the newest row whole.
        index = super().draw(rng, count)
        while (unfit := ~self._hold_steps(index)).any():
            if self.priorities:
                self.priorities.set(index[unfit], 0.0)
            index[unfit] = super().draw(rng, int(unfit.sum()))
        return index

    def _hold_steps(self, index: np.ndarray) -> np.ndarray:
        has_its_frames = self.rows["s"][index].min(axis=1) >= self.written - self.size
        return has_its_frames & (self.rows["a"][index] != NO_STEP)

    def _read(self, index: np.ndarray) -> list[np.ndarray]:
        s, a, r, s_, *rest = (self.rows[name][index] for name in FIELDS)
        frames = self.rows["frame"]
        return [frames[s % self.size], a, r, frames[s_ % self.size], *rest]


def empty_memory(keywords: Keywords) -> Memory:
    return FrameMemory(keywords) if keywords.images else Memory(keywords)
