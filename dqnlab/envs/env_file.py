"""An environment from a user's file, with plain messages for the usual mistakes in one."""

import functools
import inspect
import reprlib
import runpy
import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from dqnlab.errors import InputError


def load(file: Path, class_name: str, render_mode: str | None) -> gym.Env[Any, Any]:
    if not file.is_file():
        raise InputError(f"{file} does not exist. Check the path.")
    names = _run_file(file, file.read_bytes())
    if not callable(make := names.get(class_name)):
        raise InputError(f"{file} has no class or function named {class_name!r}.")
    can_draw = render_mode in getattr(make, "metadata", {}).get("render_modes", ())
    if not _accepts(make):
        raise InputError(
            f"{class_name} needs arguments. Give them defaults, or name a function that makes it."
        )
    draws = can_draw and _accepts(make, render_mode=render_mode)
    env = make(render_mode=render_mode) if draws else make()
    if not (
        isinstance(env, gym.Env)
        and all(hasattr(env, f"{x}_space") for x in ("action", "observation"))
    ):
        raise InputError(
            f"{class_name} must be a gymnasium.Env that sets action_space and observation_space."
        )
    if not _accepts(env.reset, seed=0, options=None):
        raise InputError(f"{class_name} needs: def reset(self, *, seed=None, options=None)")
    return _Checked(env)


def _accepts(function: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(**keywords)
    except TypeError:
        return False
    return True


class _Checked(gym.Wrapper[Any, Any, Any, Any]):
    """Catches an environment written for the old gym, and observations that would be misread."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self._checked("reset", self.env.reset(seed=seed, options=options), "observation")

    def step(self, action: Any) -> Any:
        return self._checked(
            "step", self.env.step(action), "observation", "reward", "terminated", "truncated"
        )

    def _checked(self, method: str, result: Any, *names: str) -> Any:
        if not (
            isinstance(result, tuple)
            and len(result) == len(names) + 1
            and isinstance(result[-1], dict)
        ):
            raise InputError(
                f"The environment's {method}() must return {', '.join(names)} and a dict of info."
            )
        _require_fit(result[0], self.observation_space, f"{method}()'s observation")
        return result


def _require_fit(value: Any, space: gym.Space[Any], name: str) -> None:
    """Like `space.contains`, but a Box's bounds and type of number do not matter to the net."""
    parts: dict[Any, gym.Space[Any]] = {}
    if isinstance(space, spaces.Dict):
        parts, fits = space.spaces, isinstance(value, dict) and value.keys() >= space.keys()
    elif isinstance(space, spaces.Tuple):
        parts, fits = dict(enumerate(space)), np.iterable(value) and len([*value]) == len(space)
    elif isinstance(space, spaces.Discrete):
        # `range` finds a Python int at once, but compares a numpy one with each of its members.
        allowed = range(space.start, space.start + space.n)
        fits = np.size(value) == 1 and np.asarray(value).item() in allowed
    elif isinstance(space, spaces.Box):
        fits = np.size(value) == space.low.size
    else:
        fits = (
            not isinstance(space, spaces.MultiDiscrete) or np.asarray(value, space.dtype) in space
        )
    if not fits:
        raise InputError(
            f"{name} is {reprlib.repr(value)}, which does not fit {space}. Change it, or change "
            "the environment's observation_space."
        )
    for key, part in parts.items():
        _require_fit(value[key], part, f"{name}[{key!r}]")


@functools.cache
def _run_file(file: Path, source: bytes) -> dict[str, Any]:
    """The names that a file defines. `source` is in the key, so an edited file is run again."""
    sys.path.append(str(file.parent))  # it may import its neighbours
    return runpy.run_path(str(file), run_name=f"dqnlab_env_{file.stem}")
