"""The errors that a command shows as one plain message, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A setting, file or argument is wrong. The message says what to do about it."""


class DivergedError(FloatingPointError):
    """The net's numbers are no longer finite."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a message and no traceback on errors that are not the program's fault."""
    try:
        yield
    except (InputError, DivergedError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)
    except OSError as error:
        if error.errno is None:
            raise
        sys.exit(f"Error: {error}. Whatever was saved before is unharmed.")
