"""CartPole-v1's true values, from many poles at once."""

from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs.cartpole import tutorial_reward
from dqnlab.envs.task import Task
from dqnlab.measure.judge import Judge, horizon
from dqnlab.settings.lessons import RunSettings

NAME, TIME_LIMIT, PROBES = "CartPole-v1", 500, 16
TASK = Task(
    NAME, lambda mode: gym.make(NAME, render_mode=mode), 475, ("left", "right"), frames_a_second=50
)


class CartPoleJudge(Judge):
    """Plays on Gymnasium's array version of the task, where 100 poles cost little more than one."""

    def __init__(self, settings: RunSettings, shaped: bool) -> None:
        super().__init__(TASK, settings)
        self.shaped = shaped  # Q estimates the reward that is learned from; a score never does
        self.probes = _probes(self.seeds.probes)

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        earned = returns(agent, self.probes, agent.gamma, horizon(agent.gamma), self.shaped)
        return agent.q_values(self.probes).max(axis=1), earned

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        return returns(agent, _poles(episodes).reset(seed=seed)[0], 1.0, TIME_LIMIT)


def returns(
    agent: Player, observation: np.ndarray, gamma: float, steps: int, shaped: bool = False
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
