"""Lesson: a DQN finds its way through the maze, in a window where you can watch it learn."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from dqnlab.api import (
    AgentSettings,
    Lesson,
    Log,
    MazeJudge,
    open_classroom,
    run_lesson,
    valid,
)
from maze_env import MazeEnv
from RL_brain import DeepQNetwork

TUTORIAL = dict(
    episodes=300, steps=200_000, learn_every=5, hidden=(10,), optimizer="rmsprop",
    learning_rate=0.01, lr_schedule=(), e_greedy=0.9, e_greedy_increment=None,
    memory_size=2_000, replace_target_iter=200,
)  # fmt: skip
# Chosen to show overestimation at its worst: see docs/course/9-overestimation.md.
TRAP = dict(
    reward_decay=0.98, reward_noise=0.05, one_hot=True,
    learning_rate=0.005, lr_schedule=((3_000, 1.0), (6_000, 0.02)),
)  # fmt: skip


@dataclass(kw_only=True)
class Settings(AgentSettings):
    """Train a DQN on a maze. Presets: default, tutorial, trap."""

    presets = {"tutorial": TUTORIAL, "trap": TRAP}

    layout: valid.MazeFile | None = None
    """A maze file, or one of: cliff, lake, pits, rooms. By default, the tutorial's maze."""
    slip: valid.Fraction = 0.0
    """The chance that a move slips to one side or the other."""
    one_hot: bool = False
    """Give the net an input for each cell. By default, it is on for mazes larger than 4 by 4."""
    random_starts: bool = False
    """Train on short episodes that begin anywhere. By default, it too is on for those mazes."""
    paused: bool = False
    """Open the window paused on the first move."""

    steps: int = 6_000
    check_every: int = 100
    learning_rate: float = 0.003
    lr_schedule: tuple[tuple[float, float], ...] = ((3_000, 1.0), (6_000, 0.1))
    e_greedy: float = 0.7
    e_greedy_increment: float | None = 0.0002
    memory_size: int = 5_000

    @classmethod
    def defaults_for(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A larger maze is a harder problem: see "Larger mazes" in docs/maze.md."""
        rows, columns = MazeEnv(given.get("layout")).shape
        if rows * columns <= 16:
            return {}
        steps = min(max(150 * rows * columns, 8_000), 150_000)
        larger = dict(
            one_hot=rows * columns <= 1_600, random_starts=True, steps=steps, double_q=True,
            hidden=(128,), e_greedy=0.5, learning_rate=0.001, learn_after=500, learn_every=2,
            batch_size=64, replace_target_iter=50, memory_size=steps, check_every=steps // 60,
            checkpoint_every=20_000,
        )  # fmt: skip
        return cls.scheduled({**larger, **given}, explore_for=1, slow_down_from=0.5)


def make_maze(settings: Settings) -> MazeEnv:
    return MazeEnv(
        settings.layout, settings.slip, settings.reward_noise,
        one_hot=settings.one_hot, random_starts=settings.random_starts,
    )  # fmt: skip


def make_judge(settings: Settings) -> MazeJudge:
    return MazeJudge(make_maze(settings), settings)


def train(settings: Settings, log: Log) -> DeepQNetwork:
    maze = make_maze(settings)
    judge = MazeJudge(maze, settings)  # knows the exact values; the agent never sees them
    env = log.track(gym.wrappers.TimeLimit(maze, maze.time_limit))
    RL = DeepQNetwork(n_actions=4, n_features=len(maze.observe(maze.start)), **settings.for_agent())
    if settings.show:
        open_classroom(RL, judge, log, settings.paused)

    observation, _ = env.reset(seed=settings.seeds.training)
    for step in log.steps(RL, judge):
        action = RL.choose_action(observation)
        observation_, reward, terminated, truncated, _ = env.step(action)
        RL.store_transition(observation, action, reward, observation_, terminated, truncated)
        log.step(reward, terminated, truncated)

        if step > settings.learn_after and step % settings.learn_every == 0:
            update = RL.learn(explain=log.explaining)
            log.update(update)

        observation = env.reset()[0] if terminated or truncated else observation_
    return RL


LESSON = Lesson("maze", Settings, train, make_judge, DeepQNetwork)

if __name__ == "__main__":
    run_lesson(LESSON)
