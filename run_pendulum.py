"""Lesson: a DQN swings a pendulum upright, choosing among a few torques.

No reward here is above 0, and upright and still is worth exactly 0. So any Q above 0 is too
high, which makes this the plainest place to see overestimation. `double_dqn.py` runs it in pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dqnlab.log import Log
from dqnlab.noise import RewardNoise
from dqnlab.pendulum import EPISODE, PendulumJudge, make_pendulum
from dqnlab.run import command_line
from dqnlab.settings import AgentSettings
from RL_brain import DeepQNetwork


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on Pendulum-v1. Presets: default, tutorial."""

    lesson = "pendulum"
    presets = {"tutorial": dict(resets=False, steps=23_000)}

    actions: int = 11
    """The number of torques, evenly spaced from -2 to 2."""
    resets: bool = True
    """Start afresh every 200 steps. The tutorial never does."""

    steps: int = 15_000
    learn_after: int = 3_000
    hidden: tuple[int, ...] = (20,)
    optimizer: Literal["rmsprop", "adam", "sgd"] = "rmsprop"
    learning_rate: float = 0.005
    e_greedy_increment: float | None = 0.001
    memory_size: int = 3_000
    replace_target_iter: int = 200


def make_judge(settings: Settings) -> PendulumJudge:
    return PendulumJudge(settings.actions, settings)


def train(settings: Settings, log: Log) -> DeepQNetwork:
    env = make_pendulum(settings.actions, time_limit=settings.resets)  # rewards are a tenth
    env = log.track(RewardNoise(env, settings.reward_noise))
    RL = DeepQNetwork(n_actions=settings.actions, n_features=3, **settings.for_agent())

    observation, _ = env.reset(seed=settings.seed_for("training"))
    for step in log.steps(RL, make_judge(settings)):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        RL.store_transition(observation, action, reward, observation_, terminated, truncated)
        log.step(reward, terminated, truncated or step % EPISODE == 0)

        if step > settings.learn_after and step % settings.learn_every == 0:
            log.update(RL.learn(explain=log.explaining))

        observation = env.reset()[0] if terminated or truncated else observation_
    return RL


def main(argv: Sequence[str] | None = None) -> None:
    with command_line(Settings, argv) as (settings, run):
        train(settings, run)


if __name__ == "__main__":
    main()
