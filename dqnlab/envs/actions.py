"""A problem's own actions and masks, as the numbers from 0 that an agent uses."""

import math
import reprlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.keywords import DISCRETISE


@dataclass(frozen=True)
class Actions:
    """An action sets one dial or several. The agent numbers all their combinations."""

    sizes: tuple[int, ...]  # each dial's number of settings
    starts: tuple[int, ...]  # each dial's lowest setting
    shape: tuple[int, ...] = ()  # of the array that step() takes; () is a plain number
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, env: object, n_actions: int | None) -> Self:
        """From `action_space`, of Gymnasium or the old gym, or else from `n_actions`."""
        space: Any = getattr(env, "action_space", None)
        kind, stated = type(space).__name__, getattr(env, "n_actions", None)
        if hasattr(space, "low"):
            raise InputError(f"The action space is {space}. {DISCRETISE}")
        if kind == "Tuple" and all(type(x).__name__ == "Discrete" for x in space.spaces):
            sizes, starts = zip(*((x.n, getattr(x, "start", 0)) for x in space.spaces), strict=True)
            found = cls._of_dials(np.array(sizes), starts)
        elif kind == "MultiBinary":
            found = cls._of_dials(np.full(space.shape, 2), 0)
        elif hasattr(space, "nvec") or hasattr(space, "n"):
            sizes = space.nvec if hasattr(space, "nvec") else space.n
            found = cls._of_dials(np.asarray(sizes), getattr(space, "start", 0))
        elif isinstance(space, list | tuple | range | np.ndarray | dict):
            found = cls((len(space),), (0,), (), tuple(map(str, list(space)[: valid.MOST_ACTIONS])))
        elif count := next((x for x in (space, stated, n_actions) if valid.is_whole(x)), None):
            found = cls((int(count),), (0,))
        else:
            raise InputError(
                "The number of actions is unknown. Give the environment an `n_actions`, or a "
                "Discrete or MultiDiscrete `action_space`, or add --n-actions N."
            )
        if not 1 <= found.n <= valid.MOST_ACTIONS:
            raise InputError(
                f"There are {found.n:,} actions, but the limit is {valid.MOST_ACTIONS:,}: DQN has "
                "an output for each. Offer fewer settings, or make one choice at each step."
            )
        if n_actions not in (None, found.n):
            raise InputError(f"--n-actions is {n_actions}, but the environment has {found.n}.")
        return found

    @classmethod
    def _of_dials(cls, sizes: np.ndarray, starts: Any) -> Self:
        lowest = np.broadcast_to(starts, sizes.shape)
        return cls(tuple(sizes.ravel().tolist()), tuple(lowest.ravel().tolist()), sizes.shape)

    @cached_property
    def n(self) -> int:
        return math.prod(self.sizes)

    @cached_property
    def _settings(self) -> np.ndarray:
        """[n, dials]: each action's place on each dial."""
        return np.stack(np.unravel_index(np.arange(self.n), self.sizes), axis=1)

    def own(self, number: int) -> int | np.ndarray:
        """The action in the form that the problem's step() takes."""
        if not self.shape:
            return int(number) + self.starts[0]
        return (self._settings[number] + self.starts).reshape(self.shape)

    def number(self, own: object) -> int:
        """The other way round."""
        try:
            places = np.asarray(own, float).ravel() - self.starts
            if np.size(own) == len(self.sizes) and (places == places.round()).all():  # type: ignore[arg-type]
                return int(np.ravel_multi_index(tuple(places.astype(int)), self.sizes))
        except (TypeError, ValueError):
            pass
        raise InputError(f"{reprlib.repr(own)} is not an action. There are {self}.")

    def labels(self) -> tuple[str, ...]:
        return self.names or tuple(str(self.own(number)) for number in range(self.n))

    def legal(self, mask: Any) -> np.ndarray:
        """True for each legal action. A mask has an entry for each action, or for each setting of
        each dial, either in a row or in a list for each dial."""
        try:
            nested = isinstance(mask, list | tuple) and np.ndim(mask[0]) > 0
            flat = np.concatenate(mask) if nested else np.ravel(mask)
            legal = flat.astype(bool)
            fits = (legal == flat).all() and len(flat) in (self.n, sum(self.sizes))
        except (TypeError, ValueError, IndexError):
            fits = False
        if not fits:
            raise InputError(
                f"The action mask is {reprlib.repr(mask)}, but {sum(self.sizes)} values were "
                "expected: 1 or True for each legal choice, 0 or False for the others."
            )
        if len(self.sizes) == 1 or len(legal) != sum(self.sizes):
            return legal
        return legal[self._settings + np.cumsum([0, *self.sizes[:-1]])].all(axis=1)

    def __str__(self) -> str:
        if self.shape:
            return f"{self.n:,} actions, the combinations of {' x '.join(map(str, self.sizes))}"
        return f"{self.n:,} actions, numbered {self.starts[0]} to {self.starts[0] + self.n - 1}"
