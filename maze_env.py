"""The maze: its rules, its exact values, and the tutorial's window.

S . . .     The agent starts at S. Reaching G earns +1 and falling into H earns -1; either
. . H .     ends the episode. The shortest path takes 4 moves, so with a discount of 0.9 the
. . G .     start is worth 0.9 ** 3 = 0.729.
. . . .
"""

import math
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from dqnlab.agent.checks import Checks
from dqnlab.classroom.opening import Screen
from dqnlab.envs import grids as layouts
from dqnlab.envs.grids import GOAL, PIT, START, WALL, Cell, Layout, Model, maze_image
from dqnlab.settings import valid

MOVES = ((-1, 0), (1, 0), (0, 1), (0, -1))  # actions 0 to 3: up, down, right, left
SIDEWAYS = ((2, 3), (2, 3), (0, 1), (0, 1))  # where each of them can slip to
REWARDS = {GOAL: 1.0, PIT: -1.0}  # these cells end the episode


class MazeEnv(gym.Env[np.ndarray, np.int64]):
    """The maze as a Gymnasium environment. It needs no display."""

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 4}

    def __init__(
        self,
        layout: str | os.PathLike[str] | Layout | None = None,  # a file, or a shipped maze's name
        slip: float = 0.0,  # the chance that a move goes to one side or the other instead
        reward_noise: float = 0.0,  # the standard deviation of noise added to every reward
        render_mode: str | None = None,
        one_hot: bool = False,  # show the agent an input for each cell, and not two coordinates
        random_starts: bool = False,  # begin each episode on any cell that can be reached
    ) -> None:
        valid.check("slip", slip, valid.Fraction)
        valid.check("reward_noise", reward_noise, valid.NotNegative)
        self.slip, self.reward_noise, self.render_mode = slip, reward_noise, render_mode
        self.one_hot, self.random_starts = one_hot, random_starts
        self.set_layout(layout if isinstance(layout, Layout) else layouts.load(layout))
        self.position = self.start
        # For a TimeLimit wrapper. With random starts, many short episodes cover the most ground.
        self.time_limit = max(self.shape) if random_starts else max(100, 4 * math.prod(self.shape))
        self.action_space = gym.spaces.Discrete(len(MOVES))
        extent = max(1.0, self.shape[1] / self.shape[0])
        self.n_features = len(self.observe(self.start))
        self.observation_space = gym.spaces.Box(-extent, extent, (self.n_features,), np.float32)
        self._check = Checks((2,), len(MOVES))

    def set_layout(self, layout: Layout) -> None:
        self.layout, self.shape = layout, (len(layout.rows), len(layout.rows[0]))
        self.start, self.goal = layout.find(START), layout.find(GOAL)
        self._floor = [(row, column) for row, column in np.argwhere(layout.reachable).tolist()]
        self.__dict__.pop("model", None)  # the old maze's

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.position = self.start
        if self.random_starts:
            self.position = self._floor[self.np_random.integers(len(self._floor))]
        return self.observe(self.position), {}

    def step(self, action: int | np.integer) -> tuple[np.ndarray, float, bool, bool, dict]:
        action = self._check.action(action)
        if self.np_random.random() < self.slip:
            action = SIDEWAYS[action][self.np_random.integers(2)]
        self.position, reward, terminated = self._move(self.position, action)
        reward += self.reward_noise * self.np_random.standard_normal()
        return self.observe(self.position), reward, terminated, False, {}

    def observe(self, cell: Cell) -> np.ndarray:
        """What the agent sees: (column, row) less the goal's, over the number of rows.
        With `one_hot` it sees a number for each cell: 1 where it stands, and 0 elsewhere."""
        if self.one_hot:
            return np.eye(1, math.prod(self.shape), cell[0] * self.shape[1] + cell[1], "f4")[0]
        return np.array([cell[1] - self.goal[1], cell[0] - self.goal[0]], "f4") / self.shape[0]

    def _move(self, cell: Cell, action: int) -> tuple[Cell, float, bool]:
        """Where a move leads, its reward, and whether it ends the episode."""
        row, column = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
        inside = 0 <= row < self.shape[0] and 0 <= column < self.shape[1]
        if not inside or self.layout.rows[row][column] == WALL:
            return cell, 0.0, False
        letter = self.layout.rows[row][column]
        return (row, column), REWARDS.get(letter, 0.0), letter in REWARDS

    @cached_property
    def model(self) -> Model:
        """The same rules as a table of outcomes. State `row * columns + column` is that cell."""
        moves = [self._move(cell, a) for cell in np.ndindex(self.shape) for a in range(4)]
        cell, reward, ends = map(np.array, zip(*moves, strict=True))
        state = cell[:, 0] * self.shape[1] + cell[:, 1]
        outcomes = [(a, *SIDEWAYS[a]) for a in range(4)]  # as meant, or slipping either way
        chance = np.tile([1 - self.slip, self.slip / 2, self.slip / 2], (len(moves) // 4, 4, 1))
        chance[np.isin(self.layout.grid.ravel(), (WALL, GOAL, PIT))] = 0  # no move starts there
        return Model(chance, *(x.reshape(-1, 4)[:, outcomes] for x in (state, reward, ends)))

    def optimal_q(self, gamma: float) -> np.ndarray:
        """Q*, [rows, columns, 4], by value iteration. Noise averages out, so it plays no part."""
        return self.model.optimal_q(gamma).reshape(*self.shape, 4)

    def for_testing(self, render_mode: str | None) -> gym.Env[np.ndarray, np.int64]:
        """A copy of the maze that starts at S, has its time limit, and adds no noise."""
        copy = MazeEnv(self.layout, self.slip, render_mode=render_mode, one_hot=self.one_hot)
        return gym.wrappers.TimeLimit(copy, copy.time_limit)

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return maze_image(self.layout, self.position)
        grid = self.layout.grid
        grid[self.position] = "A"
        return "\n".join(map("".join, grid)) if self.render_mode == "ansi" else None


class Maze:
    """The maze in a Tk window, with the tutorial's calls. With no display it runs unseen."""

    action_space = ("u", "d", "r", "l")
    n_actions = 4
    n_features = 2

    def __init__(self, layout: str | os.PathLike[str] | None = None) -> None:
        self.env = MazeEnv(layout)
        self._screen = Screen(self.env.layout)

    def reset(self) -> np.ndarray:
        self._screen.new_episode()
        return self.env.reset()[0]

    def step(self, action: int) -> tuple[np.ndarray, float, bool]:
        observation_, reward, done, _, _ = self.env.step(action)
        if done:
            self.render()  # the tutorial's loop would leave the last move unseen
        return observation_, reward, done

    def render(self) -> None:
        self._screen.show(self.env.position)

    def after(self, milliseconds: int, function: Callable[..., object], *arguments: object) -> None:
        self._screen.after(milliseconds, function, *arguments)

    def mainloop(self) -> None:
        self._screen.mainloop()

    def destroy(self) -> None:
        self._screen.destroy()
