"""The facts about a task that the rest of dqnlab shows or saves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

Env = gym.Env[Any, Any]


@dataclass(frozen=True)
class Task:
    name: str
    make: Callable[[str | None], Env]  # from a render mode to an environment with its time limit
    solved_at: float | None = None
    action_names: Sequence[str] = ()
    episode_word: str = "episode"
    frames_a_second: int = 25
    clips_rewards: bool = False  # to between -1 and 1, for learning
    fingerprint: str = ""  # of a file that the user can edit between a run and its resumption
