"""Lesson: the same DQN learns Pong from pixels and the score alone.

The loop is the maze's, with two changes for speed. Several games run side by side, so each
variable has a row for each game. And the step is split in two, so that the emulator works on one
core while the net learns on another.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from tyro.conf import Suppress

from dqnlab.api import (
    AgentSettings,
    AtariJudge,
    Games,
    Lesson,
    Log,
    is_book_pong,
    is_sparse,
    require_gpu,
    run_lesson,
    valid,
)
from RL_brain import DeepQNetwork

# For any game. What depends on the game or on --steps is in `defaults_for`.
GENERAL = dict(
    steps=1_000_000, pixel_scale=16.0, layer_norm=True, n_step=4, learn_every=8,
    replace_target_iter=250, memory_size=400_000, checkpoint_every=250_000,
    priority_beta_increment=None,
)  # fmt: skip
BOOK = dict(
    steps=10_000_000, games=1, no_ops=0, size=84, subtract_background=False, pixel_scale=255.0,
    conv=((32, 8, 4), (64, 4, 2), (64, 3, 1)), hidden=(512,), dueling=False, double_q=False,
    n_step=1, learning_rate=1e-4, lr_schedule=(), adam_epsilon=1e-8, reward_decay=0.99,
    batch_size=32, memory_size=10_000, learn_after=10_000, learn_every=1, prioritized=False,
    replace_target_iter=1_000, exploration=((0, 1.0), (100_000, 0.02)), threads=0,
    final_tests=0,
)  # fmt: skip
SAME_LEARNING = {
    "preset", "env", "seed", "steps", "out", "show", "cuda", "check_every", "checkpoint_every",
}  # fmt: skip


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on an Atari game. Presets: default, general, book."""

    presets = {"general": {}, "book": BOOK}

    env: valid.Environment = "PongNoFrameskip-v4"
    """Any Atari id. It is played by its own rules: ALE/Pong-v5 has sticky actions."""
    reward: valid.Number | None = None
    """Stop when the last 100 games average more than this. By default 19.5, for Pong only."""
    stop: bool = True
    """With --no-stop, train for all the steps, even when solved."""
    final_tests: valid.Whole = 6
    """Once past the mark, train on until the greedy agent passes it too, or this many tests."""
    restart_after: valid.Count | None = None
    """Begin again with a new net, if one is still well short of the mark after this many steps.
    It is 300,000 for the book's Pong, unless you change how the agent learns."""
    cuda: bool = False
    """Insist on a GPU. Without this flag, one is used if there is one."""
    games: Annotated[int, valid.whole(1, 256)] = 16
    """Games played side by side."""
    no_ops: valid.Whole = 30
    """A training game starts after up to this many idle frames, so that games differ."""
    size: Annotated[int, valid.whole(1, 256)] = 44
    """The side of the grey square that the screen is shrunk to."""
    subtract_background: bool = True
    """Show the net how a frame differs from the median frame of some random play."""
    pixel_scale: valid.Positive = 6.0
    """What pixels are divided by."""
    conv: valid.ConvLayers = ((16, 4, 4), (32, 3, 2))
    """FILTERS SIZE STRIDE for each conv layer."""
    exploration: valid.Chances = (
        (0, 1.0), (30_000, 0.02), (190_000, 0.001), (250_000, 0.0001),
    )  # fmt: skip
    """Pairs of STEP CHANCE of a random action, joined by straight lines."""

    steps: int = 2_000_000
    adam_epsilon: float = 1e-5
    check_every: int = 50_000
    checkpoint_every: int = 200_000
    reward_decay: float = 0.99
    double_q: bool = True
    dueling: bool = True
    n_step: int = 5
    hidden: tuple[int, ...] = (256,)
    lr_schedule: tuple[tuple[float, float], ...] = ((11_000, 1.0), (18_000, 0.3), (28_000, 0.07))
    learn_after: int = 4_000
    learn_every: int = 16
    batch_size: int = 64
    prioritized: bool = True
    priority_beta_increment: float | None = 0.0
    memory_size: int = 100_000
    replace_target_iter: int = 150
    # `exploration` takes the place of these two.
    e_greedy: Suppress[float] = 1.0
    e_greedy_increment: Suppress[float | None] = None

    @classmethod
    def defaults_for(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The defaults above fit the book's Pong alone. Every other id gets the general preset."""
        if given.get("preset") != "general" and is_book_pong(given.get("env", cls.env)):
            # Other settings may need longer to learn, and must not be taken for a stall.
            return dict(restart_after=300_000) if given.keys() <= SAME_LEARNING else {}
        run = cls.from_saved({**GENERAL, **given})
        falling = ((0, 1.0), (0.05, 0.03), (0.5, 0.01), (1, 0.002))  # by the share of the run
        return dict(
            GENERAL,
            # Held random actions can find a rare reward. Where rewards are common, they do harm.
            hold=100 if is_sparse(run.env) else 1,
            exploration=tuple((share * run.steps, chance) for share, chance in falling),
            lr_schedule=((run.updates / 5, 1.0), (run.updates, 0.03)),
        )

    def exploration_advice(self, more: bool) -> str:
        return f"an --exploration that falls {'later' if more else 'sooner'}"


def make_judge(settings: Settings) -> AtariJudge:
    return AtariJudge(settings.env, settings.size, settings, settings.reward)


def train(settings: Settings, log: Log) -> DeepQNetwork:
    if settings.cuda:
        require_gpu()
    judge, seed = make_judge(settings), settings.seeds.training
    env = log.keep_open(Games(settings.env, settings.games, settings.size, no_ops=settings.no_ops))
    RL = DeepQNetwork(
        n_actions=len(env.action_names),
        n_features=env.shape,
        input_mean=env.background(seed) if settings.subtract_background else 0,
        input_std=settings.pixel_scale,
        **settings.for_agent(),
    )
    when, chance = zip(*settings.exploration, strict=True)
    mark = judge.task.solved_at if settings.stop else None

    observation = env.reset(seed)  # [games, 4 frames, size, size]
    for step in log.steps(RL, judge, settings.games):
        RL.epsilon = 1 - np.interp(step - RL.restart_step, when, chance)
        action = RL.choose_actions(observation)
        env.send(action)

        if RL.memory_counter - RL.restart_step > settings.learn_after:
            for _ in range(log.times_due(settings.learn_every)):
                update = RL.learn(explain=log.explaining)
                log.update(update)

        observation_, reward, terminated, truncated = env.receive()
        # Clipping lets one learning rate suit every game. The log gets the real score.
        clipped = np.clip(reward, -1, 1) + settings.reward_noise * RL.rng.normal(size=len(reward))
        RL.store_transitions(observation, action, clipped, observation_, terminated, truncated)
        log.step_games(reward, terminated, truncated)

        observation = env.observation  # observation_, except where a new game has begun
        if (terminated | truncated).any():
            log.keep_best_by_training(mark, settings.final_tests, since=RL.restart_step)
            # Now and then a net settles on a poor way to win. A new net does better than waiting.
            if log.has_stalled(mark, settings.restart_after, since=RL.restart_step):
                RL.restart()
                log.record_change("the net had stalled, so it began again with new weights")
    return RL


LESSON = Lesson(
    "pong", Settings, train, make_judge, DeepQNetwork, without_stop=dict(stop=False),
    without_tests=dict(stop=False), comparison_steps=200_000, slow=True,
)  # fmt: skip

if __name__ == "__main__":
    run_lesson(LESSON)
