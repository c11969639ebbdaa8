"""A bsuite task as a Gymnasium environment that keeps bsuite's own log. Both sides use it."""

from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from bsuite import bsuite, sweep
from bsuite.utils.wrappers import Logging


class Finished(BaseException):
    """The task's episodes are used up. It is no Exception, or dqnlab would report it as a fault."""


class Exam(gym.Env[np.ndarray, int]):
    def __init__(self, bsuite_id: str, rows: list[dict[str, float]]) -> None:
        name, number = bsuite.unpack_bsuite_id(bsuite_id)
        settings = dict(sweep.SETTINGS[bsuite_id])
        if "seed" in settings:  # bsuite leaves it to chance
            settings["seed"] = number
        log = SimpleNamespace(write=lambda row: rows.append({k: float(v) for k, v in row.items()}))
        self.task = Logging(bsuite.load(name, settings), log)
        self.episodes_left = self.task.bsuite_num_episodes
        size = np.prod(self.task.observation_spec().shape)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = gym.spaces.Discrete(self.task.action_spec().num_values)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        if self.episodes_left == 0:
            raise Finished
        return self.task.reset().observation.flatten(), {}

    def step(self, action: int) -> Any:
        step = self.task.step(int(action))
        self.episodes_left -= step.last()
        # Where a task has a time limit, the time is in its observation: that ending is real.
        return step.observation.flatten(), float(step.reward), step.last(), False, {}
