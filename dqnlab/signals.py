"""What Ctrl-C does, and a request from the system to stop."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

HANG_UP = getattr(signal, "SIGHUP", None)  # the terminal was closed; Windows has no such signal
CTRL_C = [getattr(signal, name) for name in ("SIGINT", "SIGBREAK") if hasattr(signal, name)]
STOP_SIGNALS = (*CTRL_C, signal.SIGTERM, HANG_UP)


def interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def on_stop_signal(action: Callable[[], None]) -> Iterator[None]:
    def handle(number: int, _: object) -> None:
        if number == HANG_UP:  # printing would now fail, and a second hang-up is no second Ctrl-C
            signal.signal(number, signal.SIG_IGN)
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        action()

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in filter(None, STOP_SIGNALS):
                if number != HANG_UP or signal.getsignal(number) != signal.SIG_IGN:  # nohup's wish
                    restore.callback(signal.signal, number, signal.signal(number, handle))
        yield
