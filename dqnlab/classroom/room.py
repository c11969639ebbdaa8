"""The maze's classroom: a window that paces the training loop and looks on.

The loop stays in `run_maze.py`. It reports each move and update here, and to pause is simply not
to return yet. Nothing here draws a random number, so watching leaves the run as it was.
"""

import itertools
import time
import tkinter as tk
from functools import partial
from pathlib import Path
from tkinter import filedialog
from typing import NamedTuple

from dqnlab import archive
from dqnlab.agent.update import Update
from dqnlab.classroom import panels
from dqnlab.classroom.canvases import Board
from dqnlab.classroom.details import Details
from dqnlab.classroom.sides import Side, Twin
from dqnlab.classroom.view import VIEWS, Command, View
from dqnlab.classroom.walk import Walk
from dqnlab.classroom.window import WATCHABLE, MixedPace, Throttle, Window, keep_alive
from dqnlab.envs.grids import FLOOR, GOAL, PIT, START, WALL, Layout, place
from dqnlab.errors import InputError
from dqnlab.log import Log, RunAgain
from dqnlab.palette import ACTIONS
from dqnlab.settings.lessons import RunSettings

# Moves a second. None watches an episode now and then, and hurries in between.
SPEEDS = {"2 moves/s": 2, "8 moves/s": 8, "30 moves/s": 30, "mixed": None, "full": 1e9}
EXPLORATIONS = (0, 0.05, 0.1, 0.3, 0.5, 0.7, 1)
DISCOUNTS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
NOISES = (0, 0.05, 0.1, 0.2, 0.5, 1)
NEXT_LETTER = {FLOOR: WALL, WALL: PIT, PIT: FLOOR}
# What a click places. On macOS, a right click is button 2, or a click with Control.
CLICKS = {"1": None, "Shift-1": START, "3": GOAL, "2": GOAL, "Control-1": GOAL}
GREEDY_PACE = 300  # milliseconds to a move
HINT = "Click a cell: floor, wall, pit. Right-click: goal. Shift-click: start."
TRAP = "The trap is a case that we chose to make natural DQN fail. Press x to leave it."
LEARN_THE_EDIT = "The run is over. Press Train more or Restart to learn this maze."


class Wish(NamedTuple):
    """A run that the learner has asked for."""

    settings: RunSettings
    layout: Layout | None = None  # in place of the settings' own
    both: bool = False  # natural DQN, with double DQN beside it
    paused: bool = True
    extends: bool = False  # the same agents go on


class Classroom(Window):
    """It outlives the run that opened it, and starts each later run that the learner asks for."""

    def __init__(self, root: tk.Tk, log: Log, layout: Layout, paused: bool) -> None:
        super().__init__(log)
        self.root, self.is_open = root, True
        self.speed = list(SPEEDS).index("mixed")
        self.sides: list[Side] = []
        self.twin: Twin | None = None
        self._wish = Wish(log.settings, paused=paused)  # that this run fulfils
        self._next: Wish | None = None
        self._before_the_trap: Wish | None = None
        self._walks = itertools.count()  # their seeds
        self._events, self._frames = Throttle(0.02), Throttle(0.1)
        self.view = view = View(root, layout, self._commands(), self._menus())
        for board in view.boards:
            for click, letter in CLICKS.items():
                board.canvas.bind(f"<{click}>", partial(self.edit, board, letter))
            for event in ("<Motion>", "<Leave>"):
                board.canvas.bind(event, partial(self._point, board))
        view.batch.bind("<1>", self._clicked_row)
        view.charts[-1].bind("<Configure>", lambda _: root.after_idle(self.redraw))
        root.protocol("WM_DELETE_WINDOW", self.close)

    def _commands(self) -> dict[str, Command]:
        return {
            "space": self.run_or_pause,
            **{unit[0]: partial(self.go, unit) for unit in ("move", "update", "episode")},
            **dict.fromkeys(("plus", "equal", "KP_Add"), lambda: self.set_speed(self.speed + 1)),
            **dict.fromkeys(("minus", "KP_Subtract"), lambda: self.set_speed(self.speed - 1)),
            **{str(i + 1): partial(self.choose_view, i) for i in range(len(VIEWS))},
            "d": self.flip_double_q,
            "b": self.flip_both,
            "x": self.flip_trap,
            "r": self.restart,
            "t": self.train_more,
            "s": self.save_maze,
            "p": lambda: self.details.pick((self.details.row or 0) - 1),
            "n": lambda: self.details.pick((self.details.row or 0) + 1),
            **{name.title(): partial(self.move_by_hand, a) for a, name in enumerate(ACTIONS)},
            "h": partial(self.start_walk, by_hand=True),
            "g": partial(self.start_walk, by_hand=False),
            "Escape": self.close,
        }

    def _menus(self) -> dict[str, dict[str, Command]]:
        """Another discount or noise is another task, so it needs a new agent."""
        return {
            "speed": {name: partial(self.set_speed, i) for i, name in enumerate(SPEEDS)},
            "exploration": {f"{x:g}": partial(self.set_exploration, x) for x in EXPLORATIONS},
            "discount": {
                f"Restart with {x:g}": partial(self.restart, reward_decay=x) for x in DISCOUNTS
            },
            "noise": {f"Restart with {x:g}": partial(self.restart, reward_noise=x) for x in NOISES},
            "More": {
                "Play by hand [arrows]": partial(self.start_walk, by_hand=True),
                "Watch the greedy agent [g]": partial(self.start_walk, by_hand=False),
                "Save the maze [s]": self.save_maze,
            },
        }

    # ------------------------------------------------------------------ what the loop reports

    def on_ready(self) -> None:
        log, wish = self.log, self._wish
        self.paused = self.ended = False
        self.until: str | None = None  # what to pause after
        self.latest: str | None = None  # "move" or "update"
        self._pace, self._episodes = MixedPace(), log.curves.episodes
        if wish.extends:
            before = [side.agent for side in self.sides]
        else:
            before, self._first = [], log.settings
            self.twin = Twin(log) if wish.both else None
            self.sides = [Side(), self.twin.side] if self.twin else [Side()]
            self.details = Details(self.view, self.sides[0])
        self.sides[0].follow(log)
        if twin := self.twin:
            settings = log.settings.changed(double_q=True, explain=False, out=None)
            twin.begin(log, partial(self._run_again, settings, wish.extends, twin))
        self.view.arrange(wish.both)
        self._say(TRAP if self._in_the_trap else HINT)

        # What the learner has changed since the last run ended.
        if wish.layout and wish.layout != self.sides[0].maze.layout:
            self._change_maze(wish.layout, "the maze was edited")
        for side, agent in zip(self.sides, before, strict=False):
            if agent.epsilon_increment is None:
                side.set_exploration(1 - agent.epsilon)
            if agent.double_q != side.agent.double_q:
                self.flip_double_q()
        self._wait(wish.paused)

    def wants_explanation(self) -> bool:
        return self.is_open and not self.twin

    def on_step(self) -> None:
        if self.twin:
            self.twin.take_turn()
        if not self.is_open:
            return
        self.latest, self.details.exploration = "move", self.log.exploration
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
        if self.twin:
            self.twin.take_turn()
        if self.is_open:
            self.sides[0].record(update)
            self.latest, self.details.row = "update", None
            if self.until == "update":
                self._wait(pause=True)

    def on_end(self, run_again: RunAgain) -> None:
        self._run_again = run_again
        while self.is_open:
            if not self.log.stopped:
                print("The window stays open. Close it to exit.", flush=True)
                self.ended = True
                self._wait(pause=True)
            if not (self._next and self.is_open):
                return
            self._wish, self._next = self._next, None
            run_again(self._wish.settings, self._wish.extends, self)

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
        keep_alive(self.root, lambda: self._is_waiting(end))

    def _is_waiting(self, end: float) -> bool:
        return self.is_open and not self.log.stopped and (self.paused or time.monotonic() < end)

    def redraw(self) -> None:
        if not self.is_open:
            return
        self._label_controls()
        panels.draw_curves(self.view, self.sides)
        if self.twin:
            self.view.boards[0].mark({})
        else:
            self.details.draw(self.latest if self.paused else None)
        panels.draw_maps(self.view, self.sides)
        self._write_hint()

    def _label_controls(self) -> None:
        log, agent, buttons = self.sides[0].log, self.sides[0].agent, self.view.buttons
        state = "Finished and saved" if self.ended else "Paused" if self.paused else "Running"
        self.view.status.configure(
            text=f"{state}.  Step {log.steps_done:,} of {log.settings.steps:,},  "
            f"{agent.learn_step_counter:,} updates"
        )
        labels = {
            "space": "Run [space]" if self.paused else "Pause [space]",
            "d": f"double_q: {'both' if self.twin else 'ON' if agent.double_q else 'off'} [d]",
            "speed": f"speed: {list(SPEEDS)[self.speed]}",
            "exploration": log.exploration_in_words(2),
            "discount": f"discount {agent.gamma:g}",
            "noise": f"noise {log.settings.reward_noise:g}",
        }
        for key, label in labels.items():
            buttons[key].configure(text=label)
        usable = dict.fromkeys(("space", "m", "u", "e"), not self.ended)
        usable |= {"t": self.ended, "d": not self.twin}
        for key, is_usable in usable.items():
            buttons[key].state(["!disabled" if is_usable else "disabled"])
        for key, is_on in (("d", agent.double_q), ("b", self.twin), ("x", self._in_the_trap)):
            buttons[key].state(["selected" if is_on else "!selected"])

    def _write_hint(self) -> None:
        """The numbers of a cell that is pointed at take its place."""
        pairs, choice = zip(self.sides, self.view.boards, strict=False), self.view.chosen_view.get()
        numbers = "".join(panels.on_a_cell(side, board, choice) for side, board in pairs)
        self.view.hint.configure(text=numbers or self._hint)

    def _say(self, hint: str) -> None:
        self._hint = hint
        for board in self.view.boards:
            board.pointed_at = None
        self._write_hint()

    @property
    def _in_the_trap(self) -> bool:
        return self._first.preset == "trap"

    # ------------------------------------------------------------------ pacing and looking

    def run_or_pause(self) -> None:
        if not self.ended:
            self.go(None, pause=not self.paused)
            self.redraw()

    def go(self, until: str | None, pause: bool = False) -> None:
        if not self.ended:
            self.paused, self.until = pause, until
            for side in self.sides:
                side.walk = None

    def set_speed(self, speed: int) -> None:
        self.speed = min(max(speed, 0), len(SPEEDS) - 1)
        self.redraw()

    def choose_view(self, choice: int) -> None:
        self.view.chosen_view.set(choice)
        self.redraw()

    def start_walk(self, by_hand: bool) -> None:
        self.paused, self.until, seed = True, None, next(self._walks)
        for side in self.sides:
            side.walk = Walk(side.maze, side.agent.gamma, seed, by_hand)
            if not by_hand:
                self.root.after(GREEDY_PACE, self._move_greedily, side, side.walk)
        self.redraw()

    def move_by_hand(self, action: int) -> None:
        walk = self.sides[0].walk
        if not (walk and walk.by_hand) or walk.ending:
            self.start_walk(by_hand=True)
        for walk in filter(None, (side.walk for side in self.sides)):
            walk.move(action)
        self.redraw()

    def _move_greedily(self, side: Side, walk: Walk) -> None:
        if walk is side.walk and not walk.ending:
            walk.move_greedily(side.agent)
            self.redraw()
            self.root.after(GREEDY_PACE, self._move_greedily, side, walk)

    def _point(self, board: Board, event: tk.Event) -> None:
        has_left = event.type == tk.EventType.Leave
        board.pointed_at = None if has_left else board.cell_at(event.x, event.y)
        self._write_hint()

    def _clicked_row(self, event: tk.Event) -> str:
        self.details.pick(self.view.batch.nearest(event.y))
        return "break"  # or the list would take the keyboard, and the arrows would move in it

    # ------------------------------------------------------------------ asking for another run

    def _as_it_stands(self, **changes: object) -> Wish:
        """A new agent with the same seed, in the maze as it now stands."""
        lead = self.sides[0]
        settings = self._first.changed(out=None, double_q=lead.agent.double_q, **changes)
        return Wish(settings, lead.maze.layout, both=bool(self.twin))

    def _ask_for(self, wish: Wish) -> None:
        self._next, self.log.stopped = wish, True

    def restart(self, **changes: object) -> None:
        self._ask_for(self._as_it_stands(**changes))

    def train_more(self) -> None:
        """The same agent goes on for as many steps again."""
        if self.ended:
            done = max(side.log.steps_done for side in self.sides)
            settings = self.log.settings.extended(done + min(self._first.steps, max(done, 1)))
            wish = self._as_it_stands()._replace(settings=settings, extends=True, paused=False)
            self._ask_for(wish)

    def flip_both(self) -> None:
        wish = self._as_it_stands()
        natural = wish.settings.changed(double_q=False)
        self._ask_for(wish._replace(settings=natural, both=not wish.both, paused=wish.both))

    def flip_trap(self) -> None:
        """It only traps natural DQN, so it begins with double_q off."""
        now, own = self._as_it_stands(), vars(self._first)
        same = {name: own[name] for name in ("seed", "agent", "agent_args", "home")}
        if self._in_the_trap:
            wish = self._before_the_trap or Wish(type(self._first)(preset="default", **same))
        elif "trap" in self._first.presets:
            self._before_the_trap = now
            wish = Wish(type(self._first)(preset="trap", double_q=False, **same))
        else:
            return
        natural = wish.settings.changed(double_q=False)
        self._ask_for(wish._replace(settings=natural if now.both else wish.settings, both=now.both))

    # ------------------------------------------------------------------ changing this run

    def flip_double_q(self) -> None:
        lead = self.sides[0]
        if not self.twin:
            lead.agent.double_q = now = not lead.agent.double_q
            if not self.ended:
                lead.flips[self.log.steps_done] = "on" if now else "off"
            self.redraw()

    def set_exploration(self, exploration: float) -> None:
        for side in self.sides:
            side.set_exploration(exploration)
        self.redraw()

    def edit(self, board: Board, letter: str | None, event: tk.Event) -> None:
        cell, layout = board.cell_at(event.x, event.y), self.sides[0].maze.layout
        if cell is None:
            return
        letter = letter or NEXT_LETTER.get(layout.rows[cell[0]][cell[1]], FLOOR)
        try:
            layout = layout.edited(cell, letter)
        except InputError as error:
            return self._say(str(error))
        self._say(LEARN_THE_EDIT if self.ended else HINT)
        self._change_maze(layout, f"cell {place(cell)} set to {letter}")

    def _change_maze(self, layout: Layout, change: str) -> None:
        for side in self.sides:
            side.set_layout(layout)
            if not self.ended:
                side.log.record_change(change)
        self.redraw()

    def save_maze(self) -> None:
        name = filedialog.asksaveasfilename(
            parent=self.root, title="Save maze", initialfile="my-maze.txt", defaultextension=".txt"
        )
        if name and self.is_open:
            try:
                archive.write_bytes(Path(name), str(self.sides[0].maze.layout).encode())
                self._say(f"Saved. Use it with --layout {Path(name).name}")
            except OSError as error:
                self._say(f"Not saved: {error.strerror}.")

    def close(self) -> None:
        """End the run after this step. It is saved as after Ctrl-C."""
        self.log.stopped = True
        if self.is_open:
            self.is_open = False
            for board in self.view.boards:
                board.release()
            self.root.destroy()
