"""Noisy rewards. The noise averages to 0, so the true values stay as they were."""

from typing import Any, SupportsFloat

import gymnasium as gym


class RewardNoise(gym.RewardWrapper[Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], std: float) -> None:
        super().__init__(env)
        self.std = std

    def reward(self, reward: SupportsFloat) -> SupportsFloat:
        return float(reward) + self.std * self.np_random.standard_normal() if self.std else reward
