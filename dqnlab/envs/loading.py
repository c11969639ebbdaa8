"""Any Gymnasium environment, in the form that `DeepQNetwork` takes."""

import hashlib
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from dqnlab.envs import env_file
from dqnlab.errors import InputError
from dqnlab.settings.keywords import DISCRETISE

DEFAULT_TIME_LIMIT = 1_000


def make(
    name: str, limit: int | None = None, time_limit: bool = True, render_mode: str | None = None
) -> gym.Env[Any, Any]:
    """The environment of a registered id or of FILE.py:CLASS, passed through `adapt`."""
    file, class_name = split(name)
    if file:
        env = env_file.load(file, class_name, render_mode)
    else:
        env = _from_registry(name, render_mode)
        limit = limit or gym.spec(name.split(":")[-1]).max_episode_steps
    env = adapt(env)
    return wrappers.TimeLimit(env, limit or DEFAULT_TIME_LIMIT) if time_limit else env


def adapt(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Actions from 0; uint8 images with their colours or frames first; all else a flat vector."""
    actions, seen = env.action_space, env.observation_space
    if isinstance(actions, spaces.Box):
        raise InputError(f"The action space is {actions}. {DISCRETISE}")
    if not isinstance(actions, spaces.Discrete):
        raise InputError(
            f"The action space is {actions}, but DQN needs Discrete. Number the combinations, "
            "and map a number to its action with gymnasium.wrappers.TransformAction."
        )
    if start := int(actions.start):
        env = wrappers.TransformAction(env, lambda a: a + start, spaces.Discrete(actions.n))
    if not seen.is_np_flattenable:
        raise InputError(f"Observations of {seen} vary in size. Pad them to a Box of one size.")
    shape = seen.shape or ()
    is_image = isinstance(seen, spaces.Box) and seen.dtype == np.uint8 and len(shape) in (2, 3)
    if not (is_image and seen.high.min() == 255):  # type: ignore[attr-defined]
        return wrappers.FlattenObservation(env)  # which copies, so the env may reuse its array

    def frames_first(image: np.ndarray) -> np.ndarray:
        colours_last = image.ndim == 3 and image.shape[2] <= 4 < image.shape[0]
        return np.array(np.moveaxis(image, -1, 0) if colours_last else image, ndmin=3, order="C")

    space = spaces.Box(0, 255, frames_first(np.zeros(shape)).shape, np.uint8)
    return wrappers.TransformObservation(env, frames_first, space)


def sizes(env: gym.Env[Any, Any]) -> tuple[int, tuple[int, ...]]:
    """`n_actions` and `n_features`."""
    return int(env.action_space.n), env.observation_space.shape or ()  # type: ignore[attr-defined]


def threshold(name: str) -> float | None:
    """The score at which Gymnasium counts the task as solved, if it names one."""
    spec = gym.registry.get(name.split(":")[-1])
    return spec.reward_threshold if spec else None


def fingerprint(name: str) -> str:
    """It changes when an environment's file is edited."""
    file, _ = split(name)
    return hashlib.sha256(file.read_bytes()).hexdigest() if file else ""


def split(name: str) -> tuple[Path | None, str]:
    """FILE.py:CLASS as its two parts; an id as None and itself."""
    file, _, class_name = name.rpartition(":")
    if name.endswith(".py"):
        raise InputError(f"Name the class in the file as well: {name}:MyEnv")
    return (Path(file).resolve(), class_name) if file.endswith(".py") else (None, name)


def _from_registry(name: str, render_mode: str | None) -> gym.Env[Any, Any]:
    if name.startswith("ALE/") or "NoFrameskip" in name:
        raise InputError(f"Atari games have a script of their own: dqnlab pong --env {name}")
    try:
        env = gym.make(name, -1)
        if env.spec and env.spec.id != name.split(":")[-1]:
            raise InputError(f"Give the id with its version: {env.spec.id}")
        can_draw = render_mode in env.metadata.get("render_modes", ())
        return gym.make(name, -1, render_mode=render_mode) if can_draw else env
    except gym.error.DependencyNotInstalled as error:
        raise InputError(f"{name} needs another package. {error}") from None
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"{error} Give a registered id, or FILE.py:CLASS.") from None
