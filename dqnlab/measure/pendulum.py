"""Pendulum-v1's true values, from many swings at once."""

from functools import partial

import numpy as np

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs.pendulum import EPISODE, make_pendulum, observe, swing, torques
from dqnlab.envs.task import Task
from dqnlab.measure.judge import Judge, Landmark, horizon
from dqnlab.settings.lessons import RunSettings


class PendulumJudge(Judge):
    """The probes are a grid of 12 angles by 5 speeds, over the states that episodes start in."""

    landmark = Landmark("the upright state", (1.0, 0.0, 0.0), 0.0)

    def __init__(self, actions: int, settings: RunSettings) -> None:
        self.torques = torques(actions)
        task = Task(
            f"Pendulum-v1 with {actions} torques",
            partial(make_pendulum, actions, True),
            action_names=[f"{torque:+.2f}" for torque in self.torques],
            frames_a_second=20,
        )
        super().__init__(task, settings)
        grid = np.meshgrid(np.linspace(-np.pi, np.pi, 12, endpoint=False), np.linspace(-1, 1, 5))
        self.probes = grid[0].ravel(), grid[1].ravel()

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        q = agent.q_values(observe(*self.probes)).max(axis=1)
        return q, self._returns(agent, *self.probes, agent.gamma, horizon(agent.gamma))

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        starts = np.random.default_rng(seed).uniform([-np.pi, -1], [np.pi, 1], (episodes, 2))
        return self._returns(agent, starts[:, 0], starts[:, 1], 1.0, EPISODE)

    def _returns(
        self, agent: Player, angle: np.ndarray, speed: np.ndarray, gamma: float, steps: int
    ) -> np.ndarray:
        total = np.zeros(len(angle))
        for step in range(steps):
            action = agent.q_values(observe(angle, speed)).argmax(axis=1)
            angle, speed, reward = swing(angle, speed, self.torques[action])
            total += gamma**step * reward
        return total
