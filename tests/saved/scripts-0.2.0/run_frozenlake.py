"""Lesson: Q-learning with a table, before any network, on the slippery FrozenLake.

With 16 states and 4 actions, Q is 64 numbers. After each step, one of them moves a little way
toward its target, r + gamma * max Q(s_). Everything in DQN serves this same update.
"""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from dqnlab.api import (
    LakeJudge,
    Lesson,
    Log,
    RewardNoise,
    TableSettings,
    TableState,
    Update,
    run_lesson,
    valid,
)  # fmt: skip


def q_learning(
    Q: np.ndarray, s: int, a: int, r: float, s_: int, gamma: float, alpha: float
) -> float:
    """The Q-learning rule (Watkins 1989). Returns the TD error: how wrong the old entry was."""
    td_error = r + gamma * Q[s_].max() - Q[s, a]
    Q[s, a] += alpha * td_error
    return td_error


class QTable(TableState):
    """An agent that is only a table. `self.q[0]` is Q, with a row for each state."""

    def choose_action(self, observation: int) -> int:
        """Epsilon-greedy: the best action with chance epsilon, and otherwise any."""
        q = self.q_values(observation).tolist()
        if self.random.uniform() < self.epsilon:
            return self.random.choice([a for a in range(len(q)) if q[a] == max(q)])
        return self.random.choice(range(len(q)))

    def learn(
        self, s: int, a: int, r: float, s_: int, terminated: bool, explain: bool = False
    ) -> Update | None:
        gamma = 0.0 if terminated else self.gamma  # after an ending, no more reward will come
        i, alpha = self._start_update(s, a, explain)  # the table, and a step size that falls
        if not self.double_q:
            td_error = q_learning(self.q[0], s, a, r, s_, gamma, alpha)
        else:
            td_error = double_q_learning(self.q[i], self.q[1 - i], s, a, r, s_, gamma, alpha)
        return self._record_update(i, s, a, r, s_, gamma, td_error)


def double_q_learning(
    Q: np.ndarray, other: np.ndarray, s: int, a: int, r: float, s_: int, gamma: float, alpha: float
) -> float:
    """For the lesson on overestimation (van Hasselt 2010). There are two tables, and a coin decides
    which one learns. That one picks the next action, and the other one values it."""
    td_error = r + gamma * other[s_, Q[s_].argmax()] - Q[s, a]
    Q[s, a] += alpha * td_error
    return td_error


# The procedure in Lapan's book. An e_greedy of 0 is never greedy, so it plays only at random.
BOOK = dict(
    steps=100_000, reward_decay=0.9, learning_rate=0.2, settle_after=None, e_greedy=0.0,
    test_episodes=20, stop_above=0.8, check_every=100,
)  # fmt: skip


@dataclass(kw_only=True)
class Settings(TableSettings):
    """Train a Q table on FrozenLake-v1. Presets: default, book."""

    presets = {"book": BOOK}

    test_episodes: valid.Whole = 0
    """Greedy test episodes to play after every update, as the book does."""
    stop_above: valid.Number = 0.8
    """Stop when those episodes average more than this. Passing 0.80 takes luck."""

    steps: int = 150_000
    learning_rate: float = 0.5
    settle_after: int | None = 200
    e_greedy: float = 0.6
    reward_decay: float = 0.99
    check_every: int = 2_000
    checkpoint_every: int = 50_000


def train(settings: Settings, log: Log) -> QTable:
    env = log.track(RewardNoise(gym.make("FrozenLake-v1"), settings.reward_noise))
    judge = LakeJudge(settings)  # knows the exact values; the agent never sees them
    RL = QTable(n_states=16, n_actions=4, **settings.for_agent())

    observation, _ = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, judge):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        log.step(reward, terminated, truncated)

        update = RL.learn(
            observation, action, float(reward), observation_, terminated, log.explaining
        )
        log.update(update)

        observation = env.reset()[0] if terminated or truncated else observation_
        if settings.test_episodes:
            seed = settings.seeds.tests + step * settings.test_episodes
            log.keep_best(judge.play(RL, settings.test_episodes, seed).mean(), settings.stop_above)
    return RL


LESSON = Lesson(
    "frozenlake", Settings, train, LakeJudge, QTable, without_stop=dict(stop_above=1.0),
    without_tests=dict(test_episodes=0), comparison_steps=60_000,
)  # fmt: skip

if __name__ == "__main__":
    run_lesson(LESSON)
