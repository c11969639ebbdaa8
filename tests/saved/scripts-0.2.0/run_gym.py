"""Train a DQN on a problem of your own, or on any Gymnasium environment with discrete actions.
This is the script to copy.

    python run_gym.py my_problem.py:MyProblem
    python run_gym.py Acrobot-v1
"""

from dataclasses import dataclass
from typing import Any

from dqnlab.api import Lesson, Log, Problem, ProblemJudge, ProblemSettings, RewardNoise, run_lesson
from RL_brain import DeepQNetwork


@dataclass(kw_only=True)
class Settings(ProblemSettings):
    """Train a DQN on a problem. Exploration and the learning rate fall in step with --steps."""

    # One set of values serves every problem. docs/results.md shows how well they do.
    steps: int = 150_000
    reward_decay: float = 0.99
    hidden: tuple[int, ...] = (64, 64, 64)
    learning_rate: float = 0.002
    learn_every: int = 4
    batch_size: int = 64
    replace_target_iter: int = 50
    double_q: bool = True
    dueling: bool = True
    value_scale: float = 10
    n_step: int = 3
    cut_returns: bool = True
    hold: int = 50
    input_squash: float | None = 2
    fit_q_scale: bool = True

    @classmethod
    def defaults_for(cls, given: dict[str, Any]) -> dict[str, Any]:
        steps = cls.from_saved(given).steps
        sizes = dict(
            learn_after=min(steps // 10, 1_000),
            memory_size=min(max(steps, 100_000), 500_000),
            check_every=max(steps // 30, 200),
            test_every=max(steps // 30, 200),
        )
        return cls.scheduled({**sizes, **given}, explore_for=0.3, slow_down_from=0.2)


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
