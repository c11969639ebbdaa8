"""Lesson: a DQN balances CartPole-v1, on the environment's own reward of 1 a step.

Learning here is unsteady: an agent that has balanced may forget again. So the greedy agent is
tested as it goes, the best one is kept, and the run stops when a test is passed.
"""

from dataclasses import dataclass

import gymnasium as gym

from dqnlab.api import (
    AgentSettings,
    CartPoleJudge,
    Lesson,
    Log,
    RewardNoise,
    TutorialReward,
    run_lesson,
    valid,
)
from RL_brain import DeepQNetwork

TUTORIAL = dict(
    episodes=100, steps=50_000, learn_after=1_000, learn_every=1, hidden=(10,), batch_size=32,
    optimizer="rmsprop", learning_rate=0.01, lr_schedule=(), reward_decay=0.9, e_greedy=0.9,
    e_greedy_increment=0.001, memory_size=2_000, replace_target_iter=100, n_step=1,
    double_q=False, dueling=False, shaped_reward=True, stop_above=None,
)  # fmt: skip


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on CartPole-v1. Presets: default, tutorial."""

    presets = {"tutorial": TUTORIAL}

    render: bool = False
    """Afterwards, watch the saved agent play."""
    test_every: valid.Count | None = 250
    """Steps between tests of the greedy agent. The best is kept; with None, the last."""
    stop_above: valid.Number | None = 495.0
    """Stop when 100 test episodes average more. It is above 475, because the best of
    many tests is too high by chance."""
    shaped_reward: bool = False
    """Learn from the tutorial's reward for a centred cart and an upright pole."""

    steps: int = 50_000
    check_every: int = 500
    reward_decay: float = 0.99
    double_q: bool = True
    dueling: bool = True
    n_step: int = 24  # a slow drift off the track only shows over many steps
    learning_rate: float = 0.004
    learn_after: int = 500
    batch_size: int = 64
    e_greedy: float = 0.95
    e_greedy_increment: float | None = 0.0003
    memory_size: int = 3_000


def make_judge(settings: Settings) -> CartPoleJudge:
    return CartPoleJudge(settings, settings.shaped_reward)


def train(settings: Settings, log: Log) -> DeepQNetwork:
    env = gym.make("CartPole-v1")
    env = TutorialReward(env) if settings.shaped_reward else env
    env = log.track(RewardNoise(env, settings.reward_noise))
    RL = DeepQNetwork(n_actions=2, n_features=4, **settings.for_agent())

    observation, _ = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, make_judge(settings)):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        # A fallen pole is `terminated`: nothing follows. Step 500 is only `truncated`: the pole
        # would have stayed up, so the target still counts on the future.
        RL.store_transition(observation, action, reward, observation_, terminated, truncated)
        log.step(reward, terminated, truncated)

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation = env.reset()[0] if terminated or truncated else observation_
        if settings.test_every and step % settings.test_every == 0:
            log.keep_best(log.test(), settings.stop_above)
    return RL


LESSON = Lesson(
    "cartpole", Settings, train, make_judge, DeepQNetwork, without_stop=dict(stop_above=None),
    watch_after=lambda settings: settings.render,
    without_tests=dict(test_every=None), comparison_steps=15_000,
)  # fmt: skip

if __name__ == "__main__":
    run_lesson(LESSON)
