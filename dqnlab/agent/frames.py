"""Replay memory for stacks of frames, with each frame stored once."""

import numpy as np

from dqnlab.agent.memory import FIELDS, Episode, Memory
from dqnlab.settings.keywords import Keywords

NO_STEP = -1  # the action of a row that only holds a frame


class FrameMemory(Memory):
    """A row holds one `frame`, the newest of its step. Its `s` and `s_` list the numbers of the
    rows whose frames make up those stacks.

    A frame that no step brought, such as those of a game's first stack, gets a row to itself,
    which is never drawn. So any padding, and images that are not sliding stacks at all, come
    back exactly as they were stored. A row is no longer drawn once the ring has overwritten
    one of its frames.
    """

    def _fields(self) -> list[tuple[object, ...]]:
        stack = ("i8", self.shape[:1])
        return [
            ("frame", self.image_dtype, self.shape[1:]),
            *[("s", *stack), ("a", "i4"), ("r", "f4"), ("s_", *stack), ("discount", "f4")],
        ]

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

    def _draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        # This ends, since `_write` leaves the newest row whole.
        index = super()._draw(rng, count)
        while True:
            lost_a_frame = self.rows["s"][index].min(axis=1) < self.written - self.size
            unfit = lost_a_frame | (self.rows["a"][index] == NO_STEP)
            if not unfit.any():
                return index
            if self.priorities:
                self.priorities.set(index[unfit], 0.0)
            index[unfit] = super()._draw(rng, int(unfit.sum()))

    def _read(self, index: np.ndarray) -> list[np.ndarray]:
        s, a, r, s_, *rest = (self.rows[name][index] for name in FIELDS)
        frames = self.rows["frame"]
        return [frames[s % self.size], a, r, frames[s_ % self.size], *rest]


def empty_memory(k: Keywords) -> Memory:
    ring = FrameMemory if k.images else Memory
    return ring(
        k.memory_size, k.n_features, k.n_actions, k.n_step, k.prioritized, k.q_scale, k.image_dtype
    )
