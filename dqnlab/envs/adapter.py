"""Any object with reset() and step(), as the Gymnasium environment that an agent takes."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeGuard

import gymnasium as gym
import numpy as np

from dqnlab.envs import advice, program
from dqnlab.envs.actions import MASK_KEY, Actions
from dqnlab.envs.loading import accepts, render_modes
from dqnlab.envs.spaces import Observations
from dqnlab.errors import InputError
from dqnlab.settings.valid import FLAGS, PLAIN_NUMBERS, as_number

Info = dict[str, Any]
Step = tuple[np.ndarray, float, bool, bool, Info]
MASK_METHODS = ("action_masks", "action_mask", "get_action_mask", "valid_action_mask")
LARGEST_REWARD = 1e15  # the largest `q_scale`


class Adapter(gym.Env[np.ndarray, Any]):
    """Observations become vectors or images, actions count from 0, and a mask is put in `info`."""

    observations: Observations  # known after the first reset
    seen: object  # the latest observation, as the problem gave it

    def __init__(
        self,
        env: Any,
        n_actions: int | None = None,
        like: tuple[int, ...] | None = None,
        call: Callable[..., Any] = program.call,
    ) -> None:
        if refusal := advice.on_form(env):
            raise InputError(refusal)
        self.env, self.call, self._like, self._read = env, call, like, False
        self.actions = Actions.of(env, n_actions)
        self.action_space = gym.spaces.Discrete(self.actions.n)
        self.render_mode = getattr(env, "render_mode", None)
        self._render_takes_mode = accepts(
            getattr(env, "render", lambda: None), mode=""
        )  # the old gym
        if self._render_takes_mode and "rgb_array" in render_modes(env):
            self.render_mode = "rgb_array"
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
            self.call(self.env.seed, seed)  # as in the old gym
        result = self.call(self.env.reset, **keywords)
        self.seen, info = result if self._has_info(result) else (result, {})
        if not self._read:
            self.read_observations(self.seen)
        self._features = self.observations.features(self.seen)
        return self._features, self._with_mask(info, terminated=False)

    def step(self, action: int) -> Step:
        result = self.call(self.env.step, self.actions.own(action))
        if not (isinstance(result, (tuple, list)) and 3 <= len(result) <= 5):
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
        swapped = isinstance(reward, FLAGS) and not isinstance(ended, FLAGS)
        if swapped or terminated not in (0, 1) or truncated not in (0, 1):
            self._refuse(result, "`done` must be True or False")
        if not abs(number) <= LARGEST_REWARD:
            self._refuse_reward(result, reward)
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
        keywords = {"mode": self.render_mode} if self._render_takes_mode else {}
        return self.call(self.env.render, **keywords)

    def close(self) -> None:
        if callable(getattr(self.env, "close", None)):
            self.call(self.env.close)

    def _with_mask(self, info: Info, terminated: bool, truncated: bool = False) -> Info:
        if terminated:  # no action follows, and some problems cannot tell any more
            return {key: value for key, value in info.items() if key != MASK_KEY}
        if (mask := self.actions.mask_in(info)) is not None:
            self.mask_source = "info"
        elif (mask := self.actions.mask_in(self.seen)) is not None:
            self.mask_source = "the observation"
        elif self._mask_method and (mask := self.call(self._mask_method[1])) is not None:
            self.mask_source = self._mask_method[0]
        else:
            return info
        legal = self.actions.legal(mask)
        if (count := np.count_nonzero(legal)) or truncated:
            return {**info, MASK_KEY: legal if count else ~legal}
        raise InputError("The action mask allows no action. Such a state must end the episode.")

    def _find_mask_method(self) -> tuple[str, Callable[[], object]] | None:
        owner = self.env
        while owner is not None:  # through any wrappers
            for name in MASK_METHODS:
                if callable(method := getattr(owner, name, None)) and accepts(method):
                    return f"{name}()", method
            owner = getattr(owner, "env", None) if hasattr(owner, "unwrapped") else None
        return None

    def _has_info(self, result: object) -> bool:
        """Whether reset() gave an observation and a dict, and not an observation of that form."""

        def is_pair(value: object) -> TypeGuard[tuple[object, Info]]:
            return isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], dict)

        parts = getattr(getattr(self.env, "observation_space", None), "spaces", None)
        ends_in_a_dict = isinstance(parts, tuple) and [type(x).__name__ for x in parts[1:]] == [
            "Dict"
        ]
        return is_pair(result) and (not ends_in_a_dict or is_pair(result[0]))

    def _refuse(self, result: object, reason: str) -> NoReturn:
        raise InputError(advice.on_step(self.env, result, self.seen, reason))

    def _refuse_reward(self, result: object, reward: object) -> NoReturn:
        if not isinstance(reward, PLAIN_NUMBERS):
            self._refuse(result, "the reward must be one number")
        raise InputError(
            f"step() gave the reward {reward:g}, but it must be a finite number, of a size up to "
            f"{LARGEST_REWARD:g}. To forbid an action, give a mask, or a penalty of a few usual "
            "rewards."
        )


def adapt(env: Any) -> Adapter:
    """A problem in the form that `DeepQNetwork` takes, read as `dqnlab train` reads it."""
    adapter = Adapter(env)
    if isinstance(space := getattr(env, "observation_space", None), gym.Space):
        adapter.read_observations(space.sample())  # so that its sizes are known before a reset
    return adapter
