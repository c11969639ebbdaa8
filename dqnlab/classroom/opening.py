"""Opening the maze's two windows, on a Python that may have no Tk or no display."""

import sched
import time
from collections.abc import Callable

from dqnlab.agent.base import NetworkState
from dqnlab.classroom.window import MixedPace, Throttle, Window, keep_alive, open_window, zoom
from dqnlab.envs.grids import START, Cell, Layout
from dqnlab.log import Log
from dqnlab.measure.grids import MazeJudge


def open_classroom(agent: NetworkState, judge: MazeJudge, log: Log, paused: bool) -> None:
    if any(isinstance(listener, Window) for listener in log.listeners):
        return  # it is open, and has started this run
    title, otherwise = "dqnlab: the maze", "the maze trains without its window"
    if root := open_window(title, otherwise, log.notes.append):
        from dqnlab.classroom.room import Classroom

        log.listeners.append(Classroom(root, log, judge.maze.layout, paused))


class Screen:
    def __init__(self, layout: Layout) -> None:
        self.root = open_window("maze", otherwise="the maze runs without its window")
        self._pace, self._frames = MixedPace(), Throttle(1 / 30)
        # Not Tk's own `after`, which needs a display, and swallows errors and Ctrl-C.
        self._waiting = sched.scheduler(delayfunc=self._wait)
        if self.root:
            from dqnlab.classroom.canvases import Board

            self.board = Board(self.root, layout, side=int(400 * zoom(self.root)))
            self.board.canvas.pack(fill="both", expand=True)
            self.root.protocol("WM_DELETE_WINDOW", self.destroy)
            self.show(layout.find(START))

    def new_episode(self) -> None:
        self._pace.new_episode()

    def show(self, agent: Cell) -> None:
        pause = self._pace.pause()
        if self.root and (pause or self._frames.due()):
            self.board.place_agent(agent)
            self._wait(pause)

    def after(self, milliseconds: int, function: Callable[..., object], *arguments: object) -> None:
        self._waiting.enter(milliseconds / 1000, 0, function, arguments)

    def mainloop(self) -> None:
        self._waiting.run()
        while self.root:
            self._wait(0.1)

    def destroy(self) -> None:
        if self.root:
            root, self.root = self.root, None
            self.board.release()
            root.destroy()

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        if self.root:
            keep_alive(self.root, lambda: bool(self.root) and time.monotonic() < end)
        else:
            time.sleep(seconds)
