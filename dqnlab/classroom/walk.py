"""One episode that nothing learns from, played by hand or by the greedy agent."""

import numpy as np

from dqnlab.agent.interface import Player
from dqnlab.envs.grids import Cell, Maze, place
from dqnlab.palette import ACTIONS

SHOWN = 10  # of the latest moves


class Walk:
    def __init__(self, maze: Maze, gamma: float, seed: int, by_hand: bool) -> None:
        self._env, self._gamma, self._slips = maze.for_testing(None), gamma, maze.slip > 0
        self.by_hand = by_hand
        self._observation: np.ndarray = self._env.reset(seed=seed)[0]
        self.path: list[Cell] = [self._env.get_wrapper_attr("position")]
        self._rows: list[str] = []
        self.discounted = 0.0  # the return so far
        self.ending = ""  # in words, once the episode is over

    def move(self, action: int) -> None:
        self._observation, reward, ended, cut_off, _ = self._env.step(action)
        factor, cell = self._gamma ** len(self._rows), self._env.get_wrapper_attr("position")
        self.discounted += factor * float(reward)
        self._rows.append(
            f"{len(self.path):>4} {ACTIONS[action]:<6}{place(cell):^7}{reward:>6g}"
            f"{factor:>10.4f}{self.discounted:>9.4f}"
        )
        if ended:
            self.ending = "That is the goal." if float(reward) > 0 else "That is a pit."
        elif cut_off:
            self.ending = "The time is up."
        elif cell in self.path and not (self.by_hand or self._slips):
            self.ending = "It has been here before, so it would go round for ever."
        self.path.append(cell)

    def move_greedily(self, agent: Player) -> None:
        self.move(int(agent.q_values([self._observation]).argmax()))

    def lines(self) -> list[str]:
        lines = [
            f"Each reward is multiplied by a factor, which falls by the discount, {self._gamma:g}.",
            "",
            f"move {'action':<6}{'x,y':^7}reward    factor   return",
            *self._rows[-SHOWN:],
            "",
        ]
        if self.ending:
            lines.append(f"{self.ending} The return is {self.discounted:.4f}.")
        if self.by_hand:
            again = "Press an arrow key to play again."
            lines.append(again if self.ending else "Move with the arrow keys.")
        return lines
