"""`dqnlab ...` and `python -m dqnlab ...`. It only finds the command, and runs it."""

import os
import sys

# `python -m` puts the working folder first, where a file of the user's could pass for one of ours.
if (
    __name__ == "__main__"
    and os.path.dirname(os.path.dirname(__file__)) != sys.path[0] == os.getcwd()
):
    del sys.path[0]

import argparse
import pkgutil
from collections.abc import Sequence

import dqnlab
from dqnlab.cli import COMMANDS, LESSONS


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    listing = "\n".join(f"  {name:<12}{what}" for name, (_, what) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "dqnlab",
        description=f"Learn, see and trust deep Q-learning.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=dqnlab.__version__)
    parser.add_argument(
        "command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help"
    )
    command = parser.parse_args(argv[:1] or ["--help"]).command
    sys.argv[0] = f"dqnlab {command}"  # the name in usage lines
    from dqnlab.cli.running import run_command, run_lesson  # not before, so --help is quick

    found = pkgutil.resolve_name(COMMANDS[command][0])
    if command in LESSONS:
        run_lesson(found, argv[1:])
    elif hasattr(found, "execute"):
        run_command(found, found.execute, argv[1:])
    else:
        found(argv[1:])


if __name__ == "__main__":
    main()
