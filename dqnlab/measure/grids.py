"""Judging on a grid whose rules are known, so that the truth is exact."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from dqnlab.agent.interface import Agent, Player
from dqnlab.envs.grids import START, Layout, Maze, Model, parse
from dqnlab.envs.tasks import Task
from dqnlab.measure.judge import Grid, Judge, Landmark, Test
from dqnlab.measure.rollouts import FEWEST_SCORED, moves
from dqnlab.palette import ACTIONS, ARROWS
from dqnlab.records import Assessment, AtTheStart, Crossing
from dqnlab.settings.lessons import RunSettings

MOST_CELLS, FAINTEST = 400, 0.004
GOOD_CHANCE = 0.72  # of crossing FrozenLake; the best policies for discounts 0.9 and 0.99 pass it


def _key(observation: ArrayLike) -> bytes:
    return np.asarray(observation, float).tobytes()


class GridJudge(Judge):
    """The probes are all the cells that the agent can reach."""

    grid: Grid
    time_limit: int

    def _use(self, layout: Layout, model: Model, observations: np.ndarray, arrows: str) -> None:
        self.model, self._env = model, self.task.make(None)
        leads_to = model.next_state[..., 0] if np.isin(model.chance, (0, 1)).all() else None
        exact = model.optimal_q(self.settings.reward_decay)
        self.grid = Grid(layout, observations, exact, arrows, leads_to)
        self.probes = layout.reachable.ravel()
        self.start = "".join(layout.rows).index(START)
        self.best_start = float(self.grid.exact_q[self.start].max())
        self.landmark = Landmark("the start", observations[[self.start]], self.best_start)

    def follow(self, settings: RunSettings) -> None:
        super().follow(settings)
        self._use(self.grid.layout, self.model, self.grid.observations, self.grid.arrows)

    def values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        q, earned = self._of_every_cell(agent)
        return q[self.probes], earned[self.probes]

    def play(self, agent: Player, episodes: int, seed: int) -> np.ndarray:
        """In a large maze, only as many episodes as fit in half of --steps."""
        best = agent.q_values(self.grid.observations).argmax(axis=1).tolist()
        choices = {_key(x): (a, None) for x, a in zip(self.grid.observations, best, strict=True)}
        is_certain = self.grid.moves is not None
        totals, spent, budget = list[float](), 0, max(self.settings.steps // 2, 10_000)
        while len(totals) < episodes and (len(totals) < FEWEST_SCORED or spent < budget):
            start, info = self._env.reset(seed=seed + len(totals))
            total, visited = 0.0, {_key(start)}
            for move in moves(self._env, lambda x, _: choices[_key(x)], start, info):
                if not self.keep_going():
                    return np.array(totals)
                total, spent = total + move.reward, spent + 1
                if is_certain:  # an agent that comes back to a cell will circle for ever
                    if _key(move.observation_) in visited:
                        break
                    visited.add(_key(move.observation_))
            if is_certain:
                return np.full(episodes, total)
            totals.append(total)
        return np.array(totals)

    def score(self, agent: Agent) -> Test:
        return super().score(agent)._replace(all_alike=self.grid.moves is not None)

    def random_scores(self, score: Test) -> np.ndarray:
        rng = np.random.default_rng(self.seeds.score)
        return self.model.play_at_random(self.start, self.time_limit, rng)

    def _of_every_cell(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        q = agent.q_values(self.grid.observations)
        return q.max(axis=1), self.model.policy_value(q.argmax(axis=1), agent.gamma)

    def _at_the_start(self, agent: Agent) -> AtTheStart:
        q, earned = (x[self.start] for x in self._of_every_cell(agent))
        return AtTheStart(q, earned, self.best_start)


class MazeJudge(GridJudge):
    def __init__(self, maze: Maze, settings: RunSettings) -> None:
        super().__init__(
            Task("the maze", maze.for_testing, None, ACTIONS, frames_a_second=4), settings
        )
        self.maze, self.time_limit = maze, self.task.make(None).get_wrapper_attr("time_limit")
        self.follow_maze()
        self.description = self._describe()

    def _describe(self) -> list[str]:
        maze, lines = self.maze, []
        if maze.one_hot:
            lines.append(
                "The net has an input for each cell. From two coordinates it gives neighbours "
                "similar values, even when a wall stands between them."
            )
        if maze.random_starts:
            lines.append(
                "Training episodes are short and begin on a random cell, because random moves from "
                "S would seldom find the goal. The score is still from S."
            )
        if math.prod(maze.shape) > MOST_CELLS or (0 < self.best_start < FAINTEST and not maze.slip):
            lines.append(
                f"This maze is past what the lesson learns reliably, which is {MOST_CELLS} cells "
                f"and a start worth {FAINTEST} or more. It has {math.prod(maze.shape):,} cells, "
                f"and its start is worth {self.best_start:.2g}. Expect no shortest path. More "
                "--steps, and a --reward-decay nearer to 1, may help."
            )
        return lines

    def follow_maze(self) -> None:
        """Take up the maze's present layout."""
        observations = np.array([self.maze.observe((r, c)) for r, c in np.ndindex(self.maze.shape)])
        self._use(self.maze.layout, self.maze.model, observations, ARROWS)

    def assess(self, agent: Agent, score: Test, best_test: float) -> Assessment:
        start = self._at_the_start(agent)
        # A sure-footed agent must take a shortest path; on a slippery floor, near-ties abound.
        allowed = (0.05 if self.maze.slip else 1e-6) * abs(self.best_start)
        solved = bool(start.earned_start >= self.best_start - allowed)
        is_a_feat = abs(self.best_start) > 1e-300  # to earn 0 is none
        return Assessment(solved=solved if is_a_feat else None, grid=start)


class LakeJudge(GridJudge):
    def __init__(self, settings: RunSettings) -> None:
        name, ways = "FrozenLake-v1", ("left", "down", "right", "up")
        task = Task(
            name, lambda mode: gym.make(name, render_mode=mode), None, ways, frames_a_second=4
        )
        super().__init__(task, settings)
        env: Any = task.make(None)
        self.time_limit, lake = env.spec.max_episode_steps, env.unwrapped
        table = np.zeros((len(lake.P), 4, 3, 4))
        for state, action in np.ndindex(table.shape[:2]):
            table[state, action, : len(lake.P[state][action])] = lake.P[state][action]
        chance, state_, reward, ends = np.moveaxis(table, -1, 0)
        layout = parse("\n".join(row.tobytes().decode() for row in lake.desc), name)
        model = Model(chance, state_.astype(int), reward, ends > 0)
        self._use(layout, model, np.arange(len(table)), "←↓→↑")

    def assess(self, agent: Agent, score: Test, best_test: float) -> Assessment:
        policy = agent.q_values(self.grid.observations).argmax(axis=1)
        own, best = (self.model.success(self.time_limit, x)[self.start] for x in (policy, None))
        start, solved = self._at_the_start(agent), bool(own >= GOOD_CHANCE)
        return Assessment(solved=solved, grid=start, lake=Crossing(own, best))
