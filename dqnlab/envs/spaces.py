"""How a problem's observations are read: they become the vector or image that a net takes."""

import dataclasses
import functools
import json
import math
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from dqnlab import compat
from dqnlab.envs.actions import MASK_KEY, MASK_KEYS, Actions
from dqnlab.errors import InputError
from dqnlab.settings.valid import plain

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
    """A vector is laid out as `gymnasium.spaces.flatten` lays it out. With no space to say
    otherwise, a dict keeps the order of its own keys."""

    parts: tuple[Part, ...]
    axes: tuple[int, ...] = ()  # for an image: the order of its axes, with height and width last
    dtype: str = "float32"
    left_out: tuple[str, ...] = ()
    origin: tuple[float, ...] = ()  # taken from a vector before it is rounded to float32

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
        main = [(part, own) for part, own in numbers if not _is_a_mask(part)]
        if len(main) != 1 or main[0][0].categories or not 2 <= len(main[0][0].shape) <= 4:
            return vector
        part, own = main[0]
        array = np.asarray(_pick(first, part))
        dtype = np.dtype(getattr(own, "dtype", None) or array.dtype)
        exact = dtype in (np.uint8, bool) or type(own).__name__ == "MultiBinary"
        images = [
            cls((part,), x, "uint8" if exact else "float32", left_out) for x in _orders(part.shape)
        ]
        is_image = _is_image(images[0].shape, dtype, own) and not _has_mixed_units(array)
        readings = [*images, vector] if is_image else [vector, *images]
        return next((x for x in readings if x.shape == like), readings[0])

    @property
    def shape(self) -> tuple[int, ...]:
        if not self.axes:
            return (sum(sum(part.categories) or math.prod(part.shape) for part in self.parts),)
        *planes, height, width = (self.parts[0].shape[axis] for axis in self.axes)
        return math.prod(planes), height, width

    @functools.cached_property
    def _is_one_array(self) -> bool:
        return len(self.parts) == 1 and not (self.axes or self.origin or self.parts[0].categories)

    def features(self, observation: object) -> np.ndarray:
        """A new array each time, so the problem may go on changing its own."""
        if self._is_one_array:  # the usual case
            return _numbers(observation, self.parts[0])
        if self.axes:
            image = _numbers(observation, self.parts[0]).reshape(self.parts[0].shape)
            if self.dtype == "uint8" and not 0 <= image.min() <= image.max() <= 255:
                raise InputError(f"{self.parts[0].name()} has values beyond its type, 0 to 255.")
            return image.transpose(self.axes).reshape(self.shape).astype(self.dtype, order="C")
        if self.origin:
            return (self.vector(observation, np.float64) - self.origin).astype(np.float32)
        return self.vector(observation, np.float32)

    def vector(self, observation: object, dtype: DTypeLike) -> np.ndarray:
        pieces = [_one_hot(_numbers(observation, part, dtype), part) for part in self.parts]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    def centred(self, seen: Sequence[object]) -> Self:
        """With an origin for each number, such as a clock's, whose changes float32 would lose.
        `seen` has some vectors in float64."""
        exact = np.array(seen)
        rounding = np.abs(exact.astype(np.float32) - exact).max(axis=0)
        is_lost = (rounding > 0.01 * np.ptp(exact, axis=0)) & (
            np.ptp(exact, axis=0) > 1e-12 * np.abs(exact[0])
        )
        origin = np.where(is_lost, exact[0], 0)
        return dataclasses.replace(self, origin=tuple(origin.tolist()) if is_lost.any() else ())

    def names(self) -> Iterator[str]:
        """Of each number in the vector."""
        for part in self.parts:
            places = [f"{part.name()}{list(x) if x else ''}" for x in np.ndindex(part.shape)]
            for place, size, start in zip(places, part.categories, part.starts, strict=False):
                yield from (f"{place} == {start + i}" for i in range(size))
            yield from () if part.categories else places

    def shapes_by_key(self) -> dict[str, tuple[int, ...]]:
        """Of each part, as the vector holds it. An inner key follows its outer one after a dot."""
        return {
            ".".join(map(str, x.path)): (sum(x.categories),) if x.categories else x.shape or (1,)
            for x in self.parts
        }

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
    is_mixed = not isinstance(value, Mapping | str | bytes) and _as_floats(value) is None
    if (
        isinstance(value, Mapping)
        or isinstance(inner, Mapping)
        or (is_mixed and hasattr(value, "keys"))
    ):
        keyed = inner if isinstance(inner, Mapping) else dict.fromkeys(value.keys())
        for key, own in keyed.items():
            yield from _parts_of(_pick(value, Part((key,), ()), path), own, (*path, key))
    elif inner is not None or (is_mixed and isinstance(value, list | tuple | np.ndarray)):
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


def _is_a_mask(part: Part) -> bool:
    return part.path == (MASK_KEY,) or (
        len(part.shape) == 1 and not set(part.path).isdisjoint(MASK_KEYS)
    )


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


def _has_mixed_units(array: np.ndarray) -> bool:
    """Whether it is a table whose full columns, or rows, differ widely in size."""
    if array.ndim != 2 or array.dtype in (bool, np.uint8) or array.size > 4_096:
        return False
    sizes = np.abs(array.astype(float))
    usual = [np.median(lines[lines.all(axis=1)], axis=1) for lines in (sizes, sizes.T)]
    return any(len(x) and x.max() > 30 * x.min() for x in usual)


def _as_floats(value: object, dtype: DTypeLike = np.float32) -> np.ndarray | None:
    try:
        return np.array(value, dtype)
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


def _numbers(observation: object, part: Part, dtype: DTypeLike = np.float32) -> np.ndarray:
    value = _pick(observation, part) if part.path else observation
    array = _as_floats(value, dtype)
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
    return Reading(observations, Actions(*compat.read_actions(actions)), mask_source)


def greedy_action(
    q_values: Callable[[Any], np.ndarray], reading: str | None, observation: object, info: object
) -> object:
    """The problem's own action for its own observation. `info` is its dict, or the mask itself."""
    known = from_text(reading) if reading else None
    q = q_values([known.observations.features(observation) if known else observation])[0]
    actions = known.actions if known else Actions((len(q),), (0,))
    is_the_mask = not isinstance(info, Mapping) or (info and info.keys() == set(actions.keys))
    mask = info if is_the_mask else actions.mask_in(info)
    if mask is None:
        mask = actions.mask_in(observation)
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
