"""Lesson: a DQN swings a pendulum upright, choosing among a few torques.

No reward here is above 0, and upright and still is worth exactly 0. So any Q above 0 is too
high, which makes this the plainest place to see overestimation. `double_dqn.py` runs it in pairs.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from dqnlab.api import (
    AgentSettings,
    Lesson,
    Log,
    PendulumJudge,
    RewardNoise,
    make_pendulum,
    run_lesson,
    valid,
)
from RL_brain import DeepQNetwork


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on Pendulum-v1. Presets: default, tutorial."""

    presets = {"tutorial": dict(resets=False, steps=23_000)}

    actions: Annotated[int, valid.whole(2, valid.MOST_ACTIONS)] = 11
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

    observation, _ = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, make_judge(settings)):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        RL.store_transition(observation, action, reward, observation_, terminated, truncated)
        log.step(reward, terminated, truncated or step % 200 == 0)  # also if it is never reset

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation = env.reset()[0] if terminated or truncated else observation_
    return RL


LESSON = Lesson("pendulum", Settings, train, make_judge, DeepQNetwork)

if __name__ == "__main__":
    run_lesson(LESSON)
