"""Any object with reset() and step(), as the Gymnasium environment that an agent takes."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np

from dqnlab.envs.loading import accepts, call
from dqnlab.envs.spaces import MASK_KEY, Actions, Observations
from dqnlab.errors import InputError
from dqnlab.settings.valid import as_number

Info = dict[str, Any]
Step = tuple[np.ndarray, float, bool, bool, Info]
MASK_METHODS = ("action_masks", "action_mask", "get_action_mask", "valid_action_mask")
HOW_TO_ADAPT = """\
If your class returns other things, put this below it, and name Adapted instead:

class Adapted({name}):
    def step(self, action):
        reward, observation, done = super().step(action)  # in the order that yours returns
        return observation, reward, done"""


class Adapter(gym.Env[np.ndarray, Any]):
    """Observations become vectors or images, actions count from 0, and a mask is put in `info`."""

    observations: Observations  # known after the first reset
    seen: object  # the latest observation, as the problem gave it

    def __init__(
        self, env: Any, n_actions: int | None = None, like: tuple[int, ...] | None = None
    ) -> None:
        if not all(callable(getattr(env, method, None)) for method in ("reset", "step")):
            raise InputError(
                f"A problem needs reset() and step(), but this is {reprlib.repr(env)}."
            )
        self.env, self._like, self._read = env, like, False
        self.actions = Actions.of(env, n_actions)
        self.action_space = gym.spaces.Discrete(self.actions.n)
        self.render_mode = getattr(env, "render_mode", None)
        self.mask_source = ""  # in words
        self._mask_method = self._find_mask_method()
        self._takes_seed = accepts(env.reset, seed=0)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        keywords: Info = {"options": options} if options else {}
        if seed is not None and self._takes_seed:
            keywords["seed"] = seed
        elif seed is not None and accepts(getattr(self.env, "seed", lambda: None), seed):
            call(self.env.seed, seed)  # as in the old gym
        result = call(self.env.reset, **keywords)
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        self.seen, info = result if has_info else (result, {})
        if not self._read:
            self.read_observations(self.seen)
        self._features = self.observations.features(self.seen)
        return self._features, self._with_mask(info, terminated=False)

    def step(self, action: int) -> Step:
        result = call(self.env.step, self.actions.own(action))
        if not (isinstance(result, tuple | list) and 3 <= len(result) <= 5):
            self._refuse(result, "it must return 3, 4 or 5 values")
        observation, reward, ended, *rest = result
        info = rest.pop() if rest else None
        if not (info is None or isinstance(info, dict)):
            self._refuse(result, "the last of 4 or 5 values must be a dict")
        info = info or {}
        cut_off = (
            rest[0] if rest else as_number(ended) == 1 and info.get("TimeLimit.truncated", False)
        )
        number, terminated, truncated = as_number(reward), as_number(ended), as_number(cut_off)
        swapped = isinstance(reward, bool) and isinstance(ended, float)
        if swapped or terminated not in (0, 1) or truncated not in (0, 1):
            self._refuse(result, "`done` must be True or False")
        if not abs(number) < 3e38:
            self._refuse(result, "the reward must be one finite number")
        terminated = terminated and (bool(rest) or not truncated)
        if not (terminated and (observation is None or isinstance(observation, str))):
            self.seen, self._features = observation, self.observations.features(observation)
        info = self._with_mask(info, bool(terminated), bool(truncated))
        return self._features, number, bool(terminated), bool(truncated), info

    def read_observations(self, example: object) -> None:
        space = getattr(self.env, "observation_space", None)
        self.observations, self._read = Observations.of(example, space, self._like), True
        shape, dtype = self.observations.shape, np.dtype(self.observations.dtype)
        low, high = (0, 255) if dtype == np.uint8 else (-np.inf, np.inf)
        self.observation_space = gym.spaces.Box(low, high, shape, dtype.type)

    def render(self) -> Any:
        return call(self.env.render)

    def close(self) -> None:
        if callable(getattr(self.env, "close", None)):
            call(self.env.close)

    def _with_mask(self, info: Info, terminated: bool, truncated: bool = False) -> Info:
        if terminated:  # no action follows, and some problems cannot tell any more
            return {key: value for key, value in info.items() if key != MASK_KEY}
        if (mask := info.get(MASK_KEY, info.get("action_masks"))) is not None:
            self.mask_source = "info"
        elif isinstance(self.seen, Mapping) and (mask := self.seen.get(MASK_KEY)) is not None:
            self.mask_source = "the observation"
        elif self._mask_method and (mask := call(self._mask_method[1])) is not None:
            self.mask_source = self._mask_method[0]
        else:
            return info
        legal = self.actions.legal(mask)
        if legal.any() or truncated:
            return {**info, MASK_KEY: legal if legal.any() else ~legal}
        raise InputError("The action mask allows no action. Such a state must end the episode.")

    def _find_mask_method(self) -> tuple[str, Callable[[], object]] | None:
        owner = self.env
        while owner is not None:  # through any wrappers
            for name in MASK_METHODS:
                if callable(method := getattr(owner, name, None)) and accepts(method):
                    return f"{name}()", method
            owner = getattr(owner, "env", None) if hasattr(owner, "unwrapped") else None
        return None

    def _refuse(self, result: object, reason: str) -> NoReturn:
        raise InputError(
            f"step() returned {reprlib.repr(result)}, but {reason}. The order is: observation, "
            "reward, done, and perhaps a dict of info.\n"
            + HOW_TO_ADAPT.format(name=type(self.env).__name__)
        )


def adapt(env: Any) -> Adapter:
    """A problem in the form that `DeepQNetwork` takes, read as `dqnlab train` reads it."""
    adapter = Adapter(env)
    if isinstance(space := getattr(env, "observation_space", None), gym.Space):
        adapter.read_observations(space.sample())  # so that its sizes are known before a reset
    return adapter
