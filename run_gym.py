"""Train a DQN on any Gymnasium environment with discrete actions. This is the script to copy.

python run_gym.py Acrobot-v1
python run_gym.py my_env.py:MyEnv
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tyro.conf import Positional

from dqnlab.api import AgentSettings, EnvJudge, Lesson, Log, RewardNoise, run_lesson, valid
from dqnlab.envs import loading as envs
from dqnlab.envs.task import Task
from dqnlab.measure.scaling import usual_sizes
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
class Settings(AgentSettings):
    """Train a DQN on a Gymnasium environment. Presets: default, which has tuned settings for a
    few tasks, and general, which never does."""

    presets = {"general": {}}

    env: Positional[valid.Environment] = "Acrobot-v1"
    """A registered id, or FILE.py:CLASS."""
    time_limit: valid.Count | None = None
    """Cut episodes off after this many steps. By default the environment's limit, or 1,000."""
    test_every: valid.Count | None = 2_500
    """Steps between tests of the greedy agent. The best is kept; with None, the last."""
    stop_above: float | None = None
    """Stop when 100 test episodes average more than this."""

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


def make_judge(settings: Settings) -> EnvJudge:
    make = partial(envs.make, settings.env, settings.time_limit)
    make().close()  # an unusable environment is refused here, before any work
    mark, fingerprint = envs.threshold(settings.env), envs.fingerprint(settings.env)
    task = Task(settings.env, partial(make, True), mark, fingerprint=fingerprint)
    return EnvJudge(task, settings, partial(make, False))


def train(settings: Settings, log: Log) -> DeepQNetwork:
    # Whatever its spaces were, this env gives vectors or images, and takes actions from 0.
    env = envs.make(settings.env, settings.time_limit)
    scaling = log.unless_resumed(**usual_sizes(env, settings.seeds.probes))
    n_actions, n_features = envs.sizes(env)
    RL = DeepQNetwork(n_actions, n_features, **scaling, **settings.for_agent())
    env = log.track(RewardNoise(env, settings.reward_noise))

    observation, info = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, make_judge(settings)):
        action = RL.choose_action(observation, info.get("action_mask"))
        observation_, reward, terminated, truncated, info = env.step(action)
        mask_ = info.get("action_mask")
        RL.store_transition(observation, action, reward, observation_, terminated, truncated, mask_)
        log.step(reward, terminated, truncated)

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation, info = env.reset() if terminated or truncated else (observation_, info)
        if settings.test_every and step % settings.test_every == 0:
            log.keep_best(log.test(), settings.stop_above)
    return RL


LESSON = Lesson(
    "train", Settings, train, make_judge, DeepQNetwork, without_stop=dict(stop_above=None),
    without_tests=dict(test_every=None), comparison_steps=30_000,
)  # fmt: skip

if __name__ == "__main__":
    run_lesson(LESSON)
