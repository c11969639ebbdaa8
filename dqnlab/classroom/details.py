"""Filling the classroom's panel of text with one agent's latest move or update, or a walk."""

import math

import numpy as np

from dqnlab.classroom.canvases import draw_memory
from dqnlab.classroom.explain import row_lines
from dqnlab.classroom.sides import Side
from dqnlab.classroom.view import View
from dqnlab.envs.grids import Cell, place
from dqnlab.palette import ACTIONS

INVITATION = "Press One move or One update, to see it here in numbers."


class Details:
    def __init__(self, view: View, side: Side) -> None:
        self.view, self.side = view, side
        self.row: int | None = None  # of the batch. None is the first on which the rules disagree
        self.exploration = math.nan  # at the latest move

    def draw(self, latest: str | None) -> None:
        """`latest` is "move" or "update", if the loop has paused after one."""
        view, agent, update, walk = self.view, self.side.agent, self.side.update, self.side.walk
        batch = update.rows if update else ()
        draw_memory(view.memory, view.font, agent.memory_counter, agent.memory_size, batch)
        view.batch.delete(0, "end")
        view.columns.configure(text=f"  {'x,y':<6}{'a':<6}{'r':>5} {'TD error':>9}")
        view.boards[0].mark({})
        if walk:
            who = "You play" if walk.by_hand else "The agent plays greedily, with no random moves"
            view.write_details(f"{who}. Nothing is learned from this episode.", walk.lines())
        elif latest == "move":
            self._draw_move()
        elif latest == "update":
            self._draw_batch()
        else:
            view.write_details("", [INVITATION])

    def _draw_move(self) -> None:
        """All of it is read from the agent: its dice, its net and its memory."""
        agent, log = self.side.agent, self.side.log
        if not agent.memory.written:
            return self.view.write_details("", ["Your class has stored no step."])
        s, a, r, s_, discount, _ = agent.memory[agent.memory.newest].item()
        q = agent.q_values([s])[0]
        how = "at random" if agent.dice.first >= 1 - self.exploration else "greedily"
        why = f"Exploration is {self.exploration:.2f}, and the dice said to choose {how}."
        if math.isnan(self.exploration):
            how, why = "by your class's own rule", "Your class explores in a way of its own."
        lines = [
            why,
            "",
            f"{'Q at s':<13}" + "".join(f"{name:>9}" for name in ACTIONS),
            f"{'eval net':<13}" + "".join(f"{x:>9.4f}" for x in q),
            f'The greedy action is "{ACTIONS[q.argmax()]}".',
            "",
            f"It stored this step in row {agent.memory.newest:,} of its memory:",
            f"s  = {self._describe(s)}   a = {ACTIONS[a]}",
            f"s_ = {self._describe(s_)}   r = {r:.4f}",
            f"discount = {discount:.4g}" + ("" if discount else ", since the episode has ended"),
        ]
        heading = f'Move {log.steps_done:,}: the agent chose "{ACTIONS[a]}", {how}.'
        self.view.write_details(heading, lines)
        self.view.boards[0].mark({"s": self._cell(s), "s_": self._cell(s_)})

    def _draw_batch(self) -> None:
        update = self.side.update
        assert update
        for s, a, r, error, star in zip(
            update.s, update.a, update.r, update.td_error, update.disagree, strict=True
        ):
            where = place(self._cell(s))
            self.view.batch.insert(
                "end", f"{' *'[int(star)]} {where:<6}{ACTIONS[a]:<6}{r:5.2f} {error:+9.4f}"
            )
        self.pick(int(np.argmax(update.disagree)) if self.row is None else self.row)

    def pick(self, row: int) -> None:
        view, update = self.view, self.side.update
        if update is None or not view.batch.size():
            return
        self.row = row = min(max(row, 0), len(update.a) - 1)
        view.batch.selection_clear(0, "end")
        view.batch.selection_set(row)
        view.batch.see(row)
        heading = (
            f"Update {update.number:,}, cost {update.cost:.3g}. The rules disagree on "
            f"{update.disagree.sum()} of {len(update.a)} rows (*). Pick one: click, or n and p."
        )
        view.write_details(heading, row_lines(update, row, ACTIONS, state=self._describe))
        view.boards[0].mark({"s": self._cell(update.s[row]), "s_": self._cell(update.s_[row])})

    def _cell(self, s: np.ndarray) -> Cell:
        maze = self.side.maze
        if maze.one_hot:
            return divmod(int(s.argmax()), maze.shape[1])
        column, row = np.rint(s * maze.shape[0]).astype(int).tolist()
        return row + maze.goal[0], column + maze.goal[1]

    def _describe(self, s: np.ndarray) -> str:
        is_one_hot = self.side.maze.one_hot
        seen = f"input {s.argmax()} is 1" if is_one_hot else "[{:5.2f}, {:5.2f}]".format(*s)
        return f"{seen}, cell {place(self._cell(s))}"
