"""A column of numbers that takes no more memory as it grows."""

import tempfile
import weakref
from array import array
from functools import cached_property
from io import BufferedRandom

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

HELD = 10_000  # of the newest numbers are always at hand


class Spool:
    """The older numbers wait in a temporary file. `np.asarray(spool)` gives them all."""

    def __init__(self, numbers: ArrayLike = (), kind: str = "d") -> None:
        self._newest: array[float] = array(kind, np.asarray(numbers, kind).tobytes())
        self._filed = 0
        if len(self._newest) > 2 * HELD:
            self._file_the_older()

    def add(self, *numbers: float) -> None:
        self._newest.extend(numbers)
        if len(self._newest) > 2 * HELD:
            self._file_the_older()

    def last(self, count: int) -> list[float]:
        """Up to `HELD` of them."""
        return self._newest[-count:].tolist()

    def __len__(self) -> int:
        return self._filed + len(self._newest)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        numbers = np.empty(len(self), self._newest.typecode)
        if self._filed:
            self._file.seek(0)
            self._file.readinto(numbers[: self._filed].data)
        numbers[self._filed :] = self._newest
        return np.asarray(numbers, dtype)

    def _file_the_older(self) -> None:
        self._file.write(self._newest[:-HELD].tobytes())
        self._filed, self._newest = len(self) - HELD, self._newest[-HELD:]

    @cached_property
    def _file(self) -> BufferedRandom:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the spool)
        weakref.finalize(self, file.close)
        return file
