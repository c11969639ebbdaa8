"""What Ctrl-C does, and a request from the system to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def on_stop_signal(action: Callable[[], None]) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in STOP_SIGNALS:
                restore.callback(signal.signal, number, signal.signal(number, lambda *_: action()))
        yield
