"""What a command does to its process, what Ctrl-C does, and commands for the user's shell."""

import os
import re
import shlex
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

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


def join(words: Iterable[object], windows: bool = os.name == "nt") -> str:
    return " ".join(map(_quote_for_windows if windows else shlex.quote, map(str, words)))


def dqnlab_command(*words: object) -> str:
    """`dqnlab ...`, begun in a way that will be found: pip's scripts are often not on the PATH."""
    if uv := os.environ.get("UV"):  # this is `uv run`, whose PATH the user's shell does not have
        start = ["uv" if shutil.which("uv") else _short(uv), "run", "dqnlab"]
    elif (found := shutil.which("dqnlab")) and Path(found).is_relative_to(sys.prefix):
        start = ["dqnlab"]
    else:
        start = [_short(sys.executable.replace("pythonw", "python")), "-m", "dqnlab"]
    line = join([*start, *words])
    is_quoted = os.name == "nt" and line[0] in "'\""
    return f"& {line}" if is_quoted else line  # PowerShell's way to call a path


def _short(program: str) -> str:
    here = Path.cwd()
    return (
        os.path.join(".", Path(program).relative_to(here))
        if Path(program).is_relative_to(here)
        else program
    )


def _quote_for_windows(word: str) -> str:
    """Double quotes serve in both cmd and PowerShell, unless PowerShell would act on what is in
    them. Then it gets its own single quotes."""
    if re.fullmatch(r"[\w.:\\/=+-]+", word):
        return word
    return "'" + word.replace("'", "''") + "'" if re.search(r'[$`"%]', word) else f'"{word}"'
