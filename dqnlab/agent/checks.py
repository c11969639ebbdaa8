"""Checks on what a loop hands to an agent, and warnings of a loop's usual slips."""

from __future__ import annotations

import inspect
import itertools
import math
import reprlib
import traceback
import warnings
import zlib
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from dqnlab.agent.tf1 import tf
from dqnlab.errors import DivergedError, InputError
from dqnlab.settings.valid import FLAGS, as_number

FLOAT32 = np.dtype(np.float32)


class Step(NamedTuple):
    s: np.ndarray
    a: int
    r: float
    s_: np.ndarray
    terminated: bool | None  # None: the caller did not say
    truncated: bool
    legal_: np.ndarray


class Checks:
    """Turns what a caller passes into clean arrays and numbers, or says what is wrong with it."""

    def __init__(self, shape: tuple[int, ...], n_actions: int, image_dtype: str = "uint8") -> None:
        self.shape, self.n_actions = shape, n_actions
        self.dtype = np.uint8 if len(shape) == 3 and image_dtype == "uint8" else np.float32
        self._short = len(shape) == 1 and shape[0] <= 64
        self._all_legal, self._all_actions = np.ones(n_actions, bool), np.arange(n_actions)

    def observation(self, value: object, name: str = "observation") -> np.ndarray:
        if (  # the usual case, with as few calls of numpy as can be: each costs microseconds
            self._short
            and type(value) is np.ndarray
            and value.dtype == FLOAT32
            and value.shape == self.shape
            and math.isfinite(sum(value.tolist()))
        ):
            return value
        array = self._numbers(value, name)
        if array.shape != self.shape:
            raise InputError(
                f"{name} has shape {array.shape}, but n_features says {self.shape}. "
                "Pass one observation of that shape, or change n_features."
            )
        return array

    def observations(self, value: object, name: str = "observations") -> np.ndarray:
        array = self._numbers(value, name)
        if array.shape[1:] != self.shape:
            raise InputError(
                f"{name} has shape {array.shape}, but a batch of shape "
                f"(rows, {', '.join(map(str, self.shape))}) was expected. "
                "For a single observation, pass [observation]."
            )
        return array

    def action(self, value: object) -> int:
        number = as_number(value)
        if not (0 <= number < self.n_actions and number == int(number)):
            raise InputError(
                f"the action is {reprlib.repr(value)}, but a whole number from 0 to "
                f"{self.n_actions - 1} was expected. Store what choose_action returned."
            )
        return int(number)

    def reward(self, value: object) -> float:
        number = as_number(value)
        if not abs(number) < 3e38:  # NaN, infinity, or infinity once it is a float32
            raise InputError(
                f"the reward is {reprlib.repr(value)}, but one finite number was expected. "
                "Look at how the environment computes it."
            )
        return number

    def mask(
        self, value: object, name: str = "action_mask", may_be_empty: bool = False
    ) -> np.ndarray:
        if value is None:
            return self._all_legal
        array = np.asarray(value)
        if array.shape != (self.n_actions,) or not (
            array.dtype == bool or np.isin(array, (0, 1)).all()
        ):
            raise InputError(
                f"{name} is {reprlib.repr(value)}, but {self.n_actions} values were expected: "
                "1 or True for each legal action, 0 or False for the others."
            )
        if not np.count_nonzero(array):
            if may_be_empty:  # nothing follows, but `next_value` must still get real numbers
                return self._all_legal
            raise InputError(
                f"{name} allows no action. A state with no legal action must end the episode, "
                "with terminated=True."
            )
        return array.astype(bool, copy=False)

    def legal_actions(self, mask: object) -> np.ndarray:
        return self._all_actions if mask is None else self.mask(mask).nonzero()[0]

    def transition(
        self,
        s: object,
        a: object,
        r: object,
        s_: object,
        terminated: object,
        truncated: object,
        mask_: object,
    ) -> Step:
        ended, cut_off = _flag(terminated, "terminated"), _flag(truncated, "truncated")
        return Step(
            self.observation(s, "s"),
            self.action(a),
            self.reward(r),
            self.observation(s_, "s_"),
            None if terminated is None else ended,
            cut_off,
            self.mask(mask_, "action_mask_", may_be_empty=ended),
        )

    def _numbers(self, value: object, name: str) -> np.ndarray:
        if type(value) is tuple and len(value) == 2 and isinstance(value[1], dict):
            raise InputError(
                f"{name} is the pair (observation, info) that Gymnasium's reset() returns. "
                "Unpack it first: observation, info = env.reset()"
            )
        if self.dtype is np.uint8 and isinstance(value, np.ndarray) and value.dtype == np.uint8:
            return value
        try:
            array = np.asarray(value, np.float32)
        except (TypeError, ValueError):
            raise InputError(
                f"{name} is {reprlib.repr(value)}, but numbers of shape {self.shape} were "
                "expected. gymnasium.wrappers.FlattenObservation turns any space into a vector."
            ) from None
        if np.count_nonzero(np.isfinite(array)) < array.size:
            where = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
            raise InputError(
                f"{name} holds {np.atleast_1d(array)[tuple(where)]} at index {where.tolist()}, "
                "but every value must be finite. Look at how the environment computes it."
            )
        if self.dtype is np.uint8:
            if not np.array_equal(array, array.clip(0, 255).round()):
                raise InputError(
                    f"{name} holds values from {array.min():g} to {array.max():g}, but images "
                    "are kept as whole numbers from 0 to 255. Scale and round them, or pass "
                    "image_dtype='float32'."
                )
            return array.astype(np.uint8)
        return array.reshape(1) if array.ndim == 0 and self.shape == (1,) else array


def per_game(**arguments: Any) -> list[tuple[Any, ...]]:
    """The arguments regrouped as one tuple for each game. None stands for None in every game."""
    given = {name: value for name, value in arguments.items() if value is not None}
    lengths = {name: len(list(x)) if np.iterable(x) else "no" for name, x in given.items()}
    games = next(iter(lengths.values()))
    if not isinstance(games, int) or len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"every argument needs one row for each game, but {found} rows.")
    return list(zip(*(given.get(name, [None] * games) for name in arguments), strict=True))


def finite(value: float, what: str, updates: int) -> float:
    if not math.isfinite(value):
        raise DivergedError(
            f"{what} became {value} at update {updates:,}: the net has diverged. Lower "
            "learning_rate, scale down the rewards or observations, or set loss='huber' or "
            "max_grad_norm. The memory and anything saved earlier are unharmed."
        )
    return value


def shaped(result: tf.Tensor, method: str, *row: int) -> tf.Tensor:
    """What a method of the user's gave, if it has a row for each of the batch's."""
    fits = isinstance(result, tf.Tensor) and result.shape.is_compatible_with([None, *row])
    if not fits or (result.shape.rank and result.shape[0] is not None):
        found = f"the shape {result.shape}" if isinstance(result, tf.Tensor) else repr(result)
        raise InputError(
            f"`{method}` must return a tensor of shape {(None, *row)}, where None stands for the "
            f"rows of the batch. It returned {found}."
        )
    return result


def _flag(value: object, name: str) -> bool:
    if not (value is None or isinstance(value, FLAGS) or as_number(value) in (0, 1)):
        raise InputError(f"{name} is {reprlib.repr(value)}, but True or False was expected.")
    return bool(value)


RESTART = (
    "An episode restarted, but store_transition was not told that it had ended, so the target adds "
    "a future that never comes. Pass the ending: store_transition(s, a, r, s_, terminated=done)."
)
REUSE = (
    "s and s_ are equal at every step, though they change from one step to the next. The "
    "environment seems to reuse one array, so nothing can be learned. Copy each observation: "
    "observation_ = observation_.copy()"
)


class LoopWatch:
    def __init__(self) -> None:
        self._warned: set[str] = set()
        self._reused: dict[int, int] = {}  # by game: such steps in a row
        self.endings: dict[str, int] = {}  # by game: the checksum of `s_`, if its last step ended

    def warn_of_slips(self, step: Step, game: int, jumped: bool) -> None:
        """`jumped` says that `s` is not where the game's unfinished episode left off."""
        reused = jumped and step.s.tobytes() == step.s_.tobytes()
        self._reused[game] = self._reused.get(game, 0) + 1 if reused else 0
        if self._reused[game] == 3:
            self._warn(REUSE)
        elif jumped and not reused and step.terminated is None:
            self._warn(RESTART)

    def is_only_a_reset(self, step: Step, game: int, games: int) -> bool:
        """By default, Gymnasium's vector environments spend the step after an ending on the reset.
        It leads from the last observation to a new first one, with no reward. It is not a move."""
        ending, over = self.endings.pop(str(game), None), step.terminated or step.truncated
        if over:
            self.endings[str(game)] = zlib.crc32(step.s_.tobytes())
        if ending is None or over or step.r != 0 or ending != zlib.crc32(step.s.tobytes()):
            return False
        return _autoreset_mode(games) == AutoresetMode.NEXT_STEP

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, stacklevel=5)


def _autoreset_mode(games: int) -> AutoresetMode:
    """In another mode, a real first move can look just like a reset. Only the vector environment
    knows, so we ask the nearest one that the calling loop holds, itself or in an object."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        held = list(frame.f_locals.values())
        inside = (y for x in held for y in getattr(x, "__dict__", {}).values())
        for env in itertools.chain(held, frame.f_globals.values(), inside):
            if issubclass(type(env), VectorEnv) and env.num_envs == games and not env.closed:
                return AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
    return AutoresetMode.NEXT_STEP
