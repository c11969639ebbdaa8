"""A task's plain facts, and the two classic tasks, with their physics for many at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np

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


class RewardNoise(gym.RewardWrapper[Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], std: float) -> None:
        super().__init__(env)
        self.std = std

    def reward(self, reward: SupportsFloat) -> SupportsFloat:
        return float(reward) + self.std * self.np_random.standard_normal() if self.std else reward


TRACK, TILT = 2.4, math.radians(12)  # an episode ends beyond these


def tutorial_reward(observation_: np.ndarray) -> Any:
    """For a centred cart and an upright pole. It takes one observation, or a row for each."""
    x, _, angle, _ = observation_.T
    return (1 - abs(x) / TRACK - 0.8) + (1 - abs(angle) / TILT - 0.5)


class TutorialReward(gym.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        observation_, _, *rest = self.env.step(action)
        return observation_, tutorial_reward(observation_), *rest


class Poles:
    """Gymnasium's array version of CartPole, where 100 poles cost little more than one. A state
    is an observation."""

    def __init__(self, count: int, seed: int = 0, shaped: bool = False) -> None:
        many = gym.make_vec("CartPole-v1", count, "vector_entry_point", max_episode_steps=10**9)
        self._poles: Any = many.unwrapped
        self.observation, self._shaped = self._poles.reset(seed=seed)[0], shaped

    @classmethod
    def at(cls, states: np.ndarray, shaped: bool = False) -> Self:
        poles = cls(len(states), shaped=shaped)
        poles.observation, poles._poles.state = states, states.T.astype(float)
        return poles

    def step(self, actions: np.ndarray) -> tuple[None, np.ndarray, np.ndarray, np.ndarray]:
        self.observation, reward, fell, cut_off, _ = self._poles.step(actions)
        return None, tutorial_reward(self.observation) if self._shaped else reward, fell, cut_off


EPISODE = 200  # steps of Pendulum
REWARD_SCALE = 0.1  # as in the tutorial


def torques(actions: int) -> np.ndarray:
    return np.linspace(-2, 2, actions, dtype=np.float32)


def make_pendulum(actions: int, time_limit: bool, render_mode: str | None = None) -> Env:
    env = gym.make("Pendulum-v1", EPISODE if time_limit else -1, render_mode=render_mode)
    choices = torques(actions)[:, np.newaxis]
    env = gym.wrappers.TransformAction(env, choices.__getitem__, gym.spaces.Discrete(actions))
    return gym.wrappers.TransformReward(env, lambda reward: float(reward) * REWARD_SCALE)


class Pendulums:
    """Pendulum-v1's physics for many at once. A state is an angle and a speed."""

    def __init__(self, states: np.ndarray, torques: np.ndarray) -> None:
        (self.angle, self.speed), self.torques = states.T, torques
        self._never = np.zeros(len(states), bool)

    @property
    def observation(self) -> np.ndarray:
        return np.stack([np.cos(self.angle), np.sin(self.angle), self.speed], axis=1)

    def step(self, actions: np.ndarray) -> tuple[None, np.ndarray, np.ndarray, np.ndarray]:
        torque, off_upright = self.torques[actions], (self.angle + np.pi) % (2 * np.pi) - np.pi
        reward = -REWARD_SCALE * (off_upright**2 + 0.1 * self.speed**2 + 0.001 * torque**2)
        self.speed = np.clip(self.speed + (15 * np.sin(self.angle) + 3 * torque) * 0.05, -8, 8)
        self.angle = self.angle + self.speed * 0.05
        return None, reward, self._never, self._never
