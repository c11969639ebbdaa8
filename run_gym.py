"""Train a DQN on any Gymnasium environment with discrete actions. This is the script to copy.

python run_gym.py Acrobot-v1
python run_gym.py my_env.py:MyEnv
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tyro.conf import Positional

from dqnlab import envs, trust
from dqnlab.cli import parse, plain_errors
from dqnlab.judge import Judge
from dqnlab.log import Log
from dqnlab.noise import RewardNoise
from dqnlab.run import Run
from dqnlab.settings import AgentSettings
from RL_brain import DeepQNetwork


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on a Gymnasium environment."""

    lesson = "train"
    without_stop = dict(stop_above=None)

    env: Positional[str] = "Acrobot-v1"
    """A registered id, or FILE.py:CLASS."""
    time_limit: int | None = None
    """Cut episodes off after this many steps. By default the environment's limit, or 1,000."""
    test_every: int | None = 2_500
    """Steps between tests of the greedy agent. The best is kept; with None, the last."""
    stop_above: float | None = None
    """Stop when 100 test episodes average more than this."""

    steps: int = 100_000
    check_every: int = 5_000
    reward_decay: float = 0.99
    double_q: bool = True
    dueling: bool = True
    n_step: int = 3
    hidden: tuple[int, ...] = (128, 128)
    lr_schedule: tuple[tuple[float, float], ...] = ((10_000, 1.0), (50_000, 0.1))
    learn_after: int = 1_000
    learn_every: int = 2
    batch_size: int = 64
    e_greedy: float = 0.95
    e_greedy_increment: float | None = 0.0002
    memory_size: int = 100_000


def make_judge(settings: Settings) -> Judge:
    make_env = partial(envs.make, settings.env, settings.time_limit)
    make_env().close()  # an unusable environment is refused here, before any work
    return Judge(settings.env, make_env, settings, solved_at=envs.threshold(settings.env))


def train(settings: Settings, log: Log) -> DeepQNetwork:
    # Whatever its spaces were, this env gives vectors or images, and takes actions from 0.
    env = envs.make(settings.env, settings.time_limit)
    mean, std = envs.usual_observation(env, settings.seed_for("probes"))
    scaling = log.as_before(input_mean=mean, input_std=std)
    n_actions, n_features = envs.sizes(env)
    RL = DeepQNetwork(n_actions, n_features, **scaling, **settings.for_agent())
    env = log.track(RewardNoise(env, settings.reward_noise))

    observation, info = env.reset(seed=settings.seed_for("training"))
    for step in log.steps(RL, make_judge(settings)):
        action = RL.choose_action(observation, info.get("action_mask"))
        observation_, reward, terminated, truncated, info = env.step(action)
        RL.store_transition(
            observation,
            action,
            reward,
            observation_,
            terminated,
            truncated,
            info.get("action_mask"),
        )
        log.step(reward, terminated, truncated)

        if step > settings.learn_after and step % settings.learn_every == 0:
            log.update(RL.learn(explain=log.explaining))

        observation, info = env.reset() if terminated or truncated else (observation_, info)
        if settings.test_every and step % settings.test_every == 0:
            log.keep_best(log.test(), settings.stop_above)
    return RL


def main(argv: Sequence[str] | None = None) -> None:
    with plain_errors():
        settings = parse(Settings, argv)
        settings.env = trust.typed_by_user(settings.env)
        with Run(settings) as run:
            train(settings, run)


if __name__ == "__main__":
    main()
