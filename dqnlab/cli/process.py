"""What a command does to the process, which it has to itself. An import does none of this."""

import ctypes
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from dqnlab.agent.tf1 import own_the_process
from dqnlab.archive import Json
from dqnlab.errors import plain_errors
from dqnlab.settings import flags


@contextmanager
def as_a_command() -> Iterator[None]:
    own_the_process()
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")  # by pygame, to its makers
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # pythonw has neither
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="replace")  # a code page lacks some letters
    if sys.platform == "win32":  # or Windows stretches our windows, and blurs them
        with suppress(OSError, AttributeError):
            ctypes.windll.shcore.SetProcessDpiAwareness(1)
    with plain_errors():
        yield


def run_command(
    kind: type[flags.C], action: Callable[[flags.C], Json | None], argv: Sequence[str] | None
) -> None:
    """Read the flags, and act on them. An experiment with a failed run gives exit status 1."""
    with as_a_command():
        summary = action(flags.command(kind, argv))
    if summary and summary["failed"]:
        raise SystemExit(1)
