"""The tutorial's own reward for CartPole."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

TRACK, TILT = 2.4, math.radians(12)  # an episode ends beyond these


def tutorial_reward(observation_: np.ndarray) -> Any:
    """For a centred cart and an upright pole. It takes one observation, or a row for each."""
    x, _, angle, _ = observation_.T
    return (1 - abs(x) / TRACK - 0.8) + (1 - abs(angle) / TILT - 0.5)


class TutorialReward(gym.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        observation_, _, *rest = self.env.step(action)
        return observation_, tutorial_reward(observation_), *rest
