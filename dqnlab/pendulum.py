"""Pendulum-v1 with a few torques, and its true values from many swings at once."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.env_judge import EnvJudge
from dqnlab.judge import Landmark, horizon
from dqnlab.settings import RunSettings

EPISODE = 200
REWARD_SCALE = 0.1  # as in the tutorial


def torques(actions: int) -> np.ndarray:
    return np.linspace(-2, 2, actions, dtype=np.float32)


def make_pendulum(
    actions: int, time_limit: bool, render_mode: str | None = None
) -> gym.Env[Any, Any]:
    env = gym.make("Pendulum-v1", EPISODE if time_limit else -1, render_mode=render_mode)
    choices = torques(actions)[:, np.newaxis]
    env = gym.wrappers.TransformAction(env, choices.__getitem__, gym.spaces.Discrete(actions))
    return gym.wrappers.TransformReward(env, lambda reward: float(reward) * REWARD_SCALE)


def swing(angle: Any, speed: Any, torque: Any) -> tuple[Any, Any, Any]:
    """One step of Pendulum-v1's physics for arrays of pendulums: angle, speed and reward."""
    off_upright = (angle + np.pi) % (2 * np.pi) - np.pi
    reward = -REWARD_SCALE * (off_upright**2 + 0.1 * speed**2 + 0.001 * torque**2)
    speed = np.clip(speed + (15 * np.sin(angle) + 3 * torque) * 0.05, -8, 8)
    return angle + speed * 0.05, speed, reward


def observe(angle: np.ndarray, speed: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle), speed], axis=1)


class PendulumJudge(EnvJudge):
    """The probes are a grid of 12 angles by 5 speeds, over the states that episodes start in."""

    landmark = Landmark("the upright state", (1.0, 0.0, 0.0), 0.0)
    frames_a_second = 20

    def __init__(self, actions: int, settings: RunSettings) -> None:
        super().__init__(
            f"Pendulum-v1 with {actions} torques", partial(make_pendulum, actions), settings
        )
        self.torques = torques(actions)
        self.action_names = [f"{torque:+.2f}" for torque in self.torques]
        grid = np.meshgrid(np.linspace(-np.pi, np.pi, 12, endpoint=False), np.linspace(-1, 1, 5))
        self.probes = grid[0].ravel(), grid[1].ravel()

    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        q = agent.q_values(observe(*self.probes)).max(axis=1)
        return q, self._returns(agent, *self.probes, agent.gamma, horizon(agent.gamma))

    def play(self, agent: Any, episodes: int, seed: int) -> np.ndarray:
        starts = np.random.default_rng(seed).uniform([-np.pi, -1], [np.pi, 1], (episodes, 2))
        return self._returns(agent, starts[:, 0], starts[:, 1], 1.0, EPISODE)

    def _returns(self, agent: Any, angle: Any, speed: Any, gamma: float, steps: int) -> np.ndarray:
        total = np.zeros(len(angle))
        for step in range(steps):
            action = agent.q_values(observe(angle, speed)).argmax(axis=1)
            angle, speed, reward = swing(angle, speed, self.torques[action])
            total += gamma**step * reward
        return total
