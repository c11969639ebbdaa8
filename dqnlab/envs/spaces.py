"""How a problem is read: actions become numbers from 0, and observations what a net takes."""

import dataclasses
import functools
import json
import math
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.keywords import DISCRETISE
from dqnlab.settings.valid import plain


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


MASK_KEY = "action_mask"
Path = tuple[str | int, ...]  # the keys that lead to one part of an observation


class Part(NamedTuple):
    path: Path
    shape: tuple[int, ...]
    categories: tuple[int, ...] = ()  # if each number names a category: how many there are
    starts: tuple[int, ...] = ()  # and the lowest

    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.path)


@dataclass(frozen=True)
class Observations:
    """A vector is laid out as `gymnasium.spaces.flatten` lays it out."""

    parts: tuple[Part, ...]
    axes: tuple[int, ...] = ()  # for an image: the order of its axes, with height and width last
    dtype: str = "float32"
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, first: object, space: Any, like: tuple[int, ...] | None = None) -> Self:
        """From the first observation, and its space if there is one. `like` is the shape that a
        saved agent takes: it settles what could be read in two ways."""
        found = list(_parts_of(first, space, ()))
        numbers = [(part, own) for part, own in found if part.shape != (-1,)]
        left_out = tuple(part.name() for part, _ in found if part.shape == (-1,))
        if not numbers:
            raise InputError(
                f"reset() gave {reprlib.repr(first)}, but it must return an observation of numbers."
            )
        vector = cls(tuple(part for part, _ in numbers), left_out=left_out)
        main = [(part, own) for part, own in numbers if part.path != (MASK_KEY,)]
        if len(main) != 1 or main[0][0].categories or not 2 <= len(main[0][0].shape) <= 4:
            return vector
        part, own = main[0]
        array = np.asarray(_pick(first, part))
        dtype = np.dtype(getattr(own, "dtype", None) or array.dtype)
        exact = dtype in (np.uint8, bool) or type(own).__name__ == "MultiBinary"
        images = [
            cls((part,), x, "uint8" if exact else "float32", left_out) for x in _orders(part.shape)
        ]
        readings = (
            [*images, vector] if _is_image(images[0].shape, dtype, own) else [vector, *images]
        )
        return next((x for x in readings if x.shape == like), readings[0])

    @property
    def shape(self) -> tuple[int, ...]:
        if not self.axes:
            return (sum(sum(part.categories) or math.prod(part.shape) for part in self.parts),)
        *planes, height, width = (self.parts[0].shape[axis] for axis in self.axes)
        return math.prod(planes), height, width

    def features(self, observation: object) -> np.ndarray:
        """A new array each time, so the problem may go on changing its own."""
        if self.axes:
            image = _numbers(observation, self.parts[0]).reshape(self.parts[0].shape)
            if self.dtype == "uint8" and not 0 <= image.min() <= image.max() <= 255:
                raise InputError(f"{self.parts[0].name()} has values beyond its type, 0 to 255.")
            return image.transpose(self.axes).reshape(self.shape).astype(self.dtype, order="C")
        pieces = [_one_hot(_numbers(observation, part), part) for part in self.parts]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def by_part(self, observation: object) -> list[tuple[str, np.ndarray]]:
        """Each part's name, and its own numbers."""
        return [(part.name(), _numbers(observation, part)) for part in self.parts]

    def __str__(self) -> str:
        first = " x ".join(map(str, self.parts[0].shape))
        if self.axes:
            planes, height, width = self.shape
            words = f"{first}, read as an image of {height} by {width} with {planes} plane(s)"
        elif len(self.parts) > 1 or self.parts[0].categories or len(self.parts[0].shape) > 1:
            pieces = [
                f"{part.name() if part.path else 'it'} "
                + (
                    f"is one-hot in {sum(part.categories)}"
                    if part.categories
                    else f"has {' x '.join(map(str, part.shape)) or 1}"
                )
                for part in self.parts
            ]
            listed = ", ".join([*pieces[:6], "..."] if len(pieces) > 6 else pieces)
            words = f"read as a vector of {self.shape[0]:,} numbers: {listed}"
        else:
            words = f"a vector of {self.shape[0]:,} number(s)"
        return words + "".join(
            f"; {name} is not numbers, and is left out" for name in self.left_out
        )


def _parts_of(value: Any, space: Any, path: Path) -> Iterator[tuple[Part, Any]]:
    """Each array in an observation, with its own space. What is not numbers has the shape (-1,)."""
    inner, kind = getattr(space, "spaces", None), type(space).__name__
    if kind in ("Sequence", "Graph", "OneOf"):
        raise InputError(f"Observations of {space} vary in size. Pad them to a Box of one size.")
    if isinstance(value, Mapping) or isinstance(inner, Mapping):
        keyed = inner if isinstance(inner, Mapping) else dict.fromkeys(value)
        for key, own in keyed.items():
            yield from _parts_of(_pick(value, Part((key,), ()), path), own, (*path, key))
    elif inner is not None or (isinstance(value, list | tuple) and _as_floats(value) is None):
        for i, own in enumerate(inner or [None] * len(value)):
            yield from _parts_of(_pick(value, Part((i,), ()), path), own, (*path, i))
    elif value is None or isinstance(value, str | bytes) or (array := _as_floats(value)) is None:
        yield Part(path, (-1,)), space
    elif kind in ("Discrete", "MultiDiscrete"):
        sizes = np.asarray(space.n if kind == "Discrete" else space.nvec)
        starts = np.broadcast_to(getattr(space, "start", 0), sizes.shape)
        yield Part(path, sizes.shape, *(tuple(x.ravel().tolist()) for x in (sizes, starts))), space
    else:
        yield Part(path, array.shape), space


def _orders(shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The ways to order an image's axes, the likeliest first. Its planes are first or last."""
    as_it_is = tuple(range(len(shape)))
    if len(shape) == 2:
        return [as_it_is]
    *frames, a, b, c = as_it_is
    x, y, z = shape[-3:]
    planes_last = x == y or (y != z and z < x)
    return [(*frames, c, a, b), as_it_is][:: 1 if planes_last else -1]


def _is_image(shape: tuple[int, ...], dtype: np.dtype, space: Any) -> bool:
    """Pixels and boards are images. A small board, or a table of unlike columns, is not."""
    planes, height, width = shape
    if dtype == np.uint8 and np.min(getattr(space, "high", 0)) == 255:
        return True
    if planes > 1 or dtype in (bool, np.int8, np.uint8):
        return min(height, width) >= 5
    return min(height, width) >= 8 and max(height, width) <= 2 * min(height, width)


def _as_floats(value: object) -> np.ndarray | None:
    try:
        return np.array(value, np.float32)
    except (TypeError, ValueError):
        return None


def _pick(value: Any, part: Part, above: Path = ()) -> Any:
    try:
        for key in part.path:
            value = value[key]
    except (LookupError, TypeError):
        name = Part((*above, *part.path), ()).name()
        raise InputError(f"{name} is missing. In its place is {reprlib.repr(value)}.") from None
    return value


def _numbers(observation: object, part: Part) -> np.ndarray:
    value = _pick(observation, part)
    array = _as_floats(value)
    if array is None or array.size != math.prod(part.shape):
        raise InputError(
            f"{part.name()} is {reprlib.repr(value)}, but {math.prod(part.shape)} number(s) were "
            "expected. An observation must have the same size at every step."
        )
    flat = array.ravel()
    if not math.isfinite(sum(flat.tolist()) if len(flat) < 64 else flat.sum(dtype=float)):
        raise InputError(
            f"{part.name()} is {reprlib.repr(value)}, but every number in it must be finite. Look "
            "at how the environment computes it."
        )
    return flat


def _one_hot(numbers: np.ndarray, part: Part) -> np.ndarray:
    if not part.categories:
        return numbers
    vector, offset = np.zeros(sum(part.categories), np.float32), 0
    for number, size, start in zip(numbers.tolist(), part.categories, part.starts, strict=True):
        if not (start <= number < start + size and number == int(number)):
            raise InputError(
                f"{part.name()} holds {number:g}, but its space allows whole numbers from {start} "
                f"to {start + size - 1}. Change it, or change the observation_space."
            )
        vector[offset + int(number) - start], offset = 1, offset + size
    return vector


class Reading(NamedTuple):
    observations: Observations
    actions: Actions
    mask_source: str

    def as_text(self) -> str:
        parts = dataclasses.astuple(self.observations), dataclasses.astuple(self.actions)
        return json.dumps([*parts, self.mask_source], default=str)


@functools.cache
def from_text(text: str) -> Reading:
    (parts, *others), actions, mask_source = plain(json.loads(text))
    observations = Observations(tuple(Part(*part) for part in parts), *others)
    return Reading(observations, Actions(*actions), mask_source)


def greedy_action(
    q_values: Callable[[Any], np.ndarray], reading: str | None, observation: object, info: object
) -> int | np.ndarray:
    """The problem's own action for its own observation. `info` is its dict, or the mask itself."""
    known = from_text(reading) if reading else None
    q = q_values([known.observations.features(observation) if known else observation])[0]
    actions = known.actions if known else Actions((len(q),), (0,))
    mask = info.get(MASK_KEY, info.get("action_masks")) if isinstance(info, Mapping) else info
    if mask is None and isinstance(observation, Mapping):
        mask = observation.get(MASK_KEY)
    if (
        mask is None
        and known
        and known.mask_source
        and not (known.mask_source == "info" and isinstance(info, Mapping))
    ):
        given = "info" if known.mask_source == "info" else f"env.{known.mask_source}"
        raise InputError(f"This problem has illegal actions. Call act(observation, {given}).")
    return actions.own(
        int((q if mask is None else np.where(actions.legal(mask), q, -np.inf)).argmax())
    )
