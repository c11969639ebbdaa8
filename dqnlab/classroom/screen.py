"""The window behind `maze_env.Maze`. Without a display, its calls still work, unseen."""

import sched
import time
from collections.abc import Callable

from dqnlab.classroom.window import MixedPace, Throttle, open_window, zoom
from dqnlab.envs.layout import START, Cell, Layout


class Screen:
    def __init__(self, layout: Layout) -> None:
        self.root = open_window("maze", otherwise="the maze runs without its window")
        self._pace, self._frames = MixedPace(), Throttle(1 / 30)
        # Not Tk's own `after`, which needs a display, and swallows errors and Ctrl-C.
        self._waiting = sched.scheduler(delayfunc=self._wait)
        if self.root:
            from dqnlab.classroom.board import Board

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
        until = time.monotonic() + seconds
        while True:
            if self.root:
                self.root.update()
            left = until - time.monotonic()
            if left <= 0:
                return
            time.sleep(min(left, 0.01))
