"""Filling the classroom's panels from the real agent and its latest update."""

from array import array

import numpy as np

from dqnlab.agent.base import NetworkState
from dqnlab.agent.update import Update
from dqnlab.classroom.arithmetic import row_lines
from dqnlab.classroom.charts import Line, draw_chart, draw_memory, draw_scale
from dqnlab.classroom.view import View
from dqnlab.envs.layout import Cell
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge
from dqnlab.palette import ACTIONS, BLUE, ERRORS, ORANGE, VALUES

MEANINGS = (
    "Q of the net that acts",
    "Q of the frozen copy",
    "Q* from the rules",
    "eval net minus Q*",
)


class Panels:
    def __init__(self, view: View, agent: NetworkState, judge: MazeJudge, log: Log) -> None:
        self.view, self.agent, self.judge, self.log = view, agent, judge, log
        self.maze = judge.maze
        self.update: Update | None = None
        self.row = 0
        self._update_steps, self._costs = array("d"), array("d")
        self._replaces: list[int] = []

    def record(self, update: Update) -> None:
        self.update, self.row = update, int(np.argmax(update.disagree))
        self._update_steps.append(self.log.steps_done)
        self._costs.append(update.cost)
        if update.replaced:
            self._replaces.append(self.log.steps_done)

    def shown_values(self) -> tuple[np.ndarray, np.ndarray]:
        """The chosen view's numbers, and the Q whose largest get arrows: [rows, columns, 4]."""
        agent, choice, grid = self.agent, self.view.chosen_view.get(), self.judge.grid
        net = agent.q_next if choice == 1 else agent.q_eval
        q = agent.sess.run(net, {agent.s: grid.observations, agent.s_: grid.observations})
        q = grid.exact_q if choice == 2 else q
        numbers = q - grid.exact_q if choice == 3 else q
        return numbers.reshape(*self.maze.shape, 4), q.reshape(*self.maze.shape, 4)

    def draw_board(self) -> None:
        view, choice = self.view, self.view.chosen_view.get()
        numbers, q = self.shown_values()
        colours, limit = (ERRORS, 0.5) if choice == 3 else (VALUES, 1.0)
        view.board.layout, view.board.agent = self.maze.layout, self.maze.position
        best = np.isclose(q, q.max(axis=2, keepdims=True), rtol=1e-9, atol=0)
        view.board.draw(numbers, best, colours, limit)
        draw_scale(view.scale, view.font, colours, limit, MEANINGS[choice])

    def draw_curves(self) -> None:
        view, agent, steps = self.view, self.agent, self.log.steps_done
        cost = Line("cost (log scale)", BLUE, self._update_steps, self._costs)
        draw_chart(view.cost_chart, view.font, [cost], self._replaces, steps, log=True)
        truth = self.log.curves["truth"]
        lines = [
            Line("mean max Q", ORANGE, truth["step"], truth["q"]),
            Line("- - earned", "black", truth["step"], truth["true_value"], dashed=True),
        ]
        draw_chart(view.q_chart, view.font, lines, self._replaces, steps, log=False)
        batch = self.update.rows if self.update else ()
        draw_memory(view.memory, view.font, agent.memory_counter, agent.memory_size, batch)

    def draw_batch(self, paused: bool) -> None:
        view, update = self.view, self.update
        view.batch.delete(0, "end")
        view.columns.configure(text=f"  {'s':<6}{'a':<6}{'r':>5} {'TD error':>9}")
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
            f"{update.disagree.sum()} of {len(update.a)} rows (*). Pick one: click, or Up and Down."
        )
        for s, a, r, error, star in zip(
            update.s, update.a, update.r, update.td_error, update.disagree, strict=True
        ):
            where = "{},{}".format(*self._cell(s))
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
        return "{}, cell {},{}".format(seen, *self._cell(s))
