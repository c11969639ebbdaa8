"""Judging on CartPole and Pendulum, whose physics can be started from any state."""

from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs.tasks import EPISODE, Pendulums, Poles, Task, make_pendulum, torques
from dqnlab.measure.judge import Judge, Landmark, horizon
from dqnlab.measure.rollouts import Many, play_many
from dqnlab.settings.lessons import RunSettings


class PhysicsJudge(Judge):
    """The truth at a probe is what greedy play earns from there. A task gives only this data."""

    probes: np.ndarray  # a state in each row
    at_probes: Callable[[], Many]
    at_starts: Callable[[int, int], Many]  # from a count and a seed
    time_limit: int

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        q, rewards, _ = play_many(agent, self.at_probes(), horizon(agent.gamma))
        discounts = np.array([[agent.gamma**step] for step in range(len(rewards))])
        return q[0], (discounts * rewards).sum(axis=0)

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        return play_many(agent, self.at_starts(episodes, seed), self.time_limit).rewards.sum(axis=0)


class CartPoleJudge(PhysicsJudge):
    """Probe i lies i random steps from a start, or at that start if the pole has fallen by then."""

    time_limit = 500

    def __init__(self, settings: RunSettings, shaped: bool) -> None:
        name, moves = "CartPole-v1", ("left", "right")
        task = Task(name, lambda x: gym.make(name, render_mode=x), 475, moves, frames_a_second=50)
        super().__init__(task, settings)
        poles, rng = Poles(16, self.seeds.probes), np.random.default_rng([self.seeds.probes, 1])
        self.probes, standing = poles.observation, np.ones(16, bool)
        for i in range(1, 16):
            standing &= ~poles.step(rng.integers(2, size=16))[2]
            if standing[i]:
                self.probes[i] = poles.observation[i]
        # Q estimates the reward that is learned from. A score never does.
        self.at_probes = partial(Poles.at, self.probes, shaped)
        self.at_starts = lambda count, seed: Poles.at(Poles(count, seed).observation)


class PendulumJudge(PhysicsJudge):
    """The probes are a grid of 12 angles by 5 speeds, over the states that episodes start in."""

    landmark = Landmark("the upright state", np.array([[1.0, 0.0, 0.0]]), 0.0)
    time_limit = EPISODE

    def __init__(self, actions: int, settings: RunSettings) -> None:
        task = Task(
            f"Pendulum-v1 with {actions} torques",
            partial(make_pendulum, actions, True),
            action_names=[f"{torque:+.2f}" for torque in torques(actions)],
            frames_a_second=20,
        )
        super().__init__(task, settings)
        grid = np.meshgrid(np.linspace(-np.pi, np.pi, 12, endpoint=False), np.linspace(-1, 1, 5))
        self.probes = np.reshape(grid, (2, -1)).T
        self.at_probes = partial(Pendulums, self.probes, torques(actions))
        self.at_starts = lambda count, seed: Pendulums(
            np.random.default_rng(seed).uniform([-np.pi, -1], [np.pi, 1], (count, 2)),
            torques(actions),
        )
