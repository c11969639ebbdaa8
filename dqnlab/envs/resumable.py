"""An environment's place in its episode, kept as plain data."""

from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.archive import Data


class Resumable(gym.Wrapper[Any, Any, Any, Any]):
    """Remembers how the episode in progress began and which actions it has taken.

    Given that record, the first `reset` plays the episode again up to the same step. This
    restores any environment whose episodes depend only on `np_random` and the actions, with no
    pickle. If the replay ends anywhere else, a new episode starts and `restored` is False.
    """

    def __init__(self, env: gym.Env[Any, Any], place: Data | None) -> None:
        super().__init__(env)
        self.restored = False
        self._to_restore = place
        self._start: dict[str, Any] = {}
        self._actions: list[int] = []
        self._observation: Any = None

    def get_state(self) -> Data:
        return {
            "start": self._start,
            "actions": np.array(self._actions, np.int64),
            "observation": np.asarray(self._observation),
            "rng": self.np_random.bit_generator.state,
        }

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._to_restore:
            place, self._to_restore = self._to_restore, None
            return self._replay(place, seed)
        rng = self.np_random.bit_generator.state if seed is None else None
        self._start, self._actions = {"rng": rng}, []
        self._observation, info = self.env.reset(seed=seed, options=options)
        return self._observation, info

    def step(self, action: Any) -> Any:
        self._actions.append(action)
        result = self.env.step(action)
        self._observation = result[0]
        return result

    def _replay(self, place: Data, seed: int | None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.reset(seed=seed)
        if place["start"]["rng"]:
            self.np_random.bit_generator.state = place["start"]["rng"]
            observation, info = self.reset()
        over = False
        for action in place["actions"].tolist():
            legal = info.get("action_mask")
            over = over or (legal is not None and not legal[action])
            if over:
                break
            observation, _, terminated, truncated, info = self.step(action)
            over = terminated or truncated
        self.restored = not over and np.array_equal(observation, place["observation"])
        self.np_random.bit_generator.state = place["rng"]
        return (observation, info) if self.restored else self.reset()
