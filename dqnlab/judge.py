"""Holding an agent against the truth: what its greedy policy really earns."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dqnlab.plots import Drawing
from dqnlab.settings import RunSettings

WORN_OUT = 1e-3  # a rollout ends once the discount has fallen below this
LONGEST_ROLLOUT = 5_000  # steps; only reached with a discount above 0.9986


class Landmark(NamedTuple):
    """A state whose value under the best play is known."""

    name: str
    observation: Any
    value: float


class Frame(NamedTuple):
    picture: Any  # RGB, or None if the environment cannot draw itself
    q: np.ndarray | None  # None once the episode is over
    total_reward: float


class Judge:
    """Measures an agent on environments of its own, so that training is not disturbed.

    `make_env(time_limit, render_mode=None)` gives a new environment with no reward noise.
    """

    episode_word = "episode"
    test_label = "tests of the greedy agent"
    scored_episodes = 100
    clips_rewards = False  # to between -1 and 1, for learning
    n_probes = 16
    frames_a_second = 25
    landmark: Landmark | None = None
    action_names: Sequence[str] = ()

    def __init__(
        self,
        name: str,
        make_env: Callable[..., gym.Env[Any, Any]],
        settings: RunSettings,
        solved_at: float | None = None,
    ) -> None:
        self.name, self.make_env, self.settings = name, make_env, settings
        self.solved_at = solved_at
        # Q estimates the reward that is learned from. Where that is shaped, this wrapper shapes it.
        self.as_learned: Callable[[Any], Any] = lambda env: env
        self._envs: dict[bool, list[gym.Env[Any, Any]]] = {True: [], False: []}

    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        """At each probe state: the agent's max Q, and the discounted return that it earns there.

        A probe is the state that a fixed seed and a few fixed random actions lead to. The
        rollouts ignore the time limit, since the learner bootstraps through it.
        """
        envs = self._pool(self.n_probes, time_limit=False)
        starts = [self._go_to_probe(env, i) for i, env in enumerate(envs)]
        earned = rollouts(agent, envs, starts, agent.gamma)
        return legal_q(agent, starts).max(axis=1), earned

    def play(self, agent: Any, episodes: int, seed: int) -> np.ndarray:
        """The total reward of greedy episodes, within the time limit."""
        envs = self._pool(episodes, time_limit=True)
        return rollouts(agent, envs, [env.reset(seed=seed + i) for i, env in enumerate(envs)], None)

    def test(self, agent: Any, to_beat: float) -> float:
        """The mean of 100 test episodes, or of 10 if those already fail to beat `to_beat`."""
        seed = self.settings.seed_for("tests")
        first = self.play(agent, 10, seed)
        if first.mean() <= to_beat:
            return float(first.mean())
        return float(np.mean([*first, *self.play(agent, 90, seed + 10)]))

    def score(self, agent: Any) -> np.ndarray:
        """Episodes that neither training nor the tests have seen."""
        return self.play(agent, self.scored_episodes, self.settings.seed_for("score"))

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        """The task's own entries in summary.json."""
        return {"solved": None if self.solved_at is None else bool(score >= self.solved_at)}

    def remarks(self, summary: dict[str, Any]) -> list[str]:
        """Those entries in words."""
        return []

    def pictures(self, agent: Any) -> dict[str, Drawing]:
        """The task's own pictures, by file name."""
        return {}

    def save_problem(self, folder: Path) -> None:
        """Keep in the run's folder whatever defines the task, beyond the settings."""

    def film(self, agent: Any, seed: int) -> Iterator[Frame]:
        """One greedy episode, as pictures."""
        env = self.make_env(True, render_mode="rgb_array")
        state, total, over = env.reset(seed=seed), 0.0, False
        while True:
            q = legal_q(agent, [state])[0]
            yield Frame(env.render() if env.render_mode else None, None if over else q, total)
            if over:
                return env.close()
            observation, reward, terminated, truncated, info = env.step(int(q.argmax()))
            state, total, over = (observation, info), total + float(reward), terminated or truncated

    def _pool(self, count: int, time_limit: bool) -> list[gym.Env[Any, Any]]:
        pool = self._envs[time_limit]
        while len(pool) < count:
            pool.append(
                self.make_env(True) if time_limit else self.as_learned(self.make_env(False))
            )
        return pool[:count]

    def _go_to_probe(self, env: gym.Env[Any, Any], probe: int) -> tuple[Any, dict[str, Any]]:
        seed = self.settings.seed_for("probes") + probe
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


def horizon(gamma: float) -> int:
    """How many steps it takes for the discount to wear out."""
    if gamma in (0, 1):
        return LONGEST_ROLLOUT if gamma else 1
    return min(math.ceil(math.log(WORN_OUT, gamma)), LONGEST_ROLLOUT)


def legal_q(agent: Any, states: Sequence[tuple[Any, dict[str, Any]]]) -> np.ndarray:
    """Q at each (observation, info), with minus infinity for illegal actions."""
    q = np.array(agent.q_values(np.array([observation for observation, _ in states])))
    for row, (_, info) in zip(q, states, strict=True):
        if "action_mask" in info:
            row[np.asarray(info["action_mask"]) == 0] = -np.inf
    return q


def rollouts(
    agent: Any,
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
