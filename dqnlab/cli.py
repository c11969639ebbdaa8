"""From a command line to settings, and from an error to a plain message."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import tyro

from dqnlab.errors import DivergedError, InputError
from dqnlab.settings import RunSettings

S = TypeVar("S", bound=RunSettings)


def parse(kind: type[S], argv: Sequence[str] | None, **start: Any) -> S:
    """The settings on a command line. The preset is read first, since it sets the defaults."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--preset", default="default")
    preset = first.parse_known_args(argv)[0].preset
    settings = tyro.cli(kind, args=argv, default=kind(preset=preset, **start))
    if kind.tuned:  # the environment, now known, may change the defaults too
        default = kind(preset=preset, **{**start, "env": vars(settings)["env"]})
        settings = tyro.cli(kind, args=argv, default=default)
    return settings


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
