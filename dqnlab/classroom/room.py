"""The maze's classroom: a window that paces the training loop and looks on.

The loop stays in `run_maze.py`. It reports each move and update here, and to pause is simply not
to return yet. Nothing here draws a random number, so watching leaves the run as it was.
"""

import time
import tkinter as tk
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tkinter import filedialog

from dqnlab import archive
from dqnlab.agent.base import NetworkState
from dqnlab.agent.update import Update
from dqnlab.classroom.panels import Panels
from dqnlab.classroom.view import HINT, VIEWS, View
from dqnlab.classroom.window import WATCHABLE, MixedPace, Throttle
from dqnlab.envs.layout import FLOOR, GOAL, PIT, START, WALL
from dqnlab.errors import InputError
from dqnlab.log import Listener, Log
from dqnlab.measure.grids import MazeJudge

# Moves a second. None watches an episode now and then, and hurries in between.
SPEEDS = {"2 moves/s": 2, "8 moves/s": 8, "30 moves/s": 30, "mixed": None, "full speed": 1e9}
NEXT_LETTER = {FLOOR: WALL, WALL: PIT, PIT: FLOOR}


class Classroom(Listener):
    def __init__(
        self, root: tk.Tk, agent: NetworkState, judge: MazeJudge, log: Log, paused: bool
    ) -> None:
        self.root, self.is_open = root, True
        self.judge, self.maze, self.log = judge, judge.maze, log
        self.until: str | None = "move" if paused else None  # what to pause after
        self.paused = self.ended = False
        self.speed = list(SPEEDS).index("mixed")
        self._pace, self._episodes = MixedPace(), log.curves.episodes
        self._events, self._frames = Throttle(0.02), Throttle(0.1)
        commands: dict[str, Callable[[], None]] = {
            "space": self.run_or_pause,
            **{
                key: partial(self.go, u)
                for key, u in zip("mue", ("move", "update", "episode"), strict=True)
            },
            **dict.fromkeys(("plus", "equal", "KP_Add"), partial(self.change_speed, 1)),
            **dict.fromkeys(("minus", "KP_Subtract"), partial(self.change_speed, -1)),
            **{str(i + 1): partial(self.choose_view, i) for i in range(len(VIEWS))},
            "d": self.flip_double_q,
            "s": self.save_maze,
            "Up": lambda: self.panels.pick(self.panels.row - 1),
            "Down": lambda: self.panels.pick(self.panels.row + 1),
            "Escape": self.close,
        }
        self.view = view = View(root, self.maze.layout, commands)
        self.panels = Panels(view, agent, judge, log)
        right_clicks = ("3", "2", "Control-1")  # on macOS it is button 2, or a click with Control
        for click, letter in {
            "1": None,
            "Shift-1": START,
            **dict.fromkeys(right_clicks, GOAL),
        }.items():
            view.board.canvas.bind(f"<{click}>", partial(self.edit, letter))
        view.batch.bind("<1>", self._clicked_row)
        view.q_chart.bind("<Configure>", lambda _: root.after_idle(self.redraw))
        root.protocol("WM_DELETE_WINDOW", self.close)

    # ------------------------------------------------------------------ what the loop reports

    def wants_explanation(self) -> bool:
        return self.is_open

    def on_step(self) -> None:
        if not self.is_open:
            return
        rate = list(SPEEDS.values())[self.speed]
        mixed = self._pace.pause()
        if self.until == "update":
            seconds = 0.0
        elif self.until == "episode" and rate is None:
            seconds = 1 / WATCHABLE
        else:
            seconds = mixed if rate is None else 1 / rate
        episodes = self.log.curves.episodes
        episode_over, self._episodes = episodes > self._episodes, episodes
        if episode_over:
            self._pace.new_episode()
        self._wait(self.until == "move" or (self.until == "episode" and episode_over), seconds)

    def on_update(self, update: Update) -> None:
        if self.is_open:
            self.panels.record(update)
            if self.until == "update":
                self._wait(pause=True)

    def on_end(self) -> None:
        if self.is_open:
            print("The window stays open to look at. Close it to exit.", flush=True)
            self.ended = True
            for key in ("space", "m", "u", "e", "d", "plus", "minus"):
                self.view.buttons[key].state(["disabled"])
            self._wait(pause=True)

    def _wait(self, pause: bool, seconds: float = 0.0) -> None:
        """Keep the window alive, and hold the loop for `seconds` or for as long as it is paused."""
        if pause:
            self.paused, self.until = True, None
        end = time.monotonic() + seconds
        if pause or seconds > 0.01 or self._frames.due():
            began = time.monotonic()
            self.redraw()
            self._frames.seconds = max(0.1, 5 * (time.monotonic() - began))  # drawing gets a fifth
        elif not self._events.due():
            return
        self.root.update()
        while self.is_open and not self.log.stopped and (self.paused or time.monotonic() < end):
            time.sleep(0.005)
            self.root.update()

    def redraw(self) -> None:
        if not self.is_open:
            return
        log, view = self.log, self.view
        state = "Finished and saved" if self.ended else "Paused" if self.paused else "Running"
        view.status.configure(
            text=f"{state}.   Step {log.steps_done:,} of {log.settings.steps:,},   "
            f"{log.curves.episodes:,} episodes,   {log.agent.learn_step_counter:,} updates,"
            f"   exploration {log.exploration:.2f}"
        )
        view.buttons["space"].configure(text="Run [space]" if self.paused else "Pause [space]")
        view.buttons["d"].configure(text=f"double_q: {'ON' if log.agent.double_q else 'off'} [d]")
        view.speed.configure(text=list(SPEEDS)[self.speed])
        self.panels.draw_board()
        self.panels.draw_curves()
        self.panels.draw_batch(self.paused)

    # ------------------------------------------------------------------ what the learner does

    def run_or_pause(self) -> None:
        if not self.ended:
            self.paused, self.until = not self.paused, None
            self.redraw()

    def go(self, until: str) -> None:
        if not self.ended:
            self.paused, self.until = False, until

    def change_speed(self, change: int) -> None:
        self.speed = min(max(self.speed + change, 0), len(SPEEDS) - 1)
        self.redraw()

    def choose_view(self, choice: int) -> None:
        self.view.chosen_view.set(choice)
        self.redraw()

    def flip_double_q(self) -> None:
        if not self.ended:
            self.log.agent.double_q = not self.log.agent.double_q
            self.log.record_change(f"double_q set to {self.log.agent.double_q}")
            self.redraw()

    def edit(self, letter: str | None, event: tk.Event) -> None:
        cell = self.view.board.cell_at(event.x, event.y)
        if cell is None:
            return
        letter = letter or NEXT_LETTER.get(self.maze.layout.rows[cell[0]][cell[1]], FLOOR)
        try:
            self.maze.set_layout(self.maze.layout.edited(cell, letter))
        except InputError as error:
            self.view.hint.configure(text=str(error))
            return
        self.view.hint.configure(text=HINT)
        self.judge.follow_maze()
        if not self.ended:
            self.log.record_change(f"cell {cell} set to {letter}")
        self.redraw()

    def save_maze(self) -> None:
        name = filedialog.asksaveasfilename(
            parent=self.root, title="Save maze", initialfile="my-maze.txt", defaultextension=".txt"
        )
        if name and self.is_open:
            try:
                archive.write_bytes(Path(name), str(self.maze.layout).encode())
                self.view.hint.configure(text=f"Saved. Use it with --layout {Path(name).name}")
            except OSError as error:
                self.view.hint.configure(text=f"Not saved: {error.strerror}.")

    def close(self) -> None:
        """End the run after this step. It is saved as after Ctrl-C."""
        self.log.stopped = True
        if self.is_open:
            self.is_open = False
            self.view.board.release()
            self.root.destroy()

    def _clicked_row(self, event: tk.Event) -> str:
        self.panels.pick(self.view.batch.nearest(event.y))
        return "break"  # or the list would take the keyboard, and Up and Down would move twice
