"""Judging on a grid whose rules are known, so that the truth is exact."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab import archive
from dqnlab.env_judge import EnvJudge
from dqnlab.exact import Model
from dqnlab.grid_plots import draw_values
from dqnlab.judge import Landmark
from dqnlab.layout import START, Layout, parse
from dqnlab.palette import ACTIONS, ARROWS
from dqnlab.plots import Drawing
from dqnlab.settings import RunSettings

MAZE_FILE = "maze.txt"
GOOD_CHANCE = 0.72  # of crossing FrozenLake; the best policies for discounts 0.9 and 0.99 pass it


class GridJudge(EnvJudge):
    """The probes are all the cells that the agent can reach."""

    frames_a_second = 4
    arrows = ARROWS  # how each action is drawn

    def use(self, layout: Layout, model: Model, observations: np.ndarray) -> None:
        self.layout, self.model, self.observations = layout, model, observations
        self.probes = layout.reachable.ravel()
        self.start = "".join(layout.rows).index(START)
        self.exact_q = model.optimal_q(self.settings.reward_decay)
        best = float(self.exact_q[self.start].max())
        self.landmark = Landmark("the start", observations[self.start], best)

    def values(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        q = agent.q_values(self.observations)
        earned = self.model.policy_value(q.argmax(axis=1), agent.gamma)
        return q.max(axis=1)[self.probes], earned[self.probes]

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        q = agent.q_values(self.observations)
        return {
            "q_start": q[self.start].max(),
            "earned_start": self.model.policy_value(q.argmax(axis=1), agent.gamma)[self.start],
            "best_start": self.exact_q[self.start].max(),
        }

    def remarks(self, summary: dict[str, Any]) -> list[str]:
        return [
            f"At the start, max Q is {summary['q_start']:.3f}. The greedy policy really earns "
            f"{summary['earned_start']:.3f} there, and the best policy {summary['best_start']:.3f}."
        ]

    def pictures(self, agent: Any) -> dict[str, Drawing]:
        learned = agent.q_values(self.observations)
        return {
            "values.png": lambda f: draw_values(f, self.layout, learned, self.exact_q, self.arrows)
        }


class MazeJudge(GridJudge):
    action_names = ACTIONS

    def __init__(self, maze: Any, settings: RunSettings) -> None:
        def make_env(time_limit: bool, render_mode: str | None = None) -> gym.Env[Any, Any]:
            twin = type(maze)(maze.layout, maze.slip, render_mode=render_mode)
            return gym.wrappers.TimeLimit(twin, maze.time_limit)

        super().__init__("the maze", make_env, settings)
        self.maze = maze
        self.follow_maze()

    def follow_maze(self) -> None:
        """Take up the maze's present layout."""
        cells = np.ndindex(self.maze.shape)
        self.use(self.maze.layout, self.maze.model, np.array(list(map(self.maze.observe, cells))))
        self._envs[True].clear()

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        found = super().assess(agent, score, best_test)
        # A sure-footed agent must take a shortest path; on a slippery floor, near-ties abound.
        allowed = (0.05 if self.maze.slip else 1e-6) * abs(found["best_start"])
        return {"solved": bool(found["earned_start"] >= found["best_start"] - allowed), **found}

    def save_problem(self, folder: Path) -> None:
        with archive.replacing(folder / MAZE_FILE) as file:
            file.write(str(self.layout).encode())


class LakeJudge(GridJudge):
    arrows = "←↓→↑"
    action_names = ("left", "down", "right", "up")

    def __init__(self, make_env: Callable[..., gym.Env[Any, Any]], settings: RunSettings) -> None:
        super().__init__("FrozenLake-v1", make_env, settings)
        env: Any = make_env(True)
        self.time_limit, lake = env.spec.max_episode_steps, env.unwrapped
        table = np.zeros((len(lake.P), 4, 3, 4))
        for state, action in np.ndindex(table.shape[:2]):
            table[state, action, : len(lake.P[state][action])] = lake.P[state][action]
        chance, state_, reward, ends = np.moveaxis(table, -1, 0)
        layout = parse("\n".join(row.tobytes().decode() for row in lake.desc), self.name)
        self.use(layout, Model(chance, state_.astype(int), reward, ends > 0), np.arange(len(table)))

    def assess(self, agent: Any, score: float, best_test: float) -> dict[str, Any]:
        policy = agent.q_values(self.observations).argmax(axis=1)
        success = self.model.success(self.time_limit, policy)[self.start]
        return {
            "solved": bool(success >= GOOD_CHANCE),
            "success": success,
            "best_success": self.model.success(self.time_limit)[self.start],
            **super().assess(agent, score, best_test),
        }

    def remarks(self, summary: dict[str, Any]) -> list[str]:
        chance = (
            f"Its exact chance of reaching the goal within {self.time_limit} steps is "
            f"{summary['success']:.4f}; the best possible is {summary['best_success']:.4f}."
        )
        return [chance, *super().remarks(summary)]
