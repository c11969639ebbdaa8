"""Judging on any Gymnasium environment, by playing greedy episodes on copies of it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.agent.interface import Agent
from dqnlab.envs.task import Env, Task
from dqnlab.measure.judge import Judge, horizon
from dqnlab.settings.lessons import RunSettings

PROBES = 16


class EnvJudge(Judge):
    """`make_endless` gives an environment without the task's time limit."""

    def __init__(self, task: Task, settings: RunSettings, make_endless: Callable[[], Env]) -> None:
        super().__init__(task, settings)
        self.make_endless = make_endless
        self._envs: dict[bool, list[Env]] = {True: [], False: []}

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """A probe is the state that a fixed seed and a few fixed random actions lead to.

        The rollouts ignore the time limit, since the learner bootstraps through it.
        """
        envs = self._pool(PROBES, time_limit=False)
        starts = [self._go_to_probe(env, i) for i, env in enumerate(envs)]
        earned = rollouts(agent, envs, starts, agent.gamma)
        return legal_q(agent, starts).max(axis=1), earned

    def play(self, agent: Agent, episodes: int, seed: int) -> np.ndarray:
        envs = self._pool(episodes, time_limit=True)
        return rollouts(agent, envs, [env.reset(seed=seed + i) for i, env in enumerate(envs)], None)

    def test(self, agent: Agent, to_beat: float) -> float:
        """The mean of 100 test episodes, or of 10 if those are clearly no better than `to_beat`."""
        seed = self.seeds.tests
        first = self.play(agent, 10, seed)
        if first.mean() + 2 * first.std(ddof=1) / len(first) ** 0.5 <= to_beat:
            return float(first.mean())
        return float(np.mean([*first, *self.play(agent, 90, seed + 10)]))

    def _pool(self, count: int, time_limit: bool) -> list[gym.Env[Any, Any]]:
        pool = self._envs[time_limit]
        while len(pool) < count:
            pool.append(self.task.make(None) if time_limit else self.make_endless())
        return pool[:count]

    def _go_to_probe(self, env: gym.Env[Any, Any], probe: int) -> tuple[Any, dict[str, Any]]:
        seed = self.seeds.probes + probe
        rng = np.random.default_rng([seed, 1])
        start = observation, info = env.reset(seed=seed)
        for _ in range(probe):
            legal = info.get("action_mask", np.ones(env.action_space.n))  # type: ignore[attr-defined]
            observation, _, terminated, truncated, info = env.step(
                int(rng.choice(np.flatnonzero(legal)))
            )
            if terminated or truncated:
                return env.reset(seed=seed)
            start = observation, info
        return start


def legal_q(agent: Agent, states: Sequence[tuple[Any, dict[str, Any]]]) -> np.ndarray:
    """Q at each (observation, info), with minus infinity for illegal actions."""
    q = np.array(agent.q_values(np.array([observation for observation, _ in states])))
    for row, (_, info) in zip(q, states, strict=True):
        if "action_mask" in info:
            row[np.asarray(info["action_mask"]) == 0] = -np.inf
    return q


def rollouts(
    agent: Agent,
    envs: Sequence[gym.Env[Any, Any]],
    starts: Sequence[tuple[Any, dict[str, Any]]],
    gamma: float | None,
) -> np.ndarray:
    """Play the environments greedily, side by side. Without a discount, to their time limit."""
    totals = [0.0] * len(envs)
    playing = dict(enumerate(starts))
    weight = 1.0
    for _ in itertools.count() if gamma is None else range(horizon(gamma)):
        actions = legal_q(agent, list(playing.values())).argmax(axis=1).tolist()
        for i, action in zip(list(playing), actions, strict=True):
            observation, reward, terminated, truncated, info = envs[i].step(action)
            totals[i] += weight * float(reward)
            playing[i] = observation, info
            if gamma and truncated and not terminated:
                # A limit built into the environment hides the rest, so take the agent's word.
                totals[i] += weight * gamma * float(legal_q(agent, [playing[i]]).max())
            if terminated or truncated:
                del playing[i]
        if not playing:
            break
        weight *= 1.0 if gamma is None else gamma
    return np.array(totals)
