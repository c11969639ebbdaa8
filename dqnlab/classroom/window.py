"""Opening a Tk window where that is possible, and a pace that is watchable but not slow."""

import math
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from dqnlab.log import Listener

if TYPE_CHECKING:
    import tkinter

WATCHABLE = 8  # moves a second
LONGEST_WATCH = 16  # moves


def open_window(
    title: str, otherwise: str, say: Callable[[str], None] = print
) -> "tkinter.Tk | None":
    """A new Tk root, or None after saying why there is none and what happens instead."""
    try:
        import tkinter
    except ImportError:
        say(f"This Python has no tkinter, so {otherwise}.")
        return None
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        say(f"On macOS only the main thread can open a window, so {otherwise}.")
        return None
    try:
        root = tkinter.Tk(className="dqnlab")
    except tkinter.TclError as error:
        no_display = "display" in str(error).lower()
        cause = "There is no display" if no_display else f"Tk could not start ({error})"
        say(f"{cause}, so {otherwise}.")
        return None
    root.title(title)
    return root


def keep_alive(root: "tkinter.Tk", is_waiting: Callable[[], bool]) -> None:
    """Let the window answer its user: once, and then for as long as the caller is waiting."""
    root.update()
    while is_waiting():
        time.sleep(0.005)
        root.update()


class Window(Listener):
    """A listener that is on the screen."""


def zoom(root: "tkinter.Misc") -> float:
    """Pixels to draw for each nominal one: 1.5 on a Windows screen that is set to 150%."""
    return max(root.winfo_fpixels("1i") / 96, 1.0) if sys.platform == "win32" else 1.0


class MixedPace:
    """Plays one episode slowly enough to follow, then hurries through many, and so on."""

    def __init__(self) -> None:
        self._moves = 0
        self._slow_from: float = 0  # the move at which the watched episode began
        self._next_watch = 0

    def new_episode(self) -> None:
        self._slow_from = -math.inf
        if self._moves >= self._next_watch:
            self._slow_from = self._moves
            self._next_watch = self._moves + max(300, self._moves // 4)

    def pause(self) -> float:
        """Count a move, and return the seconds to stay on it."""
        self._moves += 1
        return 1 / WATCHABLE if self._moves - self._slow_from <= LONGEST_WATCH else 0.0


class Throttle:
    """Says yes at most once in so many seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._last = seconds, -math.inf

    def due(self) -> bool:
        now = time.monotonic()
        if now - self._last < self.seconds:
            return False
        self._last = now
        return True
