"""Filling the classroom's panels from the real agent, its latest update, or a walk in the maze."""

from array import array

import matplotlib
import numpy as np

from dqnlab.agent.base import NetworkState
from dqnlab.agent.interface import Player
from dqnlab.agent.update import Update
from dqnlab.classroom.canvases import Line, draw_chart, draw_memory, draw_scale
from dqnlab.classroom.explain import row_lines
from dqnlab.classroom.view import View
from dqnlab.envs.grids import Cell, Maze, place
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge
from dqnlab.palette import ACTIONS, BLUE, ERRORS, ORANGE, value_colours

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


MEANINGS = (
    "Q of the net that acts",
    "Q of the frozen copy",
    "Q* from the rules",
    "eval net minus Q*",
)


class Panels:
    """They last as long as one agent does, even if it trains more after its run has ended."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.update: Update | None = None
        self.row = 0
        self.flips: dict[int, str] = {}  # by step: what double_q was set to
        self._update_steps, self._costs = array("d"), array("d")
        self._replaces: dict[int, str] = {}

    def show(self, agent: NetworkState, judge: MazeJudge, log: Log) -> None:
        self.agent, self.judge, self.maze, self.log = agent, judge, judge.maze, log

    def record(self, update: Update) -> None:
        self.update, self.row = update, int(np.argmax(update.disagree))
        self._update_steps.append(self.log.steps_done)
        self._costs.append(update.cost)
        if update.replaced:
            self._replaces[self.log.steps_done] = ""

    def shown_values(self) -> tuple[np.ndarray, np.ndarray]:
        """The chosen view's numbers, and the Q whose largest get arrows: [rows, columns, 4]."""
        agent, choice, grid = self.agent, self.view.chosen_view.get(), self.judge.grid
        net = agent.q_next if choice == 1 else agent.q_eval
        q = agent.sess.run(net, {agent.s: grid.observations, agent.s_: grid.observations})
        q = grid.exact_q if choice == 2 else q
        numbers = q - grid.exact_q if choice == 3 else q
        return numbers.reshape(*self.maze.shape, 4), q.reshape(*self.maze.shape, 4)

    def draw_board(self, walk: Walk | None) -> None:
        view, choice = self.view, self.view.chosen_view.get()
        numbers, q = self.shown_values()
        seen = numbers[self.maze.layout.reachable]
        highest, limit = max(seen.max(), 1.5), max(np.abs(seen).max(), 0.5)

        def colours(x: np.ndarray) -> np.ndarray:
            if choice == 3:
                return matplotlib.colormaps[ERRORS](0.5 + 0.4 * x / limit, bytes=True)[..., :3]
            return value_colours(x, highest)

        view.board.layout, view.board.path = self.maze.layout, walk.path if walk else ()
        view.board.agent = walk.path[-1] if walk else self.maze.position
        best = np.isclose(q, q.max(axis=2, keepdims=True), rtol=1e-9, atol=0)
        view.board.draw(numbers, best, colours(numbers))
        ticks = (-limit, 0, limit) if choice == 3 else (-1, 0, 1, highest)
        draw_scale(view.scale, view.font, colours, ticks, MEANINGS[choice])

    def draw_curves(self) -> None:
        view, agent, steps = self.view, self.agent, self.log.steps_done
        cost = Line("cost (log)", BLUE, self._update_steps, self._costs)
        draw_chart(view.cost_chart, view.font, [cost], self._replaces, "replace", steps, log=True)
        step, q, earned = (self.log.curves["truth"][x] for x in ("step", "q", "true_value"))
        lines = [
            Line("mean max Q", ORANGE, step, q),
            Line("- - earned", "black", step, earned, dashed=True),
        ]
        draw_chart(view.q_chart, view.font, lines, {}, "", steps)
        lines = [Line("bias", ORANGE, step, q - earned), Line("- - 0", "black", step, 0 * q, True)]
        draw_chart(view.bias_chart, view.font, lines, self.flips, "double_q", steps)
        batch = self.update.rows if self.update else ()
        draw_memory(view.memory, view.font, agent.memory_counter, agent.memory_size, batch)

    def draw_walk(self, walk: Walk) -> None:
        self.draw_batch(paused=False)
        who = "You play" if walk.by_hand else "The agent plays greedily, with no random moves"
        self.view.heading.configure(text=f"{who}. Nothing is learned from this episode.")
        self.view.write_sums(walk.lines())

    def draw_batch(self, paused: bool) -> None:
        view, update = self.view, self.update
        view.batch.delete(0, "end")
        view.columns.configure(text=f"  {'x,y':<6}{'a':<6}{'r':>5} {'TD error':>9}")
        if update is None or not paused:
            view.heading.configure(text="The batch of an update, row by row")
            waiting = "Pause, or press One update, to see the arithmetic."
            view.write_sums(
                [waiting if update else "No update yet: the memory fills first.\n\n" + waiting]
            )
            view.board.mark({})
            return
        view.heading.configure(
            text=f"Update {update.number:,}, cost {update.cost:.3g}. The rules disagree on "
            f"{update.disagree.sum()} of {len(update.a)} rows (*). Pick one: click, or n and p."
        )
        for s, a, r, error, star in zip(
            update.s, update.a, update.r, update.td_error, update.disagree, strict=True
        ):
            where = place(self._cell(s))
            view.batch.insert(
                "end", f"{' *'[int(star)]} {where:<6}{ACTIONS[a]:<6}{r:5.2f} {error:+9.4f}"
            )
        self.pick(self.row)

    def pick(self, row: int) -> None:
        view, update = self.view, self.update
        if update is None or not view.batch.size():
            return
        self.row = row = min(max(row, 0), len(update.a) - 1)
        view.batch.selection_clear(0, "end")
        view.batch.selection_set(row)
        view.batch.see(row)
        view.write_sums(row_lines(update, row, ACTIONS, state=self._describe))
        view.board.mark({"s": self._cell(update.s[row]), "s_": self._cell(update.s_[row])})

    def _cell(self, s: np.ndarray) -> Cell:
        if self.maze.one_hot:
            return divmod(int(s.argmax()), self.maze.shape[1])
        column, row = np.rint(s * self.maze.shape[0]).astype(int).tolist()
        return row + self.maze.goal[0], column + self.maze.goal[1]

    def _describe(self, s: np.ndarray) -> str:
        seen = f"input {s.argmax()} is 1" if self.maze.one_hot else "[{:5.2f}, {:5.2f}]".format(*s)
        return f"{seen}, cell {place(self._cell(s))}"
