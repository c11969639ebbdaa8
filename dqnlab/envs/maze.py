"""What dqnlab needs of `maze_env.MazeEnv`, which stands above it."""

from typing import Protocol

import numpy as np

from dqnlab.envs.exact import Model
from dqnlab.envs.layout import Cell, Layout
from dqnlab.envs.task import Env


class Maze(Protocol):
    layout: Layout
    shape: tuple[int, int]
    position: Cell
    goal: Cell
    slip: float
    one_hot: bool
    random_starts: bool

    @property
    def model(self) -> Model: ...
    def observe(self, cell: Cell) -> np.ndarray: ...
    def set_layout(self, layout: Layout) -> None: ...
    def for_testing(self, render_mode: str | None) -> Env: ...
