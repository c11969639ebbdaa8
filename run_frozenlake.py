"""Lesson: Q-learning with a table, before any network, on the slippery FrozenLake.

With 16 states and 4 actions, Q is 64 numbers. After each step, one of them moves a little way
toward its target, r + gamma * max Q(s_). Everything in DQN serves this same update.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.grid_judge import LakeJudge
from dqnlab.log import Log
from dqnlab.noise import RewardNoise
from dqnlab.run import command_line
from dqnlab.settings import RunSettings
from dqnlab.table import SavedTable, table_update
from dqnlab.update import Update

BOOK = dict(
    steps=100_000, reward_decay=0.9, learning_rate=0.2, settle_after=None, e_greedy=0.0,
    test_episodes=20, stop_above=0.8, check_every=100,
)  # fmt: skip


@dataclass(kw_only=True)
class Settings(RunSettings):
    """Train a Q table on FrozenLake-v1. Presets: default, book."""

    lesson = "frozenlake"
    presets = {"book": BOOK}
    without_stop = dict(stop_above=1.0)

    learning_rate: float = 0.5
    """The step size: how far an entry moves toward its target."""
    settle_after: int | None = 200
    """An entry's step size has halved after this many visits, and keeps falling."""
    e_greedy: float = 0.6
    """The chance of the greedy action. Exploration is 1 minus this."""
    test_episodes: int = 0
    """Greedy test episodes to play after every update, as the book does."""
    stop_above: float = 0.8
    """Stop when those episodes average more than this. Passing 0.80 takes luck."""

    steps: int = 150_000
    reward_decay: float = 0.99
    check_every: int = 2_000
    checkpoint_every: int = 50_000

    @property
    def less_exploration(self) -> str:  # type: ignore[override]
        return (
            "" if self.preset == "book" else "a larger --e-greedy"
        )  # the book means to play at random


class QTable(SavedTable):
    """Q-learning (Watkins 1989) with one table; double Q-learning (van Hasselt 2010) with two."""

    def __init__(
        self,
        n_states: int,
        n_actions: int,
        learning_rate: float = 0.2,
        reward_decay: float = 0.9,
        e_greedy: float = 0.9,
        settle_after: int | None = None,
        double_q: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(locals())
        self.lr, self.settle_after, self.gamma = learning_rate, settle_after, reward_decay
        self.epsilon, self.double_q = e_greedy, double_q
        self.q = np.zeros((2 if double_q else 1, n_states, n_actions))
        self.visits = np.zeros_like(self.q)
        self.rng = np.random.default_rng(seed)

    def q_values(self, observations: Any) -> np.ndarray:
        """[batch, n_actions]: the table, or the mean of the two."""
        return np.asarray(self.q[:, observations].sum(axis=0) / len(self.q))

    def choose_action(self, observation: int) -> int:
        q = self.q_values(observation).tolist()
        greedy, best = self.rng.random() < self.epsilon, max(q)
        choices = [a for a, value in enumerate(q) if value == best or not greedy]
        return choices[int(self.rng.random() * len(choices))]

    def learn(
        self, s: int, a: int, r: Any, s_: int, terminated: bool, explain: bool = False
    ) -> Update | None:
        # A coin decides which table learns. It picks the next action, and the other values it.
        # With one table they are the same, and this is just the max.
        i = int(self.rng.random() * len(self.q))
        this, other = self.q[i], self.q[i - 1]
        discount = 0.0 if terminated else self.gamma
        q_target = r + discount * other[s_, this[s_].argmax()]
        td_error = q_target - this[s, a]

        before = (this.copy(), other.copy()) if explain else None
        step_size = self.lr / (1 + self.visits[i, s, a] / (self.settle_after or np.inf))
        this[s, a] += step_size * td_error
        self.visits[i, s, a] += 1

        self.cost_his.append(float(td_error**2))
        self.q_his.append(max(this[s].tolist()))
        return before and table_update(self, (s, a, r, s_, discount), q_target, *before, this)


def make_env(time_limit: bool = True, render_mode: str | None = None) -> gym.Env[Any, Any]:
    return gym.make("FrozenLake-v1", 100 if time_limit else -1, render_mode=render_mode)


def make_judge(settings: Settings) -> LakeJudge:
    return LakeJudge(make_env, settings)


def train(settings: Settings, log: Log) -> QTable:
    env = log.track(RewardNoise(make_env(), settings.reward_noise))
    judge = make_judge(settings)
    RL = QTable(
        16, 4, settings.learning_rate, settings.reward_decay, settings.e_greedy,
        settings.settle_after, settings.double_q, settings.seed,
    )  # fmt: skip

    observation, _ = env.reset(seed=settings.seed_for("training"))
    for step in log.steps(RL, judge):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        log.step(reward, terminated, truncated)
        log.update(RL.learn(observation, action, reward, observation_, terminated, log.explaining))

        observation = env.reset()[0] if terminated or truncated else observation_
        if settings.test_episodes:
            seed = settings.seed_for("tests") + step * settings.test_episodes
            test = judge.play(RL, settings.test_episodes, seed).mean()
            log.keep_best(test, settings.stop_above)
    return RL


def main(argv: Sequence[str] | None = None) -> None:
    with command_line(Settings, argv) as (settings, run):
        train(settings, run)


if __name__ == "__main__":
    main()
