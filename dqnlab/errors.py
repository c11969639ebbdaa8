"""The errors that a command shows as one plain message, with no traceback."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class InputError(ValueError):
    """A setting, file or argument is wrong. The message says what to do about it."""


class UserCodeError(InputError):
    """The user's own code raised an error. The message holds its traceback, without our frames."""

    @classmethod
    def from_error(cls, error: BaseException) -> Self:
        shown = traceback.TracebackException.from_exception(error)
        ours = (os.path.join(os.path.dirname(__file__), ""), "<frozen ", importlib.__file__)
        shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(ours)]
        lines = "".join(shown.format())
        return cls(f"Your code raised an error.\n{lines.rstrip()}")


class DivergedError(FloatingPointError):
    """The net's numbers are no longer finite."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a message and no traceback on errors that are not the program's fault."""
    try:
        yield
    except (InputError, DivergedError) as error:
        sys.exit(_with_notes(f"Error: {error}", error))
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)
    except OSError as error:
        if error.errno is None:
            raise
        sys.exit(_with_notes(f"Error: {error}. Whatever was saved before is unharmed.", error))


def _with_notes(message: str, error: BaseException) -> str:
    return "\n".join([message, *getattr(error, "__notes__", ())])
