"""Pendulum-v1 with a few torques, and its physics for many pendulums at once."""

import gymnasium as gym
import numpy as np

from dqnlab.envs.task import Env

EPISODE = 200
REWARD_SCALE = 0.1  # as in the tutorial


def torques(actions: int) -> np.ndarray:
    return np.linspace(-2, 2, actions, dtype=np.float32)


def make_pendulum(actions: int, time_limit: bool, render_mode: str | None = None) -> Env:
    env = gym.make("Pendulum-v1", EPISODE if time_limit else -1, render_mode=render_mode)
    choices = torques(actions)[:, np.newaxis]
    env = gym.wrappers.TransformAction(env, choices.__getitem__, gym.spaces.Discrete(actions))
    return gym.wrappers.TransformReward(env, lambda reward: float(reward) * REWARD_SCALE)


def swing(angle: np.ndarray, speed: np.ndarray, torque: np.ndarray) -> tuple[np.ndarray, ...]:
    """One step of Pendulum-v1's physics for arrays of pendulums: angle, speed and reward."""
    off_upright = (angle + np.pi) % (2 * np.pi) - np.pi
    reward = -REWARD_SCALE * (off_upright**2 + 0.1 * speed**2 + 0.001 * torque**2)
    speed = np.clip(speed + (15 * np.sin(angle) + 3 * torque) * 0.05, -8, 8)
    return angle + speed * 0.05, speed, reward


def observe(angle: np.ndarray, speed: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle), speed], axis=1)
