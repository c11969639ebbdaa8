"""How a problem's actions are read: those of any finite space become numbers from 0."""

import math
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from dqnlab.errors import InputError
from dqnlab.settings import valid
from dqnlab.settings.keywords import DISCRETISE

MASK_KEY = "action_mask"
MASK_KEYS = (MASK_KEY, "action_masks", "mask")  # in `info`, or in an observation
# How the dials make up the problem's own action: ("number",), ("array", shape, dtype),
# ("tuple", form, ...) or ("dict", (key, form), ...). It is plain data, since an agent saves it.
Form = tuple[Any, ...]
TWO_READINGS = (
    "The action mask has {n} entries, which could be one for each setting of each dial, or one for "
    "each combination. For each dial, give a list for each, as in {example}. For each combination, "
    "make the action_space Discrete({n}), and begin step() with: "
    "action = np.unravel_index(action, {sizes})"
)


@dataclass(frozen=True)
class Actions:
    """An action sets one dial or several. The agent numbers all their combinations."""

    sizes: tuple[int, ...]  # each dial's number of settings
    starts: tuple[int, ...]  # each dial's lowest setting
    form: Form = ("number",)
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, env: object, n_actions: int | None) -> Self:
        """From `action_space`, of Gymnasium or the old gym, or else from `n_actions`."""
        space: Any = getattr(env, "action_space", None)
        stated = getattr(env, "n_actions", None)
        if any(hasattr(space, x) for x in ("n", "nvec", "low", "spaces")):
            dials: list[range] = []
            form = _form_of(space, dials)
            found = cls(tuple(map(len, dials)), tuple(dial.start for dial in dials), form)
        elif isinstance(space, list | tuple | range | np.ndarray | dict):
            names = tuple(map(str, list(space)[: valid.MOST_ACTIONS]))
            found = cls((len(space),), (0,), names=names)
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
        if hasattr(space, "contains") and not space.contains(last := found.own(found.n - 1)):
            raise InputError(f"The action space {space} does not contain {last!r}. Use a Discrete.")
        return found

    @cached_property
    def n(self) -> int:
        return math.prod(self.sizes)

    @cached_property
    def _settings(self) -> np.ndarray:
        """[n, dials]: each action's place on each dial."""
        return np.stack(np.unravel_index(np.arange(self.n), self.sizes), axis=1)

    def own(self, number: int) -> object:
        """The action in the form that the problem's step() takes."""
        if self.form[0] == "number":
            return int(number) + self.starts[0]
        return _filled(self.form, iter((self._settings[number] + self.starts).tolist()))

    def number(self, own: object) -> int:
        """The other way round."""
        try:
            values = np.array(_values_in(self.form, own), float)
            places = values - self.starts
            if len(values) == len(self.sizes) and (places == places.round()).all():
                return int(np.ravel_multi_index(tuple(places.astype(int)), self.sizes))
        except (TypeError, ValueError, LookupError):
            pass
        raise InputError(f"{reprlib.repr(own)} is not an action. There are {self}.")

    def labels(self) -> tuple[str, ...]:
        return self.names or tuple(str(self.own(number)) for number in range(self.n))

    def mask_in(self, holder: object) -> object:
        """The mask in an `info` or an observation. One named only `mask` must look like one."""
        if type(holder) is np.ndarray or not (isinstance(holder, Mapping) and holder):
            return None
        for key in MASK_KEYS:
            mask = holder.get(key)
            if mask is not None and (key != "mask" or self._flat(mask) is not None):
                return mask
        return None

    def legal(self, mask: Any) -> np.ndarray:
        """True for each legal action. A mask has an entry for each action, or for each setting of
        each dial, either in a row or in a list for each dial."""
        sizes = self.sizes
        if type(mask) is np.ndarray and mask.dtype == bool and sizes == mask.shape == (self.n,):
            return mask.copy()  # the usual case
        legal = self._flat(mask)
        if legal is None:
            raise InputError(
                f"The action mask is {reprlib.repr(mask)}, but {sum(sizes)} values were "
                "expected: 1 or True for each legal choice, 0 or False for the others."
            )
        if len(keys := self.keys) > 1 and not isinstance(mask, Mapping):
            raise InputError(
                "Gymnasium sorts the keys of a Dict, so a mask in one row is easily misread. Give "
                f"a dict instead, with a list for each of: {', '.join(map(repr, keys))}."
            )
        if len(sizes) == 1 or len(legal) != sum(sizes):
            return legal
        if len(legal) == self.n and not _is_nested(mask):
            example = [[True] * size for size in sizes]
            raise InputError(TWO_READINGS.format(n=self.n, example=example, sizes=sizes))
        return legal[self._settings + np.cumsum([0, *sizes[:-1]])].all(axis=1)

    @property
    def keys(self) -> list[str]:
        return [key for key, _ in self.form[1:]] if self.form[0] == "dict" else []

    def _flat(self, mask: Any) -> np.ndarray | None:
        try:
            flat = np.hstack(_values_in(self.form, mask)) if _is_nested(mask) else np.ravel(mask)
            legal = flat.astype(bool)
        except (TypeError, ValueError, LookupError):
            return None
        fits = len(flat) in (self.n, sum(self.sizes))
        return legal if fits and not np.count_nonzero(legal != flat) else None

    def __str__(self) -> str:
        if len(self.sizes) > 1:
            keys = f", for {', '.join(map(str, self.keys))}" if self.keys else ""
            return (
                f"{self.n:,} actions, the combinations of {' x '.join(map(str, self.sizes))}{keys}"
            )
        return f"{self.n:,} actions, numbered {self.starts[0]} to {self.starts[0] + self.n - 1}"


def _form_of(space: Any, dials: list[range]) -> Form:
    """It adds the space's dials to the list, in the order in which Gymnasium flattens them."""
    inner, kind = getattr(space, "spaces", None), type(space).__name__
    if isinstance(inner, Mapping):
        return ("dict", *((key, _form_of(part, dials)) for key, part in inner.items()))
    if kind == "Tuple":
        return ("tuple", *(_form_of(part, dials) for part in space.spaces))
    if hasattr(space, "low") and np.dtype(space.dtype).kind in "biu":
        low, high = space.low, space.high
    elif kind == "MultiBinary":
        low, high = 0, np.ones(space.shape, int)
    elif hasattr(space, "nvec") or hasattr(space, "n"):
        low = getattr(space, "start", 0)
        high = np.add(low, space.nvec if hasattr(space, "nvec") else space.n, dtype=int) - 1
    else:
        raise InputError(f"The action space has {space}. {DISCRETISE}")
    ends = zip(*(np.ravel(x).tolist() for x in np.broadcast_arrays(low, high)), strict=True)
    dials += [range(first, min(last + 1, first + 10**18)) for first, last in ends]
    if not (np.ndim(high) or hasattr(space, "low")):
        return ("number",)
    return ("array", np.shape(high), np.dtype(getattr(space, "dtype", None) or int).name)


def _filled(form: Form, values: Iterator[int]) -> object:
    kind, *parts = form
    if kind == "dict":
        return {key: _filled(part, values) for key, part in parts}
    if kind == "tuple":
        return tuple(_filled(part, values) for part in parts)
    if kind == "array":
        return np.fromiter(values, parts[1], math.prod(parts[0])).reshape(parts[0])
    return next(values)


def _values_in(form: Form, own: Any) -> list[float]:
    kind, *parts = form
    if kind == "dict" and isinstance(own, Mapping):
        return [x for key, part in parts for x in _values_in(part, own[key])]
    if kind == "tuple" and len(own) == len(parts):
        return [x for part, each in zip(parts, own, strict=True) for x in _values_in(part, each)]
    return np.hstack([np.ravel(x) for x in own] if _is_nested(own) else [np.ravel(own)]).tolist()


def _is_nested(value: object) -> bool:
    is_a_list = isinstance(value, list | tuple) and value and np.ndim(value[0]) > 0
    return bool(is_a_list) or isinstance(value, Mapping)
