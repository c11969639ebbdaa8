"""CartPole-v1's true values from many poles at once, and the tutorial's own reward for it."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.env_judge import PROBES, EnvJudge
from dqnlab.judge import Judge, horizon
from dqnlab.settings import RunSettings

NAME, TIME_LIMIT = "CartPole-v1", 500
TRACK, TILT = 2.4, math.radians(12)  # an episode ends beyond these


def tutorial_reward(observation_: np.ndarray) -> Any:
    """For a centred cart and an upright pole. It takes one observation, or a row for each."""
    x, _, angle, _ = observation_.T
    return (1 - abs(x) / TRACK - 0.8) + (1 - abs(angle) / TILT - 0.5)


class TutorialReward(gym.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        observation_, _, *rest = self.env.step(action)
        return observation_, tutorial_reward(observation_), *rest


class CartPoleJudge(EnvJudge):
    """Plays on Gymnasium's array version of the task, where 100 poles cost little more than one."""

    action_names = ("left", "right")
    frames_a_second = 50
    test = Judge.test  # cutting a test short would save nothing

    def __init__(self, settings: RunSettings, shaped: bool) -> None:
        super().__init__(NAME, lambda _, **how: gym.make(NAME, **how), settings, solved_at=475)
        self.shaped = shaped  # Q estimates the reward that is learned from; a score never does
        self.probes = _probes(settings.seed_for("probes"))

    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        earned = returns(agent, self.probes, agent.gamma, horizon(agent.gamma), self.shaped)
        return agent.q_values(self.probes).max(axis=1), earned

    def play(self, agent: Any, episodes: int, seed: int) -> np.ndarray:
        return returns(agent, _poles(episodes).reset(seed=seed)[0], 1.0, TIME_LIMIT)


def returns(
    agent: Any, observation: np.ndarray, gamma: float, steps: int, shaped: bool = False
) -> np.ndarray:
    """The discounted reward of greedy play from each row, until the pole falls or `steps` pass."""
    poles = _poles(len(observation))
    poles.reset(seed=0)
    poles.state = observation.T.astype(float)
    total, standing = np.zeros(len(observation)), np.ones(len(observation), bool)
    for step in range(steps):
        observation, _, fell, _, _ = poles.step(agent.q_values(observation).argmax(axis=1))
        total += gamma**step * standing * (tutorial_reward(observation) if shaped else 1)
        standing &= ~fell
        if not standing.any():
            break
    return total


def _poles(count: int) -> Any:
    return gym.make_vec(NAME, count, "vector_entry_point", max_episode_steps=10**9).unwrapped


def _probes(seed: int) -> np.ndarray:
    """Probe i lies i random steps from a start, or at that start if the pole has fallen by then."""
    poles, rng = _poles(PROBES), np.random.default_rng([seed, 1])
    probes, standing = poles.reset(seed=seed)[0], np.ones(PROBES, bool)
    for i in range(1, PROBES):
        observation, _, fell, _, _ = poles.step(rng.integers(2, size=PROBES))
        standing &= ~fell
        if standing[i]:
            probes[i] = observation[i]
    return probes
