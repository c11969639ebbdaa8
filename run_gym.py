"""Train a DQN on a problem of your own, or on any Gymnasium environment with discrete actions.
This is the script to copy.

    python run_gym.py my_problem.py:MyProblem
    python run_gym.py Acrobot-v1
"""

from dataclasses import dataclass
from typing import Any

from dqnlab.api import Lesson, Log, Problem, ProblemJudge, ProblemSettings, RewardNoise, run_lesson
from RL_brain import DeepQNetwork

# The general settings are those of the class below. These tasks have a few of their own.
TUNED: dict[str, dict[str, Any]] = {
    "MountainCar-v0": dict(steps=120_000, n_step=5, e_greedy=0.98, e_greedy_increment=0.00005),
    "LunarLander-v3": dict(
        steps=200_000, n_step=8, reward_decay=0.995, loss="huber", hold=1,
        e_greedy_increment=0.0002, test_every=10_000, check_every=20_000,
    ),
}  # fmt: skip


@dataclass(kw_only=True)
class Settings(ProblemSettings):
    """Train a DQN on a problem. Presets: default, which has tuned settings for a few tasks, and
    general, which never does."""

    presets = {"general": {}}

    steps: int = 100_000
    check_every: int = 5_000
    reward_decay: float = 0.99
    double_q: bool = True
    dueling: bool = True
    n_step: int = 2
    hidden: tuple[int, ...] = (128, 128)
    lr_schedule: tuple[tuple[float, float], ...] = ((10_000, 1.0), (50_000, 0.1))
    learn_after: int = 1_000
    learn_every: int = 2
    batch_size: int = 64
    e_greedy: float = 0.95
    e_greedy_increment: float | None = 0.0001
    hold: int = 50
    memory_size: int = 100_000

    @classmethod
    def defaults_for(cls, given: dict[str, Any]) -> dict[str, Any]:
        return TUNED.get(given.get("env", cls.env), {})


def train(settings: Settings, log: Log) -> DeepQNetwork:
    # However it was written, this problem gives vectors or images, and takes actions from 0.
    problem = log.keep_open(Problem(settings))
    judge = ProblemJudge(settings, problem, log.checkpoint)  # it first plays a little at random
    RL = DeepQNetwork(**judge.sizes_and_scaling, **settings.for_agent())
    env = log.track(RewardNoise(problem, settings.reward_noise))

    observation, info = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, judge):
        action = RL.choose_action(observation, info.get("action_mask"))
        observation_, reward, terminated, truncated, info = env.step(action)
        mask_ = info.get("action_mask")
        RL.store_transition(observation, action, reward, observation_, terminated, truncated, mask_)
        log.step(reward, terminated, truncated, info)

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation = observation_
        if terminated or truncated:
            log.test_if_due(settings.test_every, settings.stop_above)  # on the same problem
            observation, info = env.reset()
    return RL


LESSON = Lesson(
    "train", Settings, train, ProblemJudge, DeepQNetwork, without_stop=dict(stop_above=None),
    without_tests=dict(test_every=None), comparison_steps=30_000,
)  # fmt: skip

if __name__ == "__main__":
    run_lesson(LESSON)
